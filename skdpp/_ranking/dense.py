"""The probability of every item."""

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.conditioning import gains
from skdpp._kernel.kernel import Kernel
from skdpp._ranking.context import WHOLE, Extras, enter, focus, leave
from skdpp._ranking.tables import TILE, Catalogue, Room
from skdpp._runtime.compiler import any_flag, any_integer, jit_in_place
from skdpp._runtime.vectors import aligned_zeros


def make_trait_tiles(kernel: Kernel) -> np.ndarray:
    """(n_tiles, K + 1, TILE): the traits by item, then 1 + |t|^2."""
    n_tiles, width = -(-kernel.n_items // TILE), kernel.traits.shape[1] + 1
    table = np.zeros((n_tiles * TILE, width))
    table[: kernel.n_items] = np.column_stack([kernel.traits, kernel.free_gains])
    tiles = aligned_zeros((n_tiles, width, TILE))
    tiles[:] = table.reshape(n_tiles, TILE, width).transpose(0, 2, 1)
    return tiles


def mission_posteriors(catalogue: Catalogue, carts: Baskets) -> np.ndarray:
    """(n_carts, n_missions), as `focus` finds them one cart at a time."""
    density, factors = catalogue.density, catalogue.size_factors
    logits = density.log_priors + factors[np.minimum(carts.sizes, len(factors) - 1)]
    filled = carts.sizes.nonzero()[0]
    held = density.log_diagonal[carts.items]
    logits[filled] += np.add.reduceat(held, carts.starts[filled])
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@jit_in_place
def finish_dense(
    catalogue: Catalogue,
    room: Room,
    rows: np.ndarray,
    carts: Baskets,
    extras: Extras,
    tiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turn ``out[b, j] = sum_c P(c | A_b) d_jc`` into next-item probabilities."""
    tile_gains, spare = room.brackets[0], room.brackets[1]
    for row in rows:
        cart, scores = enter(catalogue, room, carts, extras, row), out[row]
        context = focus(catalogue, room, cart, any_integer(WHOLE), any_flag(True))
        scale = 1.0 / context.total if context.total else 0.0
        for tile in range(len(tiles)):
            for k in range(TILE):
                tile_gains[k] = tiles[tile, -1, k]
            gains(room.work, len(cart.items), tiles[tile], spare, tile_gains)
            part = scores[tile * TILE : (tile + 1) * TILE]
            for k in range(len(part)):
                part[k] *= max(tile_gains[k], 1.0) * scale
        for place in room.touched[: cart.n_touched]:
            scores[catalogue.order[place]] += room.bonuses[place] * scale
        for item in cart.items:
            scores[item] = 0.0
        leave(catalogue, room, cart)

"""Part-filled carts, drawn from whole baskets."""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import offsets


class DrawnCarts(NamedTuple):
    """One cart for each basket in ``rows``. Items keep the order that they had."""

    rows: np.ndarray  # The baskets of two items or more.
    carts: Baskets
    rests: Baskets
    n_unknown_in_carts: np.ndarray
    n_unknown_in_rests: np.ndarray

    @property
    def rest_sizes(self) -> np.ndarray:
        """With the unknown items, so at least 1."""
        return self.rests.sizes + self.n_unknown_in_rests


def draw_carts(
    baskets: Baskets,
    n_unknown: np.ndarray | int,
    rng: np.random.Generator,
    share_lacking_one: float = 0.0,
) -> DrawnCarts:
    """Shuffle each basket and cut it at a uniform place, leaving neither part empty.

    Unknown items take part in the shuffle, so a part may hold no known item. A share
    of the baskets can be cut before their last item instead.
    """
    full_sizes = baskets.sizes + n_unknown
    rows = np.flatnonzero(full_sizes > 1)
    kept, full_sizes = baskets.take(rows), full_sizes[rows]
    sizes = kept.sizes
    cuts = rng.integers(1, full_sizes)
    if share_lacking_one:
        cuts = np.where(rng.random(len(rows)) < share_lacking_one, full_sizes - 1, cuts)
    owners = np.arange(len(rows)).repeat(sizes)
    shuffle = np.argsort(owners << 32 | rng.integers(2**32, size=len(owners)))
    cart_sizes = rng.hypergeometric(sizes, full_sizes - sizes, cuts)
    is_in_cart = shuffle < (kept.starts[:-1] + cart_sizes).repeat(sizes)
    return DrawnCarts(
        rows=rows,
        carts=Baskets(offsets(cart_sizes), kept.items[is_in_cart]),
        rests=Baskets(offsets(sizes - cart_sizes), kept.items[~is_in_cart]),
        n_unknown_in_carts=cuts - cart_sizes,
        n_unknown_in_rests=full_sizes - sizes - (cuts - cart_sizes),
    )

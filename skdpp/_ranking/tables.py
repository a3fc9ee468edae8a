"""A kernel laid out for ranking, and the room that ranking needs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._kernel.conditioning import Workspace, make_workspace
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.likelihood import Density
from skdpp._kernel.normaliser import moments
from skdpp._ranking.part_filled import log_size_factors, saturated_diagonal
from skdpp._runtime.vectors import aligned_zeros

TILE = 128
NO_GROUP = -1
# On this grid, taking a weight out of a sum is exact, so ties stay ties.
_WEIGHT_GRID = 2.0**44


class Lift(NamedTuple):
    """Item-to-item weights that change the kernel's next-item probabilities.

    Let ``f_j`` be the sum of ``weights[i, j]`` over the basket, and ``blend`` be
    (a, b, s, u). If ``f_j`` is positive, item ``j`` gets
    ``a f_j / |A|^s + b f_j^2 / |A|^u`` more. If not, it loses the share
    ``rivalry * min(-f_j / frequencies[j], 1)`` of its probability.
    """

    weights: sparse.csr_matrix
    blend: np.ndarray
    rivalry: float = 0.0
    frequencies: np.ndarray | None = None


class Rules(NamedTuple):
    """What a shop allows into a list, by item."""

    allowed: np.ndarray
    boosts: np.ndarray  # A positive factor on each score.
    groups: np.ndarray  # Or `NO_GROUP`.
    caps: np.ndarray  # The most items that a list may hold of this item's group.

    @classmethod
    def none(cls, n_items: int) -> "Rules":
        no_groups = np.full(n_items, NO_GROUP)
        return cls(np.ones(n_items, bool), np.ones(n_items), no_groups, no_groups)


class LiftTables(NamedTuple):
    starts: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    frequencies: np.ndarray  # By place.
    linear: float
    quadratic: float
    linear_power: float
    quadratic_power: float
    rivalry: float


class Catalogue(NamedTuple):
    """Items have *places* in falling order of their highest possible score.

    The screen holds the diagonal by place in float32, so one pass over a tile
    brackets the scores of `TILE` items, and few are ever scored exactly.
    """

    density: Density
    size_factors: np.ndarray  # (n_sizes, n_missions): added to the missions' logits.
    diagonal: np.ndarray  # (n_items, n_missions)
    moments: np.ndarray  # (n_missions, K * K): sum_j d_jc t_j t_j'.
    masses: np.ndarray  # (2, n_missions): the rows `MASS` and `SCALE`.
    order: np.ndarray  # The item at each place.
    places: np.ndarray  # The place of each item.
    screen: np.ndarray  # (n_tiles, n_missions, TILE): d over the mission's scale.
    bounds: np.ndarray  # (4, n_places): the rows `PEAK` to `CEILING`.
    quotas: np.ndarray  # (2, n_items): the rows `GROUP` and `CAP`.
    lift: LiftTables


MASS, SCALE = range(2)  # sum_j d_jc, and the same with every gain at its highest.
# An item's highest entry in the screen, its highest gain, and its factor under the
# rules. Its ceiling is their product.
PEAK, FREE_GAIN, FACTOR, CEILING = range(4)
GROUP, CAP = range(2)


def make_catalogue(
    kernel: Kernel, lift: Lift | None, saturation: float | None, rules: Rules | None
) -> Catalogue:
    """With no ``saturation``, a basket lacks exactly one item."""
    n_items, n_missions = kernel.n_items, kernel.n_missions
    diagonal, size_factors = kernel.diagonal, np.zeros((1, n_missions))
    if saturation is not None:
        diagonal = saturated_diagonal(kernel, saturation)
        size_factors = log_size_factors(kernel)
    rules = rules or Rules.none(n_items)
    scales = kernel.free_gains @ diagonal
    peaks = np.concatenate(
        [(diagonal[rows] / scales).max(axis=1) for rows in kernel.blocks]
    )
    by_item = np.array([peaks, kernel.free_gains, rules.boosts * rules.allowed])
    ceilings = by_item.prod(axis=0)
    order = np.lexsort((-ceilings, ~rules.allowed)).astype(np.int32)
    places = np.argsort(order).astype(np.int32)
    bounds = aligned_zeros((4, -(-n_items // TILE) * TILE))
    bounds[:, :n_items] = np.vstack([by_item, ceilings])[:, order]
    n_tiles = -(-int(rules.allowed.sum()) // TILE)
    screen = aligned_zeros((n_tiles, n_missions, TILE), np.float32)
    for tile in range(n_tiles):
        items = order[tile * TILE : (tile + 1) * TILE]
        screen[tile, :, : len(items)] = (diagonal[items] / scales).T
    total_moments = sum(
        moments(kernel.traits[rows], diagonal[rows]) for rows in kernel.blocks
    )
    return Catalogue(
        kernel.density,
        size_factors,
        diagonal,
        np.ascontiguousarray(total_moments).reshape(n_missions, -1),
        np.array([diagonal.sum(axis=0), scales]),
        order,
        places,
        screen,
        bounds,
        np.array([rules.groups, rules.caps], np.int64),
        lay_out_lift(lift, order, places),
    )


def lay_out_lift(
    lift: Lift | None, order: np.ndarray, places: np.ndarray
) -> LiftTables:
    shape = len(order), len(order)
    lift = lift or Lift(sparse.csr_matrix(shape), np.zeros(4))
    weights = sparse.csr_matrix(lift.weights)
    if weights.shape != shape or np.shape(lift.blend) != (4,):
        raise ValueError("The fitted attributes disagree on the number of items.")
    weights.check_format()
    linear, quadratic, linear_power, quadratic_power = map(float, lift.blend)
    return LiftTables(
        weights.indptr.astype(np.int64),
        places[weights.indices].view(np.uint32),  # Unsigned indices need no wrapping.
        np.ceil(weights.data.astype(np.float64) * _WEIGHT_GRID) / _WEIGHT_GRID,
        np.ones(len(order)) if lift.frequencies is None else lift.frequencies[order],
        linear,
        quadratic,
        linear_power,
        quadratic_power,
        float(lift.rivalry),
    )


class Room(NamedTuple):
    """One thread's room. `context.leave` restores it, so it serves call after call."""

    work: Workspace
    logits: np.ndarray  # log P(mission | basket), up to a constant.
    posterior: np.ndarray  # The same as probabilities, for the present context.
    active: np.ndarray  # The missions that the screen is read for.
    moment: np.ndarray  # (K * K,): the missions' moments, blended.
    slope: np.ndarray  # (K,): z of the item left out.
    spare: np.ndarray  # (K,)
    lifts: np.ndarray  # f, by place.
    bonuses: np.ndarray  # By place: all that is added to the kernel's score.
    touched: np.ndarray  # The places that may have a bonus.
    is_touched: np.ndarray  # By place.
    blocked: np.ndarray  # By place: not to be offered.
    gains: np.ndarray  # By item: its gain given the whole basket, or 0 if not known.
    remembered: np.ndarray  # How many gains are known, then their items.
    estimates: np.ndarray  # (TILE,)
    brackets: np.ndarray  # (2, TILE): lower and upper bounds.


def make_room(catalogue: Catalogue, capacity: int) -> Room:
    n_items, n_missions = catalogue.diagonal.shape
    width, n_places = catalogue.density.traits.shape[1], catalogue.bounds.shape[1]
    return Room(
        work=make_workspace(capacity, width),
        logits=aligned_zeros((n_missions,)),
        posterior=aligned_zeros((n_missions,)),
        active=np.zeros(n_missions, np.int32),
        moment=aligned_zeros((width * width,)),
        slope=aligned_zeros((width,)),
        spare=aligned_zeros((width,)),
        lifts=aligned_zeros((n_places,)),
        bonuses=aligned_zeros((n_places,)),
        touched=np.zeros(n_items + 1, np.uint32),
        is_touched=np.zeros(n_items, bool),
        blocked=np.arange(n_places) >= n_items,
        gains=np.zeros(n_items),
        remembered=np.zeros(n_items + 1, np.int32),
        estimates=aligned_zeros((TILE,), np.float32),
        brackets=aligned_zeros((2, TILE)),
    )

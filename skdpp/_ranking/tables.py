"""A kernel laid out for ranking, and the room that ranking needs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._kernel.conditioning import Workspace, make_workspace
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.likelihood import Density
from skdpp._kernel.normaliser import moments
from skdpp._runtime.vectors import aligned_zeros

TILE = 128


class Lift(NamedTuple):
    """Item-to-item weights that add to the kernel's next-item probabilities.

    With ``f_j`` the sum of ``weights[i, j]`` over the basket and ``blend`` as
    (a, b, s, u), item ``j`` gets ``a f_j / |A|^s + b f_j^2 / |A|^u`` more.
    """

    weights: sparse.csr_matrix
    blend: np.ndarray


class Catalogue(NamedTuple):
    """Items have *places* in falling order of their highest possible score.

    The screen holds the diagonal by place in float32, so one pass over a tile
    brackets the scores of `TILE` items, and few are ever scored exactly.
    """

    density: Density
    diagonal: np.ndarray  # (n_items, n_missions)
    moments: np.ndarray  # (n_missions, K * K): sum_j d_jc t_j t_j'.
    masses: np.ndarray  # (2, n_missions): sum_j d_jc, and the mission's scale.
    order: np.ndarray  # The item at each place.
    places: np.ndarray  # The place of each item.
    screen: np.ndarray  # (n_tiles, n_missions, TILE): d over the mission's scale.
    bounds: np.ndarray  # (3, n_places): the rows named below.
    lift_starts: np.ndarray
    lift_places: np.ndarray
    lift_weights: np.ndarray
    blend: np.ndarray


# An item's highest entry in the screen, its highest gain, and their product.
PEAK, FREE_GAIN, CEILING = range(3)


def make_catalogue(kernel: Kernel, lift: Lift | None) -> Catalogue:
    n_items, n_missions = kernel.n_items, kernel.n_missions
    n_tiles = -(-n_items // TILE)
    diagonal = kernel.diagonal
    scales = kernel.free_gains @ diagonal
    peaks = np.concatenate(
        [(diagonal[rows] / scales).max(axis=1) for rows in kernel.blocks]
    )
    ceilings = peaks * kernel.free_gains
    order = np.argsort(-ceilings, kind="stable").astype(np.int32)
    places = np.argsort(order).astype(np.int32)
    bounds = aligned_zeros((3, n_tiles * TILE))
    bounds[:, :n_items] = peaks[order], kernel.free_gains[order], ceilings[order]
    screen = aligned_zeros((n_tiles, n_missions, TILE), np.float32)
    for tile in range(n_tiles):
        items = order[tile * TILE : (tile + 1) * TILE]
        screen[tile, :, : len(items)] = (diagonal[items] / scales).T
    weights, blend = lift or Lift(sparse.csr_matrix((n_items, n_items)), np.zeros(4))
    total_moments = sum(
        moments(kernel.traits[rows], diagonal[rows]) for rows in kernel.blocks
    )
    return Catalogue(
        kernel.density,
        diagonal,
        np.ascontiguousarray(total_moments).reshape(n_missions, -1),
        np.array([diagonal.sum(axis=0), scales]),
        order,
        places,
        screen,
        bounds,
        weights.indptr.astype(np.int64),
        places[weights.indices],
        # On this grid, taking a weight out of a sum is exact, so ties stay ties.
        np.ceil(weights.data.astype(np.float64) * 2.0**44) / 2.0**44,
        np.array(blend, np.float64),
    )


class Scratch(NamedTuple):
    """One thread's room. `context.leave` restores it, so it serves call after call."""

    work: Workspace
    logits: np.ndarray  # log P(mission | basket), up to a constant.
    posterior: np.ndarray  # The same as probabilities, for the present context.
    active: np.ndarray  # The missions that the screen is read for.
    moment: np.ndarray  # (K * K,): the missions' moments, blended.
    slope: np.ndarray  # (K,): z of the item left out.
    spare: np.ndarray  # (K,)
    lifts: np.ndarray  # f, by place.
    touched: np.ndarray  # The places where f is not 0.
    blocked: np.ndarray  # By place: not to be offered.
    gains: np.ndarray  # By item: its gain given the whole basket, or 0 if not known.
    remembered: np.ndarray  # How many gains are known, then their items.
    estimates: np.ndarray  # (TILE,)
    brackets: np.ndarray  # (2, TILE): lower and upper bounds.


def make_scratch(catalogue: Catalogue, capacity: int) -> Scratch:
    n_items, n_missions = catalogue.diagonal.shape
    width, n_places = catalogue.density.traits.shape[1], catalogue.bounds.shape[1]
    return Scratch(
        make_workspace(capacity, width),
        aligned_zeros((n_missions,)),
        aligned_zeros((n_missions,)),
        np.zeros(n_missions, np.int32),
        aligned_zeros((width * width,)),
        aligned_zeros((width,)),
        aligned_zeros((width,)),
        aligned_zeros((n_places,)),
        np.zeros(n_items + 1, np.int32),
        np.arange(n_places) >= n_items,
        np.zeros(n_items),
        np.zeros(n_items + 1, np.int32),
        aligned_zeros((TILE,), np.float32),
        aligned_zeros((2, TILE)),
    )

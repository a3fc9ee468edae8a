"""Find the tile of a zonotope that holds a point, by a bounded dual simplex.

With unit generators u_j and half-lengths l_j, the centred zonotope is the set of sums
of y_j u_j over |y_j| <= l_j. The cheapest way to reach a point,

    minimise cost . y   subject to   sum_j y_j u_j = point,  |y_j| <= l_j,

leaves every y_j at a bound except those of one basis, whose parallelotope is the tile.
Moving the point keeps a basis dual feasible, so each search starts from the last tile.

Vectors are padded with zeros, to R for the rank r and to M for the N generators.
"""

from typing import NamedTuple

import numpy as np

from skdpp._runtime.compiler import inline, jit_in_place, subroutine
from skdpp._runtime.vectors import (
    add_multiple,
    aligned_zeros,
    combine,
    copy_row,
    dot,
    padded,
    scale_row,
)

OUTSIDE = -1.0

# The cosine below which a generator lies in a facet, and cannot be a pivot.
_PARALLEL = 1e-9
# The distance within which a point lies on a tile. A whitened zonotope is 1 or more
# across in every direction, so this too is relative.
TOUCHING = 1e-11
# Far more pivots, for each dimension, than a search takes unless it cycles.
_MAX_PIVOTS = 100
_MAX_LIMIT_PASSES = 20


class Zonotope(NamedTuple):
    """The fixed data of the linear programme; the cost decides the tiling."""

    generators: np.ndarray  # (N, R), unit rows
    transposed: np.ndarray  # (r, M)
    half_lengths: np.ndarray  # (M,)
    cost: np.ndarray  # (M,)


class Tile(NamedTuple):
    """A dual feasible basis."""

    basis: np.ndarray  # (r,)
    normals: np.ndarray  # (r, R): the inverse of the basis, a row for each facet pair
    reduced_cost: np.ndarray  # (M,)
    bounds: np.ndarray  # (M,): y_j, which is -l_j or l_j, and 0 in the basis
    centre: np.ndarray  # (R,): bounds @ generators


class Search(NamedTuple):
    """What one search for a tile works on."""

    normal: np.ndarray  # (R,): of the facet being crossed
    shift: np.ndarray  # (R,)
    column: np.ndarray  # (R,)
    heights: np.ndarray  # (M,): of the generators along a normal
    ratios: np.ndarray  # (M,)
    reaches: np.ndarray  # (M,)
    candidates: np.ndarray  # (M + 1,)


def make_zonotope(vectors: np.ndarray, cost: np.ndarray) -> Zonotope:
    """The zonotope of the nonzero rows ``vectors``."""
    n_items, rank = vectors.shape
    zonotope = Zonotope(
        aligned_zeros((n_items, padded(rank))),
        aligned_zeros((rank, padded(n_items))),
        *aligned_zeros((2, padded(n_items))),
    )
    lengths = np.linalg.norm(vectors, axis=1)
    zonotope.generators[:, :rank] = vectors / lengths[:, None]
    zonotope.transposed[:, :n_items] = zonotope.generators[:, :rank].T
    zonotope.half_lengths[:n_items] = lengths / 2
    zonotope.cost[:n_items] = cost
    return zonotope


def blank_tile(n_items: int, rank: int) -> Tile:
    reduced_cost, bounds = aligned_zeros((2, padded(n_items)))
    rows = aligned_zeros((rank + 1, padded(rank)))
    return Tile(np.zeros(rank, np.int64), rows[1:], reduced_cost, bounds, rows[0])


def blank_search(n_items: int, rank: int) -> Search:
    normal, shift, column = aligned_zeros((3, padded(rank)))
    heights, ratios, reaches = aligned_zeros((3, padded(n_items)))
    candidates = np.zeros(padded(n_items) + 1, np.int64)
    return Search(normal, shift, column, heights, ratios, reaches, candidates)


@jit_in_place
def load_tile(
    zonotope: Zonotope, basis: np.ndarray, tile: Tile, search: Search
) -> None:
    """Compute the tile of ``basis`` afresh, free of the round-off of earlier pivots."""
    rank = len(basis)
    for row in range(rank):
        tile.basis[row] = -1
        for j in range(rank):
            tile.normals[row, j] = row == j
    for item in basis:  # Gauss-Jordan elimination with partial pivoting.
        _express(tile, zonotope.generators[item], search.column)
        row, largest = 0, -1.0
        for i in range(rank):
            if tile.basis[i] < 0 and abs(search.column[i]) > largest:
                row, largest = i, abs(search.column[i])
        _exchange(tile, row, item, search.column)

    prices = search.shift
    for row in range(rank):
        search.column[row] = -zonotope.cost[tile.basis[row]]
    combine(prices, 0.0, tile.normals[0], search.column, tile.normals[:rank])
    combine(tile.reduced_cost, 1.0, zonotope.cost, prices, zonotope.transposed[:rank])
    for j in range(len(tile.bounds)):
        tile.bounds[j] = np.copysign(zonotope.half_lengths[j], -tile.reduced_cost[j])
    for item in basis:
        tile.bounds[item] = 0.0
    for row in range(rank):
        tile.centre[row] = dot(zonotope.transposed[row], tile.bounds)


@jit_in_place
def find_tile(
    zonotope: Zonotope, point: np.ndarray, start: Tile, tile: Tile, search: Search
) -> float:
    """Pivot from ``start`` to the ``tile`` of ``point``; return their ratio of volumes.

    If there is none, return ``OUTSIDE``: ``search.normal`` then separates the point
    from the zonotope. A search that round-off keeps from ending returns 0.
    """
    rank = len(start.basis)
    for row in range(rank):
        tile.basis[row] = start.basis[row]
        copy_row(tile.normals[row], start.normals[row])
    copy_row(tile.reduced_cost, start.reduced_cost)
    copy_row(tile.bounds, start.bounds)
    copy_row(tile.centre, start.centre)

    volume_ratio = 1.0
    for _ in range(_MAX_PIVOTS * (rank + 10)):
        row, distance = _farthest_facet(zonotope, point, tile, search)
        if row < 0:
            return volume_ratio
        n_flips = _ratio_test(zonotope, tile, distance, search)
        if n_flips < 0:
            return OUTSIDE
        for flipped in search.candidates[:n_flips]:
            _move_bound(zonotope, tile, flipped, -tile.bounds[flipped])

        entering, leaving = search.candidates[n_flips], tile.basis[row]
        step = tile.reduced_cost[entering] / search.heights[entering]
        add_multiple(tile.reduced_cost, -step, search.heights)
        bound = np.copysign(zonotope.half_lengths[leaving], search.heights[leaving])
        _move_bound(zonotope, tile, leaving, bound)
        _move_bound(zonotope, tile, entering, 0.0)
        _express(tile, zonotope.generators[entering], search.column)
        volume_ratio *= abs(
            search.column[row] * zonotope.half_lengths[entering] / bound
        )
        _exchange(tile, row, entering, search.column)
    return 0.0


@inline
def measure_heights(zonotope: Zonotope, normal: np.ndarray, out: np.ndarray) -> None:
    """out = generators @ normal"""
    rows = zonotope.transposed
    combine(out, normal[0], rows[0], normal[1:], rows[1:])


@inline
def _farthest_facet(
    zonotope: Zonotope, point: np.ndarray, tile: Tile, search: Search
) -> tuple[int, float]:
    """The row whose facet ``point`` is farthest beyond, or -1, and the distance.

    Its outward unit normal goes to ``search.normal``. This is dual steepest edge.
    """
    copy_row(search.shift, point)
    add_multiple(search.shift, -1.0, tile.centre)
    farthest, squared_distance, scale = -1, TOUCHING**2, 0.0
    for row in range(len(tile.basis)):
        normal = tile.normals[row]
        coordinate = dot(normal, search.shift)
        excess = abs(coordinate) - zonotope.half_lengths[tile.basis[row]]
        squared = excess * abs(excess) / dot(normal, normal)
        if squared > squared_distance:
            farthest, squared_distance = row, squared
            scale = np.copysign(excess, coordinate)
    distance = np.sqrt(squared_distance)
    if farthest >= 0:
        copy_row(search.normal, tile.normals[farthest])
        scale_row(search.normal, distance / scale)
    return farthest, distance


@subroutine
def _ratio_test(zonotope: Zonotope, tile: Tile, distance: float, search: Search) -> int:
    """Choose the generators that carry the facet over ``distance``, cheapest first.

    Return n: ``candidates[:n]`` flip to their other bound and ``candidates[n]`` enters
    the basis. Return -1 if all of them together fall short.
    """
    heights, ratios, reaches = search.heights, search.ratios, search.reaches
    measure_heights(zonotope, search.normal, heights)
    total = 0.0
    for j in range(len(heights)):
        reach = -2.0 * heights[j] * tile.bounds[j]
        helps = (reach > 0.0) & (abs(heights[j]) > _PARALLEL)
        ratio = abs(tile.reduced_cost[j] / heights[j])
        ratios[j] = ratio if helps else np.inf
        reaches[j] = reach if helps else 0.0
        total += reach if helps else 0.0
    if not total >= distance:
        return -1

    # Few generators flip. Passes that vectorise find a ratio below which they all lie.
    limit = 4.0 * np.sqrt(len(tile.basis)) * distance / total
    for _ in range(_MAX_LIMIT_PASSES):
        covered = 0.0
        for j in range(len(ratios)):
            reach = reaches[j]
            covered += reach if ratios[j] < limit else 0.0
        if covered >= distance:
            break
        limit *= min(1.5 * distance / covered, 4.0)
    else:
        limit = np.inf
    n_candidates = np.uint64(0)
    for j in range(len(ratios)):
        search.candidates[n_candidates] = j
        n_candidates += np.uint64(ratios[j] < limit)
    return _select(search.candidates[:n_candidates], ratios, reaches, distance)


@inline
def _select(
    candidates: np.ndarray, ratios: np.ndarray, reaches: np.ndarray, distance: float
) -> int:
    """Quickselect: the place, in order of ratio, where reaches sum to ``distance``."""
    low, high = 0, len(candidates) - 1
    while low < high:
        pivot = candidates[high]
        split, covered = low, 0.0
        for i in range(low, high):  # Without a branch, which would be unpredictable.
            item = candidates[i]
            is_cheaper = ratios[item] < ratios[pivot]
            candidates[i], candidates[split] = candidates[split], item
            covered += is_cheaper * reaches[item]
            split += is_cheaper
        candidates[high], candidates[split] = candidates[split], pivot
        if covered >= distance and split > low:
            high = split - 1
        elif covered + reaches[pivot] >= distance:
            return split
        else:
            distance -= covered + reaches[pivot]
            low = split + 1
    return high


@inline
def _move_bound(zonotope: Zonotope, tile: Tile, item: int, bound: float) -> None:
    add_multiple(tile.centre, bound - tile.bounds[item], zonotope.generators[item])
    tile.bounds[item] = bound


@inline
def _express(tile: Tile, vector: np.ndarray, column: np.ndarray) -> None:
    """column = the coordinates of ``vector`` in the basis"""
    for row in range(len(tile.basis)):
        column[row] = dot(tile.normals[row], vector)


@inline
def _exchange(tile: Tile, row: int, item: int, column: np.ndarray) -> None:
    """Put ``item``, whose coordinates are ``column``, at ``row`` of the basis."""
    tile.basis[row] = item
    scale_row(tile.normals[row], 1.0 / column[row])
    for other in range(len(tile.basis)):
        if other != row:
            add_multiple(tile.normals[other], -column[other], tile.normals[row])

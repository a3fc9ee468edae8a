"""Hit-and-run on a zonotope, read as a walk on its tiles.

A uniform point falls in each tile in proportion to its volume. Accepting a move with
the ratio of the two tiles' volumes weights the point by that volume once more, which
gives the squared volumes of a projection DPP.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skdpp._kernel.batches import batches
from skdpp._kernel.discrete import check_draws
from skdpp._kernel.projection import draw_projection
from skdpp._runtime.compiler import jit, subroutine
from skdpp._runtime.vectors import add_multiple, aligned_zeros, copy_row, dot, padded
from skdpp._zonotope.simplex import (
    OUTSIDE,
    TOUCHING,
    Search,
    Tile,
    Zonotope,
    blank_search,
    blank_tile,
    find_tile,
    load_tile,
    make_zonotope,
    measure_heights,
)

_BURN_IN = 5  # In units of `mixing_steps`.
_MAX_PROPOSALS = 200


class _Line(NamedTuple):
    """The chord of one step, relative to the zonotope's centre."""

    point: np.ndarray
    direction: np.ndarray
    proposal: np.ndarray


def mixing_steps(rank: int) -> int:
    """Steps after which the walk has all but forgotten a tile, on typical input."""
    return max(50, 7 * rank)


def step_work(n_items: int, rank: int) -> int:
    """Rough multiply-adds in one step: some 3 r pivots, each a pass over the matrix."""
    return 3 * rank * (rank + 10) * (n_items + 3 * rank)


class ZonotopeWalk:
    """One chain, on a random tiling of the sums of ``vectors`` with weights in [0, 1].

    ``vectors`` is (n_items, rank) with orthonormal columns. The chain starts in the
    tile of an exact DPP draw, or else at a random sum followed by a burn-in.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        volume_power: int,
        exact_start: bool,
        rng: np.random.Generator,
    ) -> None:
        vectors = np.asarray(vectors, dtype=np.float64)
        identity = np.eye(vectors.shape[1])
        if not vectors.size or not np.allclose(vectors.T @ vectors, identity, 0, 1e-4):
            raise ValueError("components_ must have orthonormal rows. Fit again.")
        self._items = np.flatnonzero(np.linalg.norm(vectors, axis=1) > TOUCHING)
        self._vectors = vectors = vectors[self._items]
        self.volume_power, self._rng = volume_power, rng
        n_items, self._rank = len(vectors), int(vectors.shape[1])
        self._zonotope = make_zonotope(vectors, rng.standard_normal(n_items))
        self._tile, self._trial = (blank_tile(n_items, self._rank) for _ in range(2))
        self._search = blank_search(n_items, self._rank)
        self._line = _Line(*aligned_zeros((3, padded(self._rank))))
        self._n_steps = self._n_accepted = 0

        basis = draw_projection(vectors, 1, rng)[0]
        load_tile(self._zonotope, basis, self._tile, self._search)
        point = self._line.point
        point[:] = self._tile.centre
        point[: self._rank] += (rng.random(self._rank) - 0.5) @ vectors[basis]
        if not exact_start:
            self._jump((rng.random(n_items) - 0.5) @ vectors)
            self.run(1, thinning=_BURN_IN * mixing_steps(self._rank))
            self._n_steps = self._n_accepted = 0

    @property
    def subset(self) -> np.ndarray:
        """The items of the current tile."""
        return self._items[np.sort(self._tile.basis)]

    @property
    def point(self) -> np.ndarray:
        """The current point."""
        return self._line.point[: self._rank] + self._vectors.sum(axis=0) / 2

    @property
    def acceptance_rate(self) -> float:
        """The share of the steps since the burn-in that moved; NaN before the first."""
        return self._n_accepted / self._n_steps if self._n_steps else np.nan

    @property
    def has_one_tile(self) -> bool:
        """Whether the nonzero vectors are a single basis."""
        return len(self._items) == self._rank

    def run(self, n_states: int, thinning: int = 1) -> np.ndarray:
        """Walk on, and give the subset after every ``thinning`` steps."""
        check_draws(n_states, self._rank)
        states = np.empty((n_states, self._rank), dtype=np.int64)
        work = step_work(*self._vectors.shape)
        for start, stop in batches(n_states * thinning, work):
            self._n_accepted += _take_steps(
                self._zonotope,
                self._tile,
                self._trial,
                self._search,
                self._line,
                self.volume_power,
                start,
                stop,
                thinning,
                states,
                self._rng,
            )
            self._n_steps += stop - start
        states.sort(axis=1)
        return self._items[states]

    def tiles(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every tile's items, and the corner from which their vectors span it."""
        for subset in combinations(range(len(self._items)), self._rank):
            basis = np.array(subset)
            if np.linalg.matrix_rank(self._vectors[basis], TOUCHING) == self._rank:
                load_tile(self._zonotope, basis, self._trial, self._search)
                is_taken = self._trial.bounds[: len(self._items)] > 0
                yield self._items[basis], self._vectors[is_taken].sum(axis=0)

    def _jump(self, centred_point: np.ndarray) -> None:
        point, target = self._line.point, self._line.proposal
        target[: self._rank] = centred_point
        zonotope, search = self._zonotope, self._search
        if find_tile(zonotope, target, self._tile, self._trial, search) > 0:
            load_tile(zonotope, self._trial.basis, self._tile, search)
            point[:] = target


@jit
def _take_steps(
    zonotope: Zonotope,
    tile: Tile,
    trial: Tile,
    search: Search,
    line: _Line,
    volume_power: int,
    start: int,
    stop: int,
    thinning: int,
    states: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Take steps ``start`` to ``stop`` of a run; return how many were accepted.

    The ends of the chord are never computed. A proposal is uniform on a bracket around
    it, and one that falls outside narrows the bracket, so the first inside is uniform
    on the chord.
    """
    point, direction, proposal = line.point, line.direction, line.proposal
    rank, n_accepted = len(tile.basis), 0
    for step in range(start, stop):
        for i in range(rank):
            direction[i] = rng.standard_normal()
        low, high = _bracket(zonotope, direction, line, search)
        volume_ratio = OUTSIDE
        for _ in range(_MAX_PROPOSALS):
            distance = low + (high - low) * rng.random()
            copy_row(proposal, point)
            add_multiple(proposal, distance, direction)
            # A whitened zonotope is nearly a ball, so the plane that faces the proposal
            # rules out most misses without a search.
            lower, upper = _bracket(zonotope, proposal, line, search)
            if lower <= distance <= upper:
                volume_ratio = find_tile(zonotope, proposal, tile, trial, search)
                if volume_ratio != OUTSIDE:
                    break
                lower, upper = _bracket(zonotope, search.normal, line, search)
            low, high = max(low, lower), min(high, upper)

        if volume_ratio > (rng.random() if volume_power == 2 else 0.0):
            n_accepted += 1
            copy_row(point, proposal)
            load_tile(zonotope, trial.basis, tile, search)
        for i in range(rank):
            states[step // thinning, i] = tile.basis[i]
    return n_accepted


@subroutine
def _bracket(
    zonotope: Zonotope, normal: np.ndarray, line: _Line, search: Search
) -> tuple[float, float]:
    """Where the line meets the two planes with this normal that enclose the zonotope.

    They stand at the support function, sum_j l_j |normal . u_j|, from its centre.
    """
    measure_heights(zonotope, normal, search.heights)
    support = 0.0
    for j in range(len(search.heights)):
        support += zonotope.half_lengths[j] * abs(search.heights[j])
    height, slope = dot(normal, line.point), dot(normal, line.direction)
    one, other = (-support - height) / slope, (support - height) / slope
    return min(one, other), max(one, other)

"""How quickly a chain of subsets forgets its past."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from skdpp._runtime.compiler import jit_in_place
from skdpp._zonotope.walk import ZonotopeWalk, mixing_steps

# The effective sample size from which its own estimate can be relied on.
_TRUSTED_WORTH = 50
# Draws are this many autocorrelation times apart, up to so many `mixing_steps`.
_TIMES_APART, _MAX_THINNING = 4, 20
_MAX_LAGS = 200


class Mixing(NamedTuple):
    """How well a walk mixed, under the names of the sampler's attributes."""

    n_iter_: int
    acceptance_rate_: float
    effective_sample_size_: float
    n_steps_: int


def measure_mixing(walk: ZonotopeWalk, states: np.ndarray, n_most: int) -> Mixing:
    """Double the walk until it can judge its own mixing, or has ``n_most`` states."""
    worth = len(states) if walk.has_one_tile else effective_sample_size(states)
    while worth < _TRUSTED_WORTH and 0 < 2 * len(states) <= n_most:
        states = np.concatenate([states, walk.run(len(states))])
        worth = effective_sample_size(states)
    typical, correlation_time = (
        mixing_steps(states.shape[1]),
        len(states) / max(worth, 1),
    )
    thinning = np.clip(
        _TIMES_APART * correlation_time, typical, _MAX_THINNING * typical
    )
    return Mixing(len(states), walk.acceptance_rate, float(worth), int(thinning))


def autocorrelations(states: np.ndarray, lags: Iterable[int]) -> Iterator[float]:
    """The autocorrelation of the items' indicators, pooled, at each of ``lags``.

    ``states`` is (n_steps, rank) with sorted rows, and 0 <= lag < n_steps. The value is
    the overlap of states a lag apart, from that of unrelated states (0) to equal (1).
    """
    n_steps, rank = states.shape
    frequencies = np.bincount(states.ravel()) / n_steps
    by_chance = float(frequencies @ frequencies)
    for lag in lags:
        earlier, later = states[: n_steps - lag], states[lag:]
        overlap = _count_shared(earlier, later) / len(later)
        yield (overlap - by_chance) / (rank - by_chance) if by_chance < rank else 1.0


def effective_sample_size(states: np.ndarray) -> float:
    """How many independent draws would estimate inclusion probabilities as well."""
    n_steps = len(states)
    if n_steps < 2:
        return float(n_steps)
    # The curve is smooth, so far lags may be sparse. Once it reaches zero it is noise.
    lags = np.unique(np.geomspace(1, n_steps - 1, _MAX_LAGS).round().astype(int))
    curve = np.fromiter(
        takewhile(lambda x: x > 0, autocorrelations(states, lags)), float
    )
    if not len(curve):
        return float(n_steps)
    every_lag = np.arange(1, lags[len(curve) - 1] + 1)
    filled = np.interp(every_lag, lags[: len(curve)], curve)
    return n_steps / float(1 + 2 * np.sum(filled * (1 - every_lag / n_steps)))


@jit_in_place
def _count_shared(earlier: np.ndarray, later: np.ndarray) -> int:
    """The number of items common to each pair of sorted rows, summed."""
    n_pairs, rank = earlier.shape
    n_shared = 0
    for pair in range(n_pairs):
        i = j = 0
        while i < rank and j < rank:
            one, other = earlier[pair, i], later[pair, j]
            n_shared += one == other
            i += one <= other
            j += other <= one
    return n_shared

"""How quickly a chain of subsets forgets its past."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np

from skdpp._runtime.compiler import jit_in_place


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
    lags = np.unique(np.geomspace(1, n_steps - 1, 200).round().astype(int))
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

"""How quickly a chain of subsets forgets its past."""

from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np

from skdpp._runtime.compiler import jit_in_place

_MAX_LAG = 10_000


def autocorrelations(states: np.ndarray) -> Iterator[float]:
    """The autocorrelation of the items' indicators, pooled, at lags 1, 2, and so on.

    ``states`` is (n_steps, rank) with sorted rows. The value is the overlap of two
    states a lag apart, on a scale from that of unrelated states (0) to equal ones (1).
    """
    n_steps, rank = states.shape
    counts = np.bincount(states.ravel())
    by_chance = float(counts @ counts) / max(n_steps, 1) ** 2
    for lag in range(1, n_steps):
        overlap = _count_shared(states[:-lag], states[lag:]) / (n_steps - lag)
        yield (overlap - by_chance) / (rank - by_chance) if by_chance < rank else 1.0


def effective_sample_size(states: np.ndarray) -> float:
    """How many independent draws would estimate inclusion probabilities as well."""
    n_steps = len(states)
    # Past the first value that is not positive, the estimates are noise.
    positive = takewhile(lambda value: value > 0, autocorrelations(states))
    time = 1 + 2 * sum(
        value * (1 - lag / n_steps)
        for lag, value in enumerate(islice(positive, _MAX_LAG), start=1)
    )
    return n_steps / time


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

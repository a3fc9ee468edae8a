"""The largest few of many values, without sorting them."""

import numpy as np

from skdpp._runtime.compiler import paste

_HALVINGS = 12


@paste
def bracket_cutoff(
    values: np.ndarray, count: int, low: np.float32, high: np.float32
) -> tuple[np.float32, np.float32, int]:
    """Narrow a positive range round the ``count``-th largest value.

    Give its ends, and how many values reach the high one, which is at most ``count``.
    """
    n_above = 0
    for _ in range(_HALVINGS):
        bar, n_reaching = np.sqrt(low * high), np.int32(0)
        for slot in range(len(values)):
            n_reaching += np.int32(values[slot] >= bar)
        if n_reaching > count:
            low = bar
        else:
            high, n_above = bar, int(n_reaching)
    return low, high, n_above

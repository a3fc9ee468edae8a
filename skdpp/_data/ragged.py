"""Baskets of unequal size, held as flat arrays."""

from itertools import pairwise
from typing import Any

import numpy as np

from skdpp._runtime.collector import collector_paused

BLOCK_SIZE = 2**14  # Baskets handled at once, so that temporary arrays stay small.


def object_array(labels: list[Any]) -> np.ndarray:
    """Give a 1-D array of the very objects, even if they are tuples."""
    return np.fromiter(labels, dtype=object, count=len(labels))


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """Mark each value that differs from the one before it."""
    starts = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Give the ``indptr`` of baskets of these sizes."""
    indptr = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=indptr[1:])
    return indptr


def to_lists(
    indptr: np.ndarray, indices: np.ndarray, labels: np.ndarray
) -> list[list[Any]]:
    """Give ``labels[indices]`` as one list for each basket."""
    baskets = []
    with collector_paused():
        for first in range(0, len(indptr) - 1, BLOCK_SIZE):
            bounds = indptr[first : first + BLOCK_SIZE + 1]
            flat = labels.take(indices[bounds[0] : bounds[-1]]).tolist()
            spans = pairwise((bounds - bounds[0]).tolist())
            baskets += [flat[start:stop] for start, stop in spans]
    return baskets

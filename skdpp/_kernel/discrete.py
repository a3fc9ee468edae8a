"""Draws of one item by weight, and of independent items, from a prepared table.

Set-up is linear in the number of items. A draw then costs only what it returns.
"""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.parameters import check_result_size
from skdpp._runtime.compiler import jit

# The rate of a certain item: 1 - exp(-50) is 1 in double precision.
_CERTAIN_RATE = 50.0
_BATCH_SIZE = 2**20
_NO_ITEM = 2**62  # Sorts after every item.


class WeightTable(NamedTuple):
    """Items laid end to end on [0, 1), each as long as its share of the weight."""

    ends: np.ndarray  # Where each item ends.
    guide: np.ndarray  # The first item that reaches each of some equal cells.
    total: float


def weight_table(weights: np.ndarray) -> WeightTable:
    """Prepare finite ``weights`` >= 0 for :func:`draw_index`."""
    ends = np.cumsum(weights, dtype=np.float64)
    total = float(ends[-1]) if len(ends) else 0.0
    if not 0 <= total < np.inf:
        raise ValueError(f"Weights must be finite and >= 0; their sum is {total}.")
    if total > 0:
        ends /= total
    guide = np.zeros(len(ends) // 2 + 2, dtype=np.int64)
    _fill_guide(ends, guide)
    return WeightTable(ends, guide, total)


@jit
def _fill_guide(ends: np.ndarray, guide: np.ndarray) -> None:
    """Count the items that end before each cell."""
    n_cells = len(guide) - 1
    for end in ends:
        if 0.0 <= end < 1.0:
            guide[int(end * n_cells) + 1] += 1
    for cell in range(n_cells):
        guide[cell + 1] += guide[cell]


@jit
def locate(table: WeightTable, position: float) -> int:
    """The item at ``position`` in [0, 1], in constant time on average."""
    last = len(table.ends) - 1
    item = min(table.guide[int(position * (len(table.guide) - 1))], last)
    while item < last and table.ends[item] <= position:
        item += 1
    return item


@jit
def draw_index(table: WeightTable, rng: np.random.Generator) -> int:
    """One item in proportion to its weight. Some weight must be positive."""
    return locate(table, rng.random())


def independent_table(probabilities: np.ndarray) -> WeightTable:
    """Prepare inclusion probabilities in [0, 1] for :func:`next_independent`."""
    with np.errstate(divide="ignore"):
        return weight_table(np.minimum(-np.log1p(-probabilities), _CERTAIN_RATE))


@jit
def next_independent(
    table: WeightTable, previous: int, rng: np.random.Generator
) -> int:
    """The next item of a draw after ``previous``; -1 starts a draw and ends it.

    A Poisson process hits an item of length -log(1 - p) with probability p. It has no
    memory, so restarting at the end of each item hit drops the repeats at no cost.
    """
    position = table.ends[previous] if previous >= 0 else 0.0
    position += rng.standard_exponential() / table.total
    return locate(table, position) if position < 1.0 else -1


def draw_independent(
    probabilities: np.ndarray, n_samples: int, rng: np.random.Generator
) -> Baskets:
    """Draw subsets that hold each item independently, with its own probability."""
    check_draws(n_samples, int(probabilities.sum()) + 1)
    table = independent_table(probabilities)
    starts = np.zeros(n_samples + 1, dtype=np.int64)
    n_items = len(probabilities)
    buffer = np.empty(min(_BATCH_SIZE, n_samples * n_items) + n_items, dtype=np.int32)
    pieces, n_done = [buffer[:0]], 0
    while n_done < n_samples:
        first = starts[n_done]
        n_done += _fill_independent(table, starts[n_done:][:_BATCH_SIZE], buffer, rng)
        pieces.append(buffer[: starts[n_done] - first].copy())
    return Baskets(starts, np.concatenate(pieces))


@jit
def _fill_independent(
    table: WeightTable, starts: np.ndarray, buffer: np.ndarray, rng: np.random.Generator
) -> int:
    """Draw while ``buffer`` has room for any outcome; return the number of draws."""
    n_draws = n_filled = 0
    while n_draws < len(starts) - 1 and n_filled + len(table.ends) <= len(buffer):
        item = next_independent(table, -1, rng)
        while item >= 0:
            buffer[n_filled] = item
            n_filled += 1
            item = next_independent(table, item, rng)
        n_draws += 1
        starts[n_draws] = starts[0] + n_filled
    return n_draws


def unite(left: Baskets, right: Baskets) -> Baskets:
    """The union of each pair of sorted draws."""
    starts = np.zeros_like(left.starts)
    items = np.empty(len(left.items) + len(right.items), dtype=np.int32)
    _fill_unions(left, right, Baskets(starts, items))
    return Baskets(starts, items[: starts[-1]])


@jit
def _fill_unions(left: Baskets, right: Baskets, out: Baskets) -> None:
    i = j = n_filled = 0
    for draw in range(1, len(out.starts)):
        while i < left.starts[draw] or j < right.starts[draw]:
            from_left = left.items[i] if i < left.starts[draw] else _NO_ITEM
            from_right = right.items[j] if j < right.starts[draw] else _NO_ITEM
            out.items[n_filled] = min(from_left, from_right)
            n_filled += 1
            i += from_left <= from_right
            j += from_right <= from_left
        out.starts[draw] = n_filled


def check_draws(n_samples: int, size: int) -> None:
    """Refuse more draws of about ``size`` items than memory should hold."""
    check_result_size((n_samples, max(size, 1)), "Ask for fewer at a time.")

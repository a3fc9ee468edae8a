"""The similarity of two items, in each of the forms that greedy selection takes."""

from typing import Any, NamedTuple

import numpy as np

from skdpp._runtime.compiler import inline, subroutine

PRODUCT, RBF, LOOKUP = range(3)


class Rows(NamedTuple):
    """Every query's rows, one after another, as CSR; dense rows have no ``columns``."""

    values: np.ndarray
    columns: Any
    starts: np.ndarray


@inline
def dot(values: np.ndarray, columns: Any, start: int, stop: int, x: np.ndarray) -> Any:
    """The product of a dense or sparse row with the dense ``x``."""
    row, total = values[start:stop], x.dtype.type(0)
    for j in range(len(row)):
        total += row[j] * x[j if columns is None else columns[start + j]]
    return total


@subroutine
def similarity(rows: Rows, search: Any, one: Any, other: Any) -> float:
    """L[i, j] / sqrt(L[i, i] L[j, j]), for two different candidates."""
    values, columns, starts = rows
    if search.form == LOOKUP:
        value = values[starts[other.row] + one.item]
    else:
        is_rbf = search.form == RBF
        value = _pair_sum(values, columns, starts, one.row, other.row, is_rbf)
        if is_rbf:
            return np.exp(-search.gamma * value)
        value -= one.offset * other.offset
    return value * one.scale * other.scale


@inline
def _pair_sum(
    values: np.ndarray, columns: Any, starts: np.ndarray, a: int, b: int, is_rbf: bool
) -> float:
    """The product of two rows, or for an RBF their squared distance."""
    x, y = values[starts[a] : starts[a + 1]], values[starts[b] : starts[b + 1]]
    zero = total = values.dtype.type(0)
    if columns is not None:
        i = j = 0
        while i < len(x) or j < len(y):
            column = columns[starts[a] + i] if i < len(x) else 2**62
            other_column = columns[starts[b] + j] if j < len(y) else 2**62
            left = x[i] if column <= other_column else zero
            right = y[j] if other_column <= column else zero
            total += (left - right) * (left - right) if is_rbf else left * right
            i += column <= other_column
            j += other_column <= column
    elif is_rbf:
        for j in range(len(x)):
            total += (x[j] - y[j]) * (x[j] - y[j])
    else:
        total = dot(x, None, 0, len(x), y)
    return total

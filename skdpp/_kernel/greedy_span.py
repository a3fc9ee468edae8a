"""The span of the picks, and the share of each candidate that lies outside it.

The span has an orthonormal axis for each pivot: a pick that added a direction. Plain
rows keep the ``axes`` themselves, and so need no memory for each candidate. Any other
kernel, and any window, keeps each candidate's ``heights`` along the axes instead: its
row of the Cholesky factor. The array that is not in use is None, so that its code is
not compiled.
"""

from typing import Any, NamedTuple

import numpy as np

from skdpp._kernel.greedy_rows import Rows, dot, similarity
from skdpp._runtime.compiler import inline, subroutine


class Span(NamedTuple):
    axes: Any  # (max_axes, n_features)
    heights: Any  # (n_items, max_axes)
    pivots: np.ndarray  # (max_axes,): places among the candidates.
    turns: np.ndarray  # (max_axes, 2): scratch for cosines and sines.


@inline
def update_residual(
    rows: Rows,
    axes: Any,
    heights: Any,
    pivots: np.ndarray,
    search: Any,
    candidates: np.ndarray,
    place: int,
) -> None:
    """Take the axes that a candidate has not seen out of its residual."""
    candidate = candidates[place]
    if axes is not None:
        start, stop = rows.starts[candidate.row], rows.starts[candidate.row + 1]
        unseen = axes[candidate.n_axes_seen : search.n_axes]
        lost = _squared_heights(rows.values, rows.columns, start, stop, unseen)
        candidate.residual -= lost * candidate.scale * candidate.scale
    if heights is not None:
        own = heights[place]
        for axis in range(candidate.n_axes_seen, search.n_axes):
            pivot = heights[pivots[axis]]
            shared = similarity(rows, search, candidate, candidates[pivots[axis]])
            own[axis] = (shared - dot(own, None, 0, axis, pivot)) / pivot[axis]
            candidate.residual -= own[axis] * own[axis]
    candidate.n_axes_seen = search.n_axes


@inline
def _squared_heights(
    values: np.ndarray, columns: Any, start: int, stop: int, axes: np.ndarray
) -> float:
    """|axes @ row| ** 2, four axes at a time so that the row is read less often."""
    row, total = values[start:stop], 0.0
    for i in range(0, len(axes) - 3, 4):
        first = second = third = fourth = axes.dtype.type(0)
        for j in range(len(row)):
            column = j if columns is None else columns[start + j]
            first += row[j] * axes[i, column]
            second += row[j] * axes[i + 1, column]
            third += row[j] * axes[i + 2, column]
            fourth += row[j] * axes[i + 3, column]
        total += first * first + second * second + third * third + fourth * fourth
    for i in range(len(axes) // 4 * 4, len(axes)):
        height = dot(values, columns, start, stop, axes[i])
        total += height * height
    return total


@subroutine
def add_axis(
    values: np.ndarray, columns: Any, start: int, stop: int, axes: np.ndarray, n: int
) -> None:
    """Set ``axes[n]`` to the unit part of a row that the axes before it do not span."""
    axis = axes[n]
    for j in range(len(axis)):
        axis[j] = 0.0
    row = values[start:stop]
    for j in range(len(row)):
        axis[j if columns is None else columns[start + j]] = row[j]
    # Gram-Schmidt needs a second pass only after heavy cancellation.
    for _ in range(2):
        removed = 0.0
        for i in range(n):
            height = dot(axis, None, 0, len(axis), axes[i])
            removed += height * height
            for j in range(len(axis)):
                axis[j] -= height * axes[i, j]
        kept = dot(axis, None, 0, len(axis), axis)
        if kept > 0.25 * removed:
            break
    scale = 1.0 / np.sqrt(kept)
    for j in range(len(axis)):
        axis[j] *= scale


@subroutine
def drop_first_pivot(span: Span, search: Any, candidates: np.ndarray) -> None:
    """Turn the axes until only the first pivot needs the last, and drop that one.

    A candidate that had seen some of the axes has then seen one fewer.
    """
    _, heights, pivots, turns = span
    search.n_axes -= 1
    for axis in range(search.n_axes):
        pivots[axis] = pivots[axis + 1]
        own = heights[pivots[axis]]
        carried = _turn(own, turns, axis)
        own[axis] = np.sqrt(carried * carried + own[axis + 1] * own[axis + 1])
        turns[axis, 0], turns[axis, 1] = carried / own[axis], own[axis + 1] / own[axis]
    for place in range(len(candidates)):
        candidate = candidates[place]
        if candidate.n_axes_seen > 0:
            candidate.n_axes_seen -= 1
            carried = _turn(heights[place], turns, candidate.n_axes_seen)
            candidate.residual += carried * carried
            if candidate.is_open:  # log(r) <= r - 1, which costs less.
                shortfall = min(candidate.residual - 1, 0.0)
                candidate.bound = candidate.merit + search.weight * shortfall


@inline
def _turn(heights: np.ndarray, turns: np.ndarray, n_turns: int) -> float:
    """Apply Givens rotations to neighbouring heights; give the one left over."""
    carried = heights[0]
    for axis in range(n_turns):
        cosine, sine, following = turns[axis, 0], turns[axis, 1], heights[axis + 1]
        heights[axis] = cosine * carried + sine * following
        carried = cosine * following - sine * carried
    return carried

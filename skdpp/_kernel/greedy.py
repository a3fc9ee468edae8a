"""Greedy maximisation of relevance plus log-determinant, with lazy updates.

An item's gain is its merit plus the log of its residual: the share of its squared norm
that lies outside the span of the items chosen. Residuals only fall, so an old gain
bounds the new one, and an item is brought up to date only while it might still win.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.parameters import check_result_size
from skdpp._kernel.batches import batches
from skdpp._kernel.checks import check_finite
from skdpp._runtime.compiler import inline, jit_in_place, subroutine
from skdpp._runtime.vectors import aligned_zeros

# A residual this small is round-off, in that precision: the item lies in the span.
_SPANNED = {"float32": 1e-5, "float64": 1e-10}


class _Candidates(NamedTuple):
    """The items in order of falling merit, and what is known of their gains."""

    items: np.ndarray
    merits: np.ndarray
    squared_norms: np.ndarray
    residuals: np.ndarray
    gains: np.ndarray
    n_axes_seen: np.ndarray  # The axes that a residual accounts for; -1 once chosen.
    spanned: float


def select_greedily(
    embeddings: Any, relevance: np.ndarray, diversity: float, k: int
) -> np.ndarray:
    """Choose ``k`` rows, for 0 < k <= n_items and 0 < diversity <= 1."""
    n_items, n_features = embeddings.shape
    rows, squared_norms = _read_rows(embeddings)
    order = rank_by(relevance)
    candidates = _Candidates(
        order,
        _standardise(relevance[order]) * min((1 - diversity) / diversity, 1e100),
        squared_norms[order],
        np.empty(n_items),
        np.empty(n_items),
        np.zeros(n_items, dtype=np.int64),
        _SPANNED[embeddings.dtype.name],
    )
    shape = (min(k, n_features), n_features)
    check_result_size(shape, "Lower k, or reduce the number of dimensions first.")
    axes = aligned_zeros(shape, embeddings.dtype)
    chosen = np.empty(k, dtype=np.int64)
    n_axes = 0
    for start, stop in batches(k, len(rows[0]) + n_items + 4 * axes.size):
        n_axes = _choose(*rows, candidates, axes, n_axes, chosen[start:stop])
    return chosen


def rank_by(relevance: np.ndarray) -> np.ndarray:
    """Items by falling relevance, and equals by rising number."""
    order = np.argsort(-relevance)
    ranked = relevance[order]
    if (ranked[1:] == ranked[:-1]).any():  # The stable sort is several times slower.
        return np.argsort(-relevance, kind="stable")
    return order


def _standardise(falling: np.ndarray) -> np.ndarray:
    """Values in units of their standard deviation, measured from the first."""
    if falling[0] == falling[-1]:
        return np.zeros(len(falling))
    bounded = falling / max(falling[0], -falling[-1])
    return (bounded - bounded[0]) / bounded.std()


def _read_rows(embeddings: Any) -> tuple[tuple[Any, Any, Any], np.ndarray]:
    """CSR's three arrays, with None for a dense matrix's columns, and squared norms."""
    n_items, n_features = embeddings.shape
    if sparse.issparse(embeddings):
        values, columns = embeddings.data, embeddings.indices.astype(np.int64)
        starts = embeddings.indptr.astype(np.int64)
    else:
        values, columns = embeddings.ravel(), None
        starts = n_features * np.arange(n_items + 1)
    squared_norms = np.empty(n_items)
    if not _fill_squared_norms(values, starts, squared_norms):
        check_finite("embeddings", values)
        lengths = np.diff(starts)
        peaks = np.maximum.reduceat(np.abs(values), starts[:-1][lengths > 0])
        values = values / np.where(peaks > 0, peaks, 1).repeat(lengths[lengths > 0])
        _fill_squared_norms(values, starts, squared_norms)
    return (values, columns, starts), squared_norms


@jit_in_place
def _fill_squared_norms(
    values: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> bool:
    """Return False if a row holds NaN, or is too large or too small to square."""
    for item in range(len(out)):
        row = values[starts[item] : starts[item + 1]]
        total = _dot(row, None, 0, len(row), row)
        out[item] = total
        if not 1e-20 < total < 1e20:
            for value in row:
                if value != 0:
                    return False
    return True


@jit_in_place
def _choose(
    values: np.ndarray,
    columns: Any,
    starts: np.ndarray,
    candidates: _Candidates,
    axes: np.ndarray,
    n_axes: int,
    chosen: np.ndarray,
) -> int:
    """Fill ``chosen``. ``axes[:n_axes]`` is an orthonormal basis of the span so far."""
    for slot in range(len(chosen)):
        best = -1
        if 0 < n_axes < len(axes):
            best = _find_best(values, columns, starts, candidates, axes[:n_axes])
        if best < 0:  # The span holds every item: begin a new one.
            best, n_axes = _restart(candidates), 0
        item = chosen[slot] = candidates.items[best]
        candidates.gains[best], candidates.n_axes_seen[best] = -np.inf, -1
        if candidates.residuals[best] > 0:
            _add_axis(values, columns, starts[item], starts[item + 1], axes, n_axes)
            n_axes += 1
    return n_axes


@subroutine
def _restart(candidates: _Candidates) -> int:
    """Forget the span; give the first candidate left, a zero row only as the last."""
    best = -1
    for place in range(len(candidates.items) - 1, -1, -1):
        if candidates.n_axes_seen[place] >= 0:
            is_zero = candidates.squared_norms[place] == 0
            candidates.n_axes_seen[place] = 0
            candidates.residuals[place] = 0.0 if is_zero else 1.0
            candidates.gains[place] = -np.inf if is_zero else candidates.merits[place]
            if best < 0 or not is_zero or candidates.residuals[best] == 0:
                best = place
    return best


@subroutine
def _find_best(
    values: np.ndarray,
    columns: Any,
    starts: np.ndarray,
    candidates: _Candidates,
    axes: np.ndarray,
) -> int:
    """The place of the largest gain, or -1 if every candidate lies in the span."""
    best, best_gain = -1, -np.inf
    for place in range(len(candidates.items)):
        merit = candidates.merits[place]
        if merit <= best_gain:
            break
        if candidates.gains[place] <= best_gain:
            continue
        item = candidates.items[place]
        unseen = axes[candidates.n_axes_seen[place] :]
        lost = _squared_heights(values, columns, starts[item], starts[item + 1], unseen)
        residual = candidates.residuals[place] - lost / candidates.squared_norms[place]
        gain = merit + np.log(residual) if residual > candidates.spanned else -np.inf
        candidates.residuals[place], candidates.gains[place] = residual, gain
        candidates.n_axes_seen[place] = len(axes)
        if gain > best_gain:
            best, best_gain = place, gain
    return best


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
        total += first**2 + second**2 + third**2 + fourth**2
    for i in range(len(axes) // 4 * 4, len(axes)):
        total += _dot(values, columns, start, stop, axes[i]) ** 2
    return total


@subroutine
def _add_axis(
    values: np.ndarray, columns: Any, start: int, stop: int, axes: np.ndarray, n: int
) -> None:
    """Set ``axes[n]`` to the unit part of a row that the axes before it do not span."""
    axis = axes[n]
    for j in range(len(axis)):
        axis[j] = 0.0
    for j in range(start, stop):
        axis[j - start if columns is None else columns[j]] = values[j]
    for _ in range(
        2
    ):  # Gram-Schmidt needs a second pass only after heavy cancellation.
        removed = 0.0
        for i in range(n):
            height = _dot(axis, None, 0, len(axis), axes[i])
            removed += height * height
            for j in range(len(axis)):
                axis[j] -= height * axes[i, j]
        kept = _dot(axis, None, 0, len(axis), axis)
        if kept > 0.25 * removed:
            break
    scale = 1.0 / np.sqrt(kept)
    for j in range(len(axis)):
        axis[j] *= scale


@inline
def _dot(
    values: np.ndarray, columns: Any, start: int, stop: int, axis: np.ndarray
) -> float:
    """The product of a dense or sparse row with ``axis``."""
    row, total = values[start:stop], axis.dtype.type(0)
    for j in range(len(row)):
        total += row[j] * axis[j if columns is None else columns[start + j]]
    return total

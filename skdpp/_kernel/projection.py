"""Exact draws from projection DPPs, at a cost that is free of the number of items.

The chain rule picks each item in proportion to the squared norm that its row keeps
outside the span of the rows picked before. An item is proposed by its whole squared
norm, its leverage, and accepted with the share of it that is kept.
"""

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.batches import batches
from skdpp._kernel.discrete import WeightTable, check_draws, locate, weight_table
from skdpp._runtime.compiler import inline, jit, subroutine
from skdpp._runtime.vectors import (
    LANES,
    add_multiple,
    aligned_zeros,
    combine,
    copy_row,
    dot,
    padded,
    scale_row,
)


def draw_projection(
    vectors: np.ndarray, n_samples: int, rng: np.random.Generator
) -> np.ndarray:
    """(n_samples, rank) draws from the projection on orthonormal columns."""
    rank = vectors.shape[1]
    check_draws(n_samples, rank)
    columns = np.tile(np.arange(rank, dtype=np.int32), n_samples)
    choices = Baskets(rank * np.arange(n_samples + 1), columns)
    items = draw_projections(vectors, choices, rng).items
    return items.reshape(n_samples, rank).astype(np.int64)


def column_table(vectors: np.ndarray) -> WeightTable:
    """Serves any choice of columns: leverage is an even mixture of their squares."""
    return weight_table(np.square(vectors.T, order="C").ravel())


def draw_projections(
    vectors: np.ndarray,
    choices: Baskets,
    rng: np.random.Generator,
    table: WeightTable | None = None,
) -> Baskets:
    """For each choice of orthonormal columns, one draw from the projection on them."""
    starts, columns = choices.starts, choices.items
    items = np.empty_like(columns)
    if not len(items):
        return choices
    vectors = np.ascontiguousarray(vectors)
    if table is None and len(columns) == choices.n_baskets * vectors.shape[1]:
        table = weight_table(np.einsum("ij,ij->i", vectors, vectors))  # Every column.
    elif table is None:
        table = column_table(vectors)
    largest = int((starts[1:] - starts[:-1]).max())
    workspace = aligned_zeros((largest + 2, padded(largest)))
    for start, stop in batches(len(items), 2 * largest**2):
        draw = int(starts.searchsorted(start, side="right")) - 1
        _fill_items(
            vectors, table, starts[draw:], columns, items, start, stop, workspace, rng
        )
    return Baskets(starts, items)


@jit
def _fill_items(
    vectors: np.ndarray,
    table: WeightTable,
    starts: np.ndarray,
    columns: np.ndarray,
    items: np.ndarray,
    start: int,
    stop: int,
    workspace: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Fill ``items[start:stop]``; either end may lie in the middle of a draw."""
    draw = 0
    for slot in range(start, stop):
        while starts[draw + 1] <= slot:
            draw += 1
        first, end = starts[draw], starts[draw + 1]
        item = _pick(vectors, table, columns[first:end], end - slot, workspace, rng)
        place = slot
        while place > first and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@subroutine
def _pick(
    vectors: np.ndarray,
    table: WeightTable,
    columns: np.ndarray,
    n_left: int,
    workspace: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """The next item of a draw that has ``n_left`` to go.

    ``workspace[:n_left]`` is an orthonormal basis of what the draw does not yet span.
    It shrinks as acceptance grows rarer, so every item costs the same: size ** 2.
    """
    n_items, size = len(vectors), len(columns)
    n_parts = len(table.ends) // n_items
    width = -(-size // LANES) * LANES
    row, outside = workspace[-1, :width], workspace[-2]
    if n_left == size:
        scale_row(row, 0.0)
        for i in range(size):
            copy_row(workspace[i, :width], row)
            workspace[i, i] = 1.0

    # One proposal in size / n_left is accepted, so all fail with odds of exp(-100).
    for _ in range(100 * size):
        part = columns[int(rng.random() * size)] if n_parts > 1 else 0
        item = locate(table, (part + rng.random()) / n_parts) % n_items
        for j in range(size):
            row[j] = vectors[item, columns[j]]
        kept = 0.0
        for i in range(n_left):
            outside[i] = dot(row, workspace[i])
            kept += outside[i] * outside[i]
        if (1.0 - rng.random()) * dot(row, row) < kept:
            _remove_direction(workspace, outside[:n_left], np.sqrt(kept), row)
            return item
    raise FloatingPointError("The eigenvectors are not orthonormal.")


@inline
def _remove_direction(
    basis: np.ndarray, direction: np.ndarray, norm: float, scratch: np.ndarray
) -> None:
    """Reflect ``direction``, in the coordinates of ``basis``, into its last row.

    The rows before it then span the rest. Householder: basis -= 2 v v' basis / v'v.
    """
    last = len(direction) - 1
    scale = -1.0 / (norm * (norm + abs(direction[last])))
    weight = direction[last] + np.copysign(norm, direction[last])
    combine(scratch, weight, basis[last], direction, basis[:last])
    for i in range(last):
        add_multiple(basis[i, : len(scratch)], scale * direction[i], scratch)

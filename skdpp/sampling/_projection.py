"""Exact draws from projection DPPs, at a cost that is free of the number of items.

The chain rule picks each item in proportion to the squared norm that its row keeps
outside the span of the rows picked before. An item is proposed by its whole squared
norm, its leverage, and accepted with the share of it that is kept.
"""

import numpy as np

from skdpp._runtime.compiler import jit
from skdpp.sampling._batches import batches
from skdpp.sampling._discrete import (
    Draws,
    WeightTable,
    check_draws,
    locate,
    weight_table,
)


def draw_projection(
    vectors: np.ndarray, n_samples: int, rng: np.random.Generator
) -> np.ndarray:
    """(n_samples, rank) draws from the projection on orthonormal columns."""
    rank = vectors.shape[1]
    check_draws(n_samples, rank)
    choices = rank * np.arange(n_samples + 1), np.tile(np.arange(rank), n_samples)
    return draw_projections(vectors, choices, rng)[1].reshape(n_samples, rank)


def draw_projections(
    vectors: np.ndarray, choices: Draws, rng: np.random.Generator
) -> Draws:
    """For each choice of orthonormal columns, one draw from the projection on them."""
    indptr, columns = choices
    items = np.empty_like(columns)
    if not len(items):
        return indptr, items
    vectors = np.ascontiguousarray(vectors)
    if len(columns) == (len(indptr) - 1) * vectors.shape[1]:  # Always every column.
        table = weight_table(np.einsum("ij,ij->i", vectors, vectors))
    else:  # Leverage is an even mixture of the squared columns chosen.
        table = weight_table(np.square(vectors.T, order="C").ravel())
    largest = int((indptr[1:] - indptr[:-1]).max())
    complement = np.empty((largest, largest))
    for start, stop in batches(len(items), 2 * largest**2):
        draw = int(indptr.searchsorted(start, side="right")) - 1
        _fill_items(
            vectors, table, indptr[draw:], columns, items, start, stop, complement, rng
        )
    return indptr, items


@jit
def _fill_items(
    vectors: np.ndarray,
    table: WeightTable,
    indptr: np.ndarray,
    columns: np.ndarray,
    items: np.ndarray,
    start: int,
    stop: int,
    complement: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Fill ``items[start:stop]``; either end may lie in the middle of a draw.

    The first ``n_left`` rows of ``complement`` are an orthonormal basis of what the
    draw's items do not yet span. It shrinks as proposals grow rarer to accept, so every
    item costs the same, about size ** 2.
    """
    n_items = len(vectors)
    n_parts = len(table.ends) // n_items
    row, outside = np.empty(len(complement)), np.empty(len(complement))
    draw = 0
    for slot in range(start, stop):
        while indptr[draw + 1] <= slot:
            draw += 1
        first = indptr[draw]
        size, n_left = indptr[draw + 1] - first, indptr[draw + 1] - slot
        if slot == first:
            for i in range(size):
                for j in range(size):
                    complement[i, j] = i == j

        # One proposal in size / n_left is accepted: all fail with odds of exp(-100).
        for _ in range(100 * size):
            part = columns[first + int(rng.random() * size)] if n_parts > 1 else 0
            item = locate(table, (part + rng.random()) / n_parts) % n_items
            leverage = kept = 0.0
            for j in range(size):
                row[j] = vectors[item, columns[first + j]]
                leverage += row[j] * row[j]
            for i in range(n_left):
                coordinate = 0.0
                for j in range(size):
                    coordinate += complement[i, j] * row[j]
                outside[i] = coordinate
                kept += coordinate * coordinate
            if (1.0 - rng.random()) * leverage < kept:
                break
        else:
            raise FloatingPointError("The eigenvectors are not orthonormal.")
        _remove_direction(complement, n_left, size, outside, np.sqrt(kept), row)

        place = slot
        while place > first and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@jit
def _remove_direction(
    basis: np.ndarray,
    n_rows: int,
    n_columns: int,
    direction: np.ndarray,
    norm: float,
    scratch: np.ndarray,
) -> None:
    """Reflect ``direction``, in the coordinates of ``basis``, into the last row.

    The rows before it then span the rest. Householder: basis -= 2 v v' basis / v'v.
    """
    last = n_rows - 1
    scale = 1.0 / (norm * (norm + abs(direction[last])))
    direction[last] += np.copysign(norm, direction[last])
    for j in range(n_columns):
        scratch[j] = 0.0
    for i in range(n_rows):
        weight = scale * direction[i]
        for j in range(n_columns):
            scratch[j] += weight * basis[i, j]
    for i in range(last):
        weight = direction[i]
        for j in range(n_columns):
            basis[i, j] -= weight * scratch[j]

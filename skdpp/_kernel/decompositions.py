"""Decompositions that give every value at once, and vectors only on request.

A draw of k items needs k eigenvectors, and most of a full decomposition's time goes
into the others.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh_tridiagonal, lapack
from scipy.sparse.linalg import svds

from skdpp._data.parameters import check_result_size

# Takes rising positions among the values, and gives their vectors as columns.
Vectors = Callable[[np.ndarray], np.ndarray]
# Values in falling order, and their orthonormal vectors.
Decomposition = tuple[np.ndarray, Vectors]

EPSILON = float(np.finfo(np.float64).eps)

# An eigenvalue, or a gap, of this share of the largest is known to eight digits.
_RESOLVED = 1e-8
_TOO_LARGE = "Reduce the number of dimensions first."


def symmetric_eigen(matrix: np.ndarray) -> Decomposition:
    """Eigenvalues and eigenvectors, by way of a tridiagonal form."""
    n = len(matrix)
    if n < 48:  # Too small for several calls to pay.
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1], columns_of(vectors[:, ::-1])
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        matrix.T, lower=1, lwork=32 * n
    )
    values = lapack.dsterf(diagonal, beside)[0][::-1]
    gaps = np.full(n + 1, np.inf)
    gaps[1:-1] = values[:-1] - values[1:]
    is_alone = np.minimum(gaps[:-1], gaps[1:]) > _RESOLVED * np.abs(values).max()

    @cache
    def every_vector() -> np.ndarray:
        return eigh_tridiagonal(diagonal, beside)[1][:, ::-1]

    def eigenvectors(positions: np.ndarray) -> np.ndarray:
        # Inverse iteration gives the same vector for any one of equal eigenvalues,
        # whereas a draw chooses among a fixed basis of their space.
        failed = True
        if 0 < len(positions) <= n // 3 and is_alone[positions].all():
            one_block = np.ones(n, np.int32), np.full(n, n, np.int32)
            rising = values[positions[::-1]]
            found, failed = lapack.dstein(diagonal, beside, rising, *one_block)
        result = every_vector()[:, positions] if failed else found[:, ::-1]
        if len(positions):
            room = 64 * (len(positions) + 65)
            result[1:] = lapack.dormqr(
                "L", "N", reflectors[1:, :-1], factors, result[1:], room
            )[0]
        return result

    return values, eigenvectors


def left_svd(matrix: Any, precision: float, n_leading: int | None) -> Decomposition:
    """The singular values above round-off, or the largest of them, and left vectors.

    ``matrix`` is dense or sparse, and not zero; ``precision`` is the relative round-off
    in its entries.
    """
    if n_leading is not None and min(matrix.shape) > max(1000, 20 * n_leading):
        check_result_size((max(matrix.shape), 2 * n_leading), "Lower n_components.")
        start = np.random.default_rng(0).standard_normal(min(matrix.shape))
        left, values, _ = svds(matrix, n_leading, v0=start)
        order = np.argsort(-values)
        values, vectors = values[order], columns_of(left[:, order])
    elif found := _gram_svd(matrix, precision, n_leading):
        values, vectors = found
    else:
        left, values, _ = np.linalg.svd(to_dense(matrix), full_matrices=False)
        vectors = columns_of(left)
    noise = noise_level(values, max(matrix.shape), precision)
    return values[values > noise][:n_leading], vectors


def _gram_svd(
    matrix: Any, precision: float, n_leading: int | None
) -> Decomposition | None:
    """`left_svd` by way of the smaller Gram matrix.

    This is many times faster than an SVD but squares the condition number, so it gives
    None unless every singular value wanted is either well resolved or zero.
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    tall = matrix if is_tall else matrix.T
    length, width = tall.shape
    check_result_size((width, width), _TOO_LARGE)
    squares, axes = symmetric_eigen(to_dense(tall.T @ tall))
    values = np.sqrt(squares[squares > _RESOLVED * squares[0]])
    if len(values) < min(n_leading or width, width):
        check_result_size((length, width - len(values)), _TOO_LARGE)
        rest = tall @ np.ascontiguousarray(axes(np.arange(len(values), width)))
        if np.linalg.norm(rest) > noise_level(values, length, precision):
            return None

    def left_vectors(positions: np.ndarray) -> np.ndarray:
        check_result_size((length, len(positions)), _TOO_LARGE)
        return matrix @ (axes(positions) / values[positions])

    return values, left_vectors if is_tall else axes


def jacobi_svd(matrix: np.ndarray) -> Decomposition:
    """A slow `left_svd` for full column rank that loses nothing to uneven row norms."""
    full_pivoting, no_right_vectors = 2, 3
    values, left, _, scaling, _, failed = lapack.dgejsv(
        matrix, joba=full_pivoting, jobv=no_right_vectors, jobp=0
    )
    if failed:
        raise np.linalg.LinAlgError("The SVD did not converge.")
    return values[values > 0] * (scaling[0] / scaling[1]), columns_of(left)


def noise_level(values: np.ndarray, n_rows: int, precision: float) -> float:
    """The value that round-off, ours and the input's, could make of a zero."""
    return n_rows * EPSILON * values[0] + precision * float(np.sqrt(values @ values))


def to_dense(matrix: Any) -> np.ndarray:
    """``matrix`` as an array, unless that would be too large."""
    if not sparse.issparse(matrix):
        return matrix
    check_result_size(matrix.shape, _TOO_LARGE)
    return matrix.toarray()


def columns_of(vectors: np.ndarray) -> Vectors:
    """`Vectors` that are all known already."""
    return lambda positions: vectors.take(positions, axis=1)

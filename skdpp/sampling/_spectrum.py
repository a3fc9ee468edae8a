"""The positive eigenvalues of a kernel, and the eigenvectors that a draw needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from skdpp._input.parameters import check_result_size

EPSILON = float(np.finfo(np.float64).eps)

# A Gram matrix gives an eigenvalue of this share of the largest to eight digits.
_RESOLVED = 1e-8
_TOO_LARGE = "Reduce the number of dimensions first."


class Spectrum(NamedTuple):
    """A kernel's positive part. Logarithms, so that no scale overflows."""

    log_eigenvalues: np.ndarray  # (rank,), falling
    eigenvectors: Callable[[np.ndarray], np.ndarray]  # positions -> (n_items, n)

    @property
    def rank(self) -> int:
        return len(self.log_eigenvalues)


def factor_spectrum(
    factors: Any,
    precision: float = EPSILON,
    scales: np.ndarray | None = None,
    n_leading: int | None = None,
) -> Spectrum:
    """The spectrum of ``factors @ factors.T``, or its ``n_leading`` largest part.

    ``factors`` is finite, float64, and dense or sparse; ``precision`` is the relative
    round-off in its entries; ``scales`` multiply its rows.
    """
    factors, log_scale = _rescale(factors)
    if scales is not None:
        scales, log_unit = _rescale(scales)
        factors, log_rest = _rescale(_scale_rows(factors, scales))
        log_scale += log_unit + log_rest
    if log_scale == -np.inf:
        return Spectrum(np.empty(0), lambda _: np.empty((factors.shape[0], 0)))
    if n_leading is not None and min(factors.shape) > max(1000, 20 * n_leading):
        start = np.random.default_rng(0).standard_normal(min(factors.shape))
        left, singular, _ = svds(factors, n_leading, v0=start)
        singular, eigenvectors = singular[::-1], _columns_of(left[:, ::-1])
    elif found := _gram_svd(factors, precision, n_leading):
        singular, eigenvectors = found
    else:
        left, singular, _ = np.linalg.svd(to_dense(factors), full_matrices=False)
        eigenvectors = _columns_of(left)
    kept = singular[singular > _noise_level(singular, max(factors.shape), precision)]
    return Spectrum(2 * (np.log(kept[:n_leading]) + log_scale), eigenvectors)


def _gram_svd(
    factors: Any, precision: float, n_leading: int | None
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]] | None:
    """Singular values and left vectors by way of the smaller Gram matrix.

    This is many times faster than an SVD but squares the condition number, so it gives
    None unless every singular value wanted is either well resolved or zero.
    """
    is_tall = factors.shape[0] > factors.shape[1]
    tall = factors if is_tall else factors.T
    check_result_size((tall.shape[1], tall.shape[1]), _TOO_LARGE)
    squares, axes = np.linalg.eigh(to_dense(tall.T @ tall))
    squares, axes = squares[::-1], axes[:, ::-1]
    singular = np.sqrt(squares[squares > _RESOLVED * squares[0]])
    if len(singular) < min(n_leading or len(squares), len(squares)):
        check_result_size((tall.shape[0], len(squares) - len(singular)), _TOO_LARGE)
        rest = np.linalg.norm(tall @ np.ascontiguousarray(axes[:, len(singular) :]))
        if rest > _noise_level(singular, tall.shape[0], precision):
            return None

    def left_vectors(positions: np.ndarray) -> np.ndarray:
        check_result_size((factors.shape[0], len(positions)), _TOO_LARGE)
        return factors @ (axes[:, positions] / singular[positions])

    return singular, left_vectors if is_tall else _columns_of(axes)


def kernel_spectrum(
    kernel: np.ndarray, precision: float, scales: np.ndarray | None
) -> Spectrum:
    """The spectrum of a symmetric matrix that is semi-definite up to round-off.

    ``scales`` multiply its rows and its columns.
    """
    kernel, log_scale = _rescale(kernel)
    if scales is not None:
        scales, log_unit = _rescale(scales)
        kernel, log_rest = _rescale(scales[:, None] * kernel * scales)
        log_scale += 2 * log_unit + log_rest
    if log_scale == -np.inf:
        return factor_spectrum(kernel)
    eigenvalues, vectors = np.linalg.eigh(kernel)
    eigenvalues, vectors = eigenvalues[::-1], vectors[:, ::-1]
    lowest = eigenvalues[-1] / np.abs(eigenvalues).max()
    if lowest < -round_off_allowance(precision):
        raise ValueError(
            "kernel must be positive semi-definite, but it has a negative eigenvalue, "
            f"{lowest:.2g} times the largest in size: too much to be round-off."
        )
    # Round-off that pushed an eigenvalue below zero pushed others as far above.
    noise = max(_noise_level(eigenvalues, len(kernel), precision), -2 * eigenvalues[-1])
    kept = eigenvalues[eigenvalues > noise]
    return Spectrum(np.log(kept) + log_scale, _columns_of(vectors))


def round_off_allowance(precision: float) -> float:
    """How far from symmetric and semi-definite a computed kernel may be.

    Even float64 kernels are often computed from float32 embeddings.
    """
    return max(1e-6, 100 * precision)


def leading_eigenvectors(
    factors: Any, n_components: int | None, precision: float = EPSILON
) -> np.ndarray:
    """The top left singular vectors, (n_items, n_components); None takes the rank."""
    spectrum = factor_spectrum(factors, precision, n_leading=n_components)
    if n_components is not None and n_components > spectrum.rank:
        raise ValueError(
            f"n_components={n_components} is above the numerical rank of the data, "
            f"{spectrum.rank}: no subset so large has any volume."
        )
    return spectrum.eigenvectors(np.arange(spectrum.rank))


def to_dense(matrix: Any) -> np.ndarray:
    """``matrix`` as an array, unless that would be too large."""
    if not sparse.issparse(matrix):
        return matrix
    check_result_size(matrix.shape, _TOO_LARGE)
    return matrix.toarray()


def _scale_rows(matrix: Any, scales: np.ndarray) -> Any:
    if sparse.issparse(matrix):
        return sparse.diags(scales) @ matrix
    return scales[:, None] * matrix


def _columns_of(vectors: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return lambda positions: vectors[:, positions]


def _noise_level(values: np.ndarray, n_rows: int, precision: float) -> float:
    """The singular value that round-off, ours and the input's, could make of a zero."""
    return n_rows * EPSILON * values[0] + precision * float(np.sqrt(values @ values))


def _rescale(matrix: Any) -> tuple[Any, float]:
    """Split off a scale that would overflow or vanish when squared; give its log."""
    entries = matrix.data if sparse.issparse(matrix) else matrix.ravel("K")
    with np.errstate(over="ignore", under="ignore"):
        if 1e-100 < entries @ entries < 1e100:
            return matrix, 0.0
    peak = np.abs(entries).max(initial=0.0)
    if peak == 0:
        return matrix, -np.inf
    peak = max(
        peak, 1e-300
    )  # SciPy multiplies by the reciprocal, which must be finite.
    return matrix / peak, float(np.log(peak))

"""The positive eigenvalues of a kernel on any scale, and its numerical rank.

An eigenvalue that round-off could explain counts as zero. Beside one item of enormous
norm that would hide all the others, so if norms are uneven and an eigenvalue is in
doubt, the rank is judged on items of unit norm and the norms are put back afterwards.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._kernel.decompositions import (
    EPSILON,
    Vectors,
    jacobi_svd,
    left_svd,
    noise_level,
    symmetric_eigen,
)

# Below this share of the largest, a value has only a few correct digits.
_IN_DOUBT = 1e-10


class Spectrum(NamedTuple):
    """A kernel's positive part. Logarithms, so that no scale overflows."""

    log_eigenvalues: np.ndarray  # (rank,), falling
    eigenvectors: Vectors

    @property
    def rank(self) -> int:
        return len(self.log_eigenvalues)

    def basis(self) -> np.ndarray:
        """Every eigenvector, (n_items, rank)."""
        return self.eigenvectors(np.arange(self.rank))


def factor_spectrum(
    factors: Any, precision: float = EPSILON, scales: np.ndarray | None = None
) -> Spectrum:
    """The spectrum of F F', where F is ``factors`` with its rows times ``scales``.

    ``factors`` is finite, float64, and dense or sparse; ``precision`` is the relative
    round-off in its entries.
    """
    factors, log_scale = _rescale(factors)
    if scales is not None:
        scales, log_unit = _rescale(scales)
        factors, log_rest = _rescale(_scale_rows(factors, scales))
        log_scale += log_unit + log_rest
    if log_scale == -np.inf:
        return _zero_spectrum(factors.shape[0])

    values, vectors = left_svd(factors, precision, None)
    if len(values) < min(factors.shape) or values[-1] < _IN_DOUBT * values[0]:
        squares = factors.power(2) if sparse.issparse(factors) else factors**2
        norms = np.sqrt(squares @ np.ones(factors.shape[1]))
        if _is_uneven(norms):
            unit = _scale_rows(factors, _reciprocal(norms))
            values, vectors = _restore_norms(*left_svd(unit, precision, None), norms)
    return Spectrum(2 * (np.log(values) + log_scale), vectors)


def kernel_spectrum(
    kernel: np.ndarray, precision: float, scales: np.ndarray | None
) -> Spectrum:
    """The spectrum of ``kernel`` with its rows and its columns times ``scales``.

    ``kernel`` is symmetric, and must be semi-definite up to round-off.
    """
    scaled, log_scale = _rescale(kernel)
    if scales is not None:
        tamed, log_unit = _rescale(scales)
        scaled, log_rest = _rescale(tamed[:, None] * scaled * tamed)
        log_scale += 2 * log_unit + log_rest
    if log_scale == -np.inf:
        return _zero_spectrum(len(kernel))

    floor = -round_off_allowance(precision)
    values, vectors, lowest = _positive_part(scaled, precision)
    lowest_of_unit = lowest
    norms = np.sqrt(scaled.diagonal().clip(0))
    if floor <= lowest < _IN_DOUBT and _is_uneven(norms):
        with np.errstate(over="ignore"):  # A cosine above 1 is indefinite at any size.
            unit = (_reciprocal(norms)[:, None] * scaled * _reciprocal(norms)).clip(
                -2, 2
            )
        squares, axes, lowest_of_unit = _positive_part(unit, precision)
        if lowest_of_unit >= floor:  # Otherwise the small items are mere noise.
            roots, vectors = _restore_norms(np.sqrt(squares), axes, norms)
            return Spectrum(2 * np.log(roots) + log_scale, vectors)

    if lowest_of_unit < floor and scales is not None:
        # Scales can magnify round-off or shrink a real fault, so judge without them.
        plain = kernel_spectrum(kernel, precision, None)
        factors = plain.basis() * np.exp(plain.log_eigenvalues / 2)
        return factor_spectrum(factors, scales=scales)
    if lowest < floor:
        raise ValueError(
            "kernel must be positive semi-definite, but it has a negative eigenvalue, "
            f"{lowest:.2g} times the largest in size: too much to be round-off."
        )
    return Spectrum(np.log(values) + log_scale, vectors)


def leading_eigenvectors(
    factors: Any, n_components: int | None, precision: float
) -> np.ndarray:
    """The top left singular vectors, (n_items, n_components); None takes the rank.

    A projection gives every direction the same weight, so here a row of negligible norm
    must not add to the rank.
    """
    factors, log_scale = _rescale(factors)
    if log_scale == -np.inf:
        values, vectors = _zero_spectrum(factors.shape[0])
    else:
        values, vectors = left_svd(factors, precision, n_components)
    if n_components is not None and n_components > len(values):
        raise ValueError(
            f"n_components={n_components} is above the numerical rank of the data, "
            f"{len(values)}: no subset so large has any volume."
        )
    return vectors(np.arange(len(values)))


def round_off_allowance(precision: float) -> float:
    """How far from symmetric and semi-definite a computed kernel may be.

    Even float64 kernels are often computed from float32 embeddings.
    """
    return max(1e-6, 100 * precision)


def _positive_part(
    kernel: np.ndarray, precision: float
) -> tuple[np.ndarray, Vectors, float]:
    """Eigenvalues above round-off, their vectors, and the lowest over the largest."""
    values, vectors = symmetric_eigen(kernel)
    # Round-off that pushed an eigenvalue below zero pushed others as far above.
    noise = max(noise_level(values, len(kernel), precision), -2 * values[-1])
    return values[values > noise], vectors, values[-1] / max(values[0], -values[-1])


def _zero_spectrum(n_items: int) -> Spectrum:
    return Spectrum(np.empty(0), lambda _: np.empty((n_items, 0)))


def _is_uneven(norms: np.ndarray) -> bool:
    return bool(((norms > 0) & (norms < 1e-2 * norms.max())).any())


def _reciprocal(norms: np.ndarray) -> np.ndarray:
    return np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0)


def _restore_norms(
    singular_values: np.ndarray, vectors: Vectors, norms: np.ndarray
) -> tuple[np.ndarray, Vectors]:
    """From the SVD of unit rows to that of rows with these ``norms``."""
    left = vectors(np.arange(len(singular_values)))
    return jacobi_svd(norms[:, None] * left * singular_values)


def _scale_rows(matrix: Any, scales: np.ndarray) -> Any:
    if sparse.issparse(matrix):
        return sparse.diags(scales) @ matrix
    return scales[:, None] * matrix


def _rescale(matrix: Any) -> tuple[Any, float]:
    """Split off a scale that would overflow or vanish when squared; give its log."""
    entries = matrix.data if sparse.issparse(matrix) else matrix.ravel("K")
    with np.errstate(over="ignore", under="ignore"):
        if 1e-40 < entries @ entries < 1e40:
            return matrix, 0.0
    peak = np.abs(entries).max(initial=0.0)
    if peak == 0:
        return matrix, -np.inf
    peak = max(peak, 1e-300)  # SciPy multiplies by the reciprocal, so keep that finite.
    return matrix / peak, float(np.log(peak))

"""The positive eigenvalues of a kernel on any scale, and its numerical rank.

An eigenvalue that round-off could explain counts as zero. Beside one item of enormous
norm that would hide all the others, so if norms are uneven and an eigenvalue is in
doubt, the rank is judged on items of unit norm and the norms are put back afterwards.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from skdpp._kernel.decompositions import (
    EPSILON,
    Vectors,
    columns_of,
    jacobi_svd,
    left_svd,
    symmetric_eigen,
)

# Below this share of the largest, a value has only a few correct digits.
_IN_DOUBT = 1e-10
# Norms are uneven if one is below this share of the largest: in float64, and in less.
_UNEVEN, _UNEVEN_IF_COARSE = 1e-2, 0.3
# Round-off seldom raises more zero eigenvalues than it lowers, plus this many.
_SURPLUS_BY_CHANCE = 4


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
    is_in_doubt = lowest < _IN_DOUBT or len(values) < len(kernel)
    uneven = _UNEVEN if precision == EPSILON else _UNEVEN_IF_COARSE
    if lowest >= floor and is_in_doubt and _is_uneven(norms, uneven):
        inverses = _reciprocal(norms)
        with np.errstate(over="ignore"):  # A cosine above 1 is indefinite at any size.
            unit = (inverses[:, None] * scaled * inverses).clip(-2, 2)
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


def marginal_spectrum(kernel: np.ndarray, precision: float, noise: float) -> Spectrum:
    """The spectrum of L = K (I - K)^-1, infinite where ``kernel`` has an eigenvalue 1.

    ``noise`` is how far earlier work may have moved an eigenvalue.
    """
    if not kernel.any():
        return _zero_spectrum(len(kernel))
    values, vectors = symmetric_eigen(kernel)
    allowance = max(round_off_allowance(precision), noise)
    if values[-1] < -allowance or values[0] > 1 + allowance:
        raise ValueError(
            "A marginal kernel must have eigenvalues from 0 to 1, but these run from "
            f"{values[-1]:.6g} to {values[0]:.6g}. For a kernel L, use from_kernel."
        )
    low = _eigenvalue_noise(kernel, values, precision)
    high = _eigenvalue_noise(kernel, 1 - values[::-1], precision, values[0])
    values = values[values > max(low, noise)]
    is_one = values >= 1 - max(high, noise)
    return Spectrum(logit(np.where(is_one, 1.0, values)), vectors)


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
    return min(max(1e-6, 100 * precision), 1e-2)


def _positive_part(
    kernel: np.ndarray, precision: float
) -> tuple[np.ndarray, Vectors, float]:
    """Eigenvalues above round-off, their vectors, and the lowest over the largest."""
    values, vectors = symmetric_eigen(kernel)
    noise = _eigenvalue_noise(kernel, values, precision)
    return values[values > noise], vectors, values[-1] / max(values[0], -values[-1])


def _eigenvalue_noise(
    kernel: np.ndarray, values: np.ndarray, precision: float, largest: float = 0.0
) -> float:
    """How far round-off has raised a zero among the falling ``values`` of ``kernel``.

    A bound from the input's precision alone is far too high, and would drop real
    eigenvalues. But round-off has no sign: it has pushed some zeros as far below as
    others above, and the more of them there are, the more exactly so.
    """
    noise = (len(kernel) + 8) * EPSILON * (largest or values[0])
    if n_negative := np.count_nonzero(values < 0):
        noise = max(noise, -values[-1] * (1 + 3 / np.sqrt(n_negative)))
    if precision > EPSILON:
        bound = precision * np.sqrt(np.einsum("ij,ij->i", kernel, kernel).max())
        n_positive = np.count_nonzero(values < bound) - n_negative
        if n_positive <= n_negative + _SURPLUS_BY_CHANCE:  # None of them need be real.
            noise = max(noise, bound)
    return noise


def _zero_spectrum(n_items: int) -> Spectrum:
    return Spectrum(np.empty(0), lambda _: np.empty((n_items, 0)))


def _is_uneven(norms: np.ndarray, share: float = _UNEVEN) -> bool:
    return bool(((norms > 0) & (norms < share * norms.max())).any())


def _reciprocal(norms: np.ndarray) -> np.ndarray:
    return np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0)


def _restore_norms(
    singular_values: np.ndarray, vectors: Vectors, norms: np.ndarray
) -> tuple[np.ndarray, Vectors]:
    """From the SVD of unit rows to that of rows with these ``norms``."""
    left = vectors(np.arange(len(singular_values)))
    rows = norms[:, None] * left * singular_values
    if _is_uneven(norms):
        return jacobi_svd(rows)
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    return values, columns_of(left)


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

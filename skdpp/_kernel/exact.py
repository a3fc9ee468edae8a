"""Exact draws from L-ensembles: choose eigenvectors, then draw from their span."""

import numpy as np
from scipy.special import expit

from skdpp._kernel.batches import batches
from skdpp._kernel.discrete import Draws, check_draws, draw_independent
from skdpp._kernel.projection import draw_projections
from skdpp._kernel.spectrum import Spectrum, factor_spectrum
from skdpp._runtime.compiler import jit


class Ensemble:
    """The L-ensemble ``factors @ factors.T + diag(diagonal)``, ready to draw from.

    With W = factors / sqrt(1 + d), a draw is the union of one from the ensemble W W'
    and of items taken independently with probability d / (1 + d).
    """

    def __init__(self, factors: np.ndarray, diagonal: np.ndarray) -> None:
        self._probabilities = diagonal / (1 + diagonal)
        self._spectrum = factor_spectrum(factors, scales=1 / np.sqrt(1 + diagonal))

    def draw(self, n_samples: int, rng: np.random.Generator) -> Draws:
        independent = draw_independent(self._probabilities, n_samples, rng)
        repulsive = draw_spectrum(self._spectrum, None, n_samples, rng)
        indptr = np.zeros(n_samples + 1, dtype=np.int64)
        items = np.empty(len(independent[1]) + len(repulsive[1]), dtype=np.int64)
        _fill_unions(*independent, *repulsive, indptr, items)
        return indptr, items[: indptr[-1]]


def draw_spectrum(
    spectrum: Spectrum, size: int | None, n_samples: int, rng: np.random.Generator
) -> Draws:
    """Draw from the L-ensemble with this spectrum, given its ``size`` if not None."""
    if size is None:
        shares = expit(spectrum.log_eigenvalues)  # lambda / (1 + lambda)
        indptr, chosen = draw_independent(shares, n_samples, rng)
    else:
        indptr, chosen = _choose_eigenvectors(spectrum, size, n_samples, rng)
    # A few draws need only a few eigenvectors, and each costs a pass over the items.
    is_used = np.zeros(spectrum.rank, dtype=bool)
    is_used[chosen] = True
    vectors = spectrum.eigenvectors(is_used.nonzero()[0])
    return draw_projections(vectors, (indptr, (is_used.cumsum() - 1)[chosen]), rng)


def _choose_eigenvectors(
    spectrum: Spectrum, size: int, n_samples: int, rng: np.random.Generator
) -> Draws:
    """Choose ``size`` eigenvectors in proportion to their eigenvalues' product."""
    if size > spectrum.rank:
        raise ValueError(
            f"size={size} is above the numerical rank of the kernel, {spectrum.rank}: "
            "every subset so large has probability 0."
        )
    check_draws(n_samples, size)
    shares = np.empty((size, spectrum.rank))
    _fill_shares(spectrum.log_eigenvalues, shares)
    chosen = np.empty((n_samples, size), dtype=np.int64)
    for start, stop in batches(n_samples, 30 * spectrum.rank):
        _fill_choices(shares, chosen[start:stop], rng)
    return size * np.arange(n_samples + 1), chosen.ravel()


@jit
def _fill_shares(log_eigenvalues: np.ndarray, shares: np.ndarray) -> None:
    """``shares[k - 1, n]``: the probability of taking n, with k to take from n onward.

    It is lambda_n e_{k-1}(n + 1) / e_k(n), where e_k(n) is the elementary symmetric
    polynomial of degree k in the eigenvalues from n onward.
    """
    size, rank = shares.shape
    log_e = np.empty(size + 1)
    log_e[0] = 0.0
    for n in range(rank - 1, -1, -1):
        for k in range(min(size, rank - n), 0, -1):
            taking = log_eigenvalues[n] + log_e[k - 1]
            log_e[k] = taking if k == rank - n else np.logaddexp(taking, log_e[k])
            shares[k - 1, n] = 1.0 if k == rank - n else np.exp(taking - log_e[k])


@jit
def _fill_choices(
    shares: np.ndarray, chosen: np.ndarray, rng: np.random.Generator
) -> None:
    """Pass over the eigenvectors once for each row of ``chosen``."""
    n_samples, size = chosen.shape
    for draw in range(n_samples):
        n = 0
        for slot in range(size):
            # The share is 1 once all that remain are needed, which ends the loop.
            while rng.random() >= shares[size - slot - 1, n]:
                n += 1
            chosen[draw, slot] = n
            n += 1


@jit
def _fill_unions(
    left_indptr: np.ndarray,
    left: np.ndarray,
    right_indptr: np.ndarray,
    right: np.ndarray,
    indptr: np.ndarray,
    items: np.ndarray,
) -> None:
    """Merge two runs of sorted draws, pair by pair, without repeats."""
    i = j = n_filled = 0
    for draw in range(1, len(indptr)):
        while i < left_indptr[draw] or j < right_indptr[draw]:
            from_left = left[i] if i < left_indptr[draw] else 2**62
            from_right = right[j] if j < right_indptr[draw] else 2**62
            items[n_filled] = min(from_left, from_right)
            n_filled += 1
            i += from_left <= from_right
            j += from_right <= from_left
        indptr[draw] = n_filled

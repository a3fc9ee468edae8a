"""A DPP given the size of its draw: a k-DPP.

Where every eigenvalue is known, a `SizeTable` chooses among them. A low-rank kernel
plus a diagonal has too many, so it is scaled until its draws have about that size.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skdpp._data.baskets import Baskets
from skdpp._kernel.batches import batches
from skdpp._kernel.discrete import check_draws
from skdpp._runtime.compiler import jit

_ROUND_ITEMS = 2**22
_MAX_SCALE_STEPS = 100
_MAX_LOG_STEP = 20
# Below a half, so that the size wanted is likely even if the size hardly varies.
_SIZE_TOLERANCE = 0.4


class SizeTable:
    """Chooses up to ``max_size`` eigenvectors in proportion to their values' product.

    The infinite eigenvalues come first, and are always taken.
    """

    def __init__(self, log_eigenvalues: np.ndarray, max_size: int) -> None:
        self.max_size = max_size
        self._n_certain = int(np.count_nonzero(log_eigenvalues == np.inf))
        finite = log_eigenvalues[self._n_certain :]
        self._shares = np.zeros((max_size - self._n_certain, len(finite)))
        self._log_totals = np.zeros(len(self._shares) + 1)
        _fill_shares(finite, self._shares, self._log_totals)

    def log_total(self, size: int) -> float:
        """log of the sum of the finite eigenvalues' products, over every choice."""
        return float(self._log_totals[size - self._n_certain])

    def choose(self, size: int, n_samples: int, rng: np.random.Generator) -> Baskets:
        check_draws(n_samples, size)
        chosen = np.empty((n_samples, size), dtype=np.int32)
        for start, stop in batches(n_samples, 30 * self._shares.shape[1]):
            _fill_choices(self._shares, self._n_certain, chosen[start:stop], rng)
        return Baskets(size * np.arange(n_samples + 1), chosen.ravel())

    def inclusions(self, size: int) -> np.ndarray:
        """Each eigenvector's probability of being chosen."""
        shares = self._shares[: size - self._n_certain]
        n_left = np.zeros(len(shares) + 1)  # The law of the number still to take.
        n_left[-1] = 1.0
        inclusions = [1.0] * self._n_certain
        for column in shares.T:
            taken = n_left[1:] * column
            n_left[1:] -= taken
            n_left[:-1] += taken
            inclusions.append(taken.sum())
        return np.array(inclusions)


@jit
def _fill_shares(
    log_eigenvalues: np.ndarray, shares: np.ndarray, log_e: np.ndarray
) -> None:
    """``shares[k - 1, n]``: the probability of taking n, with k to take from n onward.

    It is lambda_n e_{k-1}(n + 1) / e_k(n), where e_k(n) is the elementary symmetric
    polynomial of degree k in the eigenvalues from n onward. ``log_e`` ends as log e(0).
    """
    size, rank = shares.shape
    for n in range(rank - 1, -1, -1):
        for k in range(min(size, rank - n), 0, -1):
            taking = log_eigenvalues[n] + log_e[k - 1]
            log_e[k] = taking if k == rank - n else np.logaddexp(taking, log_e[k])
            shares[k - 1, n] = 1.0 if k == rank - n else np.exp(taking - log_e[k])


@jit
def _fill_choices(
    shares: np.ndarray, n_certain: int, chosen: np.ndarray, rng: np.random.Generator
) -> None:
    """Pass over the eigenvectors once for each row of ``chosen``."""
    n_samples, size = chosen.shape
    for draw in range(n_samples):
        n = 0
        for slot in range(size):
            if slot >= n_certain:
                # The share is 1 once all that remain are needed, which ends the loop.
                while rng.random() >= shares[size - slot - 1, n - n_certain]:
                    n += 1
            chosen[draw, slot] = n
            n += 1


def find_log_scales(
    expected_sizes: Callable[[np.ndarray], np.ndarray],
    log_scales: np.ndarray,
    size: int,
    n_items: int,
) -> np.ndarray:
    """From a start, the log of a scale for each kernel at which it expects ``size``."""
    low, high = log_scales - np.inf, log_scales + np.inf
    aim = logit(np.clip(size, 0.1, n_items - 0.1) / n_items)
    for attempt in range(_MAX_SCALE_STEPS):
        expected = expected_sizes(log_scales)
        is_off = np.abs(expected - size) > _SIZE_TOLERANCE
        if not is_off.any():
            return log_scales
        low = np.where(expected < size, log_scales, low)
        high = np.where(expected < size, high, log_scales)
        # Exact for equal items. Steps grow until they pass the answer, then bisect.
        gap = aim - logit((expected / n_items).clip(1e-300, 1 - 1e-12))
        step = log_scales + (gap * 1.5**attempt).clip(-_MAX_LOG_STEP, _MAX_LOG_STEP)
        step = np.where(np.isfinite(high - low), (low.clip(-1e4) + high) / 2, step)
        log_scales = np.where(is_off, step, log_scales)
    raise ValueError(f"Subsets of size {size} are too unlikely to be drawn.")


def draw_until_sized(
    draw: Callable[[int], Baskets], n_samples: int, size: int
) -> Baskets:
    """Reject draws of other sizes. If they expect ``size``, its variance is no more."""
    check_draws(n_samples, size)
    tries_per_draw = 1.5 + math.sqrt(2 * math.pi * size)
    parts, n_missing = [Baskets.of_sizes(np.zeros(0, np.int64))], n_samples
    while n_missing:
        n_tries = int((n_missing + 2) * tries_per_draw)
        drawn = draw(min(n_tries, _ROUND_ITEMS // (size + 1) + 1))
        parts.append(drawn.take(drawn.of_size(size)[:n_missing]))
        n_missing -= parts[-1].n_baskets
    return Baskets.join(parts)


class SizedLaw(NamedTuple):
    probability: float  # Of the size.
    marginals: np.ndarray  # Given the size; zeros unless they were asked for.


def invert_sizes(
    roots: np.ndarray, chances: np.ndarray, size: int, with_marginals: bool
) -> SizedLaw:
    """The law at ``size`` of the marginal kernel K = B B' + diag(a), which expects it.

    E[z^|A|] = det(I + (z - 1) K), and item j has the share z [K (I + (z - 1) K)^-1]_jj
    of that. A mean over m roots of unity picks out the sizes ``size`` + i m, of which
    all but one are too unlikely to count. m is odd, so no matrix is singular.
    """
    n_points = 2 * int(5 * math.sqrt(size) + 10) + 1
    probability, joint = 0.0, np.zeros(len(roots))
    for point in range(n_points // 2 + 1):  # The others are their conjugates.
        z = np.exp(2j * np.pi * point / n_points)
        own = 1 + (z - 1) * chances
        weights = ((z - 1) / own)[:, None]
        core = roots.T @ (weights.real * roots) + np.eye(roots.shape[1])
        core = core + 1j * (roots.T @ (weights.imag * roots))
        phase, log_modulus = np.linalg.slogdet(core)
        term = phase * np.exp(log_modulus + np.log(own).sum()) / z**size
        term *= (2 if point else 1) / n_points
        probability += term.real
        if with_marginals:
            forms = np.einsum("jk,jk->j", roots @ np.linalg.inv(core), roots)
            joint += (term * z * (chances + forms / own) / own).real
    return SizedLaw(probability, (joint / probability).clip(0, 1))

"""A fitted kernel, or a mixture of kernels that share their traits."""

from functools import cached_property

import numpy as np
from scipy.special import logit

from skdpp._kernel.likelihood import Density
from skdpp._kernel.normaliser import Normalisers, normaliser_terms, sum_terms
from skdpp._runtime.threads import spans
from skdpp._runtime.vectors import aligned_zeros, padded

_BLOCK_CELLS = 2**20


class Kernel:
    """Mission ``c`` has the kernel ``D_c^1/2 (I + T T') D_c^1/2`` and a weight.

    ``traits`` is (n_items, K) and ``log_diagonal`` (n_items, n_missions). Nothing is
    changed after it is first computed, so threads may share a kernel.
    """

    def __init__(
        self, traits: np.ndarray, log_diagonal: np.ndarray, log_weights: np.ndarray
    ) -> None:
        self.n_items, self.n_missions = log_diagonal.shape
        self.traits = aligned_zeros((self.n_items, padded(traits.shape[1])))
        self.traits[:, : traits.shape[1]] = traits
        self.used_traits = self.traits[:, : traits.shape[1]]  # Without the padding.
        self.log_diagonal = np.ascontiguousarray(log_diagonal, dtype=np.float64)
        self.log_weights = np.array(log_weights, dtype=np.float64)
        width = self.traits.shape[1]
        cells = width if self.n_missions == 1 else max(width**2, self.n_missions)
        self.blocks = spans(self.n_items, _BLOCK_CELLS // cells)

    @classmethod
    def of_independent_items(cls, frequencies: np.ndarray) -> "Kernel":
        return cls(
            np.zeros((len(frequencies), 0)), logit(frequencies)[:, None], np.zeros(1)
        )

    @classmethod
    def of_factors(
        cls,
        components: np.ndarray,
        diagonal: np.ndarray,
        qualities: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "Kernel":
        """V V' + diag(d) for V' = ``components``, rescaled by each row of qualities."""
        rank = max(np.flatnonzero(components.any(axis=1)), default=0) + 1
        norms = np.einsum("kj,kj->j", components, components)
        diagonal = np.maximum(diagonal, 1e-10 * norms + 1e-300)
        log_diagonal = np.log(diagonal)[:, None]
        if qualities is not None:
            log_diagonal = log_diagonal + np.log(qualities.T, order="C")
        log_weights = np.zeros(1) if weights is None else np.log(weights)
        return cls((components[:rank] / np.sqrt(diagonal)).T, log_diagonal, log_weights)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.exp(self.log_diagonal)

    @cached_property
    def free_gains(self) -> np.ndarray:
        """1 + |t_j|^2: each item's gain in an empty basket, and its greatest."""
        return 1 + np.einsum("jk,jk->j", self.traits, self.traits)

    @cached_property
    def normalisers(self) -> Normalisers:
        tables = [(self.traits[block], self.diagonal[block]) for block in self.blocks]
        return sum_terms(
            normaliser_terms(traits, d, np.empty_like(d)) for traits, d in tables
        )

    @cached_property
    def inverses(self) -> np.ndarray:
        """(I + G_c)^-1"""
        return np.linalg.inv(self.normalisers.matrices)

    @cached_property
    def density(self) -> Density:
        return Density(
            self.traits, self.log_diagonal, self.log_weights - self.normalisers.logs
        )

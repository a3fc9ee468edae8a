"""A fitted kernel, or a mixture of kernels that share their traits."""

from functools import cached_property

import numpy as np

from skdpp._algebra.likelihood import Density
from skdpp._algebra.normaliser import log_normalisers, normaliser_terms, quadratic_forms
from skdpp._runtime.threads import spans
from skdpp._runtime.vectors import aligned_zeros, padded

_BLOCK_CELLS = 2**20


class Kernel:
    """Mission ``c`` has weight ``exp(log_weights[c])`` and ``D_c^1/2 (I + T T') D_c^1/2``.

    ``traits`` is (n_items, K) and ``log_diagonal`` (n_items, n_missions). Nothing is
    changed after it is first computed, so threads may share a kernel.
    """

    def __init__(
        self, traits: np.ndarray, log_diagonal: np.ndarray, log_weights: np.ndarray
    ) -> None:
        self.n_items, self.n_missions = log_diagonal.shape
        self.traits = aligned_zeros((self.n_items, padded(traits.shape[1])))
        self.traits[:, : traits.shape[1]] = traits
        self.log_diagonal = np.ascontiguousarray(log_diagonal, dtype=np.float64)
        self.log_weights = np.array(log_weights, dtype=np.float64)
        width = self.traits.shape[1]
        cells = width if self.n_missions == 1 else max(width**2, self.n_missions)
        self.blocks = spans(self.n_items, _BLOCK_CELLS // cells)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.exp(self.log_diagonal)

    @cached_property
    def free_gains(self) -> np.ndarray:
        """1 + |t_j|^2: each item's gain in an empty basket, and its greatest."""
        return 1 + np.einsum("jk,jk->j", self.traits, self.traits)

    @cached_property
    def normalisers(self) -> tuple[np.ndarray, np.ndarray]:
        """log det(L_c + I) and (I + G_c)^-1."""
        tables = [(self.traits[block], self.diagonal[block]) for block in self.blocks]
        return log_normalisers(
            [normaliser_terms(traits, d, np.empty_like(d)) for traits, d in tables]
        )

    @cached_property
    def density(self) -> Density:
        return Density(self.traits, self.log_diagonal, self.log_weights - self.normalisers[0])

    def mission_marginals(self) -> np.ndarray:
        """P(item in basket | mission) = a + a (1 - a) t' (I + G)^-1 t, by item."""
        marginals = self.diagonal / (1 + self.diagonal)
        for block in self.blocks:
            shares = marginals[block]
            forms, _ = quadratic_forms(self.traits[block], shares, self.normalisers[1])
            shares += shares * (1 - shares) * forms
        return marginals

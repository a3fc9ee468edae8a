"""One DPP, decomposed: what `DPP`, `sample_dpp` and the learners draw from.

The kernel is L = F F' + diag(d). With W = F / sqrt(1 + d), a draw is the union of one
from the kernel W W' and of items taken independently with probability d / (1 + d).
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from skdpp._data.baskets import Baskets
from skdpp._kernel.decompositions import EPSILON, columns_of
from skdpp._kernel.discrete import WeightTable, draw_independent, unite
from skdpp._kernel.projection import column_table, draw_projections
from skdpp._kernel.sizes import (
    SizedLaw,
    SizeTable,
    draw_until_sized,
    find_log_scales,
    invert_sizes,
)
from skdpp._kernel.spectrum import (
    Spectrum,
    factor_spectrum,
    kernel_spectrum,
    marginal_spectrum,
)
from skdpp._kernel.volumes import (
    ROOT_NOISE,
    ROW_NOISE,
    Factors,
    conditional_axes,
    largest_entries,
)

# From this many columns for each row, an SVD of F is slower than decomposing F F'.
_WIDE = 0.3


class _Tilt(NamedTuple):
    """The kernel times a number, chosen so that draws have about this size."""

    size: int
    log_scale: float
    ensemble: "Ensemble"


@dataclass(eq=False)
class Ensemble:
    """A spectrum and a diagonal, with the tables that follow from them.

    An infinite eigenvalue stands for a marginal kernel's 1: its vector is in every
    draw. Tables are made on first use and never changed, so threads may share them.
    """

    n_items: int
    spectrum: Spectrum  # Of W W'.
    measure_noise: Callable[[], np.ndarray]  # The round-off in each row of F.
    row_noise: float = ROOT_NOISE
    diagonal: np.ndarray | None = None
    make_rows: Callable[[], np.ndarray] | None = None  # F, if not from the spectrum.
    make_kernel: Callable[[], np.ndarray] | None = None  # L, if it is at hand.
    _lock: Any = field(default_factory=threading.RLock)
    _size_table: SizeTable | None = None
    _last_tilt: _Tilt | None = None

    @classmethod
    def of_factors(
        cls,
        rows: Any,
        diagonal: np.ndarray | None = None,
        *,
        scales: np.ndarray | None = None,
        precision: float = EPSILON,
        noise: np.ndarray | None = None,
    ) -> "Ensemble":
        """F is ``rows``, dense or sparse, each times its scale."""
        scale = 1.0 if scales is None else scales
        if diagonal is not None and diagonal.any():
            scales = scale / np.sqrt(1 + diagonal)
        else:
            diagonal = None
        spectrum = factor_spectrum(rows, precision, scales)

        def measure_noise() -> np.ndarray:
            if noise is not None:
                return noise
            return ROW_NOISE * scale * largest_entries(rows)

        ensemble = cls(rows.shape[0], spectrum, measure_noise, ROW_NOISE, diagonal)
        if isinstance(rows, np.ndarray) and spectrum.rank == rows.shape[1]:
            ensemble.make_rows = lambda: rows * np.reshape(scale, (-1, 1))
        return ensemble

    @classmethod
    def of_kernel(
        cls, kernel: np.ndarray, scales: np.ndarray | None, precision: float
    ) -> "Ensemble":
        """L is ``kernel``, with its rows and its columns times ``scales``."""
        scale = np.ones(len(kernel)) if scales is None else scales
        ensemble = cls(
            len(kernel),
            kernel_spectrum(kernel, precision, scales),
            lambda: ROOT_NOISE * scale * np.sqrt(kernel.diagonal().clip(0)),
        )
        if precision == EPSILON:  # A coarser one differs from its positive part.
            ensemble.make_kernel = lambda: (
                kernel if scales is None else scale[:, None] * kernel * scale
            )
        return ensemble

    @classmethod
    def of_marginal_kernel(
        cls, kernel: np.ndarray, precision: float, noise: float = 0.0
    ) -> "Ensemble":
        """``noise`` is how far earlier work may have moved an eigenvalue."""
        spectrum = marginal_spectrum(kernel, precision, noise)
        peak = np.sqrt(kernel.diagonal().max(initial=0.0))
        return cls(
            len(kernel), spectrum, partial(np.full, len(kernel), ROOT_NOISE * peak)
        )

    @cached_property
    def min_size(self) -> int:
        return int(np.count_nonzero(self.spectrum.log_eigenvalues == np.inf))

    @cached_property
    def max_size(self) -> int:
        if self.diagonal is None:
            return self.spectrum.rank
        is_zero = self.diagonal == 0
        rows = self.factors.rows[is_zero] if is_zero.any() else np.empty((0, 0))
        return self.n_items - len(rows) + factor_spectrum(rows, self.row_noise).rank

    @cached_property
    def expected_size(self) -> float:
        if self.diagonal is None:
            return float(expit(self.spectrum.log_eigenvalues).sum())
        return float(self.marginals().sum())

    @property
    def basis(self) -> np.ndarray:
        """Every eigenvector, (n_items, rank)."""
        with self._lock:
            return self._basis

    @cached_property
    def _basis(self) -> np.ndarray:
        basis = np.ascontiguousarray(self.spectrum.basis())
        basis[self._noise == 0] = 0
        self.spectrum = self.spectrum._replace(eigenvectors=columns_of(basis))
        return basis

    @cached_property
    def _noise(self) -> np.ndarray:
        return self.measure_noise()

    @cached_property
    def _column_table(self) -> WeightTable:
        return column_table(self.basis)

    @cached_property
    def _chances(self) -> np.ndarray:
        """Each item's probability of being taken independently."""
        if self.diagonal is None:
            return np.zeros(self.n_items)
        return self.diagonal / (1 + self.diagonal)

    @cached_property
    def factors(self) -> Factors:
        """F, with as many columns as its rank."""
        if self.make_rows is not None:
            rows, certain = self.make_rows(), np.empty((self.n_items, 0))
        else:
            certain, rows = np.hsplit(self.basis, [self.min_size])
            rows = rows * np.exp(self.spectrum.log_eigenvalues[self.min_size :] / 2)
            if self.diagonal is not None:
                rows *= np.sqrt(1 + self.diagonal)[:, None]
        diagonal = np.zeros(self.n_items) if self.diagonal is None else self.diagonal
        kernel = self.make_kernel() if self.make_kernel else None
        return Factors(rows, diagonal, certain, self._noise, kernel)

    def draw(
        self,
        n_samples: int,
        size: int | None,
        rng: np.random.Generator,
        *,
        is_last: bool = False,
    ) -> Baskets:
        """Sorted draws of any size, or of a possible ``size``.

        With ``is_last``, nothing is prepared for later calls.
        """
        if size is not None and self.diagonal is not None:
            tilted = self._tilt(size).ensemble
            draw = partial(tilted.draw, size=None, rng=rng, is_last=is_last)
            return draw_until_sized(draw, n_samples, size)
        if self.diagonal is not None:
            independent = draw_independent(self._chances, n_samples, rng)
        if size is None:
            shares = expit(self.spectrum.log_eigenvalues)  # lambda / (1 + lambda)
            chosen = draw_independent(shares, n_samples, rng)
        else:
            chosen = self._sizes(size).choose(size, n_samples, rng)
        if is_last:  # A few draws need few eigenvectors, and each takes time to find.
            is_used = np.zeros(self.spectrum.rank, dtype=bool)
            is_used[chosen.items] = True
            vectors = self.spectrum.eigenvectors(is_used.nonzero()[0])
            columns = (is_used.cumsum(dtype=np.int32) - 1)[chosen.items]
            drawn = draw_projections(vectors, Baskets(chosen.starts, columns), rng)
        else:
            with self._lock:
                table = self._column_table
            drawn = draw_projections(self.basis, chosen, rng, table)
        return drawn if self.diagonal is None else unite(drawn, independent)

    def marginals(self, size: int | None = None) -> np.ndarray:
        """Each item's probability of being drawn, given a possible ``size``."""
        if size is None:
            shares = expit(self.spectrum.log_eigenvalues)
        elif self.diagonal is None:
            shares = self._sizes(size).inclusions(size)
        else:
            return self._invert_sizes(size, with_marginals=True).marginals
        repulsive = np.einsum("ij,ij,j->i", self.basis, self.basis, shares)
        return np.minimum(self._chances + (1 - self._chances) * repulsive, 1.0)

    def log_normaliser(self, size: int | None = None) -> float:
        """log of the sum of det L_A over all subsets, or over a possible ``size``."""
        if size is None:
            finite = self.spectrum.log_eigenvalues[self.min_size :]
            own = 0.0 if self.diagonal is None else np.log1p(self.diagonal).sum()
            return float(np.logaddexp(0, finite).sum() + own)
        if self.diagonal is None:
            return self._sizes(size).log_total(size)
        tilt = self._tilt(size)
        log_share = np.log(self._invert_sizes(size, with_marginals=False).probability)
        return log_share + tilt.ensemble.log_normaliser() - size * tilt.log_scale

    def given(self, include: np.ndarray, exclude: np.ndarray) -> "Ensemble | None":
        """The law of the other items, or None if the condition is impossible."""
        rest = np.delete(np.arange(self.n_items), np.r_[include, exclude])
        if self.min_size:
            return self._given_by_marginal_kernel(include, exclude, rest)
        if not len(include):
            return self._of_rows(self.factors.rows[rest], rest)
        if len(exclude):  # First, since it may lower the rank.
            kept = np.union1d(rest, include)
            smaller = self._of_rows(self.factors.rows[kept], kept)
            return smaller.given(kept.searchsorted(include), exclude[:0])
        factors = self.factors
        if factors.log_volumes(include[None])[0] == -np.inf:
            return None
        axes = conditional_axes(factors.rows[include], factors.diagonal[include])
        return self._of_rows(factors.rows[rest] @ axes, rest)

    def _of_rows(self, rows: np.ndarray, items: np.ndarray) -> "Ensemble":
        diagonal, noise = self.factors.diagonal[items], self._noise[items]
        rows[largest_entries(rows) <= noise] = 0
        if self.row_noise == ROOT_NOISE and rows.shape[1] > _WIDE * len(rows):
            # These rows came from a kernel, so squaring them again loses nothing.
            ensemble = Ensemble.of_kernel(rows @ rows.T, None, EPSILON)
            return replace(ensemble, measure_noise=lambda: noise)
        return Ensemble.of_factors(
            rows, diagonal, precision=self.row_noise, noise=noise
        )

    def _given_by_marginal_kernel(
        self, include: np.ndarray, exclude: np.ndarray, rest: np.ndarray
    ) -> "Ensemble | None":
        """The Schur complement in K, less 1 on the diagonal of each excluded item."""
        roots, known = self._marginal_roots(), np.r_[include, exclude]
        is_excluded = np.arange(len(known)) >= len(include)
        corner = roots[known] @ roots[known].T - np.diag(is_excluded * 1.0)
        round_off = 8 * self.n_items * EPSILON
        if np.abs(np.linalg.eigvalsh(corner)).min(initial=1.0) < round_off:
            return None
        side = roots[known] @ roots[rest].T
        solved = np.linalg.solve(corner, side)
        kernel = roots[rest] @ roots[rest].T - side.T @ solved
        growth = 1 + np.vdot(solved, solved)
        return Ensemble.of_marginal_kernel(kernel, EPSILON, round_off * growth)

    def _marginal_roots(self) -> np.ndarray:
        """B, where the marginal kernel is B B' + diag(d / (1 + d))."""
        roots = self.basis * np.sqrt(expit(self.spectrum.log_eigenvalues))
        return roots / np.sqrt(1 + self.factors.diagonal)[:, None]

    def _sizes(self, size: int) -> SizeTable:
        table = self._size_table
        if table is None or table.max_size < size:
            table = self._size_table = SizeTable(self.spectrum.log_eigenvalues, size)
        return table

    def _tilt(self, size: int) -> _Tilt:
        """Scaling L changes the law of the size, and not the law given the size."""
        tilt = self._last_tilt
        if tilt is None or tilt.size != size:
            (log_scale,) = find_log_scales(
                lambda logs: np.array([self._scaled(logs[0]).expected_size]),
                np.zeros(1),
                size,
                self.n_items,
            )
            tilt = self._last_tilt = _Tilt(size, log_scale, self._scaled(log_scale))
        return tilt

    def _scaled(self, log_scale: float) -> "Ensemble":
        root, factors = np.exp(log_scale / 2), self.factors
        return Ensemble.of_factors(factors.rows * root, factors.diagonal * root * root)

    def _invert_sizes(self, size: int, *, with_marginals: bool) -> SizedLaw:
        tilted = self._tilt(size).ensemble
        roots = tilted._marginal_roots()
        return invert_sizes(roots, tilted._chances, size, with_marginals)

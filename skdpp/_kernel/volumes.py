"""Determinants of a factored kernel on subsets, and its factors given a subset."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.parameters import check_result_size
from skdpp._kernel.decompositions import EPSILON
from skdpp._runtime.threads import spans

# The share of a row of F that float64 round-off can explain: if F was given, and if it
# is the square root of a matrix that was.
ROW_NOISE, ROOT_NOISE = 1e-10, 1e-7

_BLOCK_CELLS = 2**20
_BLOCK_ITEMS = 64
# A Cholesky pivot that keeps this share of its row's length has ten correct digits.
_CLEAR_PIVOT = 1e-2


class Factors(NamedTuple):
    """L = F F' + diag(d) + t V V', as t grows without bound."""

    rows: np.ndarray  # F, (n_items, rank)
    diagonal: np.ndarray  # d
    certain: np.ndarray  # V: a marginal kernel's eigenvectors of eigenvalue 1.
    noise: np.ndarray  # A row this near to the span of others lies in it.
    kernel: np.ndarray | None  # L, where it is at hand.

    def log_volumes(self, subsets: np.ndarray) -> np.ndarray:
        """log det L_A, less the powers of t, for each row A of ``subsets``."""
        n_subsets, size = subsets.shape
        if size < self.certain.shape[1]:
            return np.full(n_subsets, -np.inf)
        width = self.rows.shape[1] + self.certain.shape[1]
        logs = np.full(n_subsets, np.nan)
        if not self.certain.size and size <= width + _BLOCK_ITEMS:
            cells = size * (size if self.kernel is not None else size + width)
            for block in spans(n_subsets, _BLOCK_CELLS // (cells + 1)):
                logs[block] = self._if_clear(subsets[block])
        in_doubt = np.isnan(logs).nonzero()[0]
        subsets = subsets[in_doubt]
        if (np.sqrt(self.diagonal[subsets]) > self.noise[subsets]).all():
            measure = self._with_full_diagonal
        else:
            measure, width = self._with_any_diagonal, width + size
        check_result_size((size, width), "Pass smaller subsets.")
        for block in spans(len(subsets), _BLOCK_CELLS // (size * width + 1)):
            logs[in_doubt[block]] = measure(subsets[block])
        return logs

    def _if_clear(self, subsets: np.ndarray) -> np.ndarray:
        """By Cholesky, which is fast; NaN for a subset that is nearly dependent."""
        size = subsets.shape[1]
        with np.errstate(all="ignore"):
            if self.kernel is None:
                rows = self.rows[subsets]
                grams = rows @ rows.swapaxes(1, 2)
            else:
                grams = self.kernel[subsets[:, :, None], subsets[:, None]]
            squares = np.einsum("bii->bi", grams)  # A view.
            # A trace more, so that one singular matrix does not fail the whole block.
            squares += self.diagonal[subsets] + 4 * size * EPSILON * squares + 1e-300
            try:
                pivots = np.einsum("bii->bi", np.linalg.cholesky(grams))
            except np.linalg.LinAlgError:
                return np.full(len(subsets), np.nan)
            floors = np.maximum(_CLEAR_PIVOT * np.sqrt(squares), self.noise[subsets])
            is_clear = (pivots > floors.clip(1e-140)).all(axis=1)
            return np.where(is_clear, 2 * np.log(pivots).sum(axis=1), np.nan)

    def _with_full_diagonal(self, subsets: np.ndarray) -> np.ndarray:
        """prod(d_A) det(I + T T'), where T = F_A / sqrt(d_A)."""
        diagonal = self.diagonal[subsets]
        values = _singular_values(self.rows[subsets] / np.sqrt(diagonal)[..., None])
        return np.log(diagonal).sum(axis=1) + np.log1p(values**2).sum(axis=1)

    def _with_any_diagonal(self, subsets: np.ndarray) -> np.ndarray:
        """det(V_A' V_A) det(Q' L_A Q), where Q spans what V_A does not.

        Rows are measured in units of their noise, so a singular value below 1 is 0.
        """
        size, n_certain = subsets.shape[1], self.certain.shape[1]
        rows, roots = self.rows[subsets], np.sqrt(self.diagonal[subsets])
        units = np.maximum(self.noise[subsets], ROW_NOISE * roots)
        units = units.clip(1e-300)[..., None]
        if roots.any():
            rows = np.concatenate([rows, roots[..., None] * np.eye(size)], axis=2)
        if size > rows.shape[2] + n_certain:
            return np.full(len(subsets), -np.inf)
        if n_certain:
            axes, first, _ = np.linalg.svd(self.certain[subsets] / units)
            outside = axes[..., n_certain:].swapaxes(1, 2) @ (rows / units)
            values = np.hstack([first, _singular_values(outside)])
        else:
            values = _singular_values(rows / units)
        logs = 2 * (np.log(values.clip(1)) + np.log(units[..., 0])).sum(axis=1)
        return np.where((values > 1).all(axis=1), logs, -np.inf)


def conditional_axes(rows: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """R, so that given the items with these rows of F, the others have the rows F R.

    An item is the vector (row, sqrt(d)), with an axis of its own for the second part.
    R is a basis of what is orthogonal to the given items, cut down to the shared axes.
    """
    axes = np.eye(rows.shape[1])
    for block in spans(len(rows), _BLOCK_ITEMS):
        own = np.diag(np.sqrt(diagonal[block]))[diagonal[block] > 0]
        vectors = np.vstack([(rows[block] @ axes).T, own])
        whole = np.linalg.qr(vectors, mode="complete")[0]
        axes = axes @ whole[: axes.shape[1], vectors.shape[1] :]
    return axes


def largest_entries(rows: Any) -> np.ndarray:
    """The size of each dense or sparse row, with no square that could overflow."""
    if sparse.issparse(rows) and rows.shape[1]:
        return abs(rows).max(axis=1).toarray().ravel()
    if not rows.shape[1]:
        return np.zeros(rows.shape[0])
    return np.maximum(rows.max(axis=1), -rows.min(axis=1))


def _singular_values(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.svd(matrices, compute_uv=False)

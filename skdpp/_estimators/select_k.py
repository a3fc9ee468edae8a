"""Feature selection by score, without features that repeat each other."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectorMixin, f_classif
from sklearn.utils.validation import check_is_fitted, validate_data

from skdpp._data.parameters import check_integer, check_real
from skdpp._kernel.greedy import select_greedily
from skdpp._runtime.storage import StoredEstimator

# Only the best features by score compete: this many, or this many for each one kept.
_N_CANDIDATES, _CANDIDATES_PER_PICK = 10_000, 5
_TIE_BREAKING_WEIGHT = 1e-9


class SelectKDiverse(SelectorMixin, StoredEstimator):
    """Select features that score high and do not repeat each other.

    It takes the place of :class:`~sklearn.feature_selection.SelectKBest`. Each pick has
    the largest ``score ** (1 - diversity) * unexplained ** diversity``, where
    ``unexplained`` is the share of its variance that a linear regression on the earlier
    picks leaves. See :ref:`diverse_features`.

    Parameters
    ----------
    score_func : callable, default=f_classif
        Takes ``X`` and ``y``, and gives scores, or scores and p-values. Higher is
        better. Scores of 0 or less rank below all positive ones, and are measured
        from the lowest.
    k : int or "all", default=10
        The number of features to keep.
    diversity : float, default=0.7
        From 0, the ``k`` best by score, to 1, where scores only break ties. Above 0,
        constant features come last.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Each feature's score.
    pvalues_ : ndarray of shape (n_features_in_,) or None
        Its p-value, if ``score_func`` gives one.
    selected_ : ndarray of shape (k,)
        The columns kept, in order of choice. ``transform`` keeps the order of ``X``.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skdpp import SelectKDiverse
    >>> X, y = load_iris(return_X_y=True)
    >>> SelectKDiverse(k=2, diversity=0).fit(X, y).selected_  # Two sizes of the petal.
    array([2, 3])
    >>> SelectKDiverse(k=2).fit(X, y).selected_
    array([2, 1])
    """

    __module__ = "skdpp"

    def __init__(
        self,
        score_func: Callable[..., Any] = f_classif,
        *,
        k: int | str = 10,
        diversity: float = 0.7,
    ) -> None:
        self.score_func = score_func
        self.k = k
        self.diversity = diversity

    def fit(self, X: Any, y: Any = None) -> "SelectKDiverse":
        """Score the columns of ``X`` against ``y``, and choose among them."""
        diversity = check_real("diversity", self.diversity, 0, 1)
        if not callable(self.score_func):
            raise ValueError(f"score_func must be callable; got {self.score_func!r}.")
        if y is None and self.score_func is f_classif:
            raise ValueError(
                "f_classif requires y to be passed, but the target y is None."
            )
        with self._all_or_nothing():
            formats = ["csr", "csc"]
            if y is None:
                X = validate_data(self, X, accept_sparse=formats)
            else:
                X, y = validate_data(
                    self, X, y, accept_sparse=formats, multi_output=True
                )
            n_features = X.shape[1]
            k = n_features if self.k == "all" else check_integer("k", self.k, 0)
            if k > n_features:
                warnings.warn(
                    f"k={k} is greater than n_features={n_features}: all are kept.",
                    stacklevel=2,
                )
            result = self.score_func(X, y)
            is_pair = isinstance(result, list | tuple) and np.ndim(result[0]) > 0
            self.scores_ = np.asarray(result[0] if is_pair else result)
            self.pvalues_ = np.asarray(result[1]) if is_pair else None
            if self.scores_.shape != (n_features,):
                raise ValueError(
                    f"score_func must give one score for each of {n_features} columns; "
                    f"got shape {self.scores_.shape}."
                )
            self.selected_ = _select(X, self.scores_.astype(float), k, diversity)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _select(X: Any, scores: np.ndarray, k: int, diversity: float) -> np.ndarray:
    # As in SelectKBest, NaN comes last and a tie goes to the later column.
    order = np.argsort(np.nan_to_num(scores, nan=-np.inf), kind="stable")[::-1]
    if diversity == 0 or not 0 < k < len(scores):
        return order[:k].copy()
    X = sparse.csc_array(X, dtype=float) if sparse.issparse(X) else X
    highest, lowest = X.max(axis=0), X.min(axis=0)
    if sparse.issparse(X):
        highest, lowest = highest.toarray().ravel(), lowest.toarray().ravel()
    is_open = (highest != lowest)[order]
    pool = order[is_open][: max(_N_CANDIDATES, _CANDIDATES_PER_PICK * k)]
    if len(pool) <= k:
        return np.concatenate([pool, order[~is_open]])[:k]
    logs = _log_scores(scores[pool])
    peaks = np.abs(np.array([highest, lowest], float)).max(axis=0)
    rows, offsets = _centre(X.T[pool], peaks[pool])
    merits = max(1 - diversity, _TIE_BREAKING_WEIGHT) * logs
    found = select_greedily(rows, k, offsets=offsets, merits=merits, weight=diversity)
    return pool[found.items]


def _log_scores(scores: np.ndarray) -> np.ndarray:
    """Logs that keep the order of any scores, and the ratios of the positive ones.

    Shifting every score by the lowest would let one bad feature flatten the rest.
    """
    is_positive, tiny = scores > 0, np.finfo(float).tiny
    lowest = scores[np.isfinite(scores)].min(initial=0)
    heights = np.where(is_positive, scores, np.minimum(scores, 0) - lowest)
    logs = np.log(np.maximum(np.nan_to_num(heights), tiny))
    logs[np.isnan(scores)] -= 1
    if is_positive.any():
        logs[~is_positive] += np.log(tiny) - logs[~is_positive].max(
            initial=np.log(tiny)
        )
    return logs


def _centre(rows: Any, peaks: np.ndarray) -> tuple[Any, np.ndarray | None]:
    """Scaled rows and offsets: their products, less the offsets', are covariances."""
    if not sparse.issparse(rows):
        rows = rows / peaks[:, None]
        rows -= rows.mean(axis=1, keepdims=True)
        return rows, None
    rows.sum_duplicates()
    lengths = np.diff(rows.indptr)
    rows.data /= peaks.repeat(lengths)
    # A full row is centred at no cost, and its mean might swamp its variance.
    means, is_full = rows.mean(axis=1), lengths == rows.shape[1]
    rows.data -= (means * is_full).repeat(lengths)
    return rows, np.sqrt(rows.shape[1]) * means * ~is_full

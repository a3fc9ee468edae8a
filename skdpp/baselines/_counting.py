"""Baselines that count items and pairs."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from skdpp._data.matrices import check_baskets
from skdpp._data.parameters import check_n_jobs, check_result_size
from skdpp._data.weights import relative_weights
from skdpp._estimators.completer import Completer
from skdpp._estimators.density import BasketDensity
from skdpp._fit.popularity import smoothed_frequencies
from skdpp._kernel.kernel import Kernel
from skdpp._ranking.ranker import Ranker
from skdpp._ranking.tables import Lift

_TIE_BREAK = 1e-7  # The weight of popularity beside co-occurrence.


class CountingBaseline(Completer):
    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn from baskets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each basket counts, beside the others.

        Returns
        -------
        self : object
            The fitted baseline.

        Examples
        --------
        >>> from skdpp.baselines import PopularityBaseline
        >>> PopularityBaseline().fit([[1, 0, 1], [0, 0, 1]]).counts_
        array([1., 0., 2.])
        """
        check_n_jobs(self.n_jobs)
        with self._all_or_nothing():
            baskets = check_baskets(self, X, reset=True)
            weights = relative_weights(sample_weight, baskets)
            self._count(baskets.to_matrix(self.n_features_in_), weights)
        return self

    def _count(self, X: sparse.csr_matrix, weights: np.ndarray) -> None:
        self.counts_ = weights @ X
        self.frequencies_ = smoothed_frequencies(self.counts_, weights.sum())

    def _make_kernel(self) -> Kernel:
        return Kernel.of_independent_items(self.frequencies_)


class PopularityBaseline(CountingBaseline, BasketDensity):
    """Independent items: the next item is the most frequent one not in the basket.

    It has the learners' methods, so `score` is the log-likelihood to beat.

    Parameters
    ----------
    n_jobs : int, default=None
        Threads for ranking; None is 1 and -1 is all.

    Attributes
    ----------
    counts_ : ndarray of shape (n_items,)
        The number of baskets that hold each item.
    frequencies_ : ndarray of shape (n_items,)
        The probability of each item, with add-one smoothing.

    Examples
    --------
    >>> from skdpp.baselines import PopularityBaseline
    >>> PopularityBaseline().fit([[1, 0, 1], [0, 1, 1]]).predict([[1, 0, 0]])
    array([2])
    """

    __module__ = "skdpp.baselines"


class CooccurrenceBaseline(CountingBaseline):
    """Scores ``j`` by the sum over the basket of ``count(i, j) / count(i)``.

    Popularity breaks ties, and scores are scaled to sum to 1. Memory grows with the
    number of pairs that are seen together.

    Parameters
    ----------
    n_jobs : int, default=None
        Threads for ranking; None is 1 and -1 is all.

    Attributes
    ----------
    counts_ : ndarray of shape (n_items,)
        The number of baskets that hold each item.
    frequencies_ : ndarray of shape (n_items,)
        The probability of each item, with add-one smoothing.
    confidences_ : CSR matrix of shape (n_items, n_items)
        ``count(i, j) / count(i)``.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    >>> CooccurrenceBaseline().fit(X).predict([[1, 0, 0, 0]])
    array([1])
    """

    __module__ = "skdpp.baselines"

    def _count(self, X: sparse.csr_matrix, weights: np.ndarray) -> None:
        super()._count(X, weights)
        partners = np.minimum(np.diff(X.indptr) @ X, X.shape[1])
        check_result_size(
            (X.shape[1], int(partners.mean())),
            "That many pairs may need counting; use BasketRecommender.",
        )
        pairs = sparse.csr_matrix(X.T.tocsr() @ X.multiply(weights[:, None]).tocsr())
        pairs.eliminate_zeros()
        pairs.data /= self.counts_.repeat(np.diff(pairs.indptr))
        self.confidences_ = pairs

    def _make_ranker(self) -> Ranker:
        pairs, shape = self.confidences_, self.frequencies_.shape * 2
        if getattr(pairs, "format", None) != "csr" or pairs.shape != shape:
            raise ValueError(
                f"confidences_ must be a CSR matrix of shape {shape}. Fit again."
            )
        lift = Lift(pairs, np.array([1 / _TIE_BREAK, 0, 0, 0]))
        return Ranker(self._make_kernel(), lift)

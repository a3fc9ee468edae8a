"""What every model of next items offers on basket matrices."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdpp._data.baskets import Baskets
from skdpp._data.labels import is_collection, to_frame
from skdpp._data.matrices import check_baskets, check_columns
from skdpp._data.parameters import check_integer
from skdpp._ranking.ranker import Ranker
from skdpp._runtime.storage import StoredEstimator, derived


class Completer(StoredEstimator, ABC):
    """Ranks the items that could join each row of a basket matrix."""

    n_features_in_: int
    n_jobs: int | None

    @abstractmethod
    def _make_ranker(self) -> Ranker: ...

    @derived
    def _ranker(self) -> Ranker:
        check_is_fitted(self)
        ranker = self._make_ranker()
        if ranker.n_items != self.n_features_in_:  # Which is what X is checked against.
            raise ValueError(
                f"n_features_in_ is {self.n_features_in_}, but the fitted arrays hold "
                f"{ranker.n_items} items. Fit the model again."
            )
        return ranker

    def decision_function(self, X: Any) -> np.ndarray:
        """Give the probability that each item is the next one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.

        Returns
        -------
        probabilities : ndarray of shape (n_baskets, n_items)
            0 for the basket's own items. Each row sums to 1, unless its basket holds
            every item.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> model.decision_function([[1, 0, 0]]).round(1)
        array([[0., 0., 1.]])
        """
        return self._ranker.dense(check_baskets(self, X), self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """Give the best next item.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.

        Returns
        -------
        columns : ndarray of shape (n_baskets,)
            The item's column, or -1 where the basket holds every item.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> model.predict([[1, 0, 0], [1, 1, 1]])
        array([ 2, -1])
        """
        return self._ranker.best(check_baskets(self, X), 1, self.n_jobs)[0][:, 0]

    def recommend(
        self, X: Any, k: int = 10, *, candidates: Any = None, exclude: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the ``k`` best next items, exactly, without scoring them all.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        k : int, default=10
            The length of each list.
        candidates : array-like of int, default=None
            The only columns that may be recommended.
        exclude : array-like of int, or matrix shaped like X, default=None
            Columns never to recommend: one list for all baskets, or a row for each.

        Returns
        -------
        indices : ndarray of shape (n_baskets, k)
            Columns, best first, padded with -1. Ties go to the lower column.
        scores : ndarray of shape (n_baskets, k)
            As in `decision_function`, whatever the filters; padded with NaN.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> indices, scores = model.recommend([[1, 0, 0]], k=3)
        >>> indices
        array([[ 2,  1, -1]])
        """
        ranker, baskets = self._ranker, check_baskets(self, X)
        k = check_integer("k", k, 1)
        if candidates is not None:
            candidates = check_columns("candidates", candidates, ranker.n_items)
        if exclude is not None:
            exclude = self._check_exclude(exclude, baskets.n_baskets)
        return ranker.best(baskets, k, self.n_jobs, candidates, exclude)

    def complete(self, X: Any, k: int) -> np.ndarray:
        """Add ``k`` items one by one, each chosen in view of those before.

        Unlike those of `recommend`, the items suit each other.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        k : int
            The number of items to add.

        Returns
        -------
        indices : ndarray of shape (n_baskets, k)
            Columns in the order chosen, padded with -1.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> model.complete([[1, 0, 0]], k=2)
        array([[2, 1]])
        """
        k = check_integer("k", k, 1)
        return self._ranker.complete(check_baskets(self, X), k, self.n_jobs)

    def _check_exclude(self, exclude: Any, n_baskets: int) -> Baskets:
        if not _is_matrix(exclude):
            return Baskets.one(check_columns("exclude", exclude, self.n_features_in_))
        excluded = check_baskets(self, exclude, name="exclude")
        if excluded.n_baskets != n_baskets:
            raise ValueError(
                f"exclude has {excluded.n_baskets} rows, but X has {n_baskets}."
            )
        return excluded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


def _is_matrix(exclude: Any) -> bool:
    """Tell a row for each basket from one column, in a frame or in database rows."""
    if isinstance(exclude, list):
        return any(is_collection(row) and len(row) > 1 for row in exclude[:1])
    shape: tuple[int, ...] = getattr(exclude, "shape", ())
    return len(shape) > 1 and (shape[1] != 1 or to_frame(exclude) is None)

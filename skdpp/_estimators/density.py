"""What every fitted DPP offers beyond next items: probabilities and draws."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skdpp._data.matrices import check_baskets, check_columns
from skdpp._data.parameters import check_integer, check_result_size, make_rng
from skdpp._data.weights import check_weights
from skdpp._estimators.completer import Completer
from skdpp._kernel import inclusion
from skdpp._kernel.dpp import DPP, dpp_of_mission, draw_subsets
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.likelihood import Evidence, evaluate
from skdpp._kernel.mixture_draws import draw_baskets
from skdpp._ranking.ranker import Ranker
from skdpp._runtime.storage import derived
from skdpp._runtime.threads import Workers

# On fewer, threads cost more than they save.
_MIN_ITEMS_FOR_THREADS = 50_000


class BasketDensity(Completer):
    """A probability distribution over baskets."""

    @abstractmethod
    def _make_kernel(self) -> Kernel: ...

    @derived
    def _kernel(self) -> Kernel:
        check_is_fitted(self)
        kernel = self._make_kernel()
        if kernel.n_items != self.n_features_in_:
            raise ValueError("The fitted attributes disagree on the number of items.")
        return kernel

    @derived
    def _marginals(self) -> np.ndarray:
        return inclusion.marginals(self._kernel, np.zeros(0, np.int32))

    @derived
    def _dpp(self) -> DPP:
        return dpp_of_mission(self._kernel, 0)

    @property
    def dpp_(self) -> DPP:
        """The fitted distribution, as a :class:`~skdpp.DPP` over the columns."""
        if self._kernel.n_missions > 1 or hasattr(self, "mission_dpp"):
            raise AttributeError(
                f"A {type(self).__name__} is a mixture of DPPs, so it has no dpp_. Use "
                "mission_dpp(c) for the DPP of mission c."
            )
        return self._dpp

    def _make_ranker(self) -> Ranker:
        return Ranker(self._kernel)

    def _evaluate(self, X: Any, *, posteriors: bool = False) -> Evidence:
        density, baskets = self._kernel.density, check_baskets(self, X)
        if posteriors:
            shape = baskets.n_baskets, len(density.log_priors)
            check_result_size(shape, "Pass fewer baskets at a time.")
        is_brief = len(baskets.items) < _MIN_ITEMS_FOR_THREADS
        with Workers(1 if is_brief else self.n_jobs) as workers:
            return evaluate(density, baskets, workers, posteriors=posteriors)

    def score_samples(self, X: Any) -> np.ndarray:
        """Give the log-probability of each basket.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.

        Returns
        -------
        log_probabilities : ndarray of shape (n_baskets,)
            Exactly normalised, and always finite.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> usual, odd = model.score_samples([[1, 0, 1], [1, 1, 1]])
        >>> bool(usual > odd)
        True
        """
        return self._evaluate(X).log_probabilities

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Give the mean log-probability of the baskets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            Weights of the mean.

        Returns
        -------
        log_likelihood : float
            Higher is better.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> X = [[1, 0, 1], [0, 1, 1]] * 50
        >>> -2 < LowRankDPP(random_state=0).fit(X).score(X) < 0
        True
        """
        scores = self.score_samples(X)
        if sample_weight is None:
            return float(scores.sum()) / len(scores)
        return float(
            np.average(scores, weights=check_weights(sample_weight, len(scores)))
        )

    def marginals(self, X: Any = None) -> np.ndarray:
        """Give the probability that a basket holds each item.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items), default=None
            Items that each basket is known to contain, perhaps among others.

        Returns
        -------
        probabilities : ndarray of shape (n_items,) or (n_baskets, n_items)
            With ``X``, one row for each basket, and 1 for its known items.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 500)
        >>> model.marginals().round(1)
        array([0.5, 0.5, 1. ])
        >>> model.marginals([[1, 0, 0]]).round(1)
        array([[1., 0., 1.]])
        """
        kernel = self._kernel
        if X is None:
            return self._marginals.copy()
        baskets = check_baskets(self, X)
        shape = baskets.n_baskets, kernel.n_items
        check_result_size(shape, "Use recommend, or pass fewer baskets at a time.")
        result = np.empty(shape)
        for row in range(len(result)):
            basket = baskets.items[baskets.entries(slice(row, row + 1))]
            result[row] = inclusion.marginals(kernel, basket)
        return result

    def sample(
        self,
        n_samples: int = 1,
        *,
        size: int | None = None,
        given: Any = None,
        random_state: Any = None,
    ) -> sparse.csr_matrix:
        """Draw baskets, exactly and independently.

        Parameters
        ----------
        n_samples : int, default=1
            The number of baskets.
        size : int, default=None
            The number of items in every basket, the given ones included.
        given : array-like of int, default=None
            Columns that every basket must contain.
        random_state : int, RandomState or Generator, default=None
            Pass an integer to get the same draws at every call.

        Returns
        -------
        baskets : CSR matrix of shape (n_samples, n_items)
            1 where a basket holds an item.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 500)
        >>> model.sample(size=2, given=[0], random_state=0).toarray()
        array([[1., 0., 1.]])
        """
        kernel = self._kernel
        n_samples = check_integer("n_samples", n_samples, 1)
        size = None if size is None else check_integer("size", size, 0)
        given = check_columns("given", [] if given is None else given, kernel.n_items)
        rng = make_rng(random_state)
        if kernel.n_missions == 1 and size is None and not len(given):
            drawn = draw_subsets(self._dpp, n_samples, None, rng)  # Decomposed once.
        else:
            drawn = draw_baskets(kernel, n_samples, size, given, rng)
        matrix = drawn.to_matrix(kernel.n_items)
        matrix.sort_indices()
        return matrix

"""What you bought before."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdpp._data.baskets import Baskets
from skdpp._data.encoding import Encoded, encode, learn_encoding
from skdpp._data.labels import read_labels
from skdpp._data.parameters import check_integer, check_n_jobs, check_real
from skdpp._data.ragged import offsets
from skdpp._data.times import MIXED_ZONES
from skdpp._data.vocabulary import Vocabulary
from skdpp._data.weights import relative_weights
from skdpp._estimators.encoder import BasketEncoder
from skdpp._estimators.held_out import check_missing, count_rivals, rank_held_out_items
from skdpp._fit.popularity import smoothed_frequencies
from skdpp._ranking.by_scores import ScoreRanker
from skdpp._runtime.storage import StoredEstimator, derived

_TIE_BREAK = 1e-6  # The weight of popularity beside the customer's own rate.


class HistoryBaseline(StoredEstimator):
    """Scores an item by the share of the customer's earlier orders that held it.

    It takes :class:`~skdpp.Order` objects, as the recommender does. A cart sees only
    orders from before its own time, and all of them if it has none. Popularity breaks
    ties, and serves guests and unknown customers. Scores are scaled to sum to 1.

    A fitted baseline holds every customer's purchases.

    Parameters
    ----------
    decay : float, default=0.95
        What an order counts for beside the customer's next one, from 0 to 1. Orders
        with no time count in the order given, and before those with one.
    missing : {"any", "one"}, default="any"
        How `score` holds items out; see :func:`~skdpp.metrics.evaluate_completion`.
    n_jobs : int, default=None
        Threads for ranking; None is 1 and -1 is all.

    Attributes
    ----------
    items_ : ndarray of shape (n_items,), dtype=object
        The known items, in the order of the columns of `decision_function`.
    frequencies_ : ndarray of shape (n_items,)
        The probability of each item, with add-one smoothing.
    customers_ : ndarray of shape (n_customers,), dtype=object
        The known customers.
    orders_ : CSR matrix of shape (n_orders, n_items)
        Their orders, by customer and then by time.
    starts_ : ndarray of shape (n_customers + 1,)
        The row of ``orders_`` at which each customer's begin.
    times_ : ndarray of shape (n_orders,)
        Days since 1970, or -inf.
    weights_ : ndarray of shape (n_orders,)
        How much each order counts.
    is_zoned_ : bool or None
        Whether the times, if there were any, had a zone.

    Examples
    --------
    >>> from skdpp import Order
    >>> from skdpp.baselines import HistoryBaseline
    >>> orders = [["tea", "milk"], ["tea"], Order(["coffee", "milk"], customer="ann")]
    >>> model = HistoryBaseline().fit(orders)
    >>> model.predict([Order(["milk"], customer="ann"), ["milk"]])
    array(['coffee', 'tea'], dtype=object)
    """

    __module__ = "skdpp.baselines"

    def __init__(
        self, *, decay: float = 0.95, missing: str = "any", n_jobs: int | None = None
    ) -> None:
        self.decay = decay
        self.missing = missing
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Record each customer's orders.

        Parameters
        ----------
        X : iterable of baskets
            Orders, or plain lists of labels for guests.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each order counts, beside the others.

        Returns
        -------
        self : HistoryBaseline
            The fitted baseline.

        Examples
        --------
        >>> from skdpp import Order
        >>> from skdpp.baselines import HistoryBaseline
        >>> HistoryBaseline().fit([Order(["tea"], customer="ann"), ["jam"]]).customers_
        array(['ann'], dtype=object)
        """
        check_real("decay", self.decay, 0, 1)
        check_missing(self.missing)
        check_n_jobs(self.n_jobs)
        items, orders = learn_encoding(X)
        weights = relative_weights(sample_weight, orders.baskets)
        matrix = orders.baskets.to_matrix(len(items), np.float32)
        customers = Vocabulary().extended(orders.customers or ())
        buyers, times = _buyers(orders, customers), _times(orders, -np.inf)
        rows = np.flatnonzero((buyers >= 0) & (weights > 0))
        rows = rows[np.lexsort((times[rows], buyers[rows]))]
        with self._all_or_nothing():
            self.items_, self.customers_ = items.labels, customers.labels
            self.frequencies_ = smoothed_frequencies(weights @ matrix, weights.sum())
            self.starts_ = offsets(np.bincount(buyers[rows], minlength=len(customers)))
            self.orders_, self.weights_ = matrix[rows], weights[rows]
            self.times_, self.is_zoned_ = times[rows], orders.is_zoned
        return self

    def recommend(
        self, baskets: Any, k: int = 10, *, candidates: Any = None, exclude: Any = None
    ) -> list[list[tuple[Any, float]]]:
        """Give the best next items for each cart.

        Parameters
        ----------
        baskets : iterable of baskets
            Orders or lists of labels. For one cart, pass ``[cart]``.
        k : int, default=10
            The length of each list, unless fewer items are left.
        candidates : iterable of labels, default=None
            The only items that may be recommended.
        exclude : iterable of labels, default=None
            Items never to recommend.

        Returns
        -------
        recommendations : list of lists of (item, score)
            Best first, with the scores of `decision_function`.

        Examples
        --------
        >>> from skdpp.baselines import HistoryBaseline
        >>> HistoryBaseline().fit([["tea", "milk"]]).recommend([["tea"]])
        [[('milk', 1.0)]]
        """
        carts, k = self._encode(baskets), check_integer("k", k, 1)
        if candidates is not None:
            candidates = self._columns_of("candidates", candidates)
        if exclude is not None:
            exclude = Baskets.one(self._columns_of("exclude", exclude))
        columns, scores = self._ranker(carts).best(
            carts.baskets, min(k, len(self.items_)), self.n_jobs, candidates, exclude
        )
        return [
            list(zip(self.items_[row[row >= 0]].tolist(), own.tolist(), strict=False))
            for row, own in zip(columns, scores, strict=True)
        ]

    def predict(self, X: Any) -> np.ndarray:
        """Give the best next item for each cart.

        Parameters
        ----------
        X : iterable of baskets
            Orders or lists of labels.

        Returns
        -------
        items : ndarray of shape (n_baskets,), dtype=object
            A label, or None where the cart holds every item.

        Examples
        --------
        >>> from skdpp.baselines import HistoryBaseline
        >>> HistoryBaseline().fit([["tea", "milk"]]).predict([["tea"], ["tea", "milk"]])
        array(['milk', None], dtype=object)
        """
        carts = self._encode(X)
        columns = self._ranker(carts).best(carts.baskets, 1, self.n_jobs)[0][:, 0]
        return np.append(self.items_, np.array(None))[columns]

    def decision_function(self, X: Any) -> np.ndarray:
        """Give each item's share of the scores.

        Parameters
        ----------
        X : iterable of baskets
            Orders or lists of labels.

        Returns
        -------
        scores : ndarray of shape (n_baskets, n_items)
            One column for each entry of ``items_``; 0 for the cart's own items.

        Examples
        --------
        >>> from skdpp.baselines import HistoryBaseline
        >>> HistoryBaseline().fit([["tea", "milk"]]).decision_function([["tea"]])
        array([[1., 0.]])
        """
        carts = self._encode(X)
        return self._ranker(carts).dense(carts.baskets, self.n_jobs)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Give the mean percentile rank of held-out items: 100 is perfect.

        Parameters
        ----------
        X : iterable of baskets
            The test orders.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each order counts in the mean.

        Returns
        -------
        mpr : float
            As :func:`skdpp.metrics.mpr_scorer` gives it, with this ``missing``.

        Examples
        --------
        >>> from skdpp.baselines import HistoryBaseline
        >>> HistoryBaseline().fit([["tea", "milk"]]).score([["tea", "milk"]])
        100.0
        """
        return rank_held_out_items(
            self, X, missing=self.missing, sample_weight=sample_weight
        ).mean_percentile()

    @derived
    def _items(self) -> Vocabulary:
        check_is_fitted(self)
        return Vocabulary(self.items_)

    @derived
    def _customers(self) -> Vocabulary:
        return Vocabulary(self.customers_)

    def _columns_of(self, name: str, labels: Any) -> np.ndarray:
        columns = self._items.find_all(read_labels(name, labels, self._items))
        return columns[columns >= 0]

    def _encode(self, X: Any) -> Encoded:
        carts = encode(X, self._items)
        if {carts.is_zoned, self.is_zoned_} == {False, True}:
            raise ValueError(MIXED_ZONES)
        return carts

    def _count_rivals(self, carts: Encoded, rests: Baskets | None) -> np.ndarray:
        return count_rivals(self._ranker(carts), self.n_jobs, carts, rests)

    def _ranker(self, carts: Encoded) -> ScoreRanker:
        buyers, times = _buyers(carts, self._customers), _times(carts, np.inf)
        return ScoreRanker(partial(self._rates, buyers, times), len(self.items_))

    def _rates(
        self, buyers: np.ndarray, times: np.ndarray, carts: Baskets, rows: np.ndarray
    ) -> np.ndarray:
        scores = np.tile(_TIE_BREAK * self.frequencies_, (len(rows), 1))
        for own, buyer, time in zip(scores, buyers[rows], times[rows], strict=True):
            if buyer >= 0:
                first, last = self.starts_[buyer : buyer + 2]
                last = first + self.times_[first:last].searchsorted(time)
                ages = np.arange(last - first)[::-1]
                says = self.weights_[first:last] * self.decay**ages
                ends = self.orders_.indptr[first : last + 1]
                items = self.orders_.indices[ends[0] : ends[-1]]
                np.add.at(own, items, np.repeat(says / says.sum(), np.diff(ends)))
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = BasketEncoder().__sklearn_tags__().input_tags
        return tags


def _buyers(orders: Encoded, customers: Vocabulary) -> np.ndarray:
    return customers.find_all(orders.customers or [None] * orders.baskets.n_baskets)


def _times(orders: Encoded, default: float) -> np.ndarray:
    if orders.times is None:
        return np.full(orders.baskets.n_baskets, default)
    return np.where(np.isnan(orders.times), default, orders.times)

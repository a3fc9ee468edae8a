"""The front door: labels in, labels out."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdpp._data.baskets import Baskets
from skdpp._data.matrices import check_repeats
from skdpp._data.parameters import check_flag, check_integer, check_n_jobs, make_rng
from skdpp._data.ragged import collector_paused
from skdpp._estimators.encoder import BasketEncoder
from skdpp._estimators.held_out import Ranks
from skdpp._estimators.learner import Learner, frequencies_of, kernel_of, train_learner
from skdpp._estimators.mixture import MixtureDPP
from skdpp._fit.data import TrainingSet
from skdpp._kernel import inclusion
from skdpp._kernel.kernel import Kernel
from skdpp._ranking.ranker import Ranker
from skdpp._ranking.tables import Lift
from skdpp._runtime.storage import StoredEstimator, derived
from skdpp._signals.pairs import fit_blend, fit_pair_weights

Scored = list[tuple[Any, float]]

_VALIDATION_SHARE, _MAX_VALIDATION = 0.2, 3000
# On small data, where fits are cheap and the penalties matter, each of these is tried.
_SETTINGS: tuple[dict[str, float], ...] = (
    {},
    {"similarity_penalty": 2.0},
    {"mission_penalty": 0.8, "similarity_penalty": 8.0},
    {"mission_penalty": 0.2, "similarity_penalty": 0.2, "n_panels": 4},
)
_SMALL_CATALOGUE, _SMALL_DATA = 4096, 200_000
_ROUGH_EPOCHS = 3


class BasketRecommender(StoredEstimator):
    """Complete baskets of item labels, with nothing to tune.

    It joins a :class:`BasketEncoder`, a DPP, and a *pair lift*: sparse item-to-item
    weights for the specific pairs that a DPP's missions miss. A part of the training
    baskets is first set aside to choose the penalties and the weight of the lift, and
    the model is then trained on all of them.

    Parameters
    ----------
    estimator : learner, default=None
        The DPP, which is cloned. None is a :class:`MixtureDPP`.
    min_frequency : int, default=1
        Items in fewer training baskets than this are treated as unknown.
    pair_lift : bool, default=True
        Whether to add the pair lift.
    n_jobs : int, default=None
        Threads for fitting and ranking; None is 1 and -1 is all. It never changes a
        result.
    random_state : int, RandomState or Generator, default=None
        Pass an integer to get the same model at every fit.

    Attributes
    ----------
    items_ : ndarray of shape (n_items,), dtype=object
        The known items, in the order of the columns of `decision_function`.
    encoder_ : BasketEncoder
        The fitted encoder.
    estimator_ : learner
        The fitted DPP, for likelihoods, missions and draws.
    pair_weights_ : CSR matrix of shape (n_items, n_items)
        How much the item of a row raises the chance of the item of a column.
    blend_ : ndarray of shape (4,)
        ``(a, b, s, u)``. With ``f`` the sum of the basket's rows of ``pair_weights_``,
        ``a f / size^s + b f^2 / size^u`` is added to the DPP's probabilities.

    Examples
    --------
    >>> from skdpp import BasketRecommender
    >>> baskets = [["pasta", "pesto"], ["tea", "milk"], ["coffee", "milk"]] * 100
    >>> model = BasketRecommender(random_state=0).fit(baskets)
    >>> model.predict([["pasta"], ["tea"]])
    array(['pesto', 'milk'], dtype=object)
    """

    __module__ = "skdpp"

    def __init__(
        self,
        estimator: Learner | None = None,
        *,
        min_frequency: int = 1,
        pair_lift: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.min_frequency = min_frequency
        self.pair_lift = pair_lift
        self.n_jobs = n_jobs
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        """Set parameters; ``estimator__alpha`` and the like reach the default mixture.

        Parameters
        ----------
        **params : dict
            The parameters.

        Returns
        -------
        self : BasketRecommender
            The recommender.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> BasketRecommender().set_params(estimator__alpha=2)
        BasketRecommender(estimator=MixtureDPP(alpha=2))
        """
        is_nested = any(name.startswith("estimator__") for name in params)
        if is_nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = MixtureDPP()
        return super().set_params(**params)

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn from baskets. A fit that fails leaves the earlier one in place.

        Parameters
        ----------
        X : iterable of baskets
            Lists of labels, or any other form that :class:`BasketEncoder` takes.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each basket counts, beside the others.

        Returns
        -------
        self : BasketRecommender
            The fitted recommender.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> BasketRecommender().fit([["tea", "milk"], {"jam", "tea"}]).items_
        array(['jam', 'milk', 'tea'], dtype=object)
        """
        check_flag("pair_lift", self.pair_lift)
        check_n_jobs(self.n_jobs)
        if self.estimator is not None and not isinstance(self.estimator, Learner):
            raise ValueError(
                "estimator must be None, or a LowRankDPP, ContrastiveDPP, NCEDPP or "
                f"MixtureDPP; got {self.estimator!r}."
            )
        rng = make_rng(self.random_state)
        encoder = BasketEncoder(self.min_frequency)
        matrix = encoder.fit_transform(X)
        n_baskets, n_items = matrix.shape
        weights = check_repeats(sample_weight, n_baskets)
        data = TrainingSet(Baskets.of_matrix(matrix), weights, n_items)
        del matrix
        data = data.without_common_repeats()
        learner, blend = self._validate(data, rng)
        first_losses = learner.loss_curve_
        train_learner(learner, data, resumes=True)
        learner.loss_curve_ = first_losses + learner.loss_curve_
        learner.n_iter_ = len(learner.loss_curve_)
        pair_weights = self._pair_weights(data)
        with self._all_or_nothing():
            self.encoder_, self.items_, self.estimator_ = (
                encoder,
                encoder.items_,
                learner,
            )
            self.pair_weights_, self.blend_ = pair_weights, blend
        return self

    def _validate(
        self, data: TrainingSet, rng: np.random.Generator
    ) -> tuple[Learner, np.ndarray]:
        """The learner and blend that best predict baskets they were not fitted on."""
        rest, validation = data.split(_VALIDATION_SHARE, _MAX_VALIDATION, rng)
        lift = Lift(self._pair_weights(rest), np.zeros(4))
        is_small = (
            data.n_items <= _SMALL_CATALOGUE and len(data.baskets.items) <= _SMALL_DATA
        )
        first, trials = self._new_learner(int(rng.integers(2**31))), []
        for changes in _SETTINGS if is_small and self.estimator is None else [{}]:
            learner = clone(first).set_params(**changes)
            # The blend needs only a rough fit, which the final fit then carries on.
            train_learner(
                learner, rest, max_iter=first.max_iter if is_small else _ROUGH_EPOCHS
            )
            terms = Ranker(kernel_of(learner), lift).held_out_terms(
                validation, self.n_jobs
            )
            trials.append((learner, *fit_blend(terms, validation.sizes)))
        return min(trials, key=lambda trial: trial[2])[:2]

    def _new_learner(self, seed: int) -> Learner:
        learner = MixtureDPP() if self.estimator is None else clone(self.estimator)
        if self.random_state is not None or learner.random_state is None:
            learner.set_params(random_state=seed)
        if self.n_jobs is not None:
            learner.set_params(n_jobs=self.n_jobs)
        return learner

    def _pair_weights(self, data: TrainingSet) -> sparse.csr_matrix:
        if self.pair_lift:
            return fit_pair_weights(data, self.n_jobs)
        return sparse.csr_matrix((data.n_items, data.n_items), dtype=np.float32)

    @property
    def _ranker(self) -> Ranker:
        if self._cached_ranker.kernel is not kernel_of(self.estimator_):
            self._derived = {}  # The user has trained `estimator_` further.
        return self._cached_ranker

    @derived
    def _cached_ranker(self) -> Ranker:
        check_is_fitted(self)
        popularity = Ranker(
            Kernel.of_independent_items(frequencies_of(self.estimator_))
        )
        lift = Lift(self.pair_weights_, self.blend_)
        return Ranker(kernel_of(self.estimator_), lift, popularity)

    def _encode(self, baskets: Any) -> Baskets:
        return Baskets(*self.encoder_._encode(baskets)[:2])

    def _columns_of(self, name: str, labels: Any) -> np.ndarray:
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise ValueError(f"{name} must be a list of items; got {labels!r}.")
        column_of = self.encoder_._columns
        try:
            return np.array(
                list({column_of.get(label, -1) for label in labels} - {-1}), np.int32
            )
        except TypeError:
            raise ValueError(f"{name} must be a flat list of items.") from None

    def _column_of(self, item: Any) -> int:
        check_is_fitted(self)
        try:
            return self.encoder_._columns[item]
        except (KeyError, TypeError):
            raise ValueError(
                f"{item!r} is not among the recommender's items_."
            ) from None

    def recommend(
        self, baskets: Any, k: int = 10, *, candidates: Any = None, exclude: Any = None
    ) -> list[Scored]:
        """Give the best next items for each basket.

        Unknown items are ignored, and a basket with no known item gets the most
        popular ones.

        Parameters
        ----------
        baskets : iterable of baskets
            Lists of labels. For one basket, pass ``[basket]``.
        k : int, default=10
            The length of each list, unless fewer items are left.
        candidates : iterable of labels, default=None
            The only items that may be recommended.
        exclude : iterable of labels, default=None
            Items never to recommend.

        Returns
        -------
        recommendations : list of lists of (item, score)
            Best first. A score is the probability that the item is the next one.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"], ["coffee", "milk"]] * 100
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> model.recommend([["pasta"]], k=1)
        [[('pesto', 0.9...)]]
        """
        ranker, k = self._ranker, check_integer("k", k, 1)
        if candidates is not None:
            candidates = self._columns_of("candidates", candidates)
        if exclude is not None:
            exclude = Baskets.one(self._columns_of("exclude", exclude))
        k = min(k, ranker.n_items)
        columns, scores = ranker.best(
            self._encode(baskets), k, self.n_jobs, candidates, exclude
        )
        with collector_paused():
            pairs = list(
                zip(
                    self.items_.take(columns).ravel().tolist(),
                    scores.ravel().tolist(),
                    strict=True,
                )
            )
            return _unpadded_rows(pairs, columns)

    def predict(self, X: Any) -> np.ndarray:
        """Give the best next item for each basket.

        Parameters
        ----------
        X : iterable of baskets
            Lists of labels.

        Returns
        -------
        items : ndarray of shape (n_baskets,), dtype=object
            A label, or None where the basket holds every item.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> model = BasketRecommender().fit([["tea", "milk"]])
        >>> model.predict([["tea"], ["tea", "milk"]])
        array(['milk', None], dtype=object)
        """
        columns = self._ranker.best(self._encode(X), 1, self.n_jobs)[0][:, 0]
        items = self.items_[columns]
        items[columns < 0] = None
        return items

    def decision_function(self, X: Any) -> np.ndarray:
        """Give the probability that each item is the next one.

        Parameters
        ----------
        X : iterable of baskets
            Lists of labels.

        Returns
        -------
        probabilities : ndarray of shape (n_baskets, n_items)
            One column for each entry of ``items_``; 0 for the basket's own items.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> BasketRecommender().fit([["tea", "milk"]]).decision_function([["tea"]])
        array([[1., 0.]])
        """
        return self._ranker.dense(self._encode(X), self.n_jobs)

    def complete(self, baskets: Any, k: int) -> list[list[Any]]:
        """Add ``k`` items one by one, each chosen in view of those before.

        Unlike those of `recommend`, the items suit each other.

        Parameters
        ----------
        baskets : iterable of baskets
            Lists of labels.
        k : int
            The number of items to add, unless fewer are left.

        Returns
        -------
        additions : list of lists
            The added labels, in the order chosen.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto", "wine"], ["tea", "milk"]] * 100
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> sorted(model.complete([["pasta"]], k=2)[0])
        ['pesto', 'wine']
        """
        ranker = self._ranker
        k = min(check_integer("k", k, 1), ranker.n_items)
        columns = ranker.complete(self._encode(baskets), k, self.n_jobs)
        return _unpadded_rows(self.items_.take(columns).ravel().tolist(), columns)

    def substitutes(self, item: Any, k: int = 10) -> Scored:
        """Give the items that are bought on the same missions as ``item``, but instead.

        Parameters
        ----------
        item : label
            A known item.
        k : int, default=10
            The most items to give.

        Returns
        -------
        substitutes : list of (item, score)
            Best first. The score, from 0 to 1, is the share of baskets in which the
            DPP's repulsion keeps the two apart, over the geometric mean of their
            frequencies.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> from skdpp.datasets import make_baskets
        >>> model = BasketRecommender(random_state=0).fit(make_baskets(random_state=0))
        >>> sorted(item for item, score in model.substitutes("penne", k=2))
        ['fusilli', 'spaghetti']
        """
        column, frequencies = self._column_of(item), frequencies_of(self.estimator_)
        kernel = kernel_of(self.estimator_)
        return self._best_partners(
            inclusion.substitution(kernel, column, frequencies), k
        )

    def complements(self, item: Any, k: int = 10) -> Scored:
        """Give the items that ``item`` makes more likely.

        Parameters
        ----------
        item : label
            A known item.
        k : int, default=10
            The most items to give.

        Returns
        -------
        complements : list of (item, score)
            Best first. The score is ``p log(p / usual p)`` for the next-item
            probability ``p``, so that mere popularity counts for nothing.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"], ["coffee", "milk"]] * 100
        >>> BasketRecommender(random_state=0).fit(baskets).complements("pasta")
        [('pesto', 1...)]
        """
        column, frequencies = self._column_of(item), frequencies_of(self.estimator_)
        after = self._ranker.dense(Baskets.one(np.array([column], np.int32)), 1)[0]
        usual = frequencies / (frequencies.sum() - frequencies[column] or 1)
        return self._best_partners(rel_entr(after, usual), k)

    def _best_partners(self, scores: np.ndarray, k: int) -> Scored:
        k = min(check_integer("k", k, 1), len(scores))
        kept = np.flatnonzero((scores >= np.partition(scores, -k)[-k]) & (scores > 0))
        best = kept[np.argsort(-scores[kept], kind="stable")[:k]]
        return list(zip(self.items_[best].tolist(), scores[best].tolist(), strict=True))

    def score(self, X: Any, y: None = None) -> float:
        """Give the mean percentile rank of held-out items: 100 is perfect.

        Parameters
        ----------
        X : iterable of baskets
            Test baskets, as lists of labels.
        y : None
            Ignored.

        Returns
        -------
        mpr : float
            As :func:`skdpp.metrics.mpr_scorer` gives it.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"]] * 100
        >>> BasketRecommender(random_state=0).fit(baskets).score(baskets[:2])
        100.0
        """
        return self._rank_held_out_items(X).mean_percentile()

    def _rank_held_out_items(self, X: Any) -> Ranks:
        ranker = self._ranker
        starts, items, n_unknown = self.encoder_._encode(X)
        return Ranks.measure(
            Baskets(starts, items),
            n_unknown,
            ranker.n_items,
            lambda baskets: ranker.held_out_ranks(baskets, self.n_jobs),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = BasketEncoder().__sklearn_tags__().input_tags
        return tags


def _unpadded_rows(values: list[Any], columns: np.ndarray) -> list[list[Any]]:
    """Cut flat ``values`` into the rows of ``columns``, without those at -1."""
    width = columns.shape[1]
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    for row in (columns[:, -1] < 0).nonzero()[0].tolist():
        del rows[row][np.count_nonzero(columns[row] >= 0) :]
    return rows

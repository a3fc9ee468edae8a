"""The front door: it learns from orders, and keeps what it has learned."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skdpp._data.baskets import Baskets
from skdpp._data.encoding import Encoded, learn_encoding
from skdpp._data.labels import read_labels
from skdpp._data.parameters import check_flag, check_integer, check_n_jobs, make_rng
from skdpp._data.vocabulary import Vocabulary
from skdpp._data.weights import relative_weights, unit_of_weight
from skdpp._estimators.encoder import BasketEncoder
from skdpp._estimators.held_out import check_missing, rank_held_out_items
from skdpp._estimators.learner import Learner, kernel_of
from skdpp._estimators.mixture import MixtureDPP
from skdpp._estimators.recommender_fit import (
    Parts,
    Settings,
    fit_parts,
    make_ranker,
    update_parts,
)
from skdpp._estimators.rules import RuledRecommender
from skdpp._estimators.serving import Serving
from skdpp._estimators.storefront import Storefront
from skdpp._ranking.tables import Lift
from skdpp._runtime.storage import StoredEstimator, derived
from skdpp._signals.memory import Memory
from skdpp._signals.related import RelatedItems

_DRAWN_BASKETS = 10_000  # They stand in for the orders of a model that kept none.


class BasketRecommender(Serving, StoredEstimator):
    """Complete the carts of a shop, with nothing to tune.

    It joins a DPP and a *pair lift*: sparse item-to-item weights of both signs. Where
    the orders have customers or times, it adds repeat purchases, recency, trends, and
    the past orders that resemble the cart. It learns how far to trust each part on
    orders that it first sets aside, the latest if it can tell, and then trains on all.

    A fitted recommender holds its training orders, and so its customers' purchase
    histories. `forget` removes a customer's.

    Parameters
    ----------
    estimator : learner, default=None
        The DPP, which is cloned. None is a :class:`MixtureDPP`.
    missing : {"any", "one"}, default="any"
        What a cart lacks: any part of its order, or exactly one item.
    min_frequency : int, default=1
        Items in fewer training baskets than this are treated as unknown.
    pair_lift : bool, default=True
        Whether to use the pairs of items that share baskets.
    n_jobs : int, default=None
        Threads for fitting and ranking; None is 1 and -1 is all. It never changes a
        result.
    random_state : int, RandomState or Generator, default=None
        Pass an integer to get the same model at every fit.

    Attributes
    ----------
    items_ : ndarray of shape (n_items,), dtype=object
        The known items, in the order of the columns of `decision_function`.
    customers_ : ndarray of shape (n_customers,), dtype=object
        The known customers.
    encoder_ : BasketEncoder
        An encoder for the same columns.
    estimator_ : learner
        The fitted DPP, for likelihoods, missions and draws.
    pair_weights_ : CSR matrix of shape (n_items, n_items)
        How much the item of a row raises or lowers the chance of that of a column.
    blend_ : ndarray of shape (4,)
        ``(a, b, s, u)``. Where the sum ``f`` of the cart's rows of ``pair_weights_`` is
        positive, ``a f / size^s + b f^2 / size^u`` is added to the DPP's probability.
    rivalry_ : float
        Where ``f`` is negative, the largest share of that probability that is lost.
    saturation_ : float or None
        How far the DPP's odds are moved to probabilities; None for ``missing="one"``.

    Examples
    --------
    >>> from skdpp import BasketRecommender, Order
    >>> orders = [
    ...     Order(["bread", "tea"], customer="ann"),
    ...     Order(["bread", "coffee"], customer="bob"),
    ...     Order(["bread", "juice"], customer="cat"),
    ... ] * 100
    >>> model = BasketRecommender(random_state=0).fit(orders)
    >>> model.predict([Order(["bread"], customer="bob")])
    array(['coffee'], dtype=object)
    """

    __module__ = "skdpp"
    _stored_memory: dict[str, Any] | None

    def __init__(
        self,
        estimator: Learner | None = None,
        *,
        missing: str = "any",
        min_frequency: int = 1,
        pair_lift: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.missing = missing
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
        """Learn from orders. A fit that fails leaves the earlier one in place.

        Parameters
        ----------
        X : iterable of baskets
            :class:`Order` objects, lists of labels, or any other form that
            :class:`BasketEncoder` takes. With no times, orders count in this order.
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
        return self._fit(X, sample_weight, counts_ids_once=False)

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Take in new orders, items and customers. A failure changes nothing.

        An order whose id has been seen is skipped. Orders are dropped once they are
        older than 400 days and than the span of the first fit; with no times, at least
        the latest 400,000 are kept. Each time that those kept have doubled, or when
        they first have customers or times, the update is a full fit on them. A new
        item must be in ``min_frequency`` orders of one update.

        Parameters
        ----------
        X : iterable of baskets
            As in `fit`.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            In the unit of the first fit's weights.

        Returns
        -------
        self : BasketRecommender
            The updated recommender.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> model = BasketRecommender().fit([["tea", "milk"]] * 100)
        >>> model.partial_fit([["tea", "jam"]] * 10).items_
        array(['milk', 'tea', 'jam'], dtype=object)
        """
        if not hasattr(self, "items_"):
            return self._fit(X, sample_weight, counts_ids_once=True)
        settings, before = self._check_parameters(), self._memory
        if before is None:
            raise ValueError(
                "This recommender was stored by skdpp 0.1.0, which kept no orders to "
                "build on. Refit it once with fit; partial_fit works from then on."
            )
        items, orders = learn_encoding(X, self._items, self.min_frequency)
        if not orders.baskets.n_baskets:
            return self
        weights = relative_weights(sample_weight, orders.baskets, before.weight_unit)
        memory, new, customers = before.extended(orders, weights, self._customers)
        if not new.n_orders:
            return self
        if memory.has_outgrown(before):
            memory = memory.respaced(len(customers))
            parts = self._fit_parts(memory, len(items), settings)
        else:
            parts = Parts(self.estimator_, self._lift, self.saturation_, memory)
            parts = update_parts(parts, new, len(items), settings)
        return self._keep(items, customers, parts)

    def forget(self, customers: Any) -> Self:
        """Remove customers and their orders, so that each is a guest from now on.

        Related items follow at once. What the orders taught the DPP and the pair
        weights stays until a refit.

        Parameters
        ----------
        customers : iterable of labels
            The customers. Unknown ones are ignored.

        Returns
        -------
        self : BasketRecommender
            The recommender.

        Examples
        --------
        >>> from skdpp import BasketRecommender, Order
        >>> orders = [Order(["tea"], customer=7), Order(["jam"], customer=8)]
        >>> BasketRecommender().fit(orders).forget([7]).customers_
        array([8], dtype=object)
        """
        known, memory = self._customers, self._memory
        found = known.find_all(read_labels("customers", customers, known))
        found = found[found >= 0]
        if memory and len(found):
            ledger = memory.ledger.without(found, len(known))
            with self._all_at_once() as model:
                model._stored_memory = memory._replace(ledger=ledger).stored()
                model.customers_ = np.delete(known.labels, found)
        return self

    def with_rules(
        self,
        *,
        candidates: Any = None,
        exclude: Any = None,
        boost: Any = None,
        groups: Any = None,
        max_per_group: Any = None,
        new_only: bool = False,
    ) -> RuledRecommender:
        """Give a view that serves under a shop's rules, which it prepares once.

        Parameters
        ----------
        candidates : iterable of labels, default=None
            The only items that may be listed, such as those in stock.
        exclude : iterable of labels, default=None
            Items never to list.
        boost : dict or Series, default=None
            From items to positive factors on their scores, such as margins. Scores are
            not normalised again.
        groups : dict or Series, default=None
            From items to categories. An item with none has no cap.
        max_per_group : int or dict, default=None
            The most items of one category in a list, or that for some categories.
        new_only : bool, default=False
            Whether to list only items that the cart's customer has not bought before.

        Returns
        -------
        view : RuledRecommender
            It has the serving methods. This recommender is unchanged.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"]] * 50
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> model.with_rules(boost={"jam": 100}).predict([["tea"]])
        array(['jam'], dtype=object)
        """
        rules = {
            "candidates": candidates,
            "exclude": exclude,
            "boost": boost,
            "groups": groups,
            "max_per_group": max_per_group,
            "new_only": new_only,
        }
        return RuledRecommender(self, rules)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Give the mean percentile rank of what carts lack: 100 is perfect.

        Parameters
        ----------
        X : iterable of baskets
            Whole test orders, from which carts are made as ``missing`` says.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            Weights of the mean.

        Returns
        -------
        mpr : float
            As :func:`skdpp.metrics.mpr_scorer` gives it with the same ``missing``.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"]] * 100
        >>> BasketRecommender(random_state=0).fit(baskets).score(baskets[:2])
        100.0
        """
        return rank_held_out_items(
            self, X, missing=self.missing, sample_weight=sample_weight
        ).mean_percentile()

    def _check_parameters(self) -> Settings:
        check_missing(self.missing)
        check_integer("min_frequency", self.min_frequency, 1)
        check_flag("pair_lift", self.pair_lift)
        check_n_jobs(self.n_jobs)
        if self.estimator is not None and not isinstance(self.estimator, Learner):
            raise ValueError(
                "estimator must be None, or a LowRankDPP, ContrastiveDPP, NCEDPP or "
                f"MixtureDPP; got {self.estimator!r}."
            )
        if self.estimator is not None and self.estimator.warm_start:
            raise ValueError(
                "The recommender clones its estimator, so warm_start=True would do "
                "nothing. To carry on from a fit, call the recommender's partial_fit."
            )
        return Settings(
            self.missing, self.pair_lift, self.n_jobs, self.estimator is None
        )

    def _fit(self, X: Any, sample_weight: Any, *, counts_ids_once: bool) -> Self:
        settings = self._check_parameters()
        items, orders = learn_encoding(X, None, self.min_frequency)
        unit = unit_of_weight(sample_weight, orders.baskets)
        weights = relative_weights(sample_weight, orders.baskets, unit)
        memory, customers = Memory.of(orders, weights, unit, counts_ids_once)
        del orders, weights
        return self._keep(
            items, customers, self._fit_parts(memory, len(items), settings)
        )

    def _fit_parts(self, memory: Memory, n_items: int, settings: Settings) -> Parts:
        rng = make_rng(self.random_state)
        learner = MixtureDPP() if self.estimator is None else clone(self.estimator)
        seed = int(rng.integers(2**31))
        if self.random_state is not None or learner.random_state is None:
            learner.set_params(random_state=seed)
        if self.n_jobs is not None:
            learner.set_params(n_jobs=self.n_jobs)
        return fit_parts(learner, memory, n_items, settings, rng)

    def _keep(self, items: Vocabulary, customers: Vocabulary, parts: Parts) -> Self:
        encoder = BasketEncoder(self.min_frequency)
        encoder.items_ = items.labels
        with self._all_at_once() as model:
            model._stored_memory = parts.memory.stored()
            model.items_, model.customers_ = items.labels, customers.labels
            model.encoder_, model.estimator_ = encoder, parts.learner
            model.pair_weights_, model.blend_, model.rivalry_, _ = parts.lift
            model.saturation_ = parts.saturation
        return self

    @contextmanager
    def _all_at_once(self) -> Iterator[Self]:
        """Give a twin to assign to, so that a serving thread sees no half of it."""
        twin = copy(self)
        yield twin
        self.__dict__ = twin.__dict__

    def _upgrade_format_1(self, state: dict[str, Any]) -> None:
        state["missing"] = "one"
        if "items_" in state:
            state.update(rivalry_=0.0, saturation_=None, _stored_memory=None)
            state["customers_"] = np.empty(0, object)

    @derived
    def _items(self) -> Vocabulary:
        check_is_fitted(self)
        return Vocabulary(self.items_)

    @derived
    def _customers(self) -> Vocabulary:
        check_is_fitted(self)
        return Vocabulary(self.customers_)

    @derived
    def _memory(self) -> Memory | None:
        sizes = len(self._items), len(self._customers)
        return self._stored_memory and Memory.restored(self._stored_memory, *sizes)  # type: ignore[return-value]

    @property
    def _lift(self) -> Lift:
        return Lift(self.pair_weights_, self.blend_, self.rivalry_)

    @derived
    def _kept_storefront(self) -> Storefront:
        items, customers, memory = self._items, self._customers, self._memory
        if kernel_of(self.estimator_).n_items != len(items):
            raise ValueError("estimator_ and items_ disagree on the number of items.")
        if memory:
            ledger = memory.ledger
            orders = ledger.baskets, ledger.weights, ledger.customers
            related = partial(RelatedItems, *orders, len(items))
        else:
            model = kernel_of(self.estimator_), self.pair_weights_
            related = partial(RelatedItems.of_model, *model, _DRAWN_BASKETS)
        return Storefront(
            items,
            customers,
            make_ranker(self.estimator_, self._lift, self.saturation_),
            memory.clock if memory else None,
            memory.make_adviser(self.pair_weights_, len(customers)) if memory else None,
            cache(partial(related, self.n_jobs)),
        )

    @property
    def _storefront(self) -> Storefront:
        if self._kept_storefront.ranker.kernel is not kernel_of(self.estimator_):
            self._derived = {}  # The user has trained `estimator_` further.
        return self._kept_storefront

    def _encode(self, X: Any) -> Encoded:
        return self._storefront.encode(X)

    def _count_rivals(self, carts: Encoded, rests: Baskets | None) -> np.ndarray:
        return self._storefront.count_rivals(carts, rests, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = BasketEncoder().__sklearn_tags__().input_tags
        return tags

"""What a recommender offers, with or without rules: labels in, labels out."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skdpp._data.baskets import Baskets
from skdpp._data.encoding import Encoded
from skdpp._data.labels import read_labels
from skdpp._data.parameters import check_integer, check_real
from skdpp._data.ragged import object_array
from skdpp._estimators.storefront import Storefront
from skdpp._ranking.tables import NO_GROUP
from skdpp._runtime.collector import collector_paused
from skdpp._signals.ledger import GUEST
from skdpp._signals.variety import diversify, n_candidates

Scored = list[tuple[Any, float]]


class Serving:
    n_jobs: int | None

    @property
    def _storefront(self) -> Storefront:
        raise NotImplementedError

    def recommend(
        self,
        baskets: Any,
        k: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        exclude_each: Any = None,
        diversity: float = 0.0,
        as_frame: bool | str = False,
    ) -> Any:
        """Give the best next items for each basket.

        Unknown items are ignored, and an unknown customer is a guest. An empty cart
        gets its customer's likely next order, or a guest's the best sellers.

        Parameters
        ----------
        baskets : iterable of baskets
            Lists of labels, or :class:`Order` objects. For one, pass ``[basket]``.
        k : int, default=10
            The length of each list, unless fewer items are left.
        candidates : iterable of labels, default=None
            The only items that may be recommended. For a list that serves many calls,
            :meth:`~BasketRecommender.with_rules` is faster.
        exclude : iterable of labels, default=None
            Items never to recommend.
        exclude_each : list of lists of labels, default=None
            The same, with one list for each basket.
        diversity : float, default=0.0
            From 0 to 1: how far to avoid items that replace each other.
        as_frame : bool or str, default=False
            True gives a pandas frame, and "polars" or "pyarrow" that library's.

        Returns
        -------
        recommendations : list of lists of (item, score), or data frame
            Best first, or in the order chosen under ``diversity``. A score is the
            probability that the item is the next one. A frame has the columns
            ``basket`` (the order's id, else its position), ``rank`` (from 1),
            ``item`` and ``score``.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"], ["coffee", "milk"]] * 100
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> model.recommend([["pasta"]], k=1)
        [[('pesto', 0.9...)]]
        """
        shop, k = self._storefront, check_integer("k", k, 1)
        if type(diversity) is not float or diversity:
            diversity = check_real("diversity", diversity, 0, 1)
        backend = _check_backend(as_frame)
        carts, k = shop.encode(baskets), min(k, len(shop.items))
        if candidates is not None:
            candidates = shop.columns_of("candidates", candidates)
        if exclude is not None:
            exclude = Baskets.one(shop.columns_of("exclude", exclude))
        if exclude_each is not None:
            n_carts = carts.baskets.n_baskets
            exclude_each = shop.rows_of("exclude_each", exclude_each, n_carts)
        columns, scores = shop.ranker.best(
            carts.baskets,
            min(n_candidates(k), len(shop.items)) if diversity else k,
            self.n_jobs,
            candidates,
            exclude,
            excluded_each=exclude_each,
            **shop.personal(carts),
        )
        if diversity:
            columns, scores = diversify(shop.related(), columns, scores, k, diversity)
        if backend:
            return _to_frame(backend, carts, shop.items.labels, columns, scores)
        if len(columns) == 1:  # Pausing would cost more than it saves.
            return _to_pairs(shop.items.labels, columns, scores)
        with collector_paused():
            return _to_pairs(shop.items.labels, columns, scores)

    def predict(self, X: Any) -> np.ndarray:
        """Give the best next item for each basket.

        Parameters
        ----------
        X : iterable of baskets
            Lists of labels, or :class:`Order` objects.

        Returns
        -------
        items : ndarray of shape (n_baskets,), dtype=object
            A label, or None where no item is left.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> model = BasketRecommender().fit([["tea", "milk"]])
        >>> model.predict([["tea"], ["tea", "milk"]])
        array(['milk', None], dtype=object)
        """
        shop = self._storefront
        carts = shop.encode(X)
        columns, _ = shop.ranker.best(
            carts.baskets, 1, self.n_jobs, **shop.personal(carts)
        )
        items = shop.items.labels[columns[:, 0]]
        items[columns[:, 0] < 0] = None
        return items

    def decision_function(self, X: Any) -> np.ndarray:
        """Give the probability that each item is the next one.

        Of the rules, only ``boost`` changes a score.

        Parameters
        ----------
        X : iterable of baskets
            Lists of labels, or :class:`Order` objects.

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
        shop = self._storefront
        carts = shop.encode(X)
        extras_of = shop.extras_of(shop.visits(carts))
        scores = shop.ranker.dense(carts.baskets, self.n_jobs, extras_of)
        if shop.rules:
            scores *= shop.rules.boosts
        return scores

    def complete(self, baskets: Any, k: int) -> list[list[Any]]:
        """Add ``k`` items one by one, each chosen in view of those before.

        Unlike those of `recommend`, the items suit each other.

        Parameters
        ----------
        baskets : iterable of baskets
            Lists of labels, or :class:`Order` objects.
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
        shop = self._storefront
        carts, k = shop.encode(baskets), min(check_integer("k", k, 1), len(shop.items))
        options = shop.personal(carts)
        columns = shop.ranker.complete(carts.baskets, k, self.n_jobs, **options)
        return _unpadded_rows(shop.items.labels.take(columns).ravel().tolist(), columns)

    def explain(self, basket: Any, item: Any) -> Bunch:
        """Say what raises or lowers one item's score for one basket.

        Parameters
        ----------
        basket : list of labels, or Order
            The cart.
        item : label
            A known item that is not in the cart.

        Returns
        -------
        explanation : Bunch
            ``score`` is the item's score. ``factors`` maps each item of the cart to the
            score with it over the score without it, largest first; an unknown item's
            is 1. ``customer_factor`` is the score over a guest's.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto", "wine"], ["cheese", "wine"]] * 100
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> list(model.explain(["wine", "pasta"], "pesto").factors)
        ['pasta', 'wine']
        """
        shop = self._storefront
        basket = list(basket) if isinstance(basket, Iterator) else basket
        column, cart = shop.column_of(item), shop.encode([basket])
        held = cart.baskets.items
        if column in held:
            raise ValueError(f"{item!r} is already in the basket, so it has no score.")
        # The cart less each item, then whole as a guest's, and as it is.
        copies = cart.take(np.zeros(len(held) + 2, np.intp))
        visits = shop.visits(copies)
        if visits:
            visits.customers[-2] = GUEST
        *without, as_guest, score = shop.ranker.terms(
            copies.baskets.without_each(np.append(held, [-1, -1])),
            Baskets(np.arange(len(held) + 3), np.full(len(held) + 2, column, np.int32)),
            self.n_jobs,
            shop.extras_of(visits),
        ).probability.tolist()
        by_column = dict(zip(held.tolist(), without, strict=True))
        factors = {
            label: score / by_column.get(shop.items.find(label), score)
            for label in read_labels("basket", basket, shop.items)
        }
        return Bunch(
            score=score * (float(shop.rules.boosts[column]) if shop.rules else 1.0),
            factors=dict(sorted(factors.items(), key=lambda pair: -pair[1])),
            customer_factor=score / as_guest,
        )

    def substitutes(self, item: Any, k: int = 10) -> Scored:
        """Give the items that are bought in place of ``item``.

        They keep the same company, or have the same buyers, yet seldom join it.

        Parameters
        ----------
        item : label
            A known item.
        k : int, default=10
            The most items to give. There are fewer where the data supports fewer.

        Returns
        -------
        substitutes : list of (item, score)
            Best first. See :doc:`/related` for the score.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> from skdpp.datasets import make_baskets
        >>> model = BasketRecommender(random_state=0).fit(make_baskets(random_state=0))
        >>> sorted(item for item, score in model.substitutes("penne", k=2))
        ['fusilli', 'spaghetti']
        """
        shop = self._storefront
        return _partners(shop, shop.column_of(item), k, shop.related().substitutes)

    def complements(self, item: Any, k: int = 10) -> Scored:
        """Give the items that are bought with ``item`` more than chance explains.

        Parameters
        ----------
        item : label
            A known item.
        k : int, default=10
            The most items to give. There are fewer where the data supports fewer.

        Returns
        -------
        complements : list of (item, score)
            Best first. See :doc:`/related` for the score.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> baskets = [["pasta", "pesto"], ["tea", "milk"], ["coffee", "milk"]] * 100
        >>> BasketRecommender(random_state=0).fit(baskets).complements("pasta")
        [('pesto', ...)]
        """
        shop = self._storefront
        return _partners(shop, shop.column_of(item), k, shop.related().complements)


def _partners(shop: Storefront, column: int, k: int, table: Any) -> Scored:
    """The start of a row that is stored best first, under the rules."""
    k, rules = check_integer("k", k, 1), shop.rules
    row = slice(table.indptr[column], table.indptr[column + 1])
    columns, scores = table.indices[row], table.data[row]
    if rules:
        scores = scores * rules.boosts[columns]
        order = np.lexsort((columns, -scores))
        order = order[rules.allowed[columns[order]]]
        kept, counts = [], Counter[int]()
        for position in order.tolist():
            group = rules.groups[columns[position]]
            counts[group] += 1
            if group == NO_GROUP or counts[group] <= rules.caps[columns[position]]:
                kept.append(position)
                if len(kept) == k:
                    break
        columns, scores = columns[kept], scores[kept]
    labels = shop.items.labels[columns[:k]].tolist()
    return list(zip(labels, scores[:k].tolist(), strict=True))


def _to_pairs(labels: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> Any:
    items = labels.take(columns).ravel().tolist()
    return _unpadded_rows(
        list(zip(items, scores.ravel().tolist(), strict=True)), columns
    )


def _unpadded_rows(values: list[Any], columns: np.ndarray) -> list[list[Any]]:
    """Cut flat ``values`` into the rows of ``columns``, without those at -1."""
    width = columns.shape[1]
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    for row, last in enumerate(columns[:, -1].tolist()):
        if last < 0:
            del rows[row][np.count_nonzero(columns[row] >= 0) :]
    return rows


def _check_backend(as_frame: Any) -> str | None:
    if as_frame is False or as_frame is np.False_:
        return None
    if as_frame is True or as_frame is np.True_:
        return "pandas"
    if not isinstance(as_frame, str) or as_frame not in ("pandas", "polars", "pyarrow"):
        raise ValueError(
            "as_frame must be True, False, 'pandas', 'polars' or 'pyarrow'; "
            f"got {as_frame!r}."
        )
    return as_frame


def _to_frame(
    backend: str,
    carts: Encoded,
    labels: np.ndarray,
    columns: np.ndarray,
    scores: np.ndarray,
) -> Any:
    import narwhals

    rows, places = np.nonzero(columns >= 0)
    n_rows = len(rows)
    if not n_rows and len(columns):  # A row that is cut off gives columns their types.
        rows = places = np.zeros(1, np.intp)
    names: Any = rows
    if carts.ids:
        ids = [row if id is None else id for row, id in enumerate(carts.ids)]
        names = _column(ids, backend)[rows].tolist()
    frame = {
        "basket": names,
        "rank": places + 1,
        "item": _column(labels.tolist(), backend)[columns[rows, places]].tolist(),
        "score": scores[rows, places],
    }
    table = narwhals.from_dict(frame, backend=backend)  # type: ignore[arg-type]
    return (table if n_rows else table.head(0)).to_native()


def _column(labels: list[Any], backend: str) -> np.ndarray:
    """Only a pandas column can hold labels of several types: others get their text."""
    kinds = set(map(type, labels))
    if backend != "pandas" and (len(kinds) > 1 or tuple in kinds):
        labels = list(map(str, labels))
    return object_array(labels)

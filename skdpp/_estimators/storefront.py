"""A fitted recommender's tables: the step between labels and ranks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.encoding import Encoded, encode
from skdpp._data.labels import is_collection, is_missing, read_labels, to_list
from skdpp._data.ragged import offsets
from skdpp._data.vocabulary import Vocabulary
from skdpp._ranking.ranker import ExtrasOf, Ranker
from skdpp._ranking.tables import Rules
from skdpp._runtime.threads import spans_of_cost
from skdpp._signals.adviser import Adviser
from skdpp._signals.clock import Clock
from skdpp._signals.related import RelatedItems
from skdpp._signals.shortlist import Visits

_HELD_OUT_ITEMS = 2**22  # In the carts that are written out at a time.


class Storefront(NamedTuple):
    items: Vocabulary
    customers: Vocabulary
    ranker: Ranker
    clock: Clock | None
    adviser: Adviser | None
    related: Callable[[], RelatedItems]  # Built at first use.
    rules: Rules | None = None
    new_only: bool = False

    def encode(self, baskets: Any) -> Encoded:
        return encode(baskets, self.items)

    def column_of(self, item: Any) -> int:
        try:
            column = self.items.find(item)
        except TypeError:
            column = -1
        if column < 0:
            raise ValueError(f"{item!r} is not among the recommender's items_.")
        return column

    def columns_of(self, name: str, labels: Any) -> np.ndarray:
        """The distinct columns of the labels that are known."""
        columns = self.items.find_all(read_labels(name, labels, self.items))
        return np.unique(columns[columns >= 0])

    def rows_of(self, name: str, lists: Any, n_rows: int) -> Baskets:
        if not is_collection(lists):
            raise ValueError(f"{name} must hold a list for each basket; got {lists!r}.")
        rows = [
            []
            if not is_collection(row) and is_missing(row)
            else read_labels(f"Each row of {name}", row, self.items)
            for row in to_list(lists)
        ]
        if len(rows) != n_rows:
            raise ValueError(f"{name} has {len(rows)} lists, for {n_rows} baskets.")
        return self.encode(list(map(set, rows))).baskets

    def visits(self, carts: Encoded) -> Visits | None:
        if not (self.adviser and self.clock):
            return None
        customers = carts.customers and self.customers.find_all(carts.customers)
        return self.clock.visits(carts, customers)  # type: ignore[arg-type]

    def extras_of(self, visits: Visits | None) -> ExtrasOf | None:
        adviser = self.adviser
        if not (adviser and visits):
            return None
        return lambda rows, carts: adviser.extras(carts, visits.view(rows))

    def personal(self, carts: Encoded) -> dict[str, Any]:
        """The options of `Ranker.best` that come from customers and times."""
        visits = self.visits(carts)
        options: dict[str, Any] = {"extras_of": self.extras_of(visits)}
        if self.new_only and self.adviser and visits:
            histories = self.adviser.histories
            options["owned"] = histories.purchases(visits.customers, visits.times)
        return options

    def count_rivals(
        self, carts: Encoded, rests: Baskets | None, n_jobs: int | None
    ) -> np.ndarray:
        """For each entry of ``rests``, the items ahead of it and tied with it.

        With no ``rests``, each item of a cart is ranked given the others.
        """
        visits, baskets = self.visits(carts), carts.baskets
        if rests or not visits:
            return self.ranker.rest_ranks(
                baskets, rests, n_jobs, self.extras_of(visits)
            )
        # Extras depend on the whole cart, so each one is written out.
        owners = np.arange(baskets.n_baskets).repeat(baskets.sizes)
        counts = np.empty((len(owners), 2))
        for entries in spans_of_cost(offsets(baskets.sizes[owners]), _HELD_OUT_ITEMS):
            rows, targets = owners[entries], baskets.items[entries]
            extras_of = self.extras_of(Visits(*(column[rows] for column in visits)))
            counts[entries] = self.ranker.rest_ranks(
                baskets.take(rows).without_each(targets),
                Baskets(np.arange(len(rows) + 1), targets),
                n_jobs,
                extras_of,
            )
        return counts

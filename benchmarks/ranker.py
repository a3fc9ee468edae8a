"""What a shop would build instead: gradient-boosted trees over hand-made features."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple, Self

import lightgbm
import numpy as np
from scipy import sparse

from benchmarks.shops import hold_out_window
from skdpp import Order
from skdpp.baselines import EASEBaseline

EASE_PENALTY = 300
HALF_LIVES = 3, 14, 60, np.inf  # Of popularity, in days.
ORDER_DECAYS = 1.0, 0.95, 0.8, 0.5  # Of a customer's rates, for each later order.
RATE_HALF_LIFE = 30  # The fifth decay is by days.
N_NEIGHBOURS = 100
# Candidates from the customer's history, EASE, similar customers and recent sales.
N_OWN, N_EASE, N_SHARED, N_POPULAR = 200, 100, 30, 20
N_TREES = 250
BOOSTER = {
    "objective": "cross_entropy",
    "num_leaves": 15,
    "learning_rate": 0.05,
    "min_data_in_leaf": 200,
    "lambda_l2": 1.0,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


def _days(time: datetime) -> float:
    return (time - datetime(1970, 1, 1)) / timedelta(1)


def _top(values: np.ndarray, k: int) -> np.ndarray:
    return np.argpartition(-values, min(k, len(values)) - 1)[:k] if len(values) else []


class Customer(NamedTuple):
    """All that does not depend on the cart."""

    items: np.ndarray  # Those ever bought.
    orders: np.ndarray  # (n_orders, len(items)), of 0 and 1.
    rates: np.ndarray  # (5, len(items))
    last_days: np.ndarray
    shared_rates: np.ndarray  # (n_items,), of similar customers.
    favourites: np.ndarray  # The best of `shared_rates` that they never bought.


class Features:
    """Candidates and their features, from orders that are sorted by time."""

    def __init__(self, orders: list[Order]) -> None:
        self.columns: dict[Any, int] = {}
        number = self.columns.setdefault
        indices = [number(i, len(self.columns)) for i in chain.from_iterable(orders)]
        indptr = np.cumsum([0, *map(len, orders)])
        self.X = X = sparse.csr_matrix(
            (np.ones(len(indices), np.float32), indices, indptr)
        )
        self.labels = np.array(list(self.columns), object)
        self.days = np.array([_days(order.time) for order in orders])
        ages = self.days[-1] - self.days
        decays = 0.5 ** (ages / np.array(HALF_LIVES)[:, None])
        self.popularity = (decays / decays.sum(axis=1, keepdims=True)) @ X
        self.popular = _top(self.popularity[1], N_POPULAR)
        self.rarity = -np.log(self.popularity[-1]).astype(np.float32)
        self.ease = EASEBaseline(EASE_PENALTY).fit(X)
        self.ease_places = np.full(X.shape[1], -1)
        self.ease_places[self.ease.columns_] = np.arange(len(self.ease.columns_))

        self.rows: dict[Any, list[int]] = {}
        for row, order in enumerate(orders):
            if order.customer is not None:
                self.rows.setdefault(order.customer, []).append(row)
        self.places = {customer: place for place, customer in enumerate(self.rows)}
        n_orders = np.array(list(map(len, self.rows.values())))
        means = sparse.csr_matrix(
            (
                np.repeat(1 / n_orders, n_orders).astype(np.float32),
                list(chain.from_iterable(self.rows.values())),
                np.cumsum([0, *n_orders]),
            ),
            shape=(len(n_orders), len(orders)),
        )
        self.rates = means @ X
        profiles = self.rates.sqrt().multiply(self.rarity).tocsr()
        self.profiles = (
            sparse.diags(1 / sparse.linalg.norm(profiles, axis=1)) @ profiles
        )
        self.buyers = self.profiles.T.tocsr()

    def _customer(self, label: Any) -> Customer:
        rows = self.rows.get(label, [])
        bought, days = self.X[rows], self.days[rows]
        items, places = np.unique(bought.indices, return_inverse=True)
        orders = sparse.csr_matrix(
            (bought.data, places, bought.indptr), (len(rows), len(items))
        ).toarray()
        decays = np.vstack(
            [
                np.array(ORDER_DECAYS)[:, None] ** np.arange(len(rows))[::-1],
                0.5 ** ((self.days[-1] - days) / RATE_HALF_LIFE),
            ]
        )
        rates = (decays / decays.sum(axis=1, keepdims=True)) @ orders
        last_days = (orders * days[:, None]).max(axis=0, initial=0)
        shared, favourites = np.zeros(self.X.shape[1]), items[:0]
        if rows:
            likeness = (self.profiles[self.places[label]] @ self.buyers).toarray()[0]
            likeness[self.places[label]] = 0
            nearest = _top(likeness, N_NEIGHBOURS)
            shared = likeness[nearest] @ self.rates[nearest]
            shared /= likeness[nearest].sum() or 1
            untried = shared.copy()
            untried[items] = 0
            favourites = _top(untried, N_SHARED)
        return Customer(items, orders, rates, last_days, shared, favourites)

    def of_carts(
        self, carts: list[Order]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each cart's position, candidates and features, customer by customer."""
        positions: dict[Any, list[int]] = {}
        for position, cart in enumerate(carts):
            positions.setdefault(cart.customer, []).append(position)
        for label, theirs in positions.items():
            customer = self._customer(label)
            for position in theirs:
                yield position, *self._of_cart(carts[position], customer)

    def _of_cart(
        self, cart: Order, customer: Customer
    ) -> tuple[np.ndarray, np.ndarray]:
        held = np.array([self.columns[i] for i in cart if i in self.columns], int)
        places = self.ease_places[held]
        places = places[places >= 0]
        # The last cell, at place -1, is the score of an item without weights.
        ease = np.append(self.ease.weights_[places].sum(axis=0), 0)
        ease[places] = -np.inf
        is_held = np.isin(customer.items, held)
        rarity = self.rarity[customer.items[is_held]]
        overlaps = (customer.orders[:, is_held] @ rarity) ** 2
        alike = overlaps @ customer.orders / (overlaps.sum() or 1)
        own = np.where(is_held, -1, customer.rates[1] + alike)
        sources = [
            customer.items[_top(own, N_OWN)],
            self.ease.columns_[_top(ease[:-1], N_EASE)],
            customer.favourites,
            self.popular,
        ]
        items = np.setdiff1d(np.concatenate(sources), held)

        is_own = np.isin(items, customer.items)
        at = customer.items.searchsorted(items[is_own])
        history = np.zeros((len(customer.rates) + 2, len(items)))
        history[-1] = np.nan
        since = _days(cart.time) - customer.last_days[at]
        history[:, is_own] = [*customer.rates[:, at], alike[at], since]
        context = [len(cart), is_held.sum() / len(cart), len(customer.orders)]
        columns = [
            ease[self.ease_places[items]],
            self.popularity[:, items],
            history,
            customer.shared_rates[items],
            np.repeat(context, len(items)).reshape(-1, len(items)),
        ]
        return items, np.vstack(columns, dtype=np.float32).T


class LightGBMRanker:
    """Learns on carts from the last window of its orders, then serves from them all."""

    def __init__(self, n_threads: int = 1) -> None:
        self.n_threads = n_threads

    def fit(self, orders: list[Order]) -> Self:
        earlier, carts, rests, _ = hold_out_window(orders)
        features, tables, targets = Features(earlier), [], []
        for position, items, table in features.of_carts(carts):
            rest = [features.columns.get(item, -1) for item in rests[position]]
            tables.append(table)
            # The chance that the candidate is the next item.
            targets.append(np.isin(items, rest) / len(rest))
        data = lightgbm.Dataset(np.vstack(tables), np.concatenate(targets))
        settings = BOOSTER | {"num_threads": self.n_threads}
        self.booster_ = lightgbm.train(settings, data, N_TREES)
        self.features_ = Features(orders)
        return self

    def top_lists(self, carts: list[Order], k: int = 10) -> list[list[Any]]:
        lists: list[list[Any]] = [[] for _ in carts]
        for position, items, table in self.features_.of_carts(carts):
            scores = self.booster_.predict(table, num_threads=self.n_threads)
            best = items[np.argsort(-scores, kind="stable")[:k]]
            lists[position] = self.features_.labels[best].tolist()
        return lists

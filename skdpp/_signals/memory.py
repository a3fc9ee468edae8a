"""What a recommender knows beside its DPP and pair weights, and its renewal."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.encoding import Encoded
from skdpp._data.vocabulary import Vocabulary
from skdpp._signals.adviser import Adviser
from skdpp._signals.clock import Clock
from skdpp._signals.history import Histories
from skdpp._signals.ledger import GUEST, Ledger, are_new, id_keys
from skdpp._signals.network import Network
from skdpp._signals.trend import without_trends

MIN_DAYS_KEPT = 400.0  # A little over a year's seasons.
MIN_UNTIMED_KEPT = 400_000  # Orders with no times have no true age to be dropped by.
_RENEWED_SHARE = 1 / 14  # Of all purchases, those whose items an update refits.


class Outlook(NamedTuple):
    """What customers and times add."""

    network: Network
    trends: np.ndarray
    partners: sparse.csr_matrix


class Memory(NamedTuple):
    ledger: Ledger
    clock: Clock
    outlook: Outlook | None
    weight_unit: float
    days_kept: float
    n_fitted: int  # The orders at the last full fit.
    unseen: np.ndarray  # By item: its purchases since its pairs were last fitted.

    @classmethod
    def of(
        cls, orders: Encoded, weights: np.ndarray, unit: float, counts_ids_once: bool
    ) -> tuple["Memory", Vocabulary]:
        """The memory of a first fit, before anything is learned, and its customers."""
        keys = id_keys(orders.ids, len(weights))
        if counts_ids_once:
            weights = weights * are_new(keys, keys[:0])
        n_customers = len(set(compress(orders.customers or (), weights)) - {None})
        clock = Clock.start(orders.is_zoned, n_customers)
        ledger, customers = _record(orders, weights, keys, clock, Vocabulary())
        clock = clock._replace(now=ledger.now)
        days_kept = max(clock.now - ledger.times[0], MIN_DAYS_KEPT)
        memory = cls(ledger, clock, None, unit, float(days_kept), 0, np.zeros(0))
        return memory, customers

    def extended(
        self, orders: Encoded, weights: np.ndarray, customers: Vocabulary
    ) -> tuple["Memory", Ledger, Vocabulary]:
        """Add the new ones of ``orders`` and drop the old. Give those added too."""
        ledger, clock = self.ledger, self.clock
        if orders.times is not None and not clock.is_timed:
            first = float(np.nanmin(orders.times))
            ledger = ledger._replace(
                times=ledger.times + (first - clock.tick - clock.now)
            )
            clock = clock._replace(now=first, is_zoned=orders.is_zoned)
        keys, span = id_keys(orders.ids, len(weights)), self.days_kept
        if not clock.is_timed:
            span = max(span, clock.tick * max(MIN_UNTIMED_KEPT, self.n_fitted))
        # The id of an order that is too old to keep may have been seen and dropped.
        is_recent = clock.times_of(orders) >= clock.now - span
        weights = weights * (are_new(keys, ledger.keys) & is_recent)
        new, customers = _record(orders, weights, keys, clock, customers)
        ledger = ledger.joined(new)
        clock = clock._replace(now=ledger.now)
        if n_old := ledger.count_before(clock.now - span):
            ledger = ledger.take(np.arange(n_old, ledger.n_orders))
            gone = np.setdiff1d(np.arange(len(customers)), ledger.customers)
            ledger = ledger.without(gone, len(customers))
            customers = Vocabulary(np.delete(customers.labels, gone))
        return self._replace(ledger=ledger, clock=clock), new, customers

    def has_outgrown(self, before: "Memory") -> bool:
        """Whether the weights of the signals were learned on too little to serve."""
        return (
            self.ledger.n_orders >= 2 * self.n_fitted
            or self.clock.is_timed > before.clock.is_timed
            or self.ledger.has_customers > before.ledger.has_customers
        )

    def respaced(self, n_customers: int) -> "Memory":
        """Space orders with no times as a first fit on this many customers would."""
        if self.clock.is_timed:
            return self
        clock = Clock.start(None, n_customers)
        times = clock.tick * np.arange(1, self.ledger.n_orders + 1)
        ledger = self.ledger._replace(times=times)
        return self._replace(ledger=ledger, clock=clock._replace(now=ledger.now))

    def stored(self) -> dict[str, Any]:
        """As arrays and builtins."""
        state = self._asdict() | {
            "ledger": self.ledger._asdict(),
            "clock": self.clock._asdict(),
        }
        if self.outlook:
            network = self.outlook.network._asdict()
            state["outlook"] = self.outlook._asdict() | {"network": network}
        return state

    @classmethod
    def restored(
        cls, state: dict[str, Any], n_items: int, n_customers: int
    ) -> "Memory":
        memory = cls(**state)._replace(
            ledger=Ledger.restored(state["ledger"], n_items, n_customers),
            clock=Clock(**state["clock"]),
        )
        if not (outlook := state["outlook"]):
            return memory
        network = Network(**outlook["network"])
        return memory._replace(outlook=Outlook(**outlook)._replace(network=network))

    def make_adviser(
        self, pair_weights: sparse.csr_matrix, n_customers: int
    ) -> Adviser | None:
        if not self.outlook:
            return None
        network, trends, partners = self.outlook
        histories = Histories.of(self.ledger, n_customers)
        by_era = [without_trends(trends), trends]
        return Adviser(histories, pair_weights, partners, by_era, network)


def _record(
    orders: Encoded,
    weights: np.ndarray,
    keys: np.ndarray,
    clock: Clock,
    customers: Vocabulary,
) -> tuple[Ledger, Vocabulary]:
    """The orders that have any weight, and ``customers`` grown by theirs."""
    if not weights.all():
        rows = weights.nonzero()[0]
        orders, weights, keys = orders.take(rows), weights[rows], keys[rows]
    numbers = np.full(len(weights), GUEST, np.int32)
    if orders.customers:
        customers = customers.extended(orders.customers)
        numbers = customers.find_all(orders.customers)
    times = clock.times_of(orders)
    return Ledger(*orders.baskets, weights, numbers, times, keys).by_time(), customers


def most_outdated(unseen: np.ndarray, counts: np.ndarray, n_new: float) -> np.ndarray:
    """The items whose pairs an update refits: the most news for their cost."""
    order = np.argsort(-unseen / (counts + 1), kind="stable")[
        : np.count_nonzero(unseen)
    ]
    budget = max(_RENEWED_SHARE * counts.sum(), 4 * n_new)
    return np.sort(order[: np.searchsorted(counts[order].cumsum(), budget) + 1])


def with_renewed(
    old: sparse.csr_matrix, new: sparse.csr_matrix, items: np.ndarray, axis: int
) -> sparse.csr_matrix:
    """``old``, with the shape of ``new`` and its rows or columns for ``items``."""
    is_kept = np.ones(new.shape[0], np.float32)
    is_kept[items] = 0
    kept = old.copy()
    kept.resize(new.shape)
    kept.data *= is_kept[kept.indices] if axis else is_kept.repeat(np.diff(kept.indptr))
    return kept + new

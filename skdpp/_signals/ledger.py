"""The orders that a recommender remembers."""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import offsets, starts_of_runs

GUEST = -1
NO_ID = 0
# An order this far ahead of nearly all the others is misdated, not the present.
_STRAY_SHARE, _STRAY_DAYS = 0.001, 90.0
# So are a few that follow about a year of silence, as after a slip in the year.
_FEW, _FEW_SHARE, _SILENT_DAYS = 10, 0.05, 330.0


class Ledger(NamedTuple):
    """Orders by rising time, in days. One of weight 0 is kept only for its id."""

    starts: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    customers: np.ndarray  # Or `GUEST`.
    times: np.ndarray
    keys: np.ndarray  # See `id_keys`.

    @classmethod
    def restored(
        cls, state: dict[str, Any], n_items: int, n_customers: int
    ) -> "Ledger":
        """A copy of stored arrays that is safe for compiled code."""
        kinds = np.int64, np.int32, float, np.int32, float, np.uint64
        arrays = zip(cls._fields, kinds, strict=True)
        ledger = cls(*(np.array(state[name], kind) for name, kind in arrays))
        sizes = ledger.baskets.sizes
        if not (
            {len(column) for column in ledger[2:]} == {len(sizes)}
            and ledger.starts[0] == 0 <= sizes.min(initial=0)
            and ledger.starts[-1] == len(ledger.items)
            and 0
            <= ledger.items.min(initial=0)
            <= ledger.items.max(initial=0)
            < n_items
            and ledger.customers.max(initial=GUEST) < n_customers
        ):
            raise ValueError("The stored orders disagree with items_ or customers_.")
        return ledger

    @property
    def baskets(self) -> Baskets:
        return Baskets(self.starts, self.items)

    @property
    def n_orders(self) -> int:
        return len(self.times)

    @property
    def has_customers(self) -> bool:
        return bool(self.customers.max(initial=GUEST) != GUEST)

    @property
    def now(self) -> float:
        """The time of the latest order."""
        usual = self.times[-1 - int(_STRAY_SHARE * self.n_orders)]
        times = self.times[: self.count_before(usual + _STRAY_DAYS)]
        last = times[-1 - min(_FEW, int(_FEW_SHARE * len(times))) :]
        silences = np.flatnonzero(np.diff(last) > _SILENT_DAYS)
        return float(last[silences[0] if len(silences) else -1])

    def count_before(self, time: float) -> int:
        return int(np.searchsorted(self.times, time))

    def first(self, count: int) -> "Ledger":
        baskets = self.baskets.view(slice(0, count))
        return Ledger(*baskets, *(column[:count] for column in self[2:]))

    def take(self, rows: np.ndarray) -> "Ledger":
        return Ledger(*self.baskets.take(rows), *(column[rows] for column in self[2:]))

    def by_time(self) -> "Ledger":
        if (np.diff(self.times) >= 0).all():
            return self
        return self.take(np.argsort(self.times, kind="stable"))

    def joined(self, other: "Ledger") -> "Ledger":
        columns = map(np.concatenate, zip(self[2:], other[2:], strict=True))
        return Ledger(*Baskets.join([self.baskets, other.baskets]), *columns).by_time()

    def without(self, customers: np.ndarray, n_customers: int) -> "Ledger":
        """Blank the orders of some customers, and close up the others' numbers."""
        numbers = np.full(n_customers + 1, GUEST, np.int32)
        staying = np.delete(np.arange(n_customers), customers)
        numbers[staying] = np.arange(len(staying))
        is_kept, sizes = ~np.isin(self.customers, customers), self.baskets.sizes
        return self._replace(
            starts=offsets(sizes * is_kept),
            items=self.items[is_kept.repeat(sizes)],
            weights=self.weights * is_kept,
            customers=numbers[self.customers],
        )

    def customer_counts(self, n_items: int) -> sparse.csr_matrix:
        """(n_customers, n_items): how many of a customer's orders hold each item."""
        rows = np.flatnonzero(self.customers != GUEST)
        shape = self.customers.max(initial=GUEST) + 1, self.n_orders
        ones = np.ones(len(rows), np.float32)
        owners = sparse.csr_matrix((ones, (self.customers[rows], rows)), shape)
        return owners @ self.baskets.to_matrix(n_items, np.float32)


def id_keys(ids: list[Any] | None, n_orders: int) -> np.ndarray:
    """64 bits for each order's id, the same for every spelling of it, or `NO_ID`."""
    if ids is None:
        return np.full(n_orders, NO_ID, np.uint64)
    digests = (
        bytes(8)
        if id is None
        else blake2b(_spelling(id).encode(errors="replace"), digest_size=8).digest()
        for id in ids
    )
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _spelling(id: Any) -> str:
    if isinstance(id, tuple):
        return repr([_spelling(part) for part in id])
    text = str(id)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def are_new(keys: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Mark the orders with no id, and the first of each id that is not in ``seen``."""
    order = np.argsort(keys, kind="stable")
    ranked, is_new = keys[order], np.empty(len(keys), bool)
    is_first = starts_of_runs(ranked)
    if len(keys):
        slots = np.searchsorted(ranked, seen).clip(max=len(keys) - 1)
        is_first[slots[ranked[slots] == seen]] = False
    is_new[order] = is_first
    return is_new | (keys == NO_ID)

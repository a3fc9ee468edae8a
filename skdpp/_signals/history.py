"""Each customer's past orders, and what they say of the items for one cart."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import offsets
from skdpp._ranking.best import Runs
from skdpp._runtime.compiler import inline, jit_in_place, subroutine
from skdpp._signals.ledger import GUEST, Ledger

MAX_ORDERS = 200  # A cart reads no further back.

# The columns of a sheet. The first are sums over the orders that hold an item, and
# each weighs the orders in its own way: see `read_history`.
COUNT, SLOW, FAST, MONTHLY, COVERING, ALIKE, TWIN, LATELY_ALIKE, SIZED, WEEKLY = range(
    10
)
N_RATES = 10
DAYS_SUM, DAYS_SINCE, ORDERS_SINCE, LIFT, PARTNERSHIP, CLOSEST = range(10, 16)
N_COLUMNS = 16
_SLOW_DECAY, _FAST_DECAY, _HABIT_DECAY = 0.95, 0.7, 0.98  # For each order since.
_HALF_LIFE = 30.0


class Histories(NamedTuple):
    """Customer ``c`` made the orders from ``firsts[c]`` to ``firsts[c + 1]``."""

    firsts: np.ndarray
    orders: Baskets
    times: np.ndarray

    @classmethod
    def of(cls, ledger: Ledger, n_customers: int) -> "Histories":
        rows = np.flatnonzero((ledger.customers != GUEST) & (ledger.baskets.sizes > 0))
        rows = rows[np.argsort(ledger.customers[rows], kind="stable")]
        # The empty history at the end is the guests'.
        n_orders = np.bincount(ledger.customers[rows], minlength=n_customers + 1)
        return cls(offsets(n_orders), ledger.baskets.take(rows), ledger.times[rows])

    @property
    def n_purchases(self) -> np.ndarray:
        return np.diff(self.orders.starts[self.firsts])

    def purchases(self, customers: np.ndarray, times: np.ndarray) -> Runs:
        """All that each customer had bought by then."""
        spans = np.empty((len(customers), 2), np.int64)
        _fill_spans(self, customers, times, spans)
        return Runs(spans, self.orders.items)


class Sheet(NamedTuple):
    """One thread's room: a row for each item that a cart brings to mind."""

    slots: np.ndarray  # By item: its row. Row 0 is for none, and holds the totals.
    items: np.ndarray  # By row.
    rows: np.ndarray  # (n_items + 1, N_COLUMNS), all 0 between carts.
    guesses: np.ndarray  # By row.
    weights: np.ndarray  # (N_COLUMNS,)

    @classmethod
    def empty(cls, n_items: int) -> "Sheet":
        return cls(
            np.zeros(n_items, np.uint32),
            np.zeros(n_items + 2, np.uint32),
            np.zeros((n_items + 1, N_COLUMNS), np.float32),
            np.zeros(n_items + 1, np.float32),
            np.zeros(N_COLUMNS, np.float32),
        )


@inline
def list_item(sheet: Sheet, item: int, n_rows: int) -> int:
    """Give the item a row if it has none; return the number of rows."""
    slot = sheet.slots[np.uint32(item)]
    sheet.items[np.uint64(n_rows)] = item
    sheet.slots[np.uint32(item)] = slot if slot else n_rows
    return n_rows + (slot == 0)


@inline
def orders_before(histories: Histories, customer: int, time: float) -> tuple[int, int]:
    """The run of the customer's orders that came before ``time``."""
    if customer < 0:
        return 0, 0
    first, end = histories.firsts[customer], histories.firsts[customer + 1]
    while end > first and histories.times[end - 1] >= time:
        end -= 1
    return first, end


@jit_in_place
def _fill_spans(
    histories: Histories, customers: np.ndarray, times: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out)):
        first, end = orders_before(histories, customers[row], times[row])
        out[row, 0] = histories.orders.starts[first]
        out[row, 1] = histories.orders.starts[end]


@subroutine
def read_history(
    histories: Histories,
    first: int,
    end: int,
    time: float,
    cart_size: int,
    sheet: Sheet,
) -> int:
    """Add up some orders, latest first; return the number of rows.

    The cart's items have rows 1 to ``cart_size``. Their guesses are their shares of the
    cart, and every other guess is 0.
    """
    orders, weights, totals = histories.orders, sheet.weights, sheet.rows[0]
    n_rows, slow, fast, habit = cart_size + 1, 1.0, 1.0, 1.0
    for order in range(end - 1, max(first, end - MAX_ORDERS) - 1, -1):
        items = orders.items[orders.starts[order] : orders.starts[order + 1]]
        covered, first_new = np.float32(0.0), n_rows
        for item in items:
            n_rows = list_item(sheet, item, n_rows)
            covered += sheet.guesses[sheet.slots[np.uint32(item)]]
        days = max(time - histories.times[order], 0.0)
        cosine = covered * math.sqrt(cart_size / len(items))
        ratio = len(items) / (2.0 * cart_size + 1.0)  # To the order that is likely.
        weights[COUNT], weights[SLOW], weights[FAST] = 1.0, slow, fast
        weights[MONTHLY] = math.exp(-math.log(2.0) / _HALF_LIFE * days)
        weights[COVERING], weights[ALIKE] = covered**2, cosine**2
        weights[TWIN], weights[LATELY_ALIKE] = cosine**4, cosine * slow
        weights[SIZED] = habit * (ratio / (1.0 + ratio**2)) ** 2 / len(items)
        weights[WEEKLY] = habit * (int(days + 0.5) % 7 == 0)
        weights[DAYS_SUM] = days
        for item in items:
            row = sheet.rows[sheet.slots[np.uint32(item)]]
            for column in range(N_COLUMNS):
                row[column] += weights[column]
        for slot in range(first_new, n_rows):
            sheet.rows[slot, DAYS_SINCE] = days
            sheet.rows[slot, ORDERS_SINCE] = end - 1 - order
        for column in range(N_RATES):
            totals[column] += weights[column]
        totals[CLOSEST] = max(totals[CLOSEST], covered)
        slow, fast, habit = slow * _SLOW_DECAY, fast * _FAST_DECAY, habit * _HABIT_DECAY
    return n_rows

"""The items that a cart brings to mind, and the features of the likeliest.

They come from the customer's history, the pair weights, the recent partners and the
trending items. A rough guess at each one's probability picks a shortlist. The rest of
the customer's own items share one last slot, in proportion to their guesses.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._runtime.compiler import inline, jit_in_place, paste, unsigned
from skdpp._signals import history, trend
from skdpp._signals.cutoff import bracket_cutoff
from skdpp._signals.history import Histories, Sheet, list_item

N_SLOTS = 96
REST = N_SLOTS - 1  # The slot of the customer's other items.
N_TRENDING = 24
_MAX_LINKS = 64  # Of one item's pair weights, the strongest.
# The parts of a guess.
_OF_HABIT, _OF_RESEMBLANCE, _OF_LIFT, _OF_PARTNERS, _OF_TREND = 0.3, 0.2, 0.3, 0.2, 0.3
_TINY = 1e-9

# The features are positive, and the network takes their logs.
GUESS, LIFT, RIVALRY, PARTNERSHIP, DAYS_SINCE, ORDERS_SINCE, DAYS_SPREAD = range(7)
CIRCLE, N_CIRCLE = 7, 5
RATES = CIRCLE + N_CIRCLE
TRENDS = RATES + history.N_RATES
IS_REST = TRENDS + trend.N_SEEN
CART = IS_REST + 1  # From here on, the same for all of a cart's items.
N_FEATURES = CART + 8


class Links(NamedTuple):
    """A sparse matrix from items to items."""

    rows: Baskets
    values: np.ndarray

    @classmethod
    def strongest(cls, matrix: sparse.csr_matrix) -> "Links":
        matrix = sparse.csr_matrix(matrix, dtype=np.float32, copy=True)
        matrix.check_format()
        for row in np.flatnonzero(np.diff(matrix.indptr) > _MAX_LINKS).tolist():
            values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
            values[np.argpartition(-abs(values), _MAX_LINKS)[_MAX_LINKS:]] = 0
        matrix.eliminate_zeros()
        return cls(Baskets.of_matrix(matrix), matrix.data)


class Sources(NamedTuple):
    histories: Histories
    pair_weights: Links
    partners: Links
    trends: np.ndarray  # (n_eras, n_items, trend.N_COLUMNS)
    trending: np.ndarray  # (n_eras, up to N_TRENDING)


class Visits(NamedTuple):
    """Who filled each cart, and when."""

    customers: np.ndarray
    times: np.ndarray
    horizons: np.ndarray  # History is known up to here.
    eras: np.ndarray  # Which table of trends holds.

    def view(self, rows: slice) -> "Visits":
        if rows.stop - rows.start == len(self.times):
            return self
        return Visits(*(column[rows] for column in self))


@jit_in_place
def fill_shortlists(
    sources: Sources,
    sheet: Sheet,
    carts: Baskets,
    visits: Visits,
    listed: Baskets,
    shares: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill a row of ``listed`` and an (N_FEATURES, N_SLOTS) table for each cart.

    A row starts with `REST` items, padded with -1. The customer's other items follow,
    with their ``shares`` of the last slot.
    """
    rows, guesses = sheet.rows, sheet.guesses
    for cart in range(len(features)):
        held = carts.items[carts.starts[cart] : carts.starts[cart + 1]]
        trends, size = sources.trends[visits.eras[cart]], len(held)
        rarity = _TINY
        for item in held:
            rarity += trends[item, trend.RARITY]
        for position in range(size):
            list_item(sheet, held[position], position + 1)
            guesses[position + 1] = trends[held[position], trend.RARITY] / rarity
        time, horizon = visits.times[cart], visits.horizons[cart]
        first, end = history.orders_before(
            sources.histories, visits.customers[cart], horizon
        )
        n_own = history.read_history(sources.histories, first, end, time, size, sheet)
        n_rows = n_own
        for item in held:
            n_rows = _follow(sources.pair_weights, item, history.LIFT, sheet, n_rows)
            n_rows = _follow(sources.partners, item, history.PARTNERSHIP, sheet, n_rows)
        for item in sources.trending[visits.eras[cart]]:
            n_rows = list_item(sheet, item, n_rows)
            if sheet.slots[item] > size:
                guesses[sheet.slots[item]] = (
                    _OF_TREND * trends[item, trend.RECENT_SHARE]
                )
        _guess(rows[size + 1 : n_rows], guesses[size + 1 : n_rows])
        low, high, n_above = bracket_cutoff(
            guesses[size + 1 : n_rows], REST, np.float32(_TINY), np.float32(2.0)
        )
        n_ties = REST - n_above

        table, start = features[cart], listed.starts[cart]
        table[:CART] = 1.0
        listed.items[start : start + REST] = -1
        n_listed, end_of_rest, rest = 0, start + REST, 0.0
        for slot in range(size + 1, n_rows):
            guess, item = guesses[slot], sheet.items[slot]
            if guess >= high or (guess >= low and n_ties > 0):
                n_ties -= guess < high
                listed.items[start + n_listed] = item
                _describe(rows[slot], rows[0], trends[item], size, table[:, n_listed])
                table[GUESS, n_listed] = guess
                if slot < n_own:
                    circle = table[CIRCLE:RATES, n_listed]
                    _describe_circle(sources.partners, item, sheet, size, circle)
                n_listed += 1
            elif slot < n_own:
                listed.items[end_of_rest], shares[end_of_rest] = item, guess
                end_of_rest, rest = end_of_rest + 1, rest + guess
        listed.starts[cart + 1] = end_of_rest
        for entry in range(start + REST, end_of_rest):
            shares[entry] /= rest + _TINY
        table[GUESS, REST], table[IS_REST, REST] = rest + _TINY, 2.0

        n_repeats = 0
        for slot in range(1, size + 1):
            n_repeats += rows[slot, history.COUNT] > 0
        about_cart = (
            1.0 + size,
            1.0 + rows[0, history.COUNT],
            1.0 + rows[0, history.MONTHLY],
            0.3 + rows[0, history.CLOSEST],
            0.3 + n_repeats / max(size, 1),
            0.0 + n_own - size,
            1.0 + max(time - horizon, 0.0),
            np.e,  # The network's bias.
        )
        for feature in range(N_FEATURES - CART):
            table[CART + feature] = about_cart[feature]
        for slot in range(1, n_rows):
            sheet.slots[sheet.items[slot]] = 0
        rows[:n_rows], guesses[:n_rows] = 0.0, 0.0


@inline
def _follow(links: Links, item: int, column: int, sheet: Sheet, n_rows: int) -> int:
    for entry in range(links.rows.starts[item], links.rows.starts[item + 1]):
        other = unsigned(links.rows.items[entry])
        n_rows = list_item(sheet, other, n_rows)
        sheet.rows[sheet.slots[other], column] += links.values[entry]
    return n_rows


@paste
def _guess(rows: np.ndarray, guesses: np.ndarray) -> None:
    """Add each source's share of each row."""
    habit = resemblance = lift = partners = _TINY
    for slot in range(len(rows)):
        habit += rows[slot, history.SLOW]
        resemblance += rows[slot, history.ALIKE]
        lift += max(rows[slot, history.LIFT], 0.0)
        partners += rows[slot, history.PARTNERSHIP]
    habit, resemblance = _OF_HABIT / habit, _OF_RESEMBLANCE / resemblance
    lift, partners = _OF_LIFT / lift, _OF_PARTNERS / partners
    for slot in range(len(rows)):
        guesses[slot] += (
            habit * rows[slot, history.SLOW]
            + resemblance * rows[slot, history.ALIKE]
            + lift * max(rows[slot, history.LIFT], 0.0)
            + partners * rows[slot, history.PARTNERSHIP]
        )


@paste
def _describe(
    row: np.ndarray, totals: np.ndarray, trends: np.ndarray, size: int, out: np.ndarray
) -> None:
    out[LIFT] = max(row[history.LIFT], 0.0) + 3e-3
    out[RIVALRY] = max(-row[history.LIFT], 0.0) + 3e-2
    out[PARTNERSHIP] = row[history.PARTNERSHIP] / max(size, 1) + 1e-5
    for column in range(trend.N_SEEN):
        out[TRENDS + column] = trends[column]
    count, since = row[history.COUNT], row[history.DAYS_SINCE]
    if count:
        out[DAYS_SINCE], out[ORDERS_SINCE] = 2 + since, 1 + row[history.ORDERS_SINCE]
        spread = max(row[history.DAYS_SUM] / count - since, 0.0)
        out[DAYS_SPREAD] = 1 + 2 * spread / max(count - 1, 1.0)  # The usual gap.
        out[RATES] = 1 + count
        for column in range(1, history.N_RATES):
            out[RATES + column] = 1 + 100 * row[column] / (totals[column] + _TINY)


@paste
def _describe_circle(
    partners: Links, item: int, sheet: Sheet, size: int, out: np.ndarray
) -> None:
    """How many of an item's own partners are in the cart, or were bought before."""
    total = in_cart = closest = bought = both = np.float32(0.0)
    for entry in range(partners.rows.starts[item], partners.rows.starts[item + 1]):
        slot = sheet.slots[unsigned(partners.rows.items[entry])]
        value = partners.values[entry]
        if_held = value * np.float32((slot > 0) & (slot <= size))
        was_bought = np.float32((slot > 0) & (sheet.rows[slot, history.COUNT] > 0))
        total, bought = total + value, bought + value * was_bought
        in_cart, both = in_cart + if_held, both + if_held * was_bought
        closest = max(closest, if_held)
    out[0], out[1] = total + 1e-4, closest + 1e-4
    out[2], out[3] = in_cart / (total + _TINY) + 0.01, bought / (total + _TINY) + 0.03
    out[4] = (both + 1e-4) / (in_cart + 2e-4) + 0.1


@jit_in_place
def spread_values(listed: Baskets, by_slot: np.ndarray, shares: np.ndarray) -> None:
    """Turn ``shares`` into the value of every listed item."""
    for cart in range(len(by_slot)):
        values = shares[listed.starts[cart] : listed.starts[cart + 1]]
        for slot in range(REST):
            values[slot] = by_slot[cart, slot]
        for slot in range(REST, len(values)):
            values[slot] *= by_slot[cart, REST]

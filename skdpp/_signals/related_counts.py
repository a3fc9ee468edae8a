"""How often two items share a row, beside what chance would give.

A row is a basket, or all that one customer has bought. Chance knows the items'
frequencies and the rows' sizes: a large order holds many pairs for no better reason.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import starts_of_runs
from skdpp._runtime.compiler import inline

# A row costs the square of its size, and says less the larger it is. Orders of over
# ten times the median size are left out, with that limit kept between these two.
_SIZE_LIMITS = 200, 1000
_LONGEST_HISTORY = 3000  # Of a customer's latest purchases.
_N_SIZE_CLASSES, _SCALING_STEPS = 8, 20
_LIGHTEST = 1e-15  # Of the heaviest weight: products must fit in float32.
_LEAST_LIFT = 1.2  # Less may be only the error of the model of chance.
LEAST_BUYERS = 1.5
# Fewer customers than this are accounts, such as shops, and no sample of people.
_LEAST_CUSTOMERS = 30

# One partner of an item: the weight of the rows that they share, the sum over the
# buyers of their parts of it squared, and the latest buyer with their part.
TALLY = np.dtype(
    [("total", "f8"), ("squares", "f8"), ("part", "f8"), ("buyer", "i4")], align=True
)


class Incidence(NamedTuple):
    """Rows of items, indexed so that each buyer's rows are adjacent."""

    rows: Baskets
    by_item: Baskets  # The rows that hold each item.
    weights: np.ndarray  # By row.
    buyers: np.ndarray  # By row.
    totals: np.ndarray  # By item: the weight of its rows.
    shares: np.ndarray  # By item: its total over that of all rows.
    profiles: np.ndarray  # By item: chance gives a pair the product of its two rows.

    @classmethod
    def of_orders(
        cls, baskets: Baskets, weights: np.ndarray, customers: np.ndarray, n_items: int
    ) -> "Incidence":
        """The orders that count. Each guest's has a negative buyer of its own."""
        sizes = baskets.sizes
        weights = weights / (weights.max(initial=0) or 1)
        kept = np.flatnonzero((weights > _LIGHTEST) & (sizes > 0))
        median = np.median(sizes[kept]) if len(kept) else 1
        kept = kept[sizes[kept] <= np.clip(10 * median, *_SIZE_LIMITS)]
        kept = kept[np.argsort(customers[kept], kind="stable")]
        buyers = customers[kept]
        is_known = buyers >= 0
        if np.count_nonzero(starts_of_runs(buyers[is_known])) < _LEAST_CUSTOMERS:
            is_known[:] = False
        buyers = np.where(is_known, buyers, ~np.arange(len(kept)))
        # A pair in a wholesale order says little about its two items.
        weights = weights[kept] / np.maximum(sizes[kept], 2 * median)
        weights /= np.median(weights) if len(kept) else 1
        return cls._of(baskets.take(kept), weights, buyers, n_items)

    def by_customer(self) -> "Incidence":
        """A row for each customer, of the items in their latest orders."""
        starts = self.rows.starts
        last = np.searchsorted(self.buyers.clip(-1), self.buyers, side="right")
        is_recent = starts[last] - starts[:-1] <= _LONGEST_HISTORY
        ranges = self.purchases(np.flatnonzero((self.buyers >= 0) & is_recent), bool)
        size, n_items = ranges.shape
        return self._of(
            Baskets.of_matrix(ranges), np.ones(size), np.arange(size), n_items
        )

    def purchases(self, rows: np.ndarray, dtype: type) -> sparse.csr_matrix:
        """(n_buyers, n_items): the sum of each buyer's rows among ``rows``."""
        firsts = np.flatnonzero(starts_of_runs(self.buyers[rows]))
        owned = Baskets(np.append(firsts, len(rows)), rows)
        by_buyer = owned.to_matrix(self.rows.n_baskets, dtype)
        return by_buyer @ self.rows.to_matrix(len(self.totals), dtype)

    @classmethod
    def _of(
        cls, rows: Baskets, weights: np.ndarray, buyers: np.ndarray, n_items: int
    ) -> "Incidence":
        totals = np.zeros(n_items)
        totals += np.bincount(rows.items, weights.repeat(rows.sizes), n_items)
        return cls(
            rows,
            Baskets.of_matrix(rows.to_matrix(n_items, bool).tocsc()),
            weights.astype(np.float64),
            buyers.astype(np.int32),
            totals,
            totals / (weights.sum() or 1),
            _fit_profiles(totals, rows.sizes, weights),
        )


def _fit_profiles(
    totals: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Chance, as a Rasch model over classes of rows of like size.

    A row of class c holds item i at odds of ``appeal[i] * room[c]``, scaled until
    each item and each class has its own total. Each class then gets its own number of
    pairs, too.
    """
    profiles = np.zeros((len(totals), _N_SIZE_CLASSES), np.float32)
    if not len(sizes):
        return profiles
    classes = (_N_SIZE_CLASSES * np.log(sizes) / np.log(sizes.max() + 1)).astype(int)
    n_rows, n_entries, n_pairs = (
        np.bincount(classes, weights * value)[np.bincount(classes) > 0]
        for value in (1, sizes, sizes * (sizes - 1))
    )
    seen = totals > 0
    totals = totals[seen]
    appeal, room = totals / n_entries.sum(), n_entries / n_rows
    for _ in range(_SCALING_STEPS):
        chances = 1 / (1 + np.outer(1 / appeal, 1 / room))
        correction = totals / (chances @ n_rows)
        appeal *= correction
        room *= n_entries / n_rows / (correction @ chances)
    by_chance = chances.sum(axis=0) ** 2 - (chances**2).sum(axis=0)
    profiles[seen, : len(room)] = chances * np.sqrt(n_pairs / (by_chance + 1e-9))
    return profiles


@inline
def tally_partners(
    data: Incidence, item: int, tallies: np.ndarray, partners: np.ndarray
) -> int:
    """Tally the items that share a row with ``item``; return how many there are."""
    rows, index, n_partners = data.rows, data.by_item, 0
    for row in index.items[index.starts[item] : index.starts[item + 1]]:
        weight, buyer = data.weights[row], data.buyers[row]
        for partner in rows.items[rows.starts[row] : rows.starts[row + 1]]:
            tally = tallies[partner]
            partners[n_partners] = partner
            n_partners += tally.total == 0.0
            part = tally.part * (tally.buyer == buyer)
            tally.total += weight
            tally.squares += weight * (2 * part + weight)
            tally.part, tally.buyer = part + weight, buyer
    return n_partners


@inline
def clear(tally: np.record) -> None:
    tally.total = tally.squares = tally.part = 0.0


@inline
def lift_of(data: Incidence, item: int, partner: int, total: float) -> float:
    """The pair's total over chance's, with or without sizes, whichever is more."""
    by_size = np.float32(0)
    for size_class in range(_N_SIZE_CLASSES):
        by_size += data.profiles[item, size_class] * data.profiles[partner, size_class]
    return total / max(float(by_size), data.totals[item] * data.shares[partner])


@inline
def n_buyers(tally: np.record) -> float:
    """Kish's effective number: one person's habit, or one heavy weight, counts once."""
    return tally.total**2 / tally.squares


@inline
def evidence_of(lift: float, count: float) -> float:
    """The log of the likelihood ratio, for a Poisson count, of ``lift`` against 1."""
    if not (lift > _LEAST_LIFT and count > LEAST_BUYERS):
        return 0.0
    return count * (np.log(lift) - 1 + 1 / lift)

"""Sparse item-to-item weights, for the specific pairs that missions miss.

Each item is regressed on the few others that are seen with it most surprisingly often,
or seldom. Regression shares the credit among items that say the same thing, which
counting cannot do.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import offsets
from skdpp._runtime.compiler import any_integer, inline, jit_in_place, subroutine
from skdpp._runtime.threads import Workers, spans_of_cost
from skdpp._signals.cutoff import bracket_cutoff

_SWEEPS, _SETTLED = 15, 1e-4
_LEAST_EXPECTED = 3.0  # Two items that should meet less often cannot show a rivalry.
_LEAST_MERIT, _MOST_MERIT = np.float32(1e-9), np.float32(1e6)
_LEAST_LIFT = 0.002  # Smaller ones change no list, and are most of a best seller's.
_N_PARTNERS = 32
# How far a partnership is divided by the counts of its item and of the partner.
_ITEM_POWER, _PARTNER_POWER = 0.7, 0.3


class Shrinkage(NamedTuple):
    ridge: float
    # Standard deviations taken off a surplus of pairs, and off a shortfall.
    surplus_noise: float
    shortfall_noise: float


_OF_WEIGHTS = Shrinkage(10.0, 0.4, 1.0)
_OF_PARTNERS = Shrinkage(3.0, 0.0, np.inf)


class Purchases(NamedTuple):
    """Weighted baskets, indexed both ways."""

    baskets: Baskets
    by_item: Baskets
    weights: np.ndarray
    counts: np.ndarray
    n_baskets: float
    commonest: np.ndarray  # The items by falling count.

    @classmethod
    def of(cls, baskets: Baskets, weights: np.ndarray, n_items: int) -> "Purchases":
        by_item = Baskets.of_matrix(baskets.to_matrix(n_items, bool).tocsc())
        return cls(baskets, by_item, weights, weights, 0.0, weights).weighted(weights)

    def weighted(self, weights: np.ndarray) -> "Purchases":
        counts = self.by_item.to_matrix(len(weights)) @ weights
        commonest = np.argsort(-counts, kind="stable").astype(np.int32)
        return Purchases(*self[:2], weights, counts, float(weights.sum()), commonest)

    def chunks(self, items: np.ndarray) -> list[slice]:
        costs = offsets(self.by_item.sizes[items] + 1)
        return spans_of_cost(costs, max(2**16, 2 * len(self.counts)))


class Tally(NamedTuple):
    """One item's pair counts; all 0 between items."""

    together: np.ndarray
    partners: np.ndarray

    @classmethod
    def empty(cls, n_items: int) -> "Tally":
        return cls(np.zeros(n_items), np.zeros(n_items + 1, np.uint32))


def fit_pair_weights(
    purchases: Purchases, n_jobs: int | None, targets: np.ndarray | None = None
) -> sparse.csr_matrix:
    """weights[i, j]: how much more often ``j`` is in a basket when ``i`` is.

    With ``targets``, only those columns are filled.
    """
    n_items = len(purchases.counts)
    targets = np.arange(n_items) if targets is None else targets
    # Memory grows with the square of the number of predictors.
    width = min(48 if n_items <= 2**16 else 24, n_items)
    with Workers(n_jobs) as workers:
        predictors, excess = _choose(purchases, targets, width, _OF_WEIGHTS, workers)
        # Its rows are the slots of `predictors` that each item fills.
        slots = np.flatnonzero(predictors >= 0)
        uses = Baskets.of_matrix(
            sparse.csr_matrix(
                (np.ones(len(slots), bool), (predictors.ravel()[slots], slots)),
                (n_items, predictors.size),
            )
        )
        scatters = np.empty((len(targets), width * (width + 1) // 2), np.float32)
        weights, used = np.zeros_like(excess), uses.sizes.nonzero()[0]

        def covary(rows: slice) -> None:
            tally = Tally.empty(n_items)
            _fill_scatters(purchases, used[rows], uses, tally, predictors, scatters)

        def regress(rows: slice) -> None:
            expected = purchases.counts[predictors[rows]] / purchases.n_baskets
            noise = np.sqrt(expected * purchases.counts[targets[rows], None] + 1)
            job = predictors[rows], scatters[rows], noise, excess[rows], weights[rows]
            _regress(_OF_WEIGHTS, np.zeros((width, width)), *job)

        workers.map(covary, purchases.chunks(used))
        workers.map(regress, purchases.chunks(targets))
    values = weights.ravel()[uses.items].astype(np.float32)
    values[(values > 0) & (values < _LEAST_LIFT)] = 0
    matrix = sparse.csr_matrix(
        (values, targets[uses.items // width], uses.starts), (n_items, n_items)
    )
    matrix.eliminate_zeros()
    return matrix


def fit_partners(
    purchases: Purchases, n_jobs: int | None, items: np.ndarray | None = None
) -> sparse.csr_matrix:
    """partners[i, j]: a squared cosine, for the closest few to each of ``items``.

    Unlike a regression it makes something of a single meeting, as new items need.
    """
    n_items = len(purchases.counts)
    items = np.arange(n_items) if items is None else items
    with Workers(n_jobs) as workers:
        partners, surplus = _choose(
            purchases, items, _N_PARTNERS, _OF_PARTNERS, workers
        )
    counts, is_found = purchases.counts + _OF_PARTNERS.ridge, partners >= 0
    surplus *= (counts[items, None] ** -_ITEM_POWER) * (counts**-_PARTNER_POWER)[
        partners
    ]
    sizes = np.zeros(n_items, np.int64)
    sizes[items] = is_found.sum(axis=1)
    values = np.square(surplus[is_found], dtype=np.float32)
    return sparse.csr_matrix(
        (values, partners[is_found], offsets(sizes)), (n_items,) * 2
    )


def _choose(
    purchases: Purchases,
    items: np.ndarray,
    width: int,
    shrinkage: Shrinkage,
    workers: Workers,
) -> tuple[np.ndarray, np.ndarray]:
    """Each item's predictors, padded with -1, and its surplus of pairs with each."""
    predictors = np.full((len(items), width), -1, np.int32)
    excess = np.zeros(predictors.shape)
    scales = (purchases.counts + shrinkage.ridge) ** -0.5

    def choose(rows: slice) -> None:
        room = Tally.empty(len(scales)), np.zeros(len(scales), np.float32)
        job = items[rows], predictors[rows], excess[rows]
        _fill_predictors(purchases, shrinkage, scales, *room, *job)

    workers.map(choose, purchases.chunks(items))
    return predictors, excess


@subroutine
def _count_partners(purchases: Purchases, item: int, tally: Tally) -> int:
    """Add up how often each item is seen with ``item``; return how many are."""
    baskets, by_item, n_partners = purchases.baskets, purchases.by_item, np.uint64(0)
    for row in by_item.items[by_item.starts[item] : by_item.starts[item + 1]]:
        weight = purchases.weights[row]
        if weight:
            for other in baskets.items[baskets.starts[row] : baskets.starts[row + 1]]:
                partner = np.uint32(other)
                tally.partners[n_partners] = partner
                n_partners += np.uint64(tally.together[partner] == 0.0)
                tally.together[partner] += weight
    return any_integer(n_partners)


@inline
def _shrink(surplus: float, deviation: float, shrinkage: Shrinkage) -> float:
    return max(surplus - shrinkage.surplus_noise * deviation, 0.0) + min(
        surplus + shrinkage.shortfall_noise * deviation, 0.0
    )


@jit_in_place
def _fill_predictors(
    purchases: Purchases,
    shrinkage: Shrinkage,
    scales: np.ndarray,
    tally: Tally,
    merits: np.ndarray,
    items: np.ndarray,
    predictors: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Keep the partners that would each, alone, lower the squared error most."""
    counts, together = purchases.counts, tally.together
    for row in range(len(items)):
        item, chosen, surpluses = items[row], predictors[row], excess[row]
        share = counts[item] / purchases.n_baskets
        n_partners = _count_partners(purchases, item, tally)
        for rival in purchases.commonest:  # It may never have met its strongest.
            if share * counts[rival] < _LEAST_EXPECTED:
                break
            tally.partners[n_partners] = rival
            n_partners += together[rival] == 0.0
        together[item] = share * counts[item]  # So it has no surplus with itself.
        partners, every = tally.partners[:n_partners], merits[:n_partners]
        for entry in range(n_partners):
            expected = share * counts[partners[entry]]
            surplus = together[partners[entry]] - expected
            shrunk = _shrink(surplus, np.sqrt(np.float32(expected + 1.0)), shrinkage)
            every[entry] = abs(shrunk) * scales[partners[entry]]
        low, _, _ = bracket_cutoff(every, len(chosen), _LEAST_MERIT, _MOST_MERIT)
        size = 0  # ``chosen`` holds entries until it is sorted.
        for entry in range(n_partners):
            merit = every[entry]
            if merit >= low and (size < len(chosen) or merit > every[chosen[-1]]):
                size = min(size + 1, len(chosen))
                slot = size - 1
                while slot and every[chosen[slot - 1]] < merit:
                    chosen[slot], slot = chosen[slot - 1], slot - 1
                chosen[slot] = entry
        for slot in range(size):
            partner = chosen[slot] = partners[chosen[slot]]
            surpluses[slot] = together[partner] - share * counts[partner]
        together[item] = 0.0
        for partner in partners:
            together[partner] = 0.0


@jit_in_place
def _fill_scatters(
    purchases: Purchases,
    items: np.ndarray,
    uses: Baskets,
    tally: Tally,
    predictors: np.ndarray,
    out: np.ndarray,
) -> None:
    """The lower triangle of the scatter matrix of each target's predictors.

    One item's pair counts are in memory at a time; it writes its row of every
    triangle in which it is a predictor.
    """
    counts, together = purchases.counts, tally.together
    for item in items:
        n_partners = _count_partners(purchases, item, tally)
        share = counts[item] / purchases.n_baskets
        for use in uses.items[uses.starts[item] : uses.starts[item + 1]]:
            target, slot = use // predictors.shape[1], use % predictors.shape[1]
            others, row = predictors[target], out[target, slot * (slot + 1) // 2 :]
            for earlier in range(slot + 1):
                other = np.uint32(others[earlier])
                row[earlier] = together[other] - share * counts[other]
        for partner in tally.partners[:n_partners]:
            together[partner] = 0.0


@jit_in_place
def _regress(
    shrinkage: Shrinkage,
    square: np.ndarray,
    predictors: np.ndarray,
    scatters: np.ndarray,
    deviations: np.ndarray,
    excess: np.ndarray,
    weights: np.ndarray,
) -> None:
    """An elastic net by coordinate descent; ``excess`` becomes what is unexplained."""
    for target in range(len(predictors)):
        triangle, left, own = scatters[target], excess[target], weights[target]
        size = cell = 0
        while size < len(own) and predictors[target, size] >= 0:
            for other in range(size + 1):
                square[size, other] = square[other, size] = triangle[cell + other]
            cell, size = cell + size + 1, size + 1
        for _ in range(_SWEEPS):
            largest = 0.0
            for slot in range(size):
                row = square[slot]
                alone = left[slot] + row[slot] * own[slot]
                shrunk = _shrink(alone, deviations[target, slot], shrinkage)
                step = shrunk / (row[slot] + shrinkage.ridge) - own[slot]
                if step:
                    own[slot] += step
                    largest = max(largest, abs(step))
                    for other in range(size):
                        left[other] -= step * row[other]
            if largest < _SETTLED:
                break

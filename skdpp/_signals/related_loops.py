"""Compiled loops that list each item's best partners, one item at a time."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._runtime.compiler import inline, jit_in_place
from skdpp._signals.related_counts import (
    LEAST_BUYERS,
    TALLY,
    Incidence,
    clear,
    evidence_of,
    lift_of,
    n_buyers,
    tally_partners,
)

LONGEST_LIST = 100
HINT = 1.0  # Evidence that proves nothing alone, but adds up over many companions.
_LEAST_SHARED_CUSTOMERS = 4
# Items with no proven link to any other need the second, which chance seldom reaches.
_LEAST_LIKENESS, _SURE_LIKENESS = 0.1, 0.5
_WEAKEST = 0.2  # Of the best substitute's score.
_MOST_TOGETHER = 0.5  # The share of the rarer item's orders, for any substitute.
# The terms of a substitute's odds, which benchmarks/related.py judges.
_BASE_COMPANY, _HALF_CUSTOMERS, _HALF_CROWD, _HALF_APART = 0.02, 3.0, 0.05, 0.5
_CUSTOMERS, _STYLE, _ORDER_SIZE, _RARITY, _APART = 1.5, 3.0, 1.2, 0.25, 1.2


class Lists(NamedTuple):
    """Item ``i`` has the entries ``starts[i]:starts[i + 1]``."""

    starts: np.ndarray
    partners: np.ndarray
    scores: np.ndarray

    @classmethod
    def of_matrix(cls, matrix: sparse.spmatrix) -> "Lists":
        return cls(*Baskets.of_matrix(matrix), matrix.data)


class Likeness(NamedTuple):
    """All that speaks for two items being substitutes."""

    company: Lists  # Each item's companions, weighted.
    kept_by: Lists  # The items that have each companion.
    customers: Lists  # The evidence that two items share customers.
    customer_lengths: np.ndarray  # Of those rows, and above 0.
    styles: np.ndarray
    log_sizes: np.ndarray  # By item: the mean over its orders.
    is_linked: np.ndarray  # By item: it has proof of a complement or shared customers.


class Block(NamedTuple):
    """The lists of a run of items, and the room that filling them needs."""

    first: int
    partners: np.ndarray
    scores: np.ndarray  # 0 in an empty slot.
    tallies: np.ndarray
    tallied: np.ndarray  # The items with a tally or a count.
    counts: np.ndarray
    company: np.ndarray
    customer_evidence: np.ndarray
    candidates: np.ndarray  # The items with either of the last two.

    @classmethod
    def of(cls, items: slice, n_items: int) -> "Block":
        shape = items.stop - items.start, LONGEST_LIST
        return cls(
            items.start,
            partners=np.zeros(shape, np.int32),
            scores=np.zeros(shape),
            tallies=np.zeros(n_items, TALLY),
            tallied=np.zeros(n_items + 1, np.int32),
            counts=np.zeros(n_items, np.int32),
            company=np.zeros(n_items),
            customer_evidence=np.zeros(n_items),
            candidates=np.zeros(n_items + 1, np.int32),
        )


@inline
def _offer(block: Block, row: int, partner: int, score: float) -> None:
    """Insert into a list that falls by score and, among equals, rises by item."""
    partners, scores, slot = block.partners[row], block.scores[row], LONGEST_LIST
    while slot and (
        scores[slot - 1] < score
        or (scores[slot - 1] == score and partners[slot - 1] > partner)
    ):
        if slot < LONGEST_LIST:
            scores[slot], partners[slot] = scores[slot - 1], partners[slot - 1]
        slot -= 1
    if slot < LONGEST_LIST:
        scores[slot], partners[slot] = score, partner


@jit_in_place
def list_partners(block: Block, data: Incidence, least: float, by_share: bool) -> None:
    """The partners with over ``least`` evidence, scored by it or by ``p log(lift)``."""
    for row in range(len(block.scores)):
        item = block.first + row
        n_partners = tally_partners(data, item, block.tallies, block.tallied)
        own_buyers = n_buyers(block.tallies[item])
        for partner in block.tallied[:n_partners]:
            tally = block.tallies[partner]
            if tally.total**2 > LEAST_BUYERS * tally.squares and partner != item:
                lift, count = lift_of(data, item, partner, tally.total), n_buyers(tally)
                score = evidence_of(lift, count)
                if score > least:
                    if by_share:
                        share = min(tally.total / data.totals[item], count / own_buyers)
                        score = share * np.log(lift)
                    _offer(block, row, partner, score)
            clear(tally)


@jit_in_place
def list_shared_customers(block: Block, data: Incidence) -> None:
    """As `list_partners`, for rows so long that only a bare count is quick enough."""
    rows, index, counts, zero = data.rows, data.by_item, block.counts, 0
    for row in range(len(block.scores)):
        item, n_found = block.first + row, 0
        customers = index.items[index.starts[item] : index.starts[item + 1]]
        if len(customers) < _LEAST_SHARED_CUSTOMERS:
            continue
        for customer in customers:
            for other in rows.items[rows.starts[customer] : rows.starts[customer + 1]]:
                counts[other] = count = max(counts[other], zero) + 1
                block.tallied[n_found] = other
                n_found += count == zero + _LEAST_SHARED_CUSTOMERS
        for other in block.tallied[:n_found]:
            count = counts[other] - zero
            lift = lift_of(data, item, other, count)
            least = max(HINT, block.scores[row, -1])
            # The first test bounds the evidence, and mostly spares its logarithm.
            if count * (lift - 1) * abs(lift - 1) >= 2 * lift * least and other != item:
                evidence = evidence_of(lift, count)
                if evidence > HINT:
                    _offer(block, row, other, evidence)
        zero += len(
            customers
        )  # At least every count so far, which saves clearing them.


@jit_in_place
def list_substitutes(
    block: Block, data: Incidence, likeness: Likeness, proof: float
) -> None:
    """The items that company or customers vouch for, unless they are complements."""
    for row in range(len(block.scores)):
        item, n_partners = block.first + row, 0
        candidates = block.candidates[: _find_candidates(block, likeness, item)]
        for other in candidates:
            company, evidence = block.company[other], block.customer_evidence[other]
            are_linked = likeness.is_linked[item] and likeness.is_linked[other]
            least = _LEAST_LIKENESS if are_linked else _SURE_LIKENESS
            is_alike = company * (1 + evidence) > least or evidence > proof
            if other == item or not is_alike:
                continue
            if not n_partners:
                n_partners = tally_partners(data, item, block.tallies, block.tallied)
            tally = block.tallies[other]
            lift = lift_of(data, item, other, tally.total)
            rarer = min(data.totals[item], data.totals[other])
            is_complement = evidence_of(lift, n_buyers(tally)) > proof
            if not is_complement and tally.total <= _MOST_TOGETHER * rarer:
                odds = _odds(block, likeness, item, other, lift)
                odds *= (rarer / data.totals[item]) ** _RARITY
                _offer(block, row, other, odds / (1 + odds))
        for other in candidates:
            block.company[other] = block.customer_evidence[other] = 0.0
        for partner in block.tallied[:n_partners]:
            clear(block.tallies[partner])
        for slot in range(1, LONGEST_LIST):
            if block.scores[row, slot] < _WEAKEST * block.scores[row, 0]:
                block.scores[row, slot] = 0.0


@inline
def _odds(
    block: Block, likeness: Likeness, item: int, other: int, lift: float
) -> float:
    """The product of all that speaks for a substitute, and against it."""
    customers, style, crowd = likeness.customers, 0.0, 0.0
    for axis in range(likeness.styles.shape[1]):
        style += likeness.styles[item, axis] * likeness.styles[other, axis]
    for entry in range(customers.starts[other], customers.starts[other + 1]):
        own = block.customer_evidence[customers.partners[entry]]
        crowd += own * customers.scores[entry]
    crowd /= likeness.customer_lengths[item] * likeness.customer_lengths[other]
    size_gap = abs(likeness.log_sizes[item] - likeness.log_sizes[other])
    apart = np.exp(-lift / (lift + _HALF_APART))
    return (
        (block.company[other] + _BASE_COMPANY)
        * (1 + apart * block.customer_evidence[other] / _HALF_CUSTOMERS) ** _CUSTOMERS
        * (1 + apart * crowd / _HALF_CROWD)
        * np.exp(_STYLE * (style - 1) - _ORDER_SIZE * size_gap)
        * apart**_APART
    )


@inline
def _find_candidates(block: Block, likeness: Likeness, item: int) -> int:
    """Fill in the block's company and customer evidence; return how many have any."""
    company, kept_by, customers = likeness.company, likeness.kept_by, likeness.customers
    n_found = 0
    for entry in range(company.starts[item], company.starts[item + 1]):
        companion, strength = company.partners[entry], company.scores[entry]
        for use in range(kept_by.starts[companion], kept_by.starts[companion + 1]):
            other = block.candidates[n_found] = kept_by.partners[use]
            n_found += block.company[other] == 0.0
            block.company[other] += strength * kept_by.scores[use]
    for entry in range(customers.starts[item], customers.starts[item + 1]):
        other = block.candidates[n_found] = customers.partners[entry]
        n_found += block.company[other] == 0.0
        block.customer_evidence[other] = customers.scores[entry]
    return n_found

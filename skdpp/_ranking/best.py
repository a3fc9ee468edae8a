"""Exact top-k lists, under filters and caps on groups."""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._ranking.context import (
    Cart,
    Context,
    bracket,
    ceiling,
    may_reach,
    row_of,
    score,
)
from skdpp._ranking.tables import CAP, GROUP, NO_GROUP, TILE, Catalogue, Room
from skdpp._runtime.compiler import (
    any_integer,
    inline,
    paste,
    subroutine,
)


class Runs(NamedTuple):
    """Row ``r`` is ``items[spans[r, 0]:spans[r, 1]]``. Rows may overlap."""

    spans: np.ndarray
    items: np.ndarray


class Filters(NamedTuple):
    is_restricted: bool
    candidates: np.ndarray  # The only places on offer, if restricted.
    excluded: np.ndarray  # Items that no cart gets.
    excluded_each: Baskets  # A row for each cart, or no rows.
    owned: Runs  # The same.
    n_counted: int  # So many items at the end of a cart count toward the caps.


class Heap(NamedTuple):
    """The best items so far, with the worst on top: the score to beat is the first."""

    items: np.ndarray
    scores: np.ndarray
    counted: np.ndarray


@paste
def write_best(
    catalogue: Catalogue,
    room: Room,
    cart: Cart,
    context: Context,
    filters: Filters,
    row: int,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The cart's best items in order, padded with -1 and NaN."""
    spans, owned = filters.owned
    owned = owned[spans[row, 0] : spans[row, 1]] if len(spans) else owned[:0]
    unwanted = filters.excluded, row_of(filters.excluded_each, row), owned
    for some in unwanted:
        for item in some:
            room.blocked[catalogue.places[item]] = True

    items[:], scores[:] = -1, -1.0
    first_counted = max(len(cart.items) - filters.n_counted, 0)
    heap, depth = Heap(items, scores, cart.items[first_counted:]), 0
    for tile in range(0 if filters.is_restricted else len(catalogue.screen)):
        if ceiling(catalogue, context, depth) < scores[0]:
            break
        bracket(catalogue, room, context, tile)
        for k in range(TILE):
            if room.brackets[1, k] >= scores[0]:
                _offer(catalogue, room, context, depth + k, heap)
        depth += TILE
    rest = filters.candidates
    for place in rest if filters.is_restricted else room.touched[: cart.n_touched]:
        if may_reach(catalogue, room, context, place, scores[0]) & (place >= depth):
            _offer(catalogue, room, context, any_integer(place), heap)

    for last in range(len(items) - 1, -1, -1):
        best, value = items[0], scores[0]
        _replace(heap, any_integer(0), last, items[last], scores[last])
        items[last] = best
        scores[last] = value / context.total if best >= 0 else np.nan
    for some in unwanted:
        for item in some:
            room.blocked[catalogue.places[item]] = False


@inline
def _is_worse(heap: Heap, slot: int, item: int, value: float) -> bool:
    own = heap.scores[slot]
    return own < value or (own == value and heap.items[slot] > item)


@paste
def _offer(
    catalogue: Catalogue, room: Room, context: Context, place: int, heap: Heap
) -> None:
    value = score(catalogue, room, context, place)
    if value >= heap.scores[0]:
        _push(heap, catalogue.quotas, any_integer(catalogue.order[place]), value)


@subroutine
def _push(heap: Heap, quotas: np.ndarray, item: int, value: float) -> None:
    """An item takes the worst slot of all, or of its own group if that is full.

    Caps form a matroid, so these exchanges end at the best list in any order of offers.
    """
    slot = any_integer(0)
    if not _is_worse(heap, slot, item, value):
        return
    groups = quotas[GROUP]
    if groups[item] != NO_GROUP:
        n_free, worst = quotas[CAP, item], any_integer(-1)
        for counted in heap.counted:
            n_free -= groups[counted] == groups[item]
        for other in range(len(heap.items)):
            if heap.items[other] >= 0 and groups[heap.items[other]] == groups[item]:
                n_free -= 1
                if worst < 0 or _is_worse(
                    heap, other, heap.items[worst], heap.scores[worst]
                ):
                    worst = other
        if n_free <= 0:
            if worst < 0 or not _is_worse(heap, worst, item, value):
                return
            slot = worst
    _replace(heap, slot, len(heap.items), item, value)


@subroutine
def _replace(heap: Heap, slot: int, size: int, item: int, value: float) -> None:
    """Put a better item in ``slot``, and let it sink among the first ``size``."""
    items, scores = heap.items, heap.scores
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and _is_worse(heap, child + 1, items[child], scores[child]):
            child += 1
        if not _is_worse(heap, child, item, value):
            break
        items[slot], scores[slot] = items[child], scores[child]
        slot = child
    items[slot], scores[slot] = item, value

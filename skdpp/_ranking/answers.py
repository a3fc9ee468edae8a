"""The one compiled loop over carts, which answers whatever is asked of each.

Conditioning on a cart is most of the code, and this way it is compiled once.
"""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._ranking.best import Filters, write_best
from skdpp._ranking.context import WHOLE, Extras, enter, focus, hold_out, leave
from skdpp._ranking.tables import Catalogue, Room
from skdpp._ranking.targets import write_rank, write_terms
from skdpp._runtime.compiler import jit_in_place

BEST, RANKS, TERMS = range(3)


class Question(NamedTuple):
    kind: int
    filters: Filters  # For `BEST`.
    targets: Baskets  # For the others: a row for each cart.
    holds_out: bool  # The targets are the cart's own items, each given the others.


@jit_in_place
def answer(
    catalogue: Catalogue,
    room: Room,
    rows: np.ndarray,
    carts: Baskets,
    extras: Extras,
    question: Question,
    best_items: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill a row of ``out`` for each target, or of both tables for each cart."""
    kind, filters, targets, holds_out = question
    for row in rows:
        cart, first, end = enter(catalogue, room, carts, extras, row), row, row + 1
        if kind != BEST:
            first, end = targets.starts[row], targets.starts[row + 1]
        for entry in range(first, end):
            if holds_out:
                hold_out(catalogue, room, cart, entry - first)
            if holds_out or entry == first:
                left_out = entry - first if holds_out else WHOLE
                context = focus(catalogue, room, cart, left_out, kind != RANKS)
            cells = out[entry]
            if kind == BEST:
                items = best_items[row]
                write_best(catalogue, room, cart, context, filters, row, items, cells)
            elif kind == RANKS:
                write_rank(catalogue, room, cart, context, targets.items[entry], cells)
            else:
                write_terms(catalogue, room, context, targets.items[entry], cells)
        leave(catalogue, room, cart)

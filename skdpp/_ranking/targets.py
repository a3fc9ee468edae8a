"""The ranks and probabilities of chosen items, the *targets*.

A cart's targets are its row of ``targets``. With ``holds_out`` they are the cart's own
items, and each is given the others.
"""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._ranking.context import (
    WHOLE,
    Context,
    Extras,
    bracket,
    ceiling,
    enter,
    focus,
    hold_out,
    kernel_score,
    leave,
    may_reach,
    score,
)
from skdpp._ranking.tables import TILE, Catalogue, Room
from skdpp._runtime.compiler import any_flag, any_integer, jit_in_place, paste


class Terms(NamedTuple):
    """For each target: its probability, and the parts that a blend is fitted from."""

    probability: np.ndarray
    kernel: np.ndarray  # The kernel's probability alone.
    lift: np.ndarray
    # Over all the items that could join the cart:
    lift_sum: np.ndarray
    lift_squares: np.ndarray
    rivalled: np.ndarray


@jit_in_place
def fill_terms(
    catalogue: Catalogue,
    room: Room,
    rows: np.ndarray,
    carts: Baskets,
    extras: Extras,
    targets: Baskets,
    holds_out: bool,
    out: Terms,
) -> None:
    for row in rows:
        cart, first = enter(catalogue, room, carts, extras, row), targets.starts[row]
        for entry in range(first, targets.starts[row + 1]):
            if holds_out:
                hold_out(catalogue, room, cart, entry - first)
            if holds_out or entry == first:
                left_out = entry - first if holds_out else WHOLE
                context = focus(catalogue, room, cart, left_out, any_flag(True))
            item = targets.items[entry]
            place = catalogue.places[item]
            own = kernel_score(catalogue, room, context.size, context.regain, item)
            out.probability[entry] = (own + room.bonuses[place]) / context.total
            out.kernel[entry] = own / context.kernel_total
            out.lift[entry] = room.lifts[place]
            out.lift_sum[entry] = context.lift_sum
            out.lift_squares[entry] = context.lift_squares
            out.rivalled[entry] = context.rivalled / context.kernel_total
        leave(catalogue, room, cart)


@jit_in_place
def fill_ranks(
    catalogue: Catalogue,
    room: Room,
    rows: np.ndarray,
    carts: Baskets,
    extras: Extras,
    targets: Baskets,
    holds_out: bool,
    out: np.ndarray,
) -> None:
    """For each target, the numbers of items ahead of it and tied with it."""
    for row in rows:
        cart, first = enter(catalogue, room, carts, extras, row), targets.starts[row]
        for entry in range(first, targets.starts[row + 1]):
            if holds_out:
                hold_out(catalogue, room, cart, entry - first)
            if holds_out or entry == first:
                left_out = entry - first if holds_out else WHOLE
                context = focus(catalogue, room, cart, left_out, any_flag(False))
            place = any_integer(catalogue.places[targets.items[entry]])
            ahead, tied = _rank(catalogue, room, context, place, cart.n_touched)
            out[entry, 0], out[entry, 1] = ahead, tied
        leave(catalogue, room, cart)


@paste
def _rank(
    catalogue: Catalogue, room: Room, context: Context, target: int, n_touched: int
) -> tuple[int, int]:
    bar = score(catalogue, room, context, target)
    room.blocked[target] = True
    lows, highs = room.brackets[0], room.brackets[1]
    ahead = tied = depth = 0
    for tile in range(len(catalogue.screen)):
        if ceiling(catalogue, context, depth) < bar:
            break
        bracket(catalogue, room, context, tile)
        n_unsure = 0
        for k in range(TILE):
            ahead += lows[k] > bar
            n_unsure += (lows[k] <= bar) & (highs[k] >= bar)
        for k in range(TILE if n_unsure else 0):
            if (lows[k] <= bar) & (highs[k] >= bar):
                value = score(catalogue, room, context, depth + k)
                ahead, tied = ahead + (value > bar), tied + (value == bar)
        depth += TILE
    for place in room.touched[:n_touched]:
        if may_reach(catalogue, room, context, place, bar) & (place >= depth):
            value = score(catalogue, room, context, any_integer(place))
            ahead, tied = ahead + (value > bar), tied + (value == bar)
    room.blocked[target] = False
    return ahead, tied

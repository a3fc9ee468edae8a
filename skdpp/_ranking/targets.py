"""The ranks and probabilities of chosen items, the *targets*."""

from typing import NamedTuple

import numpy as np

from skdpp._ranking.context import (
    Cart,
    Context,
    bracket,
    ceiling,
    kernel_score,
    may_reach,
    score,
)
from skdpp._ranking.tables import TILE, Catalogue, Room
from skdpp._runtime.compiler import any_integer, paste


class Terms(NamedTuple):
    """For each target: its probability, and the parts that a blend is fitted from."""

    probability: np.ndarray
    kernel: np.ndarray  # The kernel's probability alone.
    lift: np.ndarray
    # Over all the items that could join the cart:
    lift_sum: np.ndarray
    lift_squares: np.ndarray
    rivalled: np.ndarray


@paste
def write_terms(
    catalogue: Catalogue, room: Room, context: Context, item: int, out: np.ndarray
) -> None:
    """The fields of `Terms`, in their order."""
    place = catalogue.places[item]
    own = kernel_score(catalogue, room, context.size, context.regain, item)
    out[0] = (own + room.bonuses[place]) / context.total
    out[1], out[2] = own / context.kernel_total, room.lifts[place]
    out[3], out[4] = context.lift_sum, context.lift_squares
    out[5] = context.rivalled / context.kernel_total


@paste
def write_rank(
    catalogue: Catalogue,
    room: Room,
    cart: Cart,
    context: Context,
    item: int,
    out: np.ndarray,
) -> None:
    """The numbers of items ahead of ``item``, and tied with it."""
    target = catalogue.places[item]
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
    for place in room.touched[: cart.n_touched]:
        if may_reach(catalogue, room, context, place, bar) & (place >= depth):
            value = score(catalogue, room, context, any_integer(place))
            ahead, tied = ahead + (value > bar), tied + (value == bar)
    room.blocked[target] = False
    out[0], out[1] = ahead, tied

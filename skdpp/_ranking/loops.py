"""The compiled loops over baskets: dense scores, top-k lists and held-out ranks."""

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.conditioning import gains
from skdpp._ranking.context import (
    WHOLE,
    Context,
    bonus,
    bracket,
    ceiling,
    enter,
    focus,
    grand_total,
    hold_out,
    kernel_score,
    leave,
    score,
)
from skdpp._ranking.tables import TILE, Catalogue, Scratch
from skdpp._runtime.compiler import (
    any_flag,
    any_integer,
    inline,
    jit_in_place,
    paste,
    subroutine,
)


@jit_in_place
def finish_dense(
    catalogue: Catalogue,
    scratch: Scratch,
    baskets: Baskets,
    tiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turn ``out[b, j] = sum_c P(c | A_b) d_jc`` into next-item probabilities.

    ``tiles`` is (n_tiles, K + 1, TILE): the traits by item, then 1 + |t|^2.
    """
    tile_gains, spare = scratch.brackets[0], scratch.brackets[1]
    for row in range(len(out)):
        basket = baskets.items[baskets.starts[row] : baskets.starts[row + 1]]
        scores = out[row]
        n_touched = enter(catalogue, scratch, basket)
        for item in basket:
            scores[item] = 0.0
        total = 0.0
        for tile in range(len(tiles)):
            for k in range(TILE):
                tile_gains[k] = tiles[tile, -1, k]
            gains(scratch.work, len(basket), tiles[tile], spare, tile_gains)
            part = scores[tile * TILE : (tile + 1) * TILE]
            for k in range(len(part)):
                part[k] *= max(tile_gains[k], 1.0)
                total += part[k]
        context = focus(
            catalogue, scratch, basket, any_integer(WHOLE), n_touched, any_flag(False)
        )
        for slot in range(n_touched):
            place = scratch.touched[slot]
            if not scratch.blocked[place]:
                scores[catalogue.order[place]] += total * bonus(
                    context, scratch.lifts[place]
                )
        scale = 1.0 / (total * grand_total(context)) if total else 0.0
        for item in range(len(scores)):
            scores[item] *= scale
        leave(catalogue, scratch, basket, n_touched)


@jit_in_place
def fill_best(
    catalogue: Catalogue,
    scratch: Scratch,
    baskets: Baskets,
    excluded: Baskets,
    candidates: np.ndarray,
    is_restricted: bool,
    best_items: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    """Each basket's best items in order, padded with -1 and NaN.

    ``excluded`` has one row for all baskets or one for each; ``candidates`` are places.
    """
    for row in range(len(best_items)):
        basket = baskets.items[baskets.starts[row] : baskets.starts[row + 1]]
        n_touched = enter(catalogue, scratch, basket)
        context = focus(
            catalogue, scratch, basket, any_integer(WHOLE), n_touched, any_flag(True)
        )
        own_row = min(row, len(excluded.starts) - 2)
        unwanted = excluded.items[
            excluded.starts[own_row] : excluded.starts[own_row + 1]
        ]
        for item in unwanted:
            scratch.blocked[catalogue.places[item]] = True

        # A heap with the worst of the best on top: the score to beat is scores[0].
        items, scores = best_items[row], best_scores[row]
        items[:], scores[:] = -1, -1.0
        depth = 0
        for tile in range(0 if is_restricted else len(catalogue.screen)):
            if ceiling(catalogue, context, depth) < scores[0]:
                break
            bracket(catalogue, scratch, context, tile)
            for k in range(TILE):
                if scratch.brackets[1, k] >= scores[0]:
                    _offer(catalogue, scratch, context, depth + k, items, scores)
            depth += TILE
        for place in candidates if is_restricted else scratch.touched[:n_touched]:
            if _may_reach(catalogue, scratch, context, place, depth, scores[0]):
                _offer(catalogue, scratch, context, any_integer(place), items, scores)

        total = grand_total(context)
        for last in range(len(items) - 1, -1, -1):
            item, value = items[0], scores[0]
            _replace_top(items, scores, last, items[last], scores[last])
            items[last], scores[last] = item, value / total if item >= 0 else np.nan
        for item in unwanted:
            scratch.blocked[catalogue.places[item]] = False
        leave(catalogue, scratch, basket, n_touched)


@inline
def _may_reach(
    catalogue: Catalogue,
    scratch: Scratch,
    context: Context,
    place: int,
    depth: int,
    bar: float,
) -> bool:
    """Whether a place that the tiles did not cover can score ``bar`` or more."""
    most = ceiling(catalogue, context, place) + bonus(context, scratch.lifts[place])
    return (most >= bar) & (place >= depth) & (not scratch.blocked[place])


@inline
def _is_worse(item: int, value: float, other_item: int, other_value: float) -> bool:
    return value < other_value or (value == other_value and item > other_item)


@inline
def _offer(
    catalogue: Catalogue,
    scratch: Scratch,
    context: Context,
    place: int,
    items: np.ndarray,
    scores: np.ndarray,
) -> None:
    item, value = (
        catalogue.order[place],
        score(catalogue, scratch, context, place),
    )
    if _is_worse(items[0], scores[0], item, value):
        _replace_top(items, scores, len(items), any_integer(item), value)


@subroutine
def _replace_top(
    items: np.ndarray, scores: np.ndarray, size: int, item: int, value: float
) -> None:
    parent = 0
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and _is_worse(
            items[child + 1], scores[child + 1], items[child], scores[child]
        ):
            child += 1
        if not _is_worse(items[child], scores[child], item, value):
            break
        items[parent], scores[parent] = items[child], scores[child]
        parent = child
    items[parent], scores[parent] = item, value


@jit_in_place
def fill_held_out_ranks(
    catalogue: Catalogue, scratch: Scratch, baskets: Baskets, out: np.ndarray
) -> None:
    """For each entry, given the rest of its basket: the items ahead of it, and tied."""
    for row in range(len(baskets.starts) - 1):
        start = baskets.starts[row]
        basket = baskets.items[start : baskets.starts[row + 1]]
        n_touched = enter(catalogue, scratch, basket)
        for position in range(len(basket)):
            context = hold_out(
                catalogue, scratch, basket, position, n_touched, n_touched > 0
            )
            place, result = (
                any_integer(catalogue.places[basket[position]]),
                out[start + position],
            )
            result[0], result[1] = _rank(catalogue, scratch, context, place, n_touched)
        leave(catalogue, scratch, basket, n_touched)


@jit_in_place
def fill_held_out_terms(
    catalogue: Catalogue, scratch: Scratch, baskets: Baskets, out: np.ndarray
) -> None:
    """For each entry, given the rest of its basket, what a blend is fitted from.

    That is the kernel's probability of the item, its lift, and the sums of all lifts
    and of their squares.
    """
    for row in range(len(baskets.starts) - 1):
        start = baskets.starts[row]
        basket = baskets.items[start : baskets.starts[row + 1]]
        n_touched = enter(catalogue, scratch, basket)
        for position in range(len(basket)):
            context = hold_out(
                catalogue, scratch, basket, position, n_touched, any_flag(True)
            )
            item, result = basket[position], out[start + position]
            own = kernel_score(catalogue, scratch, len(basket), context.regain, item)
            result[0] = own / context.kernel_total
            result[1] = scratch.lifts[catalogue.places[item]]
            result[2], result[3] = context.lift_sum, context.lift_squares
        leave(catalogue, scratch, basket, n_touched)


@paste
def _rank(
    catalogue: Catalogue,
    scratch: Scratch,
    context: Context,
    target: int,
    n_touched: int,
) -> tuple[int, int]:
    bar = score(catalogue, scratch, context, target)
    scratch.blocked[target] = True
    lows, highs = scratch.brackets[0], scratch.brackets[1]
    ahead = tied = depth = 0
    for tile in range(len(catalogue.screen)):
        if ceiling(catalogue, context, depth) < bar:
            break
        bracket(catalogue, scratch, context, tile)
        n_unsure = 0
        for k in range(TILE):
            ahead += lows[k] > bar
            n_unsure += (lows[k] <= bar) & (highs[k] >= bar)
        for k in range(TILE if n_unsure else 0):
            if (lows[k] <= bar) & (highs[k] >= bar):
                value = score(catalogue, scratch, context, depth + k)
                ahead, tied = ahead + (value > bar), tied + (value == bar)
        depth += TILE
    for slot in range(n_touched):
        place = any_integer(scratch.touched[slot])
        if _may_reach(catalogue, scratch, context, place, depth, bar):
            value = score(catalogue, scratch, context, place)
            ahead, tied = ahead + (value > bar), tied + (value == bar)
    return ahead, tied

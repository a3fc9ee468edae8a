"""The scores of items given one cart, or that cart less one item.

The kernel scores item ``j`` as ``(sum_c P(c | A) d_jc) * gain_j``. Scores stay in these
units, with lifts and extras scaled to match, and are divided by their total at the end.

A caller runs `enter` on a cart, then `focus` or `hold_out`, and last `leave`.
"""

from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.conditioning import condition, gain, multiply, solve
from skdpp._kernel.likelihood import score_missions, softmax
from skdpp._ranking.tables import (
    CEILING,
    FACTOR,
    FREE_GAIN,
    MASS,
    PEAK,
    SCALE,
    TILE,
    Catalogue,
    Room,
)
from skdpp._runtime.compiler import any_integer, paste, subroutine, unsigned
from skdpp._runtime.vectors import add_multiple, copy_row, dot

WHOLE = -1  # `focus` on the whole cart.
_ROUNDING = 1e-4  # Far above the error of a float32 sum over the missions.
_IGNORED_SHARE = 0.03  # Missions that together weigh less are bounded, not summed.


class Extras(NamedTuple):
    """For each cart, what some items get on top of probabilities that sum to 1.

    The items of a row are distinct and not in its cart; -1 is skipped.
    """

    rows: Baskets
    values: np.ndarray


class Cart(NamedTuple):
    items: np.ndarray
    extra_items: np.ndarray
    extra_values: np.ndarray
    n_touched: int


class Context(NamedTuple):
    size: int  # Of the whole cart.
    regain: float  # The gain grows by regain * (z . t_j)^2 for the item left out.
    reach: float  # Times an item's ceiling, a bound on its kernel score.
    n_active: int
    ignored: float  # The part of the reach that the active missions leave out.
    # Sums over the items outside the context:
    kernel_total: float
    lift_sum: float
    lift_squares: float
    rivalled: float  # What a rivalry of 1 would take away; left at 0 if there is none.
    total: float


@paste
def row_of(baskets: Baskets, row: int) -> np.ndarray:
    """A basket's items; none if there are fewer rows."""
    last = len(baskets.starts) - 1
    return baskets.items[
        baskets.starts[min(row, last)] : baskets.starts[min(row + 1, last)]
    ]


@paste
def _touch(room: Room, place: int, n_touched: int) -> int:
    room.touched[n_touched] = place
    is_new = not room.is_touched[place]
    room.is_touched[place] = True
    return n_touched + is_new


@subroutine
def enter(
    catalogue: Catalogue, room: Room, carts: Baskets, extras: Extras, row: int
) -> Cart:
    """Condition on one cart, and add up its lifts."""
    basket, lift = row_of(carts, row), catalogue.lift
    condition(room.work, catalogue.density.traits, basket)
    score_missions(catalogue.density, basket, room.logits)
    n_touched = any_integer(0)
    for item in basket:
        room.blocked[catalogue.places[item]] = True
        entries = slice(lift.starts[item], lift.starts[item + 1])
        places, weights = lift.places[entries], lift.weights[entries]
        for entry in range(len(places)):
            n_touched = _touch(room, places[entry], n_touched)
            room.lifts[places[entry]] += weights[entry]
    extra_items = row_of(extras.rows, row)
    for item in extra_items:
        if item >= 0:
            n_touched = _touch(room, unsigned(catalogue.places[item]), n_touched)
    first = extras.rows.starts[row] if len(extra_items) else 0
    return Cart(basket, extra_items, extras.values[first:], n_touched)


@paste
def leave(catalogue: Catalogue, room: Room, cart: Cart) -> None:
    for item in cart.items:
        room.blocked[catalogue.places[item]] = False
    for slot in range(cart.n_touched):
        place = room.touched[slot]
        room.lifts[place], room.bonuses[place] = 0.0, 0.0
        room.is_touched[place] = False
    for slot in range(room.remembered[0]):
        room.gains[room.remembered[slot + 1]] = 0.0
    room.remembered[0] = 0


@paste
def hold_out(catalogue: Catalogue, room: Room, cart: Cart, position: int) -> None:
    """Prepare to `focus` without one item; ``position`` must count up from 0."""
    if position == 0:
        solve(room.work, len(cart.items))
    # Put the previous item's lift and block back, and take this one's out.
    lift = catalogue.lift
    for moved in range(max(position - 1, 0), position + 1):
        item, sign = cart.items[moved], -1.0 if moved == position else 1.0
        room.blocked[catalogue.places[item]] = sign > 0
        for entry in range(lift.starts[item], lift.starts[item + 1]):
            room.lifts[lift.places[entry]] += sign * lift.weights[entry]


@subroutine
def focus(
    catalogue: Catalogue, room: Room, cart: Cart, left_out: int, needs_total: bool
) -> Context:
    """The context of a cart without its item at ``left_out``, if not `WHOLE`."""
    posterior, z, size = room.posterior, room.slope, len(cart.items)
    n_given, regain = size - (left_out != WHOLE), 0.0
    factors = catalogue.size_factors[min(n_given, len(catalogue.size_factors) - 1)]
    for mission in range(len(posterior)):
        posterior[mission] = room.logits[mission] + factors[mission]
    if left_out != WHOLE:
        item = cart.items[left_out]
        for mission in range(len(posterior)):
            posterior[mission] -= catalogue.density.log_diagonal[item, mission]
        copy_row(z, room.work.rows[left_out])
        traits = catalogue.density.traits[item]
        regain = 1.0 / max(1.0 - dot(z, traits), 1.0 / (1.0 + dot(traits, traits)))
    softmax(posterior, catalogue.density.n_panels)

    scales, reach = catalogue.masses[SCALE], 0.0
    for mission in range(len(posterior)):
        reach += posterior[mission] * scales[mission]
    n_active, ignored, least = 0, 0.0, _IGNORED_SHARE * reach / len(posterior)
    for mission in range(len(posterior)):
        weight = posterior[mission] * scales[mission]
        room.active[n_active] = mission
        n_active += weight >= least
        ignored += weight * (weight < least)

    kernel_total = 1.0
    if needs_total or cart.n_touched:
        kernel_total = _kernel_total(catalogue, room, cart.items, regain)
    lift, count = catalogue.lift, float(max(n_given, 1))
    linear = kernel_total * lift.linear / count**lift.linear_power
    quadratic = kernel_total * lift.quadratic / count**lift.quadratic_power
    lift_sum = lift_squares = rivalled = 0.0
    for slot in range(cart.n_touched):
        place = room.touched[slot]
        f = room.lifts[place] * (not room.blocked[place])
        if f >= 0.0:
            lift_sum += f
            lift_squares += f * f
            room.bonuses[place] = f * (linear + quadratic * f)
        elif not lift.rivalry:
            room.bonuses[place] = 0.0
        else:
            own = kernel_score(catalogue, room, size, regain, catalogue.order[place])
            own *= min(-f / lift.frequencies[place], 1.0)
            rivalled += own
            room.bonuses[place] = -lift.rivalry * own
    blended = kernel_total + linear * lift_sum + quadratic * lift_squares
    total = blended = blended - lift.rivalry * rivalled
    for slot in range(len(cart.extra_items)):
        if cart.extra_items[slot] >= 0:
            extra = blended * cart.extra_values[slot]
            room.bonuses[catalogue.places[cart.extra_items[slot]]] += extra
            total += extra
    return Context(
        size,
        regain,
        reach * (1.0 + _ROUNDING),
        n_active,
        ignored + 1e-30 * reach,  # The constant covers what underflows in float32.
        kernel_total,
        lift_sum,
        lift_squares,
        rivalled,
        total,
    )


@paste
def _kernel_total(
    catalogue: Catalogue, room: Room, basket: np.ndarray, regain: float
) -> float:
    """sum_j d_j (1 + t_j' M t_j) = sum d + tr(M sum d t t'), less the basket's part."""
    z, product, size = room.slope, room.spare, len(basket)
    gross = 0.0
    room.moment[:] = 0.0
    for mission in range(len(room.posterior)):
        weight = room.posterior[mission]
        gross += weight * catalogue.masses[MASS, mission]
        if weight:
            add_multiple(room.moment, weight, catalogue.moments[mission])
    for k in range(len(z)):
        row = room.moment[k * len(z) : (k + 1) * len(z)]
        multiply(room.work, size, row, product)
        gross += product[k] + regain * z[k] * dot(row, z)
    total = gross
    for item in basket:
        if room.blocked[catalogue.places[item]]:
            total -= kernel_score(catalogue, room, size, regain, item)
    if total < 1e-4 * gross:  # Too much has cancelled.
        total = 0.0
        for item in catalogue.order:
            if not room.blocked[catalogue.places[item]]:
                total += kernel_score(catalogue, room, size, regain, item)
    return total


@paste
def kernel_score(
    catalogue: Catalogue, room: Room, size: int, regain: float, item: int
) -> float:
    # A call spells out every array of its arguments, so it passes as few as it can.
    traits, diagonal = catalogue.density.traits, catalogue.diagonal
    scoring = room.work, room.posterior, room.slope, room.gains, room.remembered
    return _kernel_score(scoring, traits, diagonal, size, regain, any_integer(item))


@subroutine
def _kernel_score(
    scoring: tuple,
    traits: np.ndarray,
    diagonal: np.ndarray,
    size: int,
    regain: float,
    item: int,
) -> float:
    work, posterior, slope, gains, remembered = scoring
    if gains[item] == 0.0:
        gains[item] = gain(work, size, traits[item])
        remembered[0] += 1
        remembered[remembered[0]] = item
    blend = 0.0
    for mission in range(len(posterior)):
        blend += posterior[mission] * diagonal[item, mission]
    return blend * (gains[item] + regain * dot(slope, traits[item]) ** 2)


@paste
def score(catalogue: Catalogue, room: Room, context: Context, place: int) -> float:
    item = catalogue.order[place]
    own = kernel_score(catalogue, room, context.size, context.regain, item)
    return (own + room.bonuses[place]) * catalogue.bounds[FACTOR, place]


@paste
def ceiling(catalogue: Catalogue, context: Context, place: int) -> float:
    """No item from ``place`` on has a higher score, but for its bonus."""
    return context.reach * catalogue.bounds[CEILING, place]


@paste
def may_reach(
    catalogue: Catalogue, room: Room, context: Context, place: int, bar: float
) -> bool:
    """Whether a place may be offered, and can score ``bar`` or more."""
    factor = catalogue.bounds[FACTOR, place]
    most = ceiling(catalogue, context, place) + room.bonuses[place] * factor
    return (most * (1.0 + _ROUNDING) >= bar) & (factor > 0) & (not room.blocked[place])


@subroutine
def bracket(catalogue: Catalogue, room: Room, context: Context, tile: int) -> None:
    """Bound the scores in a tile from below and above; closed places get -2."""
    estimates, screen = room.estimates, catalogue.screen[tile]
    for k in range(TILE):
        estimates[k] = 0.0
    for slot in range(context.n_active):
        mission = room.active[slot]
        weight = room.posterior[mission] * catalogue.masses[SCALE, mission]
        share, row = np.float32(weight / context.reach), screen[mission]
        for k in range(TILE):
            estimates[k] += share * row[k]
    span, bounds = slice(tile * TILE, (tile + 1) * TILE), catalogue.bounds
    peaks, free_gains = bounds[PEAK][span], bounds[FREE_GAIN][span]
    factors, bonuses = bounds[FACTOR][span], room.bonuses[span]
    lows, highs, blocked = room.brackets[0], room.brackets[1], room.blocked[span]
    for k in range(TILE):
        least, bonus = context.reach * estimates[k], bonuses[k]
        most = (least + context.ignored * peaks[k]) * free_gains[k]
        least -= _ROUNDING * (least + abs(bonus))
        most += _ROUNDING * (most + abs(bonus))
        is_closed = blocked[k] | (factors[k] == 0.0)
        lows[k] = -2.0 if is_closed else (least + bonus) * factors[k]
        highs[k] = -2.0 if is_closed else (most + bonus) * factors[k]

"""The scores of items given one basket, or that basket less one item.

The kernel scores item ``j`` as ``(sum_c P(c | A) d_jc) * gain_j``. Scores stay in these
units, with the lift scaled to match, and are divided by their total at the end.

A caller runs `enter` on a basket, then `focus` or `hold_out`, and last `leave`.
"""

from typing import NamedTuple

import numpy as np

from skdpp._kernel.conditioning import condition, gain, multiply, solve
from skdpp._kernel.likelihood import score_missions, softmax
from skdpp._ranking.tables import (
    CEILING,
    FREE_GAIN,
    PEAK,
    TILE,
    Catalogue,
    Scratch,
)
from skdpp._runtime.compiler import any_integer, inline, paste, subroutine
from skdpp._runtime.vectors import add_multiple, copy_row, dot

WHOLE = -1  # `focus` on the whole basket.
_ROUNDING = 1e-4  # Far above the error of a float32 sum over the missions.
_IGNORED_SHARE = 0.03  # Missions that together weigh less are bounded, not summed.


class Context(NamedTuple):
    size: int  # Of the whole basket.
    regain: float  # The gain grows by regain * (z . t_j)^2 for the item left out.
    reach: float  # Times an item's ceiling, a bound on its kernel score.
    n_active: int
    ignored: float  # The part of the reach that the active missions leave out.
    kernel_total: float  # The sum of the kernel's scores outside the context.
    lift_sum: float
    lift_squares: float
    linear: float
    quadratic: float


@paste
def enter(catalogue: Catalogue, scratch: Scratch, basket: np.ndarray) -> int:
    """Condition on ``basket``; return the number of places that it lifts."""
    condition(scratch.work, catalogue.density.traits, basket)
    score_missions(catalogue.density, basket, scratch.logits)
    n_touched = any_integer(0)
    for item in basket:
        scratch.blocked[catalogue.places[item]] = True
        for entry in range(
            catalogue.lift_starts[item], catalogue.lift_starts[item + 1]
        ):
            place = catalogue.lift_places[entry]
            scratch.touched[n_touched] = place
            n_touched += scratch.lifts[place] == 0.0
            scratch.lifts[place] += catalogue.lift_weights[entry]
    return n_touched


@subroutine
def leave(
    catalogue: Catalogue, scratch: Scratch, basket: np.ndarray, n_touched: int
) -> None:
    for item in basket:
        scratch.blocked[catalogue.places[item]] = False
    for slot in range(n_touched):
        scratch.lifts[scratch.touched[slot]] = 0.0
    for slot in range(scratch.remembered[0]):
        scratch.gains[scratch.remembered[slot + 1]] = 0.0
    scratch.remembered[0] = 0


@paste
def hold_out(
    catalogue: Catalogue,
    scratch: Scratch,
    basket: np.ndarray,
    position: int,
    n_touched: int,
    needs_total: bool,
) -> Context:
    """`focus` on the basket without one item; ``position`` must count up from 0."""
    if position == 0:
        solve(scratch.work, len(basket))
    # Put the previous item's lift and block back, and take this one's out.
    for moved in range(max(position - 1, 0), position + 1):
        item, sign = basket[moved], -1.0 if moved == position else 1.0
        scratch.blocked[catalogue.places[item]] = sign > 0
        for entry in range(
            catalogue.lift_starts[item], catalogue.lift_starts[item + 1]
        ):
            scratch.lifts[catalogue.lift_places[entry]] += (
                sign * catalogue.lift_weights[entry]
            )
    return focus(catalogue, scratch, basket, position, n_touched, needs_total)


@subroutine
def focus(
    catalogue: Catalogue,
    scratch: Scratch,
    basket: np.ndarray,
    left_out: int,
    n_touched: int,
    needs_total: bool,
) -> Context:
    """The context of ``basket`` without its item at ``left_out``, if not `WHOLE`."""
    posterior, z = scratch.posterior, scratch.slope
    regain = 0.0
    for mission in range(len(posterior)):
        posterior[mission] = scratch.logits[mission]
    if left_out != WHOLE:
        item = basket[left_out]
        for mission in range(len(posterior)):
            posterior[mission] -= catalogue.density.log_diagonal[item, mission]
        copy_row(z, scratch.work.rows[left_out])
        traits = catalogue.density.traits[item]
        regain = 1.0 / max(1.0 - dot(z, traits), 1.0 / (1.0 + dot(traits, traits)))
    softmax(posterior, catalogue.density.n_panels)

    scales, reach = catalogue.masses[1], 0.0
    for mission in range(len(posterior)):
        reach += posterior[mission] * scales[mission]
    n_active, ignored, least = 0, 0.0, _IGNORED_SHARE * reach / len(posterior)
    for mission in range(len(posterior)):
        weight = posterior[mission] * scales[mission]
        scratch.active[n_active] = mission
        n_active += weight >= least
        ignored += weight * (weight < least)

    total = _kernel_total(catalogue, scratch, basket, regain) if needs_total else 1.0
    lift_sum = lift_squares = 0.0
    for slot in range(n_touched):
        place = scratch.touched[slot]
        lift = scratch.lifts[place] * (not scratch.blocked[place])
        lift_sum += lift
        lift_squares += lift * lift
    blend, count = catalogue.blend, float(max(len(basket) - (left_out != WHOLE), 1))
    return Context(
        len(basket),
        regain,
        reach * (1.0 + _ROUNDING),
        n_active,
        ignored + 1e-30 * reach,  # The constant covers what underflows in float32.
        total,
        lift_sum,
        lift_squares,
        total * blend[0] / count ** blend[2],
        total * blend[1] / count ** blend[3],
    )


@paste
def _kernel_total(
    catalogue: Catalogue, scratch: Scratch, basket: np.ndarray, regain: float
) -> float:
    """sum_j d_j (1 + t_j' M t_j) = sum d + tr(M sum d t t'), less the basket's part."""
    z, product, size = scratch.slope, scratch.spare, len(basket)
    gross = 0.0
    scratch.moment[:] = 0.0
    for mission in range(len(scratch.posterior)):
        weight = scratch.posterior[mission]
        gross += weight * catalogue.masses[0, mission]
        if weight:
            add_multiple(scratch.moment, weight, catalogue.moments[mission])
    for k in range(len(z)):
        row = scratch.moment[k * len(z) : (k + 1) * len(z)]
        multiply(scratch.work, size, row, product)
        gross += product[k] + regain * z[k] * dot(row, z)
    total = gross
    for item in basket:
        if scratch.blocked[catalogue.places[item]]:
            total -= kernel_score(catalogue, scratch, size, regain, item)
    if total < 1e-4 * gross:  # Too much has cancelled.
        total = 0.0
        for item in catalogue.order:
            if not scratch.blocked[catalogue.places[item]]:
                total += kernel_score(catalogue, scratch, size, regain, item)
    return total


@inline
def kernel_score(
    catalogue: Catalogue, scratch: Scratch, size: int, regain: float, item: int
) -> float:
    traits = catalogue.density.traits[item]
    if scratch.gains[item] == 0.0:
        scratch.gains[item] = gain(scratch.work, size, traits)
        scratch.remembered[0] += 1
        scratch.remembered[scratch.remembered[0]] = item
    blend, diagonal = 0.0, catalogue.diagonal[item]
    for mission in range(len(diagonal)):
        blend += scratch.posterior[mission] * diagonal[mission]
    return blend * (scratch.gains[item] + regain * dot(scratch.slope, traits) ** 2)


@inline
def bonus(context: Context, lift: float) -> float:
    return lift * (context.linear + context.quadratic * lift)


@inline
def grand_total(context: Context) -> float:
    """The sum of all scores outside the context."""
    lifted = (
        context.linear * context.lift_sum + context.quadratic * context.lift_squares
    )
    return context.kernel_total + lifted


@paste
def score(
    catalogue: Catalogue, scratch: Scratch, context: Context, place: int
) -> float:
    item = catalogue.order[place]
    own = kernel_score(catalogue, scratch, context.size, context.regain, item)
    return own + bonus(context, scratch.lifts[place])


@inline
def ceiling(catalogue: Catalogue, context: Context, place: int) -> float:
    """No item from ``place`` on has a higher kernel score."""
    return context.reach * catalogue.bounds[CEILING, place]


@subroutine
def bracket(
    catalogue: Catalogue, scratch: Scratch, context: Context, tile: int
) -> None:
    """Bound the scores in a tile from below and above; blocked places get -2."""
    estimates, screen = scratch.estimates, catalogue.screen[tile]
    for k in range(TILE):
        estimates[k] = 0.0
    for slot in range(context.n_active):
        mission = scratch.active[slot]
        weight = (
            scratch.posterior[mission] * catalogue.masses[1, mission] / context.reach
        )
        share, row = np.float32(weight), screen[mission]
        for k in range(TILE):
            estimates[k] += share * row[k]
    span = slice(tile * TILE, (tile + 1) * TILE)
    peaks, free_gains = catalogue.bounds[PEAK][span], catalogue.bounds[FREE_GAIN][span]
    lifts, blocked = scratch.lifts[span], scratch.blocked[span]
    lows, highs = scratch.brackets[0], scratch.brackets[1]
    for k in range(TILE):
        estimate, extra = context.reach * estimates[k], bonus(context, lifts[k])
        most = (estimate + context.ignored * peaks[k]) * free_gains[k] + extra
        lows[k] = -2.0 if blocked[k] else (estimate + extra) * (1.0 - _ROUNDING)
        highs[k] = -2.0 if blocked[k] else most * (1.0 + _ROUNDING)

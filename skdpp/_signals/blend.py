"""How much of the pair lift to blend into the DPP's probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from skdpp._data.baskets import Baskets
from skdpp._ranking.ranker import Ranker
from skdpp._ranking.tables import Lift
from skdpp._ranking.targets import Terms

# The logs of the blend's two coefficients, its two exponents, and the rivalry.
_USUAL = np.array([-2.5, 1.0, 0.3, 0.5, 0.3])
_BOUNDS = [(-12, 8), (-12, 8), (-1, 2), (-1, 2), (0, 0.95)]
_PULL = 0.25  # To the usual blend, which decides where there are few baskets or none.


class HeldOut(NamedTuple):
    """Items to be predicted, one entry each."""

    terms: Terms
    frequencies: np.ndarray
    cart_sizes: np.ndarray
    weights: np.ndarray


def blend_loss(blend: np.ndarray, held_out: HeldOut) -> tuple[float, np.ndarray]:
    """The penalised log-loss, and its gradient."""
    terms, weights = held_out.terms, held_out.weights
    log_sizes = np.log(np.maximum(held_out.cart_sizes, 1))
    factors = np.exp(blend[:2, None] - blend[2:4, None] * log_sizes)
    lift = terms.lift.clip(min=0)
    own, total = (
        factors * [lift, lift**2],
        factors * [terms.lift_sum, terms.lift_squares],
    )
    rivalled = terms.kernel * (-terms.lift / held_out.frequencies).clip(0, 1)
    own_sum = terms.kernel + own.sum(axis=0) - blend[4] * rivalled
    total_sum = 1 + total.sum(axis=0) - blend[4] * terms.rivalled
    slopes, gap = (total / total_sum - own / own_sum) * weights, blend - _USUAL
    on_rivalry = weights @ (rivalled / own_sum - terms.rivalled / total_sum)
    return (
        weights @ np.log(total_sum / own_sum) + _PULL * gap @ gap,
        np.r_[slopes.sum(axis=1), -slopes @ log_sizes, on_rivalry] + 2 * _PULL * gap,
    )


def fit_blend(
    ranker: Ranker,
    lift: Lift,
    carts: Baskets,
    rests: Baskets | None,
    n_jobs: int | None,
    *,
    is_linear: bool = False,
) -> tuple[Lift, float]:
    """``lift`` with the blend that best predicts ``rests``, and the kernel's gain.

    The gain is over popularity, in nats a cart. With no ``rests``, each item of a cart
    is predicted from the others.
    """
    assert lift.frequencies is not None
    targets = rests or carts
    held_out = HeldOut(
        ranker.with_lift(lift._replace(rivalry=_USUAL[4])).terms(carts, rests, n_jobs),
        lift.frequencies[targets.items],
        np.repeat(carts.sizes - (rests is None), targets.sizes),
        1 / np.repeat(targets.sizes, targets.sizes),
    )
    bounds = _BOUNDS.copy()
    if is_linear:
        bounds[1] = bounds[1][0], bounds[1][0]
    best = minimize(blend_loss, _USUAL, (held_out,), "L-BFGS-B", True, bounds=bounds)
    blend = np.append(np.exp(best.x[:2]), best.x[2:4])
    gains = np.log(
        held_out.terms.kernel / _by_popularity(lift.frequencies, carts, rests)
    )
    gain = held_out.weights @ gains / max(carts.n_baskets, 1)
    return lift._replace(blend=blend, rivalry=float(best.x[4])), gain


def _by_popularity(
    frequencies: np.ndarray, carts: Baskets, rests: Baskets | None
) -> np.ndarray:
    """Each target's share of the purchases of the items that could join its cart."""
    targets = rests or carts
    own = frequencies[targets.items]
    outside = frequencies.sum() - carts.to_matrix(len(frequencies)) @ frequencies
    return own / (outside.repeat(targets.sizes) + own * (rests is None))

"""The compiled passes over a block of items: to the kernel, and back to gradients."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.vectors import add_multiple, dot, prefetch, scale_row

Tables = tuple[np.ndarray, ...]


class Pull(NamedTuple):
    """All that a minibatch contributes to the gradient, arranged by item."""

    item_starts: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray
    anchors: np.ndarray
    total_anchor: float
    posteriors: np.ndarray
    slopes: np.ndarray
    mission_weights: np.ndarray  # The weight on each mission's normaliser.
    inverses: np.ndarray  # That weight times (I + G_c)^-1.


@jit_in_place
def fill_log_diagonal(
    items: Tables,
    base: np.ndarray,
    mission_bias: np.ndarray,
    out: np.ndarray,
) -> None:
    traits, item_bias, affinity = items
    for item in range(len(out)):
        norm = 1.0 + dot(traits[item], traits[item])
        out[item, 0] = base[item] + item_bias[item, 0] - math.log(norm)
        shared = out[item, 0]
        for mission in range(len(mission_bias)):
            out[item, mission] = (
                shared + mission_bias[mission] + affinity[item, mission]
            )


@jit_in_place
def finish_gradients(
    items: Tables,
    shares: np.ndarray,
    priors: np.ndarray,
    scalars: tuple[float, float, float, float],
    first_item: int,
    pull: Pull,
    out: Tables,
    sums: np.ndarray,
) -> None:
    """Join the normaliser, the baskets and the penalties, item by item.

    With ``B = (I + G)^-1``, the normaliser's slopes are ``2 a B t`` in the traits and
    the marginal ``a + a (1 - a) t' B t`` in ``log d``. ``out`` arrives holding the
    weighted ``a B t`` and ``t' B t``.
    """
    traits, item_bias, affinity = items
    similarity_penalty, affinity_penalty, mean_bias, is_on_sphere = scalars
    n_missions, real = shares.shape[1], shares.dtype.type
    on_mean = value = 0.0
    decay = real(2.0 * affinity_penalty)
    for item in range(len(traits)):
        on_traits, on_quality = out[0][item], out[2][item]
        frequency, base, price = priors[item, 0], priors[item, 1], priors[item, 2]
        scale_row(on_traits, -2.0)
        for mission in range(n_missions):
            share, form = shares[item, mission], on_quality[mission]
            on_quality[mission] = share * (
                share * form - form - pull.mission_weights[mission]
            )

        anchor = pull.total_anchor * frequency
        run = first_item + item
        for slot in range(pull.item_starts[run], pull.item_starts[run + 1]):
            entry, basket = pull.pairs[slot, 0], pull.pairs[slot, 1]
            ahead = min(slot + 6, len(pull.pairs) - 1)
            prefetch(pull.slopes[pull.pairs[ahead, 0]])
            prefetch(pull.posteriors[pull.pairs[ahead, 1]])
            weight = real(pull.weights[basket])
            anchor -= pull.anchors[basket]
            add_multiple(on_traits, 2.0 * weight, pull.slopes[entry])
            for mission in range(n_missions):
                on_quality[mission] += weight * pull.posteriors[basket, mission]

        total = squares = real(0.0)
        for mission in range(n_missions):
            own = affinity[item, mission]
            total += on_quality[mission]
            sums[mission] += on_quality[mission]
            on_quality[mission] -= decay * own
            squares += own * own

        norm = 1.0 + dot(traits[item], traits[item])
        likeness = 1.0 - 1.0 / norm
        radial = 2.0 * (total + 2.0 * similarity_penalty * likeness / norm) / norm
        if is_on_sphere:
            radial = dot(on_traits, traits[item]) / (norm - 1.0)
        add_multiple(on_traits, -radial, traits[item])

        bias = item_bias[item, 0] + mean_bias
        cost = price * math.exp(base + bias)
        out[1][item, 0] = total + anchor - cost
        on_mean += anchor - cost
        value += anchor * bias - cost - affinity_penalty * squares
        value -= similarity_penalty * likeness**2
    sums[-2], sums[-1] = on_mean, value

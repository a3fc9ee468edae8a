"""The compiled passes over a block of items: to the kernel, and back to gradients."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._fit.data import EntriesByItem
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.vectors import add_multiple, dot, scale_row


class ItemTables(NamedTuple):
    """The items' parameters, or their gradient."""

    traits: np.ndarray  # (n_items, K)
    bias: np.ndarray  # (n_items,)
    affinity: np.ndarray  # (n_items, n_missions)

    def take(self, block: slice) -> "ItemTables":
        return ItemTables(self.traits[block], self.bias[block], self.affinity[block])


class ItemPriors(NamedTuple):
    """What counting alone says of each item."""

    frequencies: np.ndarray
    base: np.ndarray  # The log-quality from which biases are measured.
    prices: np.ndarray  # The penalty on a unit of quality.


class Penalties(NamedTuple):
    alpha: float  # Times sum_j quality_j / count_j, on the mean log-likelihood.
    similarity: float  # Times log(n_items) sum_j (|v_j|^2 / L_jj)^2, on the sum.
    affinity: float  # Times |affinity|^2, on the sum.


class BatchTerms(NamedTuple):
    """All that a minibatch contributes to the gradient."""

    by_item: EntriesByItem
    weights: np.ndarray  # The objective's derivative in each basket's log P.
    anchors: np.ndarray
    total_anchor: float
    posteriors: np.ndarray
    slopes: np.ndarray
    mission_weights: np.ndarray  # The weight on each mission's normaliser.
    inverses: np.ndarray  # That weight times (I + G_c)^-1.


@jit_in_place
def fill_log_diagonal(
    items: ItemTables, base: np.ndarray, mission_bias: np.ndarray, out: np.ndarray
) -> None:
    for item in range(len(out)):
        norm = 1.0 + dot(items.traits[item], items.traits[item])
        shared = out.dtype.type(base[item] + items.bias[item] - math.log(norm))
        for mission in range(len(mission_bias)):
            out[item, mission] = (
                shared + mission_bias[mission] + items.affinity[item, mission]
            )


@jit_in_place
def finish_gradients(
    items: ItemTables,
    shares: np.ndarray,
    first_item: int,
    priors: ItemPriors,
    penalties: Penalties,
    mean_bias: float,
    is_on_sphere: bool,
    batch: BatchTerms,
    out: ItemTables,
    on_mission_bias: np.ndarray,
) -> tuple[float, float]:
    """Join the normaliser, the baskets and the penalties, item by item.

    With ``B = (I + G)^-1``, the normaliser's slopes are ``2 a B t`` in the traits and
    the marginal ``a + a (1 - a) t' B t`` in ``log d``. ``out`` arrives holding the
    weighted ``a B t`` and ``t' B t``. Returns the slope in the missions' mean bias,
    and the items' own part of the objective.
    """
    n_missions, real = shares.shape[1], shares.dtype.type
    starts, entries, baskets = batch.by_item
    on_mean = value = 0.0
    decay = real(2.0 * penalties.affinity)
    for row in range(len(shares)):
        item, traits = first_item + row, items.traits[row]
        on_traits, on_quality = out.traits[row], out.affinity[row]
        scale_row(on_traits, -2.0)
        for mission in range(n_missions):
            share, form = shares[row, mission], on_quality[mission]
            on_quality[mission] = share * (
                share * form - form - batch.mission_weights[mission]
            )

        anchor = batch.total_anchor * priors.frequencies[item]
        for slot in range(starts[item], starts[item + 1]):
            basket = baskets[slot]
            weight = real(batch.weights[basket])
            anchor -= batch.anchors[basket]
            add_multiple(on_traits, 2.0 * weight, batch.slopes[entries[slot]])
            for mission in range(n_missions):
                on_quality[mission] += weight * batch.posteriors[basket, mission]

        total = squares = real(0.0)
        for mission in range(n_missions):
            own = items.affinity[row, mission]
            total += on_quality[mission]
            on_mission_bias[mission] += on_quality[mission]
            on_quality[mission] -= decay * own
            squares += own * own

        norm = 1.0 + dot(traits, traits)
        likeness = 1.0 - 1.0 / norm
        radial = 2.0 * (total + 2.0 * penalties.similarity * likeness / norm) / norm
        if is_on_sphere:
            radial = dot(on_traits, traits) / (norm - 1.0)
        add_multiple(on_traits, -radial, traits)

        bias = items.bias[row] + mean_bias
        cost = priors.prices[item] * math.exp(priors.base[item] + bias)
        out.bias[row] = total + anchor - cost
        on_mean += anchor - cost
        value += anchor * bias - cost - penalties.affinity * squares
        value -= penalties.similarity * likeness * likeness
    return on_mean, value

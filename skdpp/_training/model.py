"""The kernel while it is being learned: parameters, penalties and their gradient.

Item ``j`` has quality ``q = L_jj`` in mission ``c``, and ``d = q / (1 + |t_j|^2)``:

    log q = logit(frequency_j) + item_bias_j + mission_bias_c + affinity_jc.

So traits set only how alike items are, and quality is measured from popularity.
"""

import math
from typing import NamedTuple

import numpy as np

from skdpp._algebra.likelihood import Density, Evidence
from skdpp._algebra.normaliser import normaliser_terms, quadratic_forms, sum_terms
from skdpp._input.baskets import Baskets
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.threads import Workers, spans
from skdpp._runtime.vectors import add_multiple, aligned_zeros, dot, prefetch, scale_row
from skdpp._training.data import Census, entries_by_item

TRAIT_NORM_LIMIT = 1e3  # d is at least a millionth of the quality.
_BLOCK_CELLS = 2**16  # A block's tables fit in a core's own cache.


class Parameters(NamedTuple):
    traits: np.ndarray  # (n_items, K)
    item_bias: np.ndarray  # (n_items, 1)
    affinity: np.ndarray  # (n_items, n_missions)
    mission_bias: np.ndarray  # (n_missions, 1)
    mission_logits: np.ndarray  # (n_missions, 1)


class Penalties(NamedTuple):
    alpha: float  # Times sum_j quality_j / count_j, on the mean log-likelihood.
    similarity: float  # Times log(n_items) sum_j (|v_j|^2 / L_jj)^2, on the sum.
    affinity: float  # Times |affinity|^2, on the sum.


class Weights(NamedTuple):
    """An objective's verdict on a minibatch, as a value to maximise.

    ``anchors`` take the noise out of the gradient of quality. A basket that is known
    to hold item ``j`` with probability ``frequency_j`` adds
    ``anchor * (frequency_j - [j in basket])`` to it: nothing on average, and the
    opposite of its own noise when its anchor equals its weight.
    """

    value: float
    baskets: np.ndarray  # d value / d log P(basket)
    anchors: np.ndarray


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


class Model:
    """Parameters, and the tables that `refresh` derives from them."""

    def __init__(
        self,
        parameters: Parameters,
        census: Census,
        penalties: Penalties,
        *,
        diagonal: bool = True,
        n_panels: int = 1,
    ) -> None:
        self.parameters, self.diagonal, self.n_panels = parameters, diagonal, n_panels
        self.n_items, self.n_missions = parameters.affinity.shape
        self.dtype = parameters.traits.dtype
        frequencies, size = census.frequencies, census.sample_size
        self.log_odds = census.log_odds
        # Per item: its frequency, its log-odds, and the penalty on a unit of quality.
        self._priors = np.column_stack(
            [frequencies, self.log_odds, penalties.alpha / (frequencies * size)]
        )
        self._penalties = (
            penalties.similarity * diagonal * math.log(self.n_items) / size,
            penalties.affinity / (size * n_panels),
        )
        self._log_diagonal = aligned_zeros(parameters.affinity.shape, self.dtype)
        self._shares = aligned_zeros(parameters.affinity.shape, self.dtype)
        width = parameters.traits.shape[1]
        self.blocks = spans(
            self.n_items, max(_BLOCK_CELLS // max(width, self.n_missions), 64)
        )

    def refresh(self, workers: Workers) -> None:
        """Bring `density` up to date with the parameters."""
        traits, item_bias, affinity, mission_bias, logits = self.parameters
        panels = logits.reshape(self.n_panels, -1).astype(np.float64)
        log_weights = (
            panels - np.logaddexp.reduce(panels, axis=1, keepdims=True)
        ).ravel()
        self.log_weights = log_weights - math.log(self.n_panels)
        self.mission_weights = np.exp(self.log_weights)
        self._mean_bias = float(self.mission_weights @ mission_bias[:, 0])

        def refresh_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
            log_diagonal = self._log_diagonal[block]
            _fill_log_diagonal(
                traits[block],
                self.log_odds[block],
                item_bias[block],
                affinity[block],
                mission_bias[:, 0],
                log_diagonal,
            )
            return normaliser_terms(
                traits[block], np.exp(log_diagonal), self._shares[block]
            )

        logs, self._matrices, _ = sum_terms(workers.map(refresh_block, self.blocks))
        self.density = Density(
            traits, self._log_diagonal, log_weights - logs, self.n_panels
        )

    def qualities(self) -> np.ndarray:
        """L_jj, for a model of one mission."""
        return np.exp(self.log_odds + self.parameters.item_bias[:, 0])

    def pull(self, baskets: Baskets, evidence: Evidence, weights: Weights) -> Pull:
        on_missions = weights.baskets.astype(self.dtype) @ evidence.posteriors
        return Pull(
            *entries_by_item(baskets, self.n_items),
            weights.baskets,
            weights.anchors,
            weights.anchors.sum(),
            evidence.posteriors,
            evidence.slopes,
            on_missions,
            (on_missions[:, None, None] * np.linalg.inv(self._matrices)).astype(
                self.dtype
            ),
        )

    def item_gradients(
        self, block: slice, pull: Pull
    ) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The gradient of a block's traits, bias and affinity, and its sums.

        The sums are the gradient of each mission's bias, then of the mean bias, then
        the block's own part of the objective.
        """
        traits, item_bias, affinity = (table[block] for table in self.parameters[:3])
        shares = self._shares[block]
        forms, products = quadratic_forms(traits, pull.inverses, shares)
        bias_gradient, sums = np.empty_like(item_bias), np.zeros(self.n_missions + 2, self.dtype)
        _finish_gradients(
            (traits, item_bias, affinity),
            shares,
            self._priors[block],
            (*self._penalties, self._mean_bias, float(not self.diagonal)),
            block.start,
            pull,
            (products, bias_gradient, forms),
            sums,
        )
        return (products, bias_gradient, forms), sums

    def mission_gradients(self, pull: Pull, sums: np.ndarray) -> tuple[np.ndarray, ...]:
        """The gradient of the missions' bias and logits, from all blocks' sums."""
        weights, on_mean = self.mission_weights, sums[-2]
        on_logs = (
            pull.mission_weights
            + on_mean * weights * self.parameters.mission_bias[:, 0]
        )
        panel_totals = on_logs.reshape(self.n_panels, -1).sum(axis=1) * self.n_panels
        on_logits = on_logs - weights * panel_totals.repeat(
            len(weights) // self.n_panels
        )
        on_bias = sums[:-2] + weights * on_mean
        return on_bias.astype(self.dtype)[:, None], on_logits.astype(self.dtype)[
            :, None
        ]


@jit_in_place
def _fill_log_diagonal(
    traits: np.ndarray,
    log_odds: np.ndarray,
    item_bias: np.ndarray,
    affinity: np.ndarray,
    mission_bias: np.ndarray,
    out: np.ndarray,
) -> None:
    for item in range(len(out)):
        norm = 1.0 + dot(traits[item], traits[item])
        out[item, 0] = log_odds[item] + item_bias[item, 0] - math.log(norm)
        shared = out[item, 0]
        for mission in range(len(mission_bias)):
            out[item, mission] = (
                shared + mission_bias[mission] + affinity[item, mission]
            )


@jit_in_place
def _finish_gradients(
    parameters: tuple[np.ndarray, np.ndarray, np.ndarray],
    shares: np.ndarray,
    priors: np.ndarray,
    scalars: tuple[float, float, float, float],
    first_item: int,
    pull: Pull,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    """Join the normaliser, the baskets and the penalties, item by item.

    With ``B = (I + G)^-1``, the normaliser's slopes are ``2 a B t`` in the traits and
    the marginal ``a + a (1 - a) t' B t`` in ``log d``. ``out`` arrives holding the
    weighted ``a B t`` and ``t' B t``.
    """
    traits, item_bias, affinity = parameters
    similarity_penalty, affinity_penalty, mean_bias, is_on_sphere = scalars
    n_missions, real = shares.shape[1], shares.dtype.type
    on_mean = value = 0.0
    decay = real(2.0 * affinity_penalty)
    for item in range(len(traits)):
        on_traits, on_quality = out[0][item], out[2][item]
        frequency, log_odds, price = priors[item, 0], priors[item, 1], priors[item, 2]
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
        cost = price * math.exp(log_odds + bias)
        out[1][item, 0] = total + anchor - cost
        on_mean += anchor - cost
        value += anchor * bias - cost - affinity_penalty * squares
        value -= similarity_penalty * likeness**2
    sums[-2], sums[-1] = on_mean, value

"""What a learner maximises.

An objective turns a minibatch into the baskets to score, and their log-probabilities
into `ObjectiveTerms`, from which every gradient follows. Maximum likelihood,
contrastive estimation and NCE differ in nothing else.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.special import expit

from skdpp._data.baskets import Baskets
from skdpp._fit.data import WeightedBaskets
from skdpp._fit.model import Model, ObjectiveTerms
from skdpp._fit.negatives import GIVEN_FLOOR, Negatives, ProductNegatives
from skdpp._kernel.checks import check_subsets
from skdpp._runtime.threads import Workers

Weigh = Callable[[np.ndarray], ObjectiveTerms]


class Objective(Protocol):
    def __call__(
        self,
        positives: WeightedBaskets,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> tuple[Baskets, Weigh]: ...


def maximum_likelihood(
    positives: WeightedBaskets, *_: Any, **__: Any
) -> tuple[Baskets, Weigh]:
    """mean log P(A+): equation 2."""
    baskets, weights = positives
    return baskets, lambda log_p: ObjectiveTerms(weights @ log_p, weights, weights)


def mean_over_baskets(
    gain: Callable[[np.ndarray], np.ndarray], slope: Callable[[np.ndarray], np.ndarray]
) -> Objective:
    """The objective mean gain(log P(A+)), for a ``gain`` whose derivative is given."""

    def objective(
        positives: WeightedBaskets, *_: Any, **__: Any
    ) -> tuple[Baskets, Weigh]:
        baskets, weights = positives
        return baskets, lambda log_p: ObjectiveTerms(
            weights @ gain(log_p), weights * slope(log_p), np.zeros_like(weights)
        )

    return objective


def baskets_of(columns: Any, n_items: int) -> Baskets:
    """Lists of columns as baskets, checked, since compiled code will index by them."""
    return check_subsets(columns, n_items)


class ContrastiveEstimation:
    """mean log P(A+) - weight * mean log (P(A-) + floor * Q(A-)).

    Q is the law of independent items. Without the floor, the objective could grow for
    ever by taking one negative's probability to 0 (Remark 2). It is scaled by
    1 + ratio, so that with the usual weight the normaliser, and with it the penalties,
    count as they do in the likelihood.
    """

    def __init__(
        self,
        sources: Sequence[tuple[Negatives, float]],
        ratio: float,
        weight: float,
        independent: ProductNegatives,
        calibrate: bool,
    ) -> None:
        self._sources, self._ratio, self._weight = sources, ratio, weight
        self._independent, self._calibrate = independent, calibrate

    def __call__(
        self,
        positives: WeightedBaskets,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> tuple[Baskets, Weigh]:
        baskets, weights = positives.baskets, positives.weights * (1 + self._ratio)
        parts, part_weights, log_floors, anchored = [], [], [], []
        for source, share in self._sources:
            count = math.ceil(share * self._ratio * baskets.n_baskets)
            drawn = source.draw(positives, count, model, rng, workers)
            parts.append(drawn.baskets)
            part_weights.append(drawn.weights * (self._weight * share * weights.sum()))
            anchored.append(np.full(count, self._calibrate and source.is_generated))
            log_floors.append(np.full(count, source.log_floor))
        negatives, against = Baskets.join(parts), np.concatenate(part_weights)
        log_floor = np.concatenate(log_floors) + self._independent.log_probabilities(
            negatives
        )

        def weigh(log_p: np.ndarray) -> ObjectiveTerms:
            positive, negative = log_p[: len(weights)], log_p[len(weights) :]
            pushes = -against * expit(negative - log_floor)
            return ObjectiveTerms(
                weights @ positive - against @ np.logaddexp(negative, log_floor),
                np.concatenate([weights, pushes]),
                np.concatenate([weights, pushes * np.concatenate(anchored)]),
            )

        return Baskets.join([baskets, negatives]), weigh


class WithRejectedSets:
    """Another objective, less ``weight * mean log (det S_A + floor)`` over the sets.

    ``S`` is the kernel scaled to a unit diagonal, so ``det S_A`` is the chance that the
    items of ``A`` meet, whatever their qualities:

        log det S_A = log P(A) - log P({}) - sum_j (log P({j}) - log P({})).
    """

    def __init__(
        self, objective: Objective, sets: Baskets, ratio: float, weight: float
    ) -> None:
        self._objective, self._sets = objective, sets
        self._ratio, self._weight = ratio, weight

    def __call__(
        self,
        positives: WeightedBaskets,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> tuple[Baskets, Weigh]:
        baskets, weigh_baskets = self._objective(positives, model, rng, workers)
        sets, count = self._sets, math.ceil(self._ratio * len(positives.weights))
        if count < sets.n_baskets:
            sets = sets.take(rng.choice(sets.n_baskets, count, replace=False))
        singles = Baskets(np.arange(len(sets.items) + 1, dtype=np.int64), sets.items)
        empty = Baskets.of_sizes(np.zeros(1, np.int64))
        cuts = np.cumsum([part.n_baskets for part in (baskets, sets, singles)])
        weight = self._weight * positives.weights.sum() / sets.n_baskets
        log_floor = math.log(GIVEN_FLOOR)

        def weigh(log_p: np.ndarray) -> ObjectiveTerms:
            own, of_sets, of_singles, of_empty = np.split(log_p, cuts)
            apart = np.add.reduceat(of_singles - of_empty, sets.starts[:-1])
            log_volumes = of_sets - of_empty - apart
            on_sets = -weight * expit(log_volumes - log_floor)
            on_singles = -on_sets.repeat(sets.sizes)
            added = np.r_[on_sets, on_singles, on_sets @ (sets.sizes - 1)]
            terms = weigh_baskets(own)
            return ObjectiveTerms(
                terms.value - weight * np.logaddexp(log_volumes, log_floor).sum(),
                np.append(terms.derivatives, added),
                np.append(terms.anchors, np.zeros_like(added)),
            )

        return Baskets.join([baskets, sets, singles, empty]), weigh


class NoiseContrastiveEstimation:
    """Equations 7 and 8: tell baskets from draws of independent items.

    It is scaled so that, where the model equals the noise, its gradient is that of
    the likelihood; the penalties then mean the same for every learner.
    """

    def __init__(self, noise: ProductNegatives, ratio: float) -> None:
        self._noise, self._ratio = noise, ratio

    def __call__(
        self,
        positives: WeightedBaskets,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> tuple[Baskets, Weigh]:
        ratio, weights = self._ratio, positives.weights
        count = math.ceil(ratio * len(weights))
        noise = self._noise.draw(positives, count, model, rng, workers)
        baskets = Baskets.join([positives.baskets, noise.baskets])
        threshold = self._noise.log_probabilities(baskets) + math.log(ratio)
        anchors = np.concatenate([weights, -weights.sum() * noise.weights])
        signs = np.sign(anchors)
        sizes = np.where(signs > 0, anchors / ratio, -anchors) * (1 + ratio)

        def weigh(log_p: np.ndarray) -> ObjectiveTerms:
            margins = signs * (log_p - threshold)
            value = -sizes @ np.logaddexp(0, -margins)
            return ObjectiveTerms(value, signs * sizes * expit(-margins), anchors)

        return baskets, weigh

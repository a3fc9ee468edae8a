"""The steps uphill: Adam's for traits and biases, and Newton's for affinities."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._fit.item_loops import ItemTables
from skdpp._fit.model import TRAIT_NORM_LIMIT, MissionTables, Model
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.vectors import add_multiple, dot, scale_row

_MEAN_DECAY, _SQUARE_DECAY = 0.8, 0.98
_EPSILON = 1e-12
# Steps relative to the learning rate.
_BIAS_RATE, _LOGIT_RATE = 0.1, 0.2
_LEAST_CURVATURE = 1e-9  # It stops an unpenalised affinity on its way to -infinity.


class Moments(NamedTuple):
    """Adam's running mean and mean square of each gradient, stacked on a first axis."""

    traits: np.ndarray
    item_bias: np.ndarray
    mission_bias: np.ndarray
    mission_logits: np.ndarray


class Rates(NamedTuple):
    adam: float
    newton: float  # The share of a whole Newton step.


class Optimiser:
    """Gradient ascent on a `Model`; ``moments`` and ``n_steps`` carry a run over."""

    def __init__(
        self,
        model: Model,
        trait_rate: float,
        moments: Moments | None = None,
        n_steps: int = 0,
    ) -> None:
        self._model, self._trait_rate, self.n_steps = model, trait_rate, n_steps
        tables = model.items.traits, model.items.bias, *model.missions
        self.moments = Moments(*(np.zeros((2, *t.shape), t.dtype) for t in tables))
        for own, earlier in zip(self.moments, moments or (), strict=False):
            own[tuple(map(slice, earlier.shape))] = earlier  # The catalogue may grow.

    def begin_step(self, rates: Rates, share: float) -> None:
        self.n_steps += 1
        correction = math.sqrt(1 - _SQUARE_DECAY**self.n_steps) / (
            1 - _MEAN_DECAY**self.n_steps
        )
        self._rates = Rates(share * rates.adam * correction, share * rates.newton)

    def move_items(self, block: slice, gradients: ItemTables) -> None:
        model, rate = self._model, self._rates.adam
        items = model.items.take(block)
        if model.n_missions > 1:
            _move_affinity(
                items,
                gradients.affinity,
                model.shares[block],
                model.mission_weights.astype(model.dtype),
                2 * model.penalties.affinity + _LEAST_CURVATURE,
                self._rates.newton,
            )
        steps = _direction(gradients.traits, self.moments.traits[:, block])
        _move_traits(items.traits, steps, rate * self._trait_rate, not model.diagonal)
        steps = _direction(gradients.bias, self.moments.item_bias[:, block])
        items.bias[:] += rate * _BIAS_RATE * steps

    def move_missions(self, gradients: MissionTables) -> None:
        missions, moments, rate = self._model.missions, self.moments, self._rates.adam
        steps = _direction(gradients.bias, moments.mission_bias)
        missions.bias[:] += rate * _BIAS_RATE * steps
        steps = _direction(gradients.logits, moments.mission_logits)
        missions.logits[:] += rate * _LOGIT_RATE * steps


def _direction(gradient: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Update the moments, and overwrite the gradient with Adam's direction."""
    mean, square = moments
    _to_direction(gradient.ravel(), mean.ravel(), square.ravel())
    return gradient


@jit_in_place
def _to_direction(gradient: np.ndarray, mean: np.ndarray, square: np.ndarray) -> None:
    real = gradient.dtype.type
    for k in range(len(gradient)):
        slope = gradient[k]
        mean[k] = slope + real(_MEAN_DECAY) * (mean[k] - slope)
        square[k] = slope * slope + real(_SQUARE_DECAY) * (square[k] - slope * slope)
        gradient[k] = mean[k] / (np.sqrt(square[k]) + real(_EPSILON))


@jit_in_place
def _move_traits(
    traits: np.ndarray, steps: np.ndarray, scale: float, is_on_sphere: bool
) -> None:
    """Move each row in proportion to its length."""
    for item in range(len(traits)):
        row = traits[item]
        add_multiple(row, scale * math.sqrt(1.0 + dot(row, row)), steps[item])
        length = math.sqrt(dot(row, row))
        if is_on_sphere or length > TRAIT_NORM_LIMIT:
            scale_row(row, TRAIT_NORM_LIMIT / length)


@jit_in_place
def _move_affinity(
    items: ItemTables,
    gradient: np.ndarray,
    shares: np.ndarray,
    mission_weights: np.ndarray,
    penalty_curvature: float,
    rate: float,
) -> None:
    """Add ``s / (h + |s|)`` for ``s = rate * gradient``: Newton's step, kept under 1.

    The curvature ``h`` is about the share of baskets that are of the mission and hold
    the item. So, unlike Adam, this needs no moments and trusts a rare item no further
    than its count allows.
    """
    real = shares.dtype.type
    for item in range(len(shares)):
        norm = real(1.0 + dot(items.traits[item], items.traits[item]))
        for mission in range(len(mission_weights)):
            held, rest = shares[item, mission] * norm, real(1) - shares[item, mission]
            curvature = mission_weights[mission] * held * rest / (held + rest)
            step = real(rate) * gradient[item, mission]
            items.affinity[item, mission] += step / (
                curvature + real(penalty_curvature) + abs(step)
            )

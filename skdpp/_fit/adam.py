"""Adam's steps, with each row of traits moving in proportion to its length."""

import math

import numpy as np

from skdpp._fit.model import TRAIT_NORM_LIMIT, Model
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.vectors import add_multiple, aligned_zeros, dot, scale_row

_DECAYS = 0.8, 0.98
_EPSILON = 1e-12
# The step of each table of `Parameters`, relative to the learning rate.
_RATES = 1.0, 0.1, 1.0, 0.1, 0.2


class Adam:
    """Gradient ascent on a `Model`; ``moments`` and ``n_steps`` carry a run over."""

    def __init__(
        self,
        model: Model,
        trait_rate: float,
        moments: list[np.ndarray] | None = None,
        n_steps: int = 0,
    ) -> None:
        self._model, self._trait_rate, self.n_steps = model, trait_rate, n_steps
        self.moments = [
            aligned_zeros((2, *table.shape), table.dtype) for table in model.parameters
        ]
        for own, earlier in zip(self.moments, moments or (), strict=False):
            own[:] = earlier

    def begin_step(self, learning_rate: float) -> None:
        self.n_steps += 1
        first, second = (1 - decay**self.n_steps for decay in _DECAYS)
        self._step = learning_rate * math.sqrt(second) / first

    def move_items(self, block: slice, gradients: tuple[np.ndarray, ...]) -> None:
        model = self._model
        on_traits, on_bias, on_affinity = gradients
        scale = self._step * _RATES[0] * self._trait_rate
        self._precondition(0, block, on_traits)
        _move_traits(
            model.parameters.traits[block], on_traits, scale, not model.diagonal
        )
        self._move(1, block, on_bias)
        if model.n_missions > 1:
            self._move(2, block, on_affinity)

    def move_missions(self, gradients: tuple[np.ndarray, ...]) -> None:
        for table, gradient in enumerate(gradients, start=3):
            self._move(table, slice(None), gradient)

    def _precondition(
        self, table: int, rows: slice, gradient: np.ndarray, step: float = 1.0
    ) -> None:
        mean, square = self.moments[table]
        constants = np.array([*_DECAYS, _EPSILON, step], gradient.dtype)
        _to_step(gradient.ravel(), mean[rows].ravel(), square[rows].ravel(), constants)

    def _move(self, table: int, rows: slice, gradient: np.ndarray) -> None:
        self._precondition(table, rows, gradient, self._step * _RATES[table])
        self._model.parameters[table][rows] += gradient


@jit_in_place
def _to_step(
    gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, constants: np.ndarray
) -> None:
    """Update the two moments, and overwrite the gradient with the step."""
    first, second, epsilon, step = (
        constants[0],
        constants[1],
        constants[2],
        constants[3],
    )
    for k in range(len(gradient)):
        slope = gradient[k]
        mean[k] = slope + first * (mean[k] - slope)
        square[k] = slope * slope + second * (square[k] - slope * slope)
        gradient[k] = step * mean[k] / (np.sqrt(square[k]) + epsilon)


@jit_in_place
def _move_traits(
    traits: np.ndarray, steps: np.ndarray, scale: float, is_on_sphere: bool
) -> None:
    for item in range(len(traits)):
        row = traits[item]
        add_multiple(row, scale * math.sqrt(1.0 + dot(row, row)), steps[item])
        length = math.sqrt(dot(row, row))
        if is_on_sphere or length > TRAIT_NORM_LIMIT:
            scale_row(row, TRAIT_NORM_LIMIT / length)

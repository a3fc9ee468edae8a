"""The kernel while it is being learned: parameters, penalties and their gradient.

Item ``j`` has quality ``q = L_jj`` in mission ``c``, and ``d = q / (1 + |t_j|^2)``:

    log q = base_j + item_bias_j + mission_bias_c + affinity_jc.

So traits set only how alike items are, and quality is measured from the base that
popularity alone gives.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from skdpp._fit.data import ByItem, Census
from skdpp._fit.item_loops import Pull, Tables, fill_log_diagonal, finish_gradients
from skdpp._kernel.likelihood import Density, Evidence
from skdpp._kernel.normaliser import normaliser_terms, quadratic_forms, sum_terms
from skdpp._runtime.threads import Workers, spans
from skdpp._runtime.vectors import aligned_zeros

TRAIT_NORM_LIMIT = 1e3  # d is at least a millionth of the quality.
_BLOCK_CELLS = 2**17  # A block's tables fit in a core's own cache.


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
        self.base, size = census.base_log_qualities(penalties.alpha), census.sample_size
        prices = census.prices(penalties.alpha)
        self._priors = np.column_stack([census.frequencies, self.base, prices])
        self._penalties = (
            penalties.similarity * diagonal * math.log(self.n_items) / size,
            penalties.affinity / (size * n_panels),
        )
        self._log_diagonal = aligned_zeros(parameters.affinity.shape, self.dtype)
        self._shares = aligned_zeros(parameters.affinity.shape, self.dtype)
        width = parameters.traits.shape[1]
        # Each block leaves a K by K moment for every mission, so none is very short.
        n_rows = max(_BLOCK_CELLS // max(width, self.n_missions), 4 * width, 64)
        self.blocks = spans(self.n_items, n_rows)

    def refresh(self, workers: Workers) -> None:
        """Bring `density` up to date with the parameters."""
        self.gather(workers.map(self.refresh_block, self.blocks))

    def refresh_block(self, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """Update a block's tables, and give its terms of the normaliser."""
        items = tuple(table[block] for table in self.parameters[:3])
        log_diagonal, mission_bias = self._log_diagonal[block], self.parameters[3]
        fill_log_diagonal(items, self.base[block], mission_bias[:, 0], log_diagonal)
        return normaliser_terms(items[0], np.exp(log_diagonal), self._shares[block])

    def gather(self, terms: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Finish a refresh, from the terms of every block."""
        traits, _, _, mission_bias, logits = self.parameters
        panels = logits.reshape(self.n_panels, -1).astype(np.float64)
        panels -= np.logaddexp.reduce(panels, axis=1, keepdims=True)
        self.log_weights = panels.ravel() - math.log(self.n_panels)
        self.mission_weights = np.exp(self.log_weights)
        self._mean_bias = float(self.mission_weights @ mission_bias[:, 0])
        logs, self._matrices, _ = sum_terms(terms)
        log_priors = panels.ravel() - logs
        self.density = Density(traits, self._log_diagonal, log_priors, self.n_panels)

    def qualities(self) -> np.ndarray:
        """L_jj, for a model of one mission."""
        return np.exp(self.base + self.parameters.item_bias[:, 0])

    def pull(self, by_item: ByItem, evidence: Evidence, weights: Weights) -> Pull:
        on_missions = weights.baskets.astype(self.dtype) @ evidence.posteriors
        inverses = np.linalg.inv(self._matrices) * on_missions[:, None, None]
        return Pull(
            *by_item,
            weights.baskets,
            weights.anchors,
            weights.anchors.sum(),
            evidence.posteriors,
            evidence.slopes,
            on_missions,
            inverses.astype(self.dtype),
        )

    def item_gradients(self, block: slice, pull: Pull) -> tuple[Tables, np.ndarray]:
        """The gradient of a block's traits, bias and affinity, and its sums.

        The sums are the gradient of each mission's bias, then of the mean bias, then
        the block's own part of the objective.
        """
        items = tuple(table[block] for table in self.parameters[:3])
        shares, priors = self._shares[block], self._priors[block]
        forms, products = quadratic_forms(items[0], pull.inverses, shares)
        gradients: Any = products, np.empty_like(items[1]), forms
        sums = np.zeros(self.n_missions + 2, self.dtype)
        scalars = *self._penalties, self._mean_bias, float(not self.diagonal)
        finish_gradients(
            items, shares, priors, scalars, block.start, pull, gradients, sums
        )
        return gradients, sums

    def mission_gradients(self, pull: Pull, sums: np.ndarray) -> Tables:
        """The gradient of the missions' bias and logits, from all blocks' sums."""
        weights, bias = self.mission_weights, self.parameters.mission_bias[:, 0]
        on_bias = sums[:-2] + sums[-2] * weights
        on_logs = (pull.mission_weights + sums[-2] * weights * bias).reshape(
            self.n_panels, -1
        )
        within_panels = weights.reshape(on_logs.shape) * self.n_panels
        on_logits = on_logs - within_panels * on_logs.sum(axis=1, keepdims=True)
        return tuple(
            on.astype(self.dtype).reshape(-1, 1) for on in (on_bias, on_logits)
        )

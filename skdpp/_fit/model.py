"""The kernel while it is being learned: parameters, penalties and their gradient.

Item ``j`` has quality ``q = L_jj`` in mission ``c``, and ``d = q / (1 + |t_j|^2)``:

    log q = base_j + item_bias_j + mission_bias_c + affinity_jc.

So traits set only how alike items are, and quality is measured from the base that
popularity alone gives.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skdpp._fit.data import EntriesByItem
from skdpp._fit.item_loops import (
    BatchTerms,
    ItemPriors,
    ItemTables,
    Penalties,
    fill_log_diagonal,
    finish_gradients,
)
from skdpp._fit.popularity import Popularity
from skdpp._kernel.likelihood import BasketScores, Density
from skdpp._kernel.normaliser import (
    NormaliserTerms,
    normaliser_terms,
    quadratic_forms,
    sum_terms,
)
from skdpp._runtime.threads import Workers, spans
from skdpp._runtime.vectors import aligned_zeros

TRAIT_NORM_LIMIT = 1e3  # d is at least a millionth of the quality.
_BLOCK_CELLS = 2**17  # A block's tables stay in cache from one pass to the next.
_MIN_BLOCK_ROWS = 64


class MissionTables(NamedTuple):
    """The missions' parameters, or their gradient; each is (n_missions,)."""

    bias: np.ndarray
    logits: np.ndarray


class Parameters(NamedTuple):
    items: ItemTables
    missions: MissionTables


class ObjectiveTerms(NamedTuple):
    """An objective on one minibatch, as a value to maximise.

    ``anchors`` take the noise out of the gradient of quality. A basket that is known
    to hold item ``j`` with probability ``frequency_j`` adds
    ``anchor * (frequency_j - [j in basket])`` to it: nothing on average, and the
    opposite of its own noise when its anchor equals its derivative.
    """

    value: float
    derivatives: np.ndarray  # d value / d log P(basket)
    anchors: np.ndarray


class BlockSums(NamedTuple):
    """What a block of items adds to the missions' gradient, and to the objective."""

    on_mission_bias: np.ndarray
    on_mean_bias: float
    value: float


class Model:
    """Parameters, and the tables that `refresh` derives from them."""

    def __init__(
        self,
        parameters: Parameters,
        popularity: Popularity,
        penalties: Penalties,
        *,
        diagonal: bool = True,
        n_panels: int = 1,
    ) -> None:
        self.items, self.missions = parameters
        self.diagonal, self.n_panels = bool(diagonal), n_panels
        self.n_items, self.n_missions = shape = self.items.affinity.shape
        self.dtype, size = self.items.traits.dtype, popularity.sample_size
        self.priors = ItemPriors(
            popularity.frequencies,
            popularity.base_log_qualities(penalties.alpha),
            popularity.prices(penalties.alpha),
        )
        self.penalties = Penalties(  # As they weigh on the mean log-likelihood.
            float(penalties.alpha),
            penalties.similarity * diagonal * math.log(self.n_items) / size,
            penalties.affinity / (size * n_panels),
        )
        self.shares = aligned_zeros(shape, self.dtype)  # d / (1 + d)
        self._log_diagonal = aligned_zeros(shape, self.dtype)
        width = self.items.traits.shape[1]
        # Each block leaves a K by K moment for every mission, so none is very short.
        n_rows = max(_BLOCK_CELLS // max(width, self.n_missions), 4 * width)
        self.blocks = spans(self.n_items, max(n_rows, _MIN_BLOCK_ROWS))

    def refresh(self, workers: Workers) -> None:
        """Bring `density` up to date with the parameters."""
        self.gather(workers.map(self.refresh_block, self.blocks))

    def refresh_block(self, block: slice) -> NormaliserTerms:
        """Update a block's tables, and give its terms of the normaliser."""
        items, logs = self.items.take(block), self._log_diagonal[block]
        fill_log_diagonal(items, self.priors.base[block], self.missions.bias, logs)
        shares = self.shares[block]
        return normaliser_terms(items.traits, np.exp(logs, out=shares), shares)

    def gather(self, terms: Sequence[NormaliserTerms]) -> None:
        """Finish a refresh, from the terms of every block."""
        panels = self.missions.logits.reshape(self.n_panels, -1).astype(np.float64)
        panels -= np.logaddexp.reduce(panels, axis=1, keepdims=True)
        self.log_weights = panels.ravel() - math.log(self.n_panels)
        self.mission_weights = np.exp(self.log_weights)
        self._mean_bias = float(self.mission_weights @ self.missions.bias)
        self._normalisers = sum_terms(terms)
        log_priors = panels.ravel() - self._normalisers.logs
        self.density = Density(
            self.items.traits, self._log_diagonal, log_priors, self.n_panels
        )

    def log_qualities(self) -> np.ndarray:
        """log L_jj, as (n_items, n_missions)."""
        logs = self.items.affinity + self.missions.bias
        logs += (self.priors.base + self.items.bias).astype(self.dtype)[:, None]
        return logs

    def batch_terms(
        self, by_item: EntriesByItem, scores: BasketScores, terms: ObjectiveTerms
    ) -> BatchTerms:
        on_missions = terms.derivatives.astype(self.dtype) @ scores.posteriors
        inverses = (
            np.linalg.inv(self._normalisers.matrices) * on_missions[:, None, None]
        )
        return BatchTerms(
            by_item=by_item,
            weights=terms.derivatives,
            anchors=terms.anchors,
            total_anchor=terms.anchors.sum(),
            posteriors=scores.posteriors,
            slopes=scores.slopes,
            mission_weights=on_missions,
            inverses=inverses.astype(self.dtype),
        )

    def item_gradients(
        self, block: slice, batch: BatchTerms
    ) -> tuple[ItemTables, BlockSums]:
        items, shares = self.items.take(block), self.shares[block]
        products: Any
        forms, products = quadratic_forms(items.traits, batch.inverses, shares)
        gradients = ItemTables(products, np.empty_like(items.bias), forms)
        on_mission_bias = np.zeros(self.n_missions, self.dtype)
        on_mean_bias, value = finish_gradients(
            items,
            shares,
            block.start,
            self.priors,
            self.penalties,
            self._mean_bias,
            not self.diagonal,
            batch,
            gradients,
            on_mission_bias,
        )
        return gradients, BlockSums(on_mission_bias, on_mean_bias, value)

    def mission_gradients(self, batch: BatchTerms, sums: BlockSums) -> MissionTables:
        """From the sums of all the blocks."""
        through_mean = sums.on_mean_bias * self.mission_weights
        on_logs = batch.mission_weights + through_mean * self.missions.bias
        on_logs = on_logs.reshape(self.n_panels, -1)
        within_panels = self.mission_weights.reshape(on_logs.shape) * self.n_panels
        on_logits = on_logs - within_panels * on_logs.sum(axis=1, keepdims=True)
        return MissionTables(
            (sums.on_mission_bias + through_mean).astype(self.dtype),
            on_logits.astype(self.dtype).ravel(),
        )

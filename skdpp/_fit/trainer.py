"""The one loop over epochs and steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdpp._fit.data import TrainingSet, WeightedBaskets, entries_by_item
from skdpp._fit.model import BlockSums, Model
from skdpp._fit.objectives import Objective
from skdpp._fit.optimiser import Optimiser, Rates
from skdpp._kernel.likelihood import evaluate
from skdpp._kernel.normaliser import NormaliserTerms
from skdpp._runtime.threads import Workers

_SLOWDOWN = 3.0
_LOG_LIMIT = 80.0  # Beyond it, float32 holds neither a quality nor its reciprocal.
_DIVERGED = 'Training diverged. Lower learning_rate, or leave it at "auto".'


class Schedule(NamedTuple):
    """An epoch that gains less than ``tol`` of the log-likelihood is a stall.

    The first stalls each slow the steps, and the next one ends the climb. In the last
    epochs the steps fade to 0, which removes their noise.
    """

    n_batches: int
    rates: Rates
    max_iter: int
    tol: float = 0.0  # 0 runs every epoch.
    n_slowdowns: int = 0
    n_fading_epochs: int = 0


class Trainer(NamedTuple):
    objective: Objective
    data: TrainingSet
    rng: np.random.Generator
    workers: Workers
    report: Callable[[float], None]  # It is told each epoch's loss.

    def run(
        self,
        model: Model,
        optimiser: Optimiser,
        schedule: Schedule,
        before_step: Callable[[], None] | None = None,
    ) -> tuple[list[float], bool]:
        """Run epochs; return the loss of each, and whether the run converged."""
        losses: list[float] = []
        n_stalls, best, n_epochs = 0, np.full(2, -np.inf), schedule.max_iter
        n_fading = min(schedule.n_fading_epochs, n_epochs)
        model.refresh(self.workers)
        while len(losses) < n_epochs:
            pace = _SLOWDOWN ** -min(n_stalls, schedule.n_slowdowns)
            # Negatives make the objective noisy, so a gain in likelihood counts too.
            means = np.zeros(2)
            batches = self.data.minibatches(schedule.n_batches, self.rng, self.workers)
            for step, batch in enumerate(batches):
                left = n_epochs - len(losses) - step / schedule.n_batches
                fade = left / n_fading if left < n_fading else 1.0
                optimiser.begin_step(schedule.rates, pace * fade)
                if before_step is not None:
                    before_step()
                means += self._step(model, optimiser, batch)
            objective, likelihood = means = means / schedule.n_batches
            losses.append(-float(objective))
            self.report(losses[-1])
            logs = model.density.log_diagonal
            if max(logs.max(), -logs.min(), -model.log_weights.min()) > _LOG_LIMIT:
                raise ValueError(_DIVERGED)
            n_stalls += (means < best + schedule.tol * max(abs(likelihood), 1.0)).all()
            best = np.maximum(best, means)
            if schedule.tol and n_stalls > schedule.n_slowdowns:
                n_epochs = min(n_epochs, len(losses) + n_fading)
        return losses, bool(schedule.tol and n_stalls > schedule.n_slowdowns)

    def _step(
        self, model: Model, optimiser: Optimiser, positives: WeightedBaskets
    ) -> tuple[float, float]:
        """Take one step uphill; return the objective and the likelihood before it."""
        workers = self.workers
        baskets, weigh = self.objective(positives, model, self.rng, workers)
        by_item = workers.start(entries_by_item, baskets, model.n_items)
        scores = evaluate(model.density, baskets, workers, posteriors=True, slopes=True)
        terms = weigh(scores.log_probabilities)
        if not terms.derivatives.shape == terms.anchors.shape == (baskets.n_baskets,):
            raise ValueError("An objective must give one derivative for each basket.")
        batch = model.batch_terms(by_item(), scores, terms)

        def move(block: slice) -> tuple[BlockSums, NormaliserTerms]:
            gradients, sums = model.item_gradients(block, batch)
            optimiser.move_items(block, gradients)
            return sums, model.refresh_block(block)

        # Each block is refreshed while it is in cache, so a move of the missions' bias
        # reaches the tables one step late.
        block_sums, normalisers = zip(*workers.map(move, model.blocks), strict=True)
        sums = BlockSums._make(map(sum, zip(*block_sums, strict=True)))
        if model.n_missions > 1:
            optimiser.move_missions(model.mission_gradients(batch, sums))
        model.gather(normalisers)
        if not math.isfinite(terms.value + sums.value + model.density.log_priors.sum()):
            raise ValueError(_DIVERGED)
        log_p = scores.log_probabilities[: len(positives.weights)]
        return terms.value + sums.value, positives.weights @ log_p + sums.value

"""The one fit loop."""

import math
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skdpp._fit.adam import Adam
from skdpp._fit.data import TrainingSet, WeightedBaskets, entries_by_item
from skdpp._fit.model import Model
from skdpp._fit.objectives import Objective
from skdpp._kernel.likelihood import evaluate
from skdpp._runtime.threads import Workers, single_threaded_blas

_SLOWDOWN = 3.0
_N_SLOWDOWNS = 2
_LOG_LIMIT = 80.0  # Beyond it, float32 holds neither a quality nor its reciprocal.
_DIVERGED = 'Training diverged. Lower learning_rate, or leave it at "auto".'


class Schedule(NamedTuple):
    n_batches: int
    learning_rate: float
    max_iter: int
    tol: float


def train(
    model: Model,
    objective: Objective,
    data: TrainingSet,
    adam: Adam,
    schedule: Schedule,
    rng: np.random.Generator,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[list[float], bool]:
    """Run epochs; return the loss of each, and whether the run converged.

    An epoch that gains less than ``tol`` of the log-likelihood cuts the learning rate.
    After the third, one last epoch lets it fade to 0, which removes the steps' noise.
    A gain in the penalised likelihood counts as well as one in the objective, which
    negatives make noisy. A ``tol`` of 0 runs every epoch.
    """
    losses: list[float] = []
    slowdowns, best = 0, np.full(2, -np.inf)
    epochs = range(schedule.max_iter)
    progress = tqdm(epochs, unit="epoch") if verbose else None
    with Workers(n_jobs) as workers, single_threaded_blas(), np.errstate(all="ignore"):
        model.refresh(workers)
        for _ in progress or epochs:
            rate = schedule.learning_rate / _SLOWDOWN ** min(slowdowns, _N_SLOWDOWNS)
            is_last = bool(schedule.tol) and slowdowns > _N_SLOWDOWNS
            means = np.zeros(2)
            batches = data.minibatches(schedule.n_batches, rng, workers)
            for step, batch in enumerate(batches):
                adam.begin_step(rate * (1 - is_last * step / schedule.n_batches))
                means += _step(model, objective, batch, adam, rng, workers)
            means /= schedule.n_batches
            logs = model.density.log_diagonal
            if max(logs.max(), -logs.min(), -model.log_weights.min()) > _LOG_LIMIT:
                raise ValueError(_DIVERGED)
            if (means < best + schedule.tol * max(abs(means[1]), 1.0)).all():
                slowdowns += 1
            best = np.maximum(best, means)
            losses.append(-float(means[0]))
            if progress is not None:
                progress.set_postfix(loss=f"{losses[-1]:.4f}")
            if is_last:
                return losses, True
    return losses, False


def _step(
    model: Model,
    objective: Objective,
    positives: WeightedBaskets,
    adam: Adam,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[float, float]:
    """Take one step uphill; return the objective and the likelihood before it."""
    baskets, weigh = objective(positives, model, rng, workers)
    by_item = workers.start(entries_by_item, baskets, model.n_items)
    evidence = evaluate(model.density, baskets, workers, posteriors=True, slopes=True)
    weights = weigh(evidence.log_probabilities)
    pull = model.pull(by_item(), evidence, weights)

    def move(block: slice) -> tuple[np.ndarray, Any]:
        gradients, sums = model.item_gradients(block, pull)
        adam.move_items(block, gradients)
        return sums, model.refresh_block(block)

    # Each block is refreshed while it is in cache, so a move of the missions' bias
    # reaches the tables one step late.
    block_sums, terms = zip(*workers.map(move, model.blocks), strict=True)
    sums = sum(block_sums[1:], block_sums[0])
    if model.n_missions > 1:
        adam.move_missions(model.mission_gradients(pull, sums))
    model.gather(list(terms))
    value = weights.value + sums[-1]
    if not math.isfinite(value + model.density.log_priors.sum()):
        raise ValueError(_DIVERGED)
    log_p = evidence.log_probabilities[: len(positives.weights)]
    return value, positives.weights @ log_p + sums[-1]

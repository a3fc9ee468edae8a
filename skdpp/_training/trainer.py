"""The one fit loop."""

import math
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skdpp._algebra.likelihood import evaluate
from skdpp._runtime.threads import Workers, single_threaded_blas
from skdpp._training.adam import Adam
from skdpp._training.data import TrainingSet, WeightedBaskets
from skdpp._training.model import Model
from skdpp._training.objectives import Objective

_SLOWDOWN = 3.0
_SLOWDOWNS_TO_CONVERGE = 3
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

    An epoch that gains less than ``tol`` times the loss cuts the learning rate, and
    the third such epoch ends the run. A ``tol`` of 0 runs every epoch.
    """
    losses: list[float] = []
    slowdowns = 0
    epochs = range(schedule.max_iter)
    progress = tqdm(epochs, unit="epoch") if verbose else None
    with Workers(n_jobs) as workers, single_threaded_blas(), np.errstate(all="ignore"):
        model.refresh(workers)
        for _ in progress or epochs:
            rate = schedule.learning_rate / _SLOWDOWN ** min(slowdowns, 4)
            loss = 0.0
            for batch in data.minibatches(schedule.n_batches, rng):
                adam.begin_step(rate)
                loss -= (
                    _step(model, objective, batch, adam, rng, workers)
                    / schedule.n_batches
                )
            logs = model.density.log_diagonal
            if (
                not -_LOG_LIMIT
                < min(logs.min(), model.log_weights.min())
                <= logs.max()
                < _LOG_LIMIT
            ):
                raise ValueError(_DIVERGED)
            if losses and losses[-1] - loss < schedule.tol * max(abs(loss), 1.0):
                slowdowns += 1
            losses.append(float(loss))
            if progress is not None:
                progress.set_postfix(loss=f"{loss:.4f}")
            if schedule.tol and slowdowns == _SLOWDOWNS_TO_CONVERGE:
                return losses, True
    return losses, False


def _step(
    model: Model,
    objective: Objective,
    positives: WeightedBaskets,
    adam: Adam,
    rng: np.random.Generator,
    workers: Workers,
) -> float:
    """Take one step uphill, and return the objective before it."""
    baskets, weigh = objective(positives, model, rng, workers)
    evidence = evaluate(model.density, baskets, workers, posteriors=True, slopes=True)
    weights = weigh(evidence.log_probabilities)
    pull = model.pull(baskets, evidence, weights)

    def move(block: slice) -> np.ndarray:
        gradients, sums = model.item_gradients(block, pull)
        adam.move_items(block, gradients)
        return sums

    sums = sum(workers.map(move, model.blocks))
    if model.n_missions > 1:
        adam.move_missions(model.mission_gradients(pull, sums))
    model.refresh(workers)
    value = weights.value + sums[-1]
    if not math.isfinite(value + model.density.log_priors.sum()):
        raise ValueError(_DIVERGED)
    return value

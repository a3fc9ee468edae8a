"""How many steps a fit takes, and how long they are."""

import math
from typing import NamedTuple

from skdpp._fit.data import TrainingSet
from skdpp._fit.optimiser import Rates
from skdpp._fit.trainer import Schedule


class Settings(NamedTuple):
    """A learner's parameters, checked. None stands for "auto"."""

    rank: int
    n_missions: int
    n_panels: int
    alpha: float
    similarity_penalty: float | None
    mission_penalty: float
    diagonal: bool
    n_init: int
    max_iter: int
    tol: float
    batch_size: int | None
    learning_rate: float | None
    n_jobs: int | None
    verbose: bool


class _Habits(NamedTuple):
    min_batches: int
    # A step visits the whole catalogue, so a batch needs this many purchases for each
    # item to be worth one.
    purchases_per_item: int
    n_slowdowns: int
    n_fading_epochs: int
    stream_pace: float  # Of Adam's rate.


_SINGLE = _Habits(
    16, purchases_per_item=2, n_slowdowns=2, n_fading_epochs=1, stream_pace=1.0
)
_MIXTURE = _Habits(
    8, purchases_per_item=12, n_slowdowns=0, n_fading_epochs=3, stream_pace=0.15
)
_STEP_OVERHEAD = 4096  # A step's fixed cost, as a number of items.

# In a large catalogue an item is in few batches; each must move it further.
_RATE_AT_100_ITEMS, _RATE_POWER, _MAX_RATE = 0.12, 0.14, 0.3
_MAX_NEWTON_RATE = 0.8
RESUMED_PACE = 1 / 3  # For a fit that had converged.

_CHUNK_BATCH, _MAX_CHUNK_BATCHES, _CHUNK_STEPS_PER_PURCHASE = 64, 16, 4
# Adam's rate in a stream grows as the root of the batch, between these two sizes of
# 1 and the most, and halves by the time of this many baskets.
_UNIT_BATCH, _LARGEST_BATCH, _HALF_RATE_BASKETS = 6.25, 156, 1500
_RECENCY = 6.0  # How much more than a running mean an affinity heeds a new batch.


def _habits(settings: Settings) -> _Habits:
    return _MIXTURE if settings.n_missions > 1 else _SINGLE


def _full_rate(settings: Settings, n_items: int) -> float:
    if settings.learning_rate is not None:
        return settings.learning_rate
    if settings.n_missions > 1:
        return _MAX_RATE
    return min(_RATE_AT_100_ITEMS * max(n_items / 100, 1) ** _RATE_POWER, _MAX_RATE)


def fit_schedule(settings: Settings, data: TrainingSet, pace: float = 1.0) -> Schedule:
    habits = _habits(settings)
    if settings.batch_size is None:
        cost = habits.purchases_per_item * max(data.n_items, _STEP_OVERHEAD)
        n_batches = max(len(data.baskets.items) // cost, habits.min_batches)
    else:
        n_batches = math.ceil(data.baskets.n_baskets / settings.batch_size)
    rate = pace * _full_rate(settings, data.n_items)
    return Schedule(
        n_batches,
        Rates(rate, _MAX_NEWTON_RATE * min(rate / _MAX_RATE, 1)),
        settings.max_iter,
        settings.tol,
        habits.n_slowdowns,
        habits.n_fading_epochs,
    )


def chunk_schedule(settings: Settings, chunk: TrainingSet, n_seen: float) -> Schedule:
    """One pass, in steps that shrink as the stream grows, like a running mean's."""
    whole, n_baskets = fit_schedule(settings, chunk), chunk.popularity.n_baskets
    n_batches = whole.n_batches
    if settings.batch_size is None:
        worthwhile = _CHUNK_STEPS_PER_PURCHASE * len(chunk.baskets.items)
        n_batches = min(
            math.ceil(n_baskets / _CHUNK_BATCH),
            max(n_batches, _MAX_CHUNK_BATCHES),
            worthwhile // chunk.n_items + 1,
        )
    batch = n_baskets / n_batches
    pace = _habits(settings).stream_pace * math.sqrt(
        min(batch, _LARGEST_BATCH) / _UNIT_BATCH
    )
    rates = Rates(
        whole.rates.adam * pace / (1 + n_seen / _HALF_RATE_BASKETS),
        whole.rates.newton * min(_RECENCY * batch / n_seen, 1),
    )
    return Schedule(n_batches, rates, max_iter=1)

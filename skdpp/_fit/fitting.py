"""From baskets, and perhaps an earlier `FitState`, to the next one."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from tqdm.auto import tqdm

from skdpp._fit.data import TrainingSet, WeightedBaskets
from skdpp._fit.item_loops import Penalties
from skdpp._fit.model import Model, Parameters
from skdpp._fit.objectives import Objective
from skdpp._fit.optimiser import Optimiser
from skdpp._fit.popularity import Popularity
from skdpp._fit.schedules import RESUMED_PACE, Settings, chunk_schedule, fit_schedule
from skdpp._fit.start import seed_traits, start_at_kernel, start_at_popularity
from skdpp._fit.state import FitState
from skdpp._fit.trainer import Schedule, Trainer
from skdpp._runtime.threads import Workers, single_threaded_blas

ChooseObjective = Callable[[TrainingSet, Popularity], Objective]

_RESERVOIR_BASKETS, _RESERVOIR_PURCHASES = 4096, 2**17
_TOLERATED_NOVELTY = 0.15  # Replayed baskets dilute a chunk to this.
_MAX_REPLAYS = 3  # For each basket of the chunk.
# A mixture's stream takes short steps, in which traits would hardly leave their start.
_MIXTURE_STREAM_TRAIT_PACE = 2.5

# A high similarity penalty suits real shops, but on few purchases of each item it
# outweighs even perfect substitutes. `benchmarks.learning penalty` shows both.
_AUTO_PENALTIES, _PURCHASES_PER_PENALTY = (0.5, 2.0), 60

# The search for a start has this many times the rank, within a limit.
_WIDENING, _MAX_SEARCH_RANK = 3, 48
_SEARCH_PACE, _SEARCH_SHARE = 3.0, 0.7  # Of the learning rate, and of max_iter.
_SEARCH_PURCHASES = 10  # For each parameter. On fewer, a search only fits the noise.
_SQUEEZE = 0.02  # The share of their length that spare directions lose at each step.
_SPARE_SHARE = 0.04  # Of the low-rank part's trace: little enough to drop.


def fit(
    settings: Settings,
    choose_objective: ChooseObjective,
    data: TrainingSet,
    earlier: FitState | None,
    seed: int,
) -> FitState:
    """Train until the loss settles. ``data`` replaces that of the ``earlier`` fit."""
    rng = np.random.default_rng([seed, 0])
    objective = choose_objective(data, data.popularity)
    with _trainer(settings, objective, data, rng) as trainer:
        if earlier is not None:
            start = _resumed(settings, earlier, data.n_items)
            pace = RESUMED_PACE if earlier.converged else 1.0
            return _climb(settings, trainer, start, fit_schedule(settings, data, pace))
        fits = (_fit_afresh(settings, trainer) for _ in range(settings.n_init))
        return min(fits, key=lambda state: state.losses[-1])


def fit_chunk(
    settings: Settings,
    choose_objective: ChooseObjective,
    chunk: TrainingSet,
    earlier: FitState | None,
    seed: int,
) -> FitState:
    """Make one pass over ``chunk``, which adds to the data of the ``earlier`` fit.

    A chunk unlike those before it is mixed with baskets from the reservoir, so that a
    sorted stream looks shuffled.
    """
    moments, n_steps = (earlier.moments, earlier.n_steps) if earlier else (None, 0)
    # Each chunk gets fresh numbers, even from a fixed seed.
    rng = np.random.default_rng([seed, n_steps])
    data, popularity = chunk, chunk.popularity
    sampled = WeightedBaskets(chunk.baskets, chunk.weights)
    if earlier is None:
        start = start_at_popularity(chunk, settings.rank, settings.n_missions, rng)
    else:
        start = _resumed(settings, earlier, chunk.n_items)
        popularity = chunk.popularity.after(earlier.popularity)
        novelty = chunk.popularity.novelty(earlier.popularity)
        # Only as much of the past as the reservoir stands for can be defended.
        novelty *= earlier.reservoir.weights.sum() / earlier.popularity.n_baskets
        data = _with_replays(chunk, earlier.reservoir, novelty, rng)
        sampled = earlier.reservoir.joined(sampled)

    model = _model(settings, start, popularity, rng)
    trait_pace = _MIXTURE_STREAM_TRAIT_PACE if settings.n_missions > 1 else 1.0
    # The traits would explain a drift in the items' frequencies as repulsion.
    trait_pace /= popularity.dispersion(data.popularity)
    optimiser = Optimiser(model, trait_pace * _trait_rate(settings), moments, n_steps)
    schedule = chunk_schedule(settings, data, popularity.n_baskets)
    with _trainer(settings, choose_objective(data, popularity), data, rng) as trainer:
        losses, _ = trainer.run(model, optimiser, schedule)
    if earlier and moments:
        losses = earlier.losses + losses
    state = _state(model, popularity, sampled, losses, False, rng)
    return state._replace(moments=optimiser.moments, n_steps=optimiser.n_steps)


def _with_replays(
    chunk: TrainingSet,
    reservoir: WeightedBaskets,
    novelty: float,
    rng: np.random.Generator,
) -> TrainingSet:
    size = chunk.popularity.n_baskets
    wanted = size * min(novelty / _TOLERATED_NOVELTY - 1, _MAX_REPLAYS)
    if wanted < 1:
        return chunk
    replays = reservoir.thinned(wanted, rng)
    weights = replays.weights * min(wanted / reservoir.weights.sum(), 1)
    mixed = WeightedBaskets(chunk.baskets, chunk.weights).joined(
        WeightedBaskets(replays.baskets, weights)
    )
    return TrainingSet(mixed.baskets, mixed.weights, chunk.n_items)


def _fit_afresh(settings: Settings, trainer: Trainer) -> FitState:
    data, rank = trainer.data, settings.rank
    wide_rank = min(_WIDENING * rank, _MAX_SEARCH_RANK, data.n_items // 2)
    has_room = settings.n_missions == 1 and 0 < 2 * rank <= wide_rank
    has_evidence = data.popularity.counts.mean() >= _SEARCH_PURCHASES * rank
    if has_room and has_evidence and data.looks_like_one_dpp():
        start, losses = _search(settings._replace(rank=wide_rank), rank, trainer)
    else:
        start = start_at_popularity(data, rank, settings.n_missions, trainer.rng)
        losses = []
    left = settings._replace(max_iter=settings.max_iter - len(losses))
    state = _climb(settings, trainer, start, fit_schedule(left, data))
    return state._replace(losses=losses + state.losses)


def _search(
    wide: Settings, rank: int, trainer: Trainer
) -> tuple[Parameters, list[float]]:
    """Find a start of ``rank`` by training at a higher one; give the losses too.

    A kernel of low rank has poor local optima: an item cannot turn to its right
    direction without first getting worse. Spare directions let it go round. They are
    squeezed all the while, and dropped once the kernel can do without them.
    """
    data = trainer.data
    start = start_at_popularity(data, wide.rank, 1, trainer.rng)
    model = _model(wide, start, data.popularity, trainer.rng)
    model.refresh(trainer.workers)
    optimiser, traits = Optimiser(model, _trait_rate(wide)), model.items.traits
    usual = fit_schedule(wide, data, _SEARCH_PACE)
    one_epoch = Schedule(usual.n_batches, usual.rates, max_iter=1)

    def principal_axes() -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of ``V' V``, the weakest first."""
        factors = traits * np.exp(model.density.log_diagonal / 2)
        return np.linalg.eigh(factors.T @ factors)

    def squeeze() -> None:
        spare = principal_axes()[1][:, :-rank]
        traits[:] -= traits @ (_SQUEEZE * spare @ spare.T)
        model.refresh(trainer.workers)

    losses: list[float] = []
    strengths, axes = principal_axes()
    while (
        len(losses) + 1 <= _SEARCH_SHARE * wide.max_iter
        and strengths[:-rank].sum() > _SPARE_SHARE * strengths.sum()
    ):
        losses += trainer.run(model, optimiser, one_epoch, squeeze)[0]
        strengths, axes = principal_axes()
    kept = traits @ axes[:, -rank:]
    # A long row has almost no slope left by which to shorten, should it need to.
    kept /= np.maximum(np.linalg.norm(kept, axis=1, keepdims=True), 1)
    tables = kept, model.log_qualities(), model.log_weights, model.priors.base
    return start_at_kernel(*tables, data.n_items, rank), losses


def _climb(
    settings: Settings, trainer: Trainer, start: Parameters, schedule: Schedule
) -> FitState:
    data = trainer.data
    model = _model(settings, start, data.popularity, trainer.rng)
    optimiser = Optimiser(model, _trait_rate(settings))
    losses, converged = trainer.run(model, optimiser, schedule)
    baskets = WeightedBaskets(data.baskets, data.weights)
    return _state(model, data.popularity, baskets, losses, converged, trainer.rng)


def _resumed(settings: Settings, earlier: FitState, n_items: int) -> Parameters:
    # Measured from the old counts, qualities follow the new counts at once.
    base = earlier.popularity.base_log_qualities(settings.alpha)
    return start_at_kernel(
        earlier.traits,
        earlier.log_qualities,
        earlier.log_weights,
        base,
        n_items,
        settings.rank,
    )


def _model(
    settings: Settings,
    start: Parameters,
    popularity: Popularity,
    rng: np.random.Generator,
) -> Model:
    diagonal, n_panels = settings.diagonal, settings.n_panels
    seed_traits(start.items.traits, settings.rank, popularity.counts, diagonal, rng)
    similarity = settings.similarity_penalty
    if similarity is None:
        purchases = popularity.counts.mean() * popularity.first_time_share
        similarity = np.clip(purchases / _PURCHASES_PER_PENALTY, *_AUTO_PENALTIES)
    penalties = Penalties(settings.alpha, similarity, settings.mission_penalty)
    return Model(start, popularity, penalties, diagonal=diagonal, n_panels=n_panels)


def _trait_rate(settings: Settings) -> float:
    """A row's step has the same length at any rank."""
    return 1 / math.sqrt(max(settings.rank, 1))


def _state(
    model: Model,
    popularity: Popularity,
    baskets: WeightedBaskets,
    losses: list[float],
    converged: bool,
    rng: np.random.Generator,
) -> FitState:
    mean_size = np.average(baskets.baskets.sizes, weights=baskets.weights)
    count = min(_RESERVOIR_BASKETS, _RESERVOIR_PURCHASES / max(mean_size, 1))
    return FitState(
        traits=model.items.traits,
        log_qualities=model.log_qualities(),
        log_weights=model.log_weights,
        popularity=popularity,
        reservoir=baskets.thinned(max(count, 1), rng),
        moments=None,
        n_steps=0,
        losses=losses,
        converged=converged,
    )


@contextmanager
def _trainer(
    settings: Settings,
    objective: Objective,
    data: TrainingSet,
    rng: np.random.Generator,
) -> Iterator[Trainer]:
    progress = tqdm(unit="epoch") if settings.verbose else None

    def report(loss: float) -> None:
        if progress is not None:
            progress.update()
            progress.set_postfix(loss=f"{loss:.4f}")

    with (
        Workers(settings.n_jobs) as workers,
        single_threaded_blas(),
        np.errstate(all="ignore"),
    ):
        yield Trainer(objective, data, rng, workers, report)

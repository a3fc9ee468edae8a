"""From baskets, and perhaps an earlier `FitState`, to the next one."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from tqdm.auto import tqdm

from skdpp._fit.data import TrainingSet, WeightedBaskets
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

# The search for a start: its rank, its pace, its part of max_iter, and the share that
# the surplus directions lose at each step.
_WIDENING, _MAX_SEARCH_RANK = 3, 48
_SEARCH_PACE, _SEARCH_SHARE, _MAX_SEARCH_EPOCHS, _SQUEEZE = 3.0, 0.2, 40, 0.02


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
    data, popularity, novelty = chunk, chunk.popularity, 0.0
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
    optimiser = Optimiser(model, _trait_rate(settings), moments, n_steps)
    schedule = chunk_schedule(settings, data, popularity.n_baskets, novelty)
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
    """Climb from popularity, by way of a higher rank where that may help.

    A kernel of low rank has poor local optima: an item cannot turn to its right
    direction without first getting worse. Spare directions let it go round. They are
    squeezed all the while, so that little is lost when they are dropped.
    """
    data, rng = trainer.data, trainer.rng
    wide = settings._replace(
        rank=min(_WIDENING * settings.rank, _MAX_SEARCH_RANK, data.n_items)
    )
    n_epochs = min(int(_SEARCH_SHARE * settings.max_iter), _MAX_SEARCH_EPOCHS)
    schedule = fit_schedule(settings, data)
    has_room = 0 < 2 * settings.rank <= wide.rank
    if not (settings.n_missions == 1 and has_room and n_epochs and data.items_repel):
        start = start_at_popularity(data, settings.rank, settings.n_missions, rng)
        return _climb(settings, trainer, start, schedule)

    start = start_at_popularity(data, wide.rank, 1, rng)
    model = _model(wide, start, data.popularity, rng)
    search = fit_schedule(wide, data, _SEARCH_PACE)
    losses, _ = trainer.run(
        model,
        Optimiser(model, _trait_rate(wide)),
        Schedule(search.n_batches, search.rates, n_epochs),
        partial(_squeeze, model, settings.rank),
    )
    start = start_at_kernel(
        model.items.traits @ _principal_directions(model),
        model.log_qualities(),
        model.log_weights,
        model.priors.base,
        data.n_items,
        settings.rank,
    )
    schedule = schedule._replace(max_iter=settings.max_iter - n_epochs)
    state = _climb(settings, trainer, start, schedule)
    return state._replace(losses=losses + state.losses)


def _principal_directions(model: Model) -> np.ndarray:
    """The eigenvectors of ``V' V`` as columns, the strongest first."""
    factors = model.items.traits * np.exp(model.density.log_diagonal / 2)
    return np.linalg.eigh(factors.T @ factors).eigenvectors[:, ::-1]


def _squeeze(model: Model, rank: int) -> None:
    traits, surplus = model.items.traits, _principal_directions(model)[:, rank:]
    traits -= traits @ (_SQUEEZE * surplus @ surplus.T)
    model.refresh(Workers())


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
    base = earlier.popularity.base_log_qualities(settings.penalties.alpha)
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
    return Model(
        start, popularity, settings.penalties, diagonal=diagonal, n_panels=n_panels
    )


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

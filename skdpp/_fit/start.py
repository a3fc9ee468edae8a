"""Where training starts, and the way between parameters and a fitted kernel."""

import numpy as np

from skdpp._fit.data import Census, TrainingSet
from skdpp._fit.model import TRAIT_NORM_LIMIT, Parameters
from skdpp._kernel.kernel import Kernel
from skdpp._runtime.vectors import aligned_zeros, padded

_TRAIT_NORM = 0.7  # A third of each quality starts in the low-rank part.
_SEED_AFFINITY, _AFFINITY_NOISE = 2.0, 0.1


def _zeros(n_items: int, rank: int, n_missions: int) -> Parameters:
    shapes = [(n_items, padded(rank)), (n_items, 1), (n_items, n_missions)]
    shapes += [(n_missions, 1)] * 2
    return Parameters(*(aligned_zeros(shape, np.float32) for shape in shapes))


def start_at_popularity(
    data: TrainingSet,
    rank: int,
    n_missions: int,
    rng: np.random.Generator,
) -> Parameters:
    """The best kernel of independent items; each mission leans to one real basket."""
    parameters = _zeros(data.n_items, rank, n_missions)
    if n_missions > 1:
        shares = data.weights / data.weights.sum()
        seeds = data.baskets.take(rng.choice(len(shares), n_missions, p=shares))
        missions = np.repeat(np.arange(n_missions), seeds.sizes)
        parameters.affinity[seeds.items, missions] = _SEED_AFFINITY
        seen = data.census.counts > 0
        noise = rng.standard_normal((seen.sum(), n_missions), np.float32)
        parameters.affinity[seen] += _AFFINITY_NOISE * noise
    return parameters


def seed_traits(
    traits: np.ndarray,
    rank: int,
    census: Census,
    diagonal: bool,
    rng: np.random.Generator,
) -> None:
    """Give a random direction to each item that needs one and has none.

    Zero traits are a stationary point. Items never seen stay there, exactly tied,
    unless the kernel has no diagonal to give them a probability.
    """
    blank = ~traits.any(axis=1)
    if diagonal:
        blank &= census.counts > 0
    directions = rng.standard_normal((blank.sum(), rank), np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    traits[blank, :rank] = directions * _TRAIT_NORM
    if not diagonal:
        traits *= TRAIT_NORM_LIMIT / np.linalg.norm(traits, axis=1, keepdims=True)


def parameters_of(kernel: Kernel, base: np.ndarray) -> Parameters:
    """The parameters of a fitted kernel, with the least affinity that gives it."""
    parameters = _zeros(kernel.n_items, kernel.traits.shape[1], kernel.n_missions)
    parameters.traits[:] = kernel.traits
    rest = kernel.log_diagonal + (np.log(kernel.free_gains) - base)[:, None]
    item_bias = rest.mean(axis=1, keepdims=True)
    rest -= item_bias
    mission_bias = rest.mean(axis=0)
    parameters.item_bias[:] = item_bias
    parameters.affinity[:] = rest - mission_bias
    parameters.mission_bias[:, 0] = mission_bias
    parameters.mission_logits[:, 0] = kernel.log_weights
    return parameters

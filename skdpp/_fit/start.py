"""Where training starts: at popularity, or at a kernel that was fitted before."""

import numpy as np

from skdpp._fit.data import TrainingSet
from skdpp._fit.item_loops import ItemTables
from skdpp._fit.model import TRAIT_NORM_LIMIT, MissionTables, Parameters
from skdpp._runtime.vectors import aligned_zeros, padded

_TRAIT_NORM = 0.7  # A third of each quality starts in the low-rank part.
_SEED_AFFINITY, _AFFINITY_NOISE = 2.0, 0.35
# Large baskets hold most of the purchases, so they seed more than their share of the
# missions: in proportion to their size to this power.
_SEED_SIZE_POWER = 0.5


def _zeros(n_items: int, rank: int, n_missions: int) -> Parameters:
    shapes = (n_items, padded(rank)), (n_items,), (n_items, n_missions)
    return Parameters(
        ItemTables(*(aligned_zeros(shape, np.float32) for shape in shapes)),
        MissionTables(*np.zeros((2, n_missions), np.float32)),
    )


def start_at_popularity(
    data: TrainingSet, rank: int, n_missions: int, rng: np.random.Generator
) -> Parameters:
    """The best kernel of independent items.

    Each mission leans to the items of one real basket, and expects its size.
    """
    items, missions = parameters = _zeros(data.n_items, rank, n_missions)
    if n_missions > 1:
        sizes = np.maximum(data.baskets.sizes, 1)
        chances = data.weights * sizes**_SEED_SIZE_POWER
        rows = rng.choice(len(sizes), n_missions, p=chances / chances.sum())
        missions.bias[:] = np.log(sizes[rows] / np.average(sizes, weights=data.weights))
        missions.logits[:] = -_SEED_SIZE_POWER * missions.bias
        noise = rng.random(dtype=np.float32, out=items.affinity)
        noise -= 0.5
        noise *= np.float32(_AFFINITY_NOISE) * (data.popularity.counts > 0)[:, None]
        seeds = data.baskets.take(rows)
        leaning = seeds.items, np.repeat(np.arange(n_missions), seeds.sizes)
        items.affinity[leaning] += _SEED_AFFINITY
    return parameters


def start_at_kernel(
    traits: np.ndarray,
    log_qualities: np.ndarray,
    log_weights: np.ndarray,
    base: np.ndarray,
    n_items: int,
    rank: int,
) -> Parameters:
    """The parameters that give a kernel with the least affinity.

    The kernel's items are the first of ``n_items``. The rest start at their popularity.
    """
    items, missions = parameters = _zeros(n_items, rank, len(log_weights))
    known = items.take(slice(len(base)))
    known.traits[:, : min(traits.shape[1], rank)] = traits[:, :rank]
    means = log_qualities.mean(axis=1)
    known.bias[:] = means - base
    np.subtract(log_qualities, means[:, None], out=known.affinity)
    missions.bias[:] = known.affinity.mean(axis=0)
    missions.logits[:] = log_weights
    known.affinity[:] -= missions.bias
    items.bias[len(base) :] = -np.logaddexp.reduce(log_weights + missions.bias)
    return parameters


def seed_traits(
    traits: np.ndarray,
    rank: int,
    counts: np.ndarray,
    diagonal: bool,
    rng: np.random.Generator,
) -> None:
    """Give a random direction to each item that needs one and has none.

    Zero traits are a stationary point. Items never seen stay there, exactly tied,
    unless the kernel has no diagonal to give them a probability.
    """
    blank = ~traits.any(axis=1)
    if diagonal:
        blank &= counts > 0
    directions = rng.standard_normal((blank.sum(), rank), np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    traits[blank, :rank] = directions * _TRAIT_NORM
    if not diagonal:
        traits *= TRAIT_NORM_LIMIT / np.linalg.norm(traits, axis=1, keepdims=True)

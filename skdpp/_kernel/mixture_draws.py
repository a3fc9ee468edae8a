"""Exact baskets from a mixture: choose a mission, then draw from its ensemble."""

from functools import partial

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.discrete import check_draws
from skdpp._kernel.ensemble import Ensemble
from skdpp._kernel.inclusion import given_inclusion, mission_marginals
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.sizes import draw_until_sized, find_log_scales
from skdpp._kernel.volumes import conditional_axes


def draw_baskets(
    kernel: Kernel,
    n_samples: int,
    size: int | None,
    given: np.ndarray,
    rng: np.random.Generator,
) -> Baskets:
    """Draws that contain ``given``, with ``size`` items in all unless it is None."""
    if size is not None and not len(given) <= size <= kernel.n_items:
        raise ValueError(
            f"size must be from {len(given)} (the given items) to {kernel.n_items} "
            f"(all items); got {size}."
        )
    # A mission's expected size is at most the log of its normaliser.
    check_draws(
        n_samples, size or min(int(kernel.normalisers.logs.max()), kernel.n_items)
    )
    if len(given) in (size, kernel.n_items):
        return Baskets.one(given).take(np.zeros(n_samples, np.intp))
    if len(given):
        rest = np.delete(np.arange(kernel.n_items, dtype=np.int32), given)
        axes = conditional_axes(kernel.used_traits[given], np.ones(len(given)))
        others = Kernel(
            kernel.used_traits[rest] @ axes,
            kernel.log_diagonal[rest],
            given_inclusion(kernel, given)[0],
        )
        n_others = None if size is None else size - len(given)
        drawn = draw_baskets(others, n_samples, n_others, given[:0], rng)
        return Baskets(drawn.starts, rest[drawn.items]).extended(
            np.tile(given, (n_samples, 1))
        )
    if size is None:
        return _draw(kernel, rng, n_samples)
    return draw_until_sized(partial(_draw, _tilt(kernel, size), rng), n_samples, size)


def _draw(kernel: Kernel, rng: np.random.Generator, n_samples: int) -> Baskets:
    """No ensemble is kept: together they would outweigh the model many times."""
    weights = np.exp(kernel.log_weights - kernel.log_weights.max())
    counts = rng.multinomial(n_samples, weights / weights.sum())
    parts = []
    for mission in counts.nonzero()[0].tolist():
        diagonal = kernel.diagonal[:, mission].copy()
        ensemble = Ensemble.of_factors(
            kernel.used_traits, diagonal, scales=np.sqrt(diagonal)
        )
        parts.append(ensemble.draw(int(counts[mission]), None, rng, is_last=True))
    if len(parts) == 1:
        return parts[0]
    return Baskets.join(parts).take(rng.permutation(n_samples))


def _tilt(kernel: Kernel, size: int) -> Kernel:
    """A kernel with the same law given ``size``, whose missions all expect that size.

    Scaling a mission by s multiplies the probability of every such basket by
    s^size Z / Z(s), which the mission's new weight undoes.
    """
    tilted = kernel

    def expected_sizes(log_scales: np.ndarray) -> np.ndarray:
        nonlocal tilted
        if log_scales.any():
            log_diagonal = kernel.log_diagonal + log_scales
            tilted = Kernel(kernel.traits, log_diagonal, kernel.log_weights)
        return mission_marginals(tilted).sum(axis=0)

    start = np.zeros(kernel.n_missions)
    log_scales = find_log_scales(expected_sizes, start, size, kernel.n_items)
    log_weights = (
        kernel.density.log_priors + tilted.normalisers.logs - size * log_scales
    )
    return Kernel(kernel.used_traits, tilted.log_diagonal, log_weights)

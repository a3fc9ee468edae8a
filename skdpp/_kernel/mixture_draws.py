"""Exact baskets from a fitted kernel: free, of a fixed size, or around given items."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logit

from skdpp._data.baskets import Baskets
from skdpp._kernel.conditioning import Workspace, condition, make_workspace, multiply
from skdpp._kernel.discrete import check_draws
from skdpp._kernel.exact import Ensemble
from skdpp._kernel.inclusion import given_inclusion, mission_marginals
from skdpp._kernel.kernel import Kernel
from skdpp._runtime.compiler import jit_in_place

_ROUND_ITEMS = 2**22
_MAX_TILT_STEPS = 60
_ENSEMBLES: WeakKeyDictionary[Kernel, Ensemble] = WeakKeyDictionary()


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
    if size == len(given) or kernel.n_items in (size, len(given)):
        basket = (
            given if size == len(given) else np.arange(kernel.n_items, dtype=np.int32)
        )
        return Baskets.one(basket).take(np.zeros(n_samples, np.intp))
    if not len(given):
        return (
            _draw(kernel, n_samples, rng)
            if size is None
            else _draw_of_size(kernel, n_samples, size, rng)
        )
    rest = np.delete(np.arange(kernel.n_items, dtype=np.int32), given)
    others = None if size is None else size - len(given)
    drawn = draw_baskets(
        _kernel_of_rest(kernel, given, rest), n_samples, others, given[:0], rng
    )
    return Baskets(drawn.starts, rest[drawn.items]).extended(
        np.tile(given, (n_samples, 1))
    )


def _kernel_of_rest(kernel: Kernel, given: np.ndarray, rest: np.ndarray) -> Kernel:
    """The other items follow the kernel whose traits are T M^1/2."""
    width = kernel.traits.shape[1]
    matrix = np.empty((width, width))
    work = make_workspace(len(given), width)
    _fill_conditional_matrix(work, kernel.traits, given, np.eye(width), matrix)
    values, vectors = np.linalg.eigh(matrix)
    traits = kernel.traits[rest] @ (vectors * np.sqrt(values.clip(min=0)))
    return Kernel(traits, kernel.log_diagonal[rest], given_inclusion(kernel, given)[0])


@jit_in_place
def _fill_conditional_matrix(
    work: Workspace,
    traits: np.ndarray,
    given: np.ndarray,
    identity: np.ndarray,
    out: np.ndarray,
) -> None:
    condition(work, traits, given)
    for k in range(len(out)):
        multiply(work, len(given), identity[k], out[k])


def _draw(kernel: Kernel, n_samples: int, rng: np.random.Generator) -> Baskets:
    weights = np.exp(kernel.log_weights - kernel.log_weights.max())
    counts = rng.multinomial(n_samples, weights / weights.sum())
    parts = []
    for mission in counts.nonzero()[0].tolist():
        starts, items = _ensemble(kernel, mission).draw(int(counts[mission]), rng)
        parts.append(Baskets(starts, items.astype(np.int32)))
    return (
        parts[0]
        if len(parts) == 1
        else Baskets.join(parts).take(rng.permutation(n_samples))
    )


def _ensemble(kernel: Kernel, mission: int) -> Ensemble:
    """A single DPP's is kept; a mixture's would outweigh the model several times."""
    ensemble = _ENSEMBLES.get(kernel)
    if ensemble is None:
        diagonal = kernel.diagonal[:, mission].copy()
        ensemble = Ensemble(kernel.traits * np.sqrt(diagonal)[:, None], diagonal)
        if kernel.n_missions == 1:
            _ENSEMBLES[kernel] = ensemble
    return ensemble


def _draw_of_size(
    kernel: Kernel, n_samples: int, size: int, rng: np.random.Generator
) -> Baskets:
    """Reject draws of other sizes. Their variance is at most ``size``, so few are."""
    tilted = _tilt_to_size(kernel, size)
    tries_per_draw = 1.5 + math.sqrt(2 * math.pi * size)
    parts, n_missing = [], n_samples
    while n_missing:
        n_tries = min(int((n_missing + 2) * tries_per_draw), _ROUND_ITEMS // size + 1)
        drawn = _draw(tilted, n_tries, rng)
        parts.append(drawn.take(drawn.of_size(size)[:n_missing]))
        n_missing -= parts[-1].n_baskets
    return Baskets.join(parts)


def _tilt_to_size(kernel: Kernel, size: int) -> Kernel:
    """A kernel with the same law given ``size``, whose missions all expect that size.

    Scaling a mission by s multiplies the probability of every such basket by
    s^size Z / Z(s), which the mission's new weight undoes.
    """
    n_items, tilted = kernel.n_items, kernel
    log_scales = np.zeros(kernel.n_missions)
    low, high = log_scales - np.inf, log_scales + np.inf
    for attempt in range(_MAX_TILT_STEPS):
        expected = mission_marginals(tilted).sum(axis=0)
        is_off = np.abs(expected - size) > 0.4
        if not is_off.any():
            break
        low = np.where(expected < size, log_scales, low)
        high = np.where(expected < size, high, log_scales)
        # Exact for equal items. Steps grow until they pass the answer, then bisect.
        gap = logit(size / n_items) - logit(
            (expected / n_items).clip(1e-300, 1 - 1e-12)
        )
        step = log_scales + (gap * 1.5**attempt).clip(-20, 20)
        step = np.where(np.isfinite(high - low), (low.clip(-1e3) + high) / 2, step)
        log_scales = np.where(is_off, step, log_scales)
        tilted = Kernel(
            kernel.traits, kernel.log_diagonal + log_scales, kernel.log_weights
        )
    log_weights = (
        kernel.density.log_priors + tilted.normalisers.logs - size * log_scales
    )
    return Kernel(kernel.traits, tilted.log_diagonal, log_weights)

"""Relevance on any scale, made into merits that a mask or a pin does not flatten."""

import numpy as np

from skdpp._runtime.compiler import jit_in_place, subroutine

# A mask or a pin is this many times as large as every ordinary score, and as 1.
_DWARFS = 100.0
# Scores of a smaller magnitude must also be nearly equal to count as masks.
_SENTINEL = 1e8
_NEARLY_EQUAL = 1.01


@jit_in_place
def standardise(
    order: np.ndarray,
    factor: float,
    merits: np.ndarray,
    tiers: np.ndarray,
) -> None:
    """Replace ``merits`` by factor * z, and ``tiers`` by 0 (pinned), 1 or 2 (masked).

    Each tier of each query is standardised on its own. A score of -inf is skipped.
    """
    for query in range(len(merits)):
        values, items = merits[query], order[query]
        n_finite = len(items)
        while n_finite and values[items[n_finite - 1]] == -np.inf:
            n_finite -= 1
        n_unmasked = _count_unmasked(values, items[:n_finite])
        edges = 0, _count_pinned(values, items[:n_unmasked]), n_unmasked, n_finite
        for tier in range(3):
            members = items[edges[tier] : edges[tier + 1]]
            if len(members):
                _fill_z_scores(values, members, factor)
            for item in members:
                tiers[query, item] = tier


@subroutine
def _count_unmasked(values: np.ndarray, items: np.ndarray) -> int:
    count = len(items)
    for place in range(len(items) - 1, 0, -1):
        value, lowest = values[items[place]], values[items[count - 1]]
        if value > -_DWARFS:
            break
        ordinary = max(abs(values[items[0]]), abs(values[items[place - 1]]))
        is_sentinel = value <= -_SENTINEL or lowest >= _NEARLY_EQUAL * value
        if is_sentinel and value < -_DWARFS * ordinary:
            count = place
    return count


@subroutine
def _count_pinned(values: np.ndarray, items: np.ndarray) -> int:
    count = 0
    for place in range(1, len(items)):
        value = values[items[place - 1]]
        if value < _SENTINEL:
            break
        if value > _DWARFS * max(abs(values[items[place]]), abs(values[items[-1]])):
            count = place
    return count


@subroutine
def _fill_z_scores(values: np.ndarray, items: np.ndarray, factor: float) -> None:
    top, bottom = values[items[0]], values[items[-1]]
    peak = max(top, -bottom) if top > bottom else np.inf  # No square may overflow.
    mean = variance = 0.0
    for item in items:
        values[item] /= peak
        mean += values[item]
    mean /= len(items)
    for item in items:
        values[item] -= mean
        variance += values[item] * values[item]
    scale = factor / np.sqrt(variance / len(items)) if variance > 0 else 0.0
    for item in items:
        values[item] *= scale

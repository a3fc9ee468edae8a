"""Greedy selection from its definition, with a fresh projection for every gain."""

import numpy as np


def residual(unit, item, others):
    """The share of an item's squared norm outside the span of the others."""
    shared = unit[others, item]
    inverse = np.linalg.pinv(unit[np.ix_(others, others)], 1e-12, hermitian=True)
    return unit[item, item] - shared @ inverse @ shared


def select_slowly(
    kernel, k, merits, weight, given=(), groups=None, caps=None, window=None
):
    """The picks and their gains. Ties in gain go to the lowest number."""
    norms = np.diag(kernel)
    unit = kernel / np.sqrt(np.outer(norms, norms))
    picks, gains, round_start, memory_start = [], [], 0, 0

    def is_open(item):
        if groups is not None:
            n_taken = sum(groups[pick] == groups[item] for pick in picks)
            if n_taken >= caps.get(groups[item], np.inf):
                return False
        return item not in picks and merits[item] > -np.inf

    def gain(item):
        if weight == 0:
            return merits[item]
        oldest = max(len(picks) - window, 0) if window else 0
        share = residual(unit, item, picks[max(round_start, oldest) :])
        earlier = unit[item, picks[max(memory_start, oldest) : round_start]]
        novelty = min(1 - earlier[earlier > 0.99] ** 2, default=1)
        if min(share, novelty) < 1e-10:
            return -np.inf
        return merits[item] + weight * np.log(norms[item] * share * novelty)

    for forced in [*given, *[None] * k]:
        left = list(filter(is_open, range(len(kernel))))
        if not left:
            break
        if max(map(gain, left)) == -np.inf:
            round_start = len(picks)
        if max(map(gain, left)) == -np.inf:
            memory_start = len(picks)
        best = max(left, key=gain)
        if forced is None:
            gains.append(gain(best))
        picks.append(best if forced is None else forced)
    return picks[len(given) :], gains

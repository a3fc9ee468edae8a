"""Log-probabilities of baskets, and what their gradient needs."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._kernel.conditioning import (
    Workspace,
    condition,
    make_workspace,
    solve,
)
from skdpp._runtime.compiler import inline, jit_in_place, subroutine
from skdpp._runtime.threads import Workers
from skdpp._runtime.vectors import copy_row

_CHUNK_ITEMS = 4096
_NEGLIGIBLE_LOG = -40.0  # No sum near 1 would notice, and subnormal numbers are slow.


class Density(NamedTuple):
    """P(A) = det(I + T_A T_A') sum_c exp(log_priors[c] + sum_A log_diagonal[j, c]).

    A single DPP is the case of one mission. In training, the missions may form several
    panels: each is a whole mixture, and log P is the mean over the panels.
    """

    traits: np.ndarray  # (n_items, K), K padded to whole registers.
    log_diagonal: np.ndarray  # (n_items, n_missions)
    log_priors: np.ndarray  # log of each mission's weight over its normaliser.
    n_panels: int = 1


class BasketScores(NamedTuple):
    """What a density says of some baskets."""

    log_probabilities: np.ndarray  # (n_baskets,)
    posteriors: np.ndarray  # (n_baskets, n_missions): P(mission | basket), or no rows.
    slopes: np.ndarray  # Half of d log P / d t_j for each entry, or no rows.


Evidence = BasketScores


def evaluate(
    density: Density,
    baskets: Baskets,
    workers: Workers,
    *,
    posteriors: bool = False,
    slopes: bool = False,
) -> BasketScores:
    """Score ``baskets``, keeping their posteriors and slopes on request."""
    width, dtype = density.traits.shape[1], density.traits.dtype
    n_missions = len(density.log_priors)
    scores = BasketScores(
        np.empty(baskets.n_baskets),
        np.empty((baskets.n_baskets * posteriors, n_missions), dtype),
        np.empty((len(baskets.items) * slopes, width), dtype),
    )
    sizes = baskets.sizes

    def run(rows: slice) -> None:
        work = make_workspace(sizes[rows].max(initial=0), width)
        posterior = np.empty(n_missions)
        _evaluate(density, baskets, rows.start, rows.stop, work, posterior, scores)

    workers.map(run, baskets.chunks(_CHUNK_ITEMS))
    return scores


@jit_in_place
def _evaluate(
    density: Density,
    baskets: Baskets,
    first: int,
    last: int,
    work: Workspace,
    posterior: np.ndarray,
    out: BasketScores,
) -> None:
    for row in range(first, last):
        start = baskets.starts[row]
        basket = baskets.items[start : baskets.starts[row + 1]]
        score_missions(density, basket, posterior)
        log_volume = condition(work, density.traits, basket)
        out.log_probabilities[row] = log_volume + softmax(posterior, density.n_panels)
        if len(out.posteriors):
            for mission in range(len(posterior)):
                out.posteriors[row, mission] = posterior[mission]
        if len(out.slopes):
            solve(work, len(basket))
            for position in range(len(basket)):
                copy_row(out.slopes[start + position], work.rows[position])


@inline
def score_missions(density: Density, basket: np.ndarray, out: np.ndarray) -> None:
    """log P(mission | basket), up to a constant."""
    for mission in range(len(out)):
        out[mission] = density.log_priors[mission]
    for item in basket:
        log_diagonal = density.log_diagonal[item]
        for mission in range(len(out)):
            out[mission] += log_diagonal[mission]


@subroutine
def softmax(values: np.ndarray, n_panels: int) -> float:
    """Turn logs into probabilities in place, with the same total in every panel.

    Returns the mean over the panels of the log of their former totals.
    """
    size = len(values) // n_panels
    if len(values) == 1:
        logs, values[0] = values[0], 1.0
        return logs
    logs, totals = 0.0, 1.0
    for first in range(0, len(values), size):
        panel = values[first : first + size]
        largest = panel[0]
        for value in panel:
            largest = max(largest, value)
        total = 0.0
        for k in range(size):
            below = panel[k] - largest
            panel[k] = 0.0 if below < _NEGLIGIBLE_LOG else math.exp(below)
            total += panel[k]
        for k in range(size):
            panel[k] *= 1.0 / (total * n_panels)
        logs, totals = logs + largest, totals * total
    return (logs + math.log(totals)) / n_panels

"""The sources of negative baskets."""

import math
from typing import Protocol

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._fit.data import TrainingSet, WeightedBaskets
from skdpp._fit.model import Model
from skdpp._kernel.conditioning import Workspace, condition, gain, make_workspace
from skdpp._kernel.discrete import (
    WeightTable,
    draw_independent,
    draw_index,
    weight_table,
)
from skdpp._runtime.compiler import jit, subroutine
from skdpp._runtime.threads import Workers
from skdpp._runtime.vectors import dot

MAX_PROPOSALS = 200  # Then a pass over the catalogue draws from the same law.
GIVEN_FLOOR = 1e-3  # How far the user's own negatives are pushed.
_CHUNK_ITEMS = 8192


class Negatives(Protocol):
    # The log of the share of its probability under independent items, below which a
    # negative is pushed no further.
    log_floor: float
    is_generated: bool

    def draw(
        self,
        positives: WeightedBaskets,
        count: int,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> WeightedBaskets:
        """``count`` negatives, with weights that sum to 1."""


def _evenly_weighted(baskets: Baskets) -> WeightedBaskets:
    return WeightedBaskets(baskets, np.full(baskets.n_baskets, 1 / baskets.n_baskets))


def _copies(positives: WeightedBaskets, count: int) -> WeightedBaskets:
    """The positives that swaps start from; a minibatch is already shuffled."""
    rows = np.arange(count) % positives.baskets.n_baskets
    weights = positives.weights[rows]
    return WeightedBaskets(positives.baskets.take(rows), weights / weights.sum())


class ProductNegatives:
    """Equation 6: every item independently, at its own frequency."""

    is_generated, log_floor = True, 0.0

    def __init__(self, frequencies: np.ndarray) -> None:
        self._frequencies = frequencies
        self._log_odds = np.log(frequencies / (1 - frequencies))
        self._log_empty = np.log1p(-frequencies).sum()

    def draw(
        self,
        positives: WeightedBaskets,
        count: int,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> WeightedBaskets:
        starts, items = draw_independent(self._frequencies, count, rng)
        return _evenly_weighted(Baskets(starts, items.astype(np.int32)))

    def log_probabilities(self, baskets: Baskets) -> np.ndarray:
        running = np.append(0.0, self._log_odds[baskets.items].cumsum())
        return np.diff(running[baskets.starts]) + self._log_empty


class GivenNegatives:
    """The user's own baskets, pushed down whole: their items' qualities fall too."""

    is_generated, log_floor = False, math.log(GIVEN_FLOOR)

    def __init__(self, baskets: Baskets) -> None:
        self._baskets = baskets

    def draw(
        self,
        positives: WeightedBaskets,
        count: int,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> WeightedBaskets:
        rows = rng.integers(self._baskets.n_baskets, size=count)
        return _evenly_weighted(self._baskets.take(rows))


class DynamicNegatives:
    """Algorithm 1: swap an item for one that the present kernel would add."""

    is_generated = True
    log_floor = -math.inf  # The kernel's own draws cannot reach probability 0.

    def __init__(self, frequencies: np.ndarray) -> None:
        self._frequencies = frequencies

    def draw(
        self,
        positives: WeightedBaskets,
        count: int,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> WeightedBaskets:
        negatives = _copies(positives, count)
        traits = model.items.traits
        qualities = np.exp(model.log_qualities()[:, 0], dtype=np.float64)
        table = weight_table(qualities)
        chunks = negatives.baskets.chunks(_CHUNK_ITEMS)

        def run(task: tuple[slice, np.random.Generator]) -> None:
            part = negatives.baskets.view(task[0])
            work = make_workspace(part.sizes.max(), traits.shape[1])
            _swap_by_kernel(
                part,
                self._frequencies,
                traits,
                qualities,
                table,
                work,
                MAX_PROPOSALS,
                task[1],
            )

        workers.map(run, list(zip(chunks, rng.spawn(len(chunks)), strict=True)))
        return negatives


@jit
def _move_one_to_end(
    basket: np.ndarray, frequencies: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw an item of ``basket`` in proportion to its frequency, and put it last."""
    remaining = 0.0
    for item in basket:
        remaining += frequencies[item]
    remaining *= rng.random()
    position = 0
    while position < len(basket) - 1 and remaining >= frequencies[basket[position]]:
        remaining -= frequencies[basket[position]]
        position += 1
    basket[position], basket[-1] = basket[-1], basket[position]


@subroutine
def _holds(basket: np.ndarray, item: int) -> bool:
    count = 0
    for own in basket:
        count += own == item
    return count > 0


@jit
def _swap_by_kernel(
    baskets: Baskets,
    frequencies: np.ndarray,
    traits: np.ndarray,
    qualities: np.ndarray,
    table: WeightTable,
    work: Workspace,
    max_proposals: int,
    rng: np.random.Generator,
) -> None:
    """Propose by quality and accept by the share of the gain that is left."""
    for row in range(len(baskets.starts) - 1):
        basket = baskets.items[baskets.starts[row] : baskets.starts[row + 1]]
        if not len(basket):
            continue
        _move_one_to_end(basket, frequencies, rng)
        kept, is_conditioned = basket[:-1], False
        total = 0.0
        for attempt in range(max_proposals + len(qualities)):
            is_proposal = attempt < max_proposals
            item = draw_index(table, rng) if is_proposal else attempt - max_proposals
            if _holds(kept, item):
                continue
            free_gain = 1.0 + dot(traits[item], traits[item])
            needed = rng.random() * free_gain
            # A gain is at least 1, so most proposals are accepted unconditioned.
            if is_proposal and needed <= 1.0:
                basket[-1] = item
                break
            if not is_conditioned:
                condition(work, traits, kept)
                is_conditioned = True
            left = gain(work, len(kept), traits[item])
            if not is_proposal:  # Reservoir sampling, by the next-item score.
                total += qualities[item] * left / free_gain
                left *= qualities[item] / total
            if needed <= left:
                basket[-1] = item
                if is_proposal:
                    break


class ExplicitNegatives:
    """Algorithm 3: swap an item for one that is rarely seen with another item."""

    is_generated, log_floor = True, 0.0

    def __init__(self, data: TrainingSet, frequencies: np.ndarray) -> None:
        self._data, self._frequencies = data, frequencies
        self._table = weight_table(data.weights)

    def draw(
        self,
        positives: WeightedBaskets,
        count: int,
        model: Model,
        rng: np.random.Generator,
        workers: Workers,
    ) -> WeightedBaskets:
        negatives, data = _copies(positives, count), self._data
        _swap_for_stranger(
            negatives.baskets,
            self._frequencies,
            data.baskets,
            data.weights,
            self._table,
            MAX_PROPOSALS,
            rng,
        )
        return negatives


@jit
def _swap_for_stranger(
    baskets: Baskets,
    frequencies: np.ndarray,
    training: Baskets,
    weights: np.ndarray,
    table: WeightTable,
    max_proposals: int,
    rng: np.random.Generator,
) -> None:
    """Draw k by 1 - P({i, k}): propose uniformly, and refuse if a basket holds both.

    A basket with no pair, or no possible k, stays as it is and so cancels its positive.
    """
    n_items = len(frequencies)
    for row in range(len(baskets.starts) - 1):
        basket = baskets.items[baskets.starts[row] : baskets.starts[row + 1]]
        if not 2 <= len(basket) < n_items:
            continue
        _move_one_to_end(basket, frequencies, rng)
        anchor = basket[-1]
        _move_one_to_end(basket[:-1], frequencies, rng)
        stranger = -1
        for _ in range(max_proposals):
            item, index = int(rng.random() * n_items), draw_index(table, rng)
            witness = training.items[
                training.starts[index] : training.starts[index + 1]
            ]
            if not (
                _holds(basket, item)
                or (_holds(witness, anchor) and _holds(witness, item))
            ):
                stranger = item
                break
        if stranger < 0:
            stranger = _draw_stranger_exactly(
                basket, anchor, n_items, training, weights, rng
            )
        if stranger >= 0:
            basket[-2] = stranger


@jit
def _draw_stranger_exactly(
    basket: np.ndarray,
    anchor: int,
    n_items: int,
    training: Baskets,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> int:
    apart, whole = np.zeros(n_items), 0.0
    for index in range(len(weights)):
        witness = training.items[training.starts[index] : training.starts[index + 1]]
        whole += weights[index]
        if _holds(witness, anchor):
            for item in witness:
                apart[item] -= weights[index]
    for item in basket:
        apart[item] = -whole
    stranger, total = -1, 0.0
    for item in range(n_items):
        total += whole + apart[item]
        if rng.random() * total < whole + apart[item]:
            stranger = item
    return stranger

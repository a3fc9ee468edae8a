"""Training baskets: merged, counted and dealt into minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skdpp._data.baskets import Baskets
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.threads import Workers

_SKETCH_SIZE = 256

ByItem = tuple[np.ndarray, np.ndarray]


class WeightedBaskets(NamedTuple):
    baskets: Baskets
    weights: np.ndarray


def pseudo_count(counts: np.ndarray) -> float:
    """1, or less in a catalogue that dwarfs the data: at most 5% of all purchases."""
    return min(1.0, 0.05 * max(counts.sum(), 1.0) / len(counts))


def smoothed_frequencies(counts: np.ndarray, n_baskets: float) -> np.ndarray:
    """P(item in basket) by add-one smoothing, so strictly between 0 and 1."""
    added = pseudo_count(counts)
    return np.minimum((counts + added) / (n_baskets + 2 * added), 1 - 1e-12)


class Census(NamedTuple):
    """How often each item has been seen, in a size that does not grow with the data."""

    counts: np.ndarray  # Baskets that hold each item.
    n_baskets: float
    n_distinct: int  # Distinct baskets within each chunk, summed over the chunks.
    sketch: np.ndarray  # The smallest hashes, whose spacing counts distinct baskets.

    def merged(self, other: "Census") -> "Census":
        return Census(
            self.counts + other.counts,
            self.n_baskets + other.n_baskets,
            self.n_distinct + other.n_distinct,
            np.union1d(self.sketch, other.sketch)[:_SKETCH_SIZE],
        )

    @property
    def first_time_share(self) -> float:
        """The share of the baskets that were not further passes over one stream."""
        estimate = float(len(self.sketch))
        if len(self.sketch) == _SKETCH_SIZE:
            estimate *= 2.0**64 / float(self.sketch[-1])
        # The margin is four standard errors, so that new data counts in full.
        return min(1.25 * estimate / self.n_distinct, 1.0)

    @property
    def sample_size(self) -> float:
        return self.n_baskets * self.first_time_share

    @property
    def frequencies(self) -> np.ndarray:
        return smoothed_frequencies(
            self.counts * self.first_time_share, self.sample_size
        )

    def prices(self, alpha: float) -> np.ndarray:
        """The popularity penalty on a unit of each item's quality.

        It shrinks with the smoothing, or it would take a long tail's whole mass away.
        """
        alpha *= pseudo_count(self.counts * self.first_time_share)
        return alpha / (self.frequencies * self.sample_size)

    def base_log_qualities(self, alpha: float) -> np.ndarray:
        """The penalised optimum for independent items; exact while they are rare."""
        return logit(self.frequencies) - np.log1p(self.prices(alpha))

    def surprise(self, chunk: "Census") -> float:
        """Chi-square per item of a chunk's counts; about 1 if it is like the rest."""
        expected = self.counts * (chunk.n_baskets / self.n_baskets)
        ratio = np.square(chunk.counts - expected).sum() / max(expected.sum(), 1.0)
        return max(ratio * chunk.n_distinct / chunk.n_baskets, 1.0)


class TrainingSet:
    """Distinct baskets with their total weights, in an order that only they decide.

    So a fit does not depend on the order of rows, and weights equal repeats.
    """

    def __init__(self, baskets: Baskets, weights: np.ndarray, n_items: int) -> None:
        hashes = np.empty(baskets.n_baskets, np.uint64)
        _hash_baskets(*baskets, hashes)
        kept = np.flatnonzero(weights)
        rows = kept[np.argsort(hashes[kept])]
        hashes = hashes[rows]
        firsts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]])
        self.baskets = baskets.take(rows[firsts])
        self.weights = np.add.reduceat(weights[rows], firsts)
        self.n_items = n_items
        total = float(self.weights.sum())
        self.census = Census(
            self.weights @ self.baskets.to_matrix(n_items),
            total,
            len(firsts),
            hashes[firsts[:_SKETCH_SIZE]],
        )

    def without_common_repeats(self) -> "TrainingSet":
        """Scale the weights so that a typical one of many distinct baskets counts once.

        Real baskets are mostly unique. Copies add no evidence, and would be on both
        sides of a split.
        """
        typical = np.median(self.weights)
        if typical <= 1 or len(self.weights) < 200:
            return self
        return TrainingSet(self.baskets, self.weights / typical, self.n_items)

    def split(
        self, share: float, limit: int, rng: np.random.Generator
    ) -> tuple["TrainingSet", Baskets]:
        """Set aside up to ``share`` of the baskets that have an item to hold out."""
        # Draws are of single purchases, so a frequent basket can be on both sides.
        repeats = np.where(self.baskets.sizes > 1, np.ceil(self.weights), 0).cumsum()
        count = min(int(share * repeats[-1]), limit)
        drawn = rng.choice(int(repeats[-1]), count, replace=False)
        rows = np.searchsorted(repeats, drawn, side="right")
        left = self.weights - np.bincount(rows, minlength=len(repeats))
        return TrainingSet(
            self.baskets, left.clip(min=0), self.n_items
        ), self.baskets.take(rows)

    def minibatches(
        self, n_batches: int, rng: np.random.Generator, workers: Workers
    ) -> Iterator[WeightedBaskets]:
        """One epoch. The weights of a batch sum to 1 on average.

        A frequent basket is cut into pieces and dealt round the batches, since whole
        it would outweigh the rest of its batch.
        """
        shares = self.weights / self.census.n_baskets
        # Where distinct baskets are few, finer pieces cost little and cut the noise.
        n_rows = np.clip(self.census.n_baskets, 1024, 8192)
        resolution = max(len(shares) / 4, n_rows - 2 * len(shares), n_batches)
        pieces = np.ceil(shares * resolution).astype(np.int64)
        order = rng.permutation(len(shares))
        deck = np.repeat(order, pieces[order])
        shares *= n_batches / pieces

        def deal(batch: int) -> WeightedBaskets:
            rows = deck[batch::n_batches]
            return WeightedBaskets(self.baskets.take(rows), shares[rows])

        upcoming = workers.start(deal, 0)
        for batch in range(1, n_batches + 1):
            present, upcoming = upcoming(), workers.start(deal, batch)
            yield present


@jit_in_place
def _hash_baskets(starts: np.ndarray, items: np.ndarray, out: np.ndarray) -> None:
    """64 bits a basket: among ten million, a clash has a chance of 3 in a million."""
    for basket in range(len(out)):
        state = np.uint64(0x9E3779B97F4A7C15)
        for position in range(starts[basket], starts[basket + 1]):
            state += np.uint64(items[position] + 1)
            for _ in range(2):
                state *= np.uint64(0xBF58476D1CE4E5B9)
                state ^= state >> np.uint64(31)
        out[basket] = state


def entries_by_item(baskets: Baskets, n_items: int) -> ByItem:
    """The transpose: where each item's run starts, and its (entry, basket) pairs."""
    starts = np.zeros(n_items + 2, np.int64)
    pairs = np.empty((len(baskets.items), 2), np.int64)
    _transpose(*baskets, starts, pairs)
    return starts[:-1], pairs


@jit_in_place
def _transpose(
    starts: np.ndarray, items: np.ndarray, cursors: np.ndarray, pairs: np.ndarray
) -> None:
    for item in items:
        cursors[item + 2] += 1
    for item in range(2, len(cursors)):
        cursors[item] += cursors[item - 1]
    for basket in range(len(starts) - 1):
        for entry in range(starts[basket], starts[basket + 1]):
            slot = cursors[items[entry] + 1]
            pairs[slot, 0], pairs[slot, 1] = entry, basket
            cursors[items[entry] + 1] = slot + 1

"""Training baskets: merged, counted and dealt into minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._fit.popularity import SKETCH_SIZE, Popularity
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.threads import Workers

_MIN_EPOCH_ROWS, _MAX_EPOCH_ROWS = 1024, 8192  # For data with few distinct baskets.
_N_COMMON_ITEMS = 128
_CLEAR_SURPLUS = 5.0  # Standard errors; the root of a count has one of 1/2.


class WeightedBaskets(NamedTuple):
    baskets: Baskets
    weights: np.ndarray

    def joined(self, other: "WeightedBaskets") -> "WeightedBaskets":
        baskets = Baskets.join([self.baskets, other.baskets])
        return WeightedBaskets(baskets, np.concatenate([self.weights, other.weights]))

    def thinned(self, count: float, rng: np.random.Generator) -> "WeightedBaskets":
        """A systematic sample of at most ``ceil(count)``, with unbiased weights."""
        least = self.weights.sum() / count
        chances = np.minimum(self.weights / least, 1)
        rows = np.flatnonzero(
            np.diff((chances.cumsum() + rng.random()) // 1, prepend=0)
        )
        weights = np.maximum(self.weights[rows], least)
        return WeightedBaskets(self.baskets.take(rows), weights)


class EntriesByItem(NamedTuple):
    """Item ``j`` has the slots from ``starts[j]`` to ``starts[j + 1]``."""

    starts: np.ndarray
    entries: np.ndarray  # Each slot's place among the items of all the baskets.
    baskets: np.ndarray  # Each slot's basket.


class TrainingSet:
    """Distinct baskets with their total weights, in an order that only they decide.

    So a fit does not depend on the order of rows.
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
        self.popularity = Popularity(
            self.weights @ self.baskets.to_matrix(n_items),
            total,
            len(firsts),
            hashes[firsts[:SKETCH_SIZE]],
        )

    def looks_like_one_dpp(self) -> bool:
        """Whether items repel on the whole, and no two common ones clearly attract."""
        counts, n_baskets = self.popularity.counts, self.popularity.n_baskets
        squares = np.square(self.baskets.sizes - counts.sum() / n_baskets)
        if self.weights @ squares >= counts @ (1 - counts / n_baskets):
            return False  # Sizes vary as much as they would for independent items.
        common = np.argsort(-counts)[:_N_COMMON_ITEMS]
        matrix = self.baskets.to_matrix(self.n_items)[:, common]
        together = (matrix.T @ matrix.multiply(self.weights[:, None])).toarray()
        expected = np.outer(counts[common], counts[common]) / n_baskets
        surplus = np.triu(np.sqrt(together) - np.sqrt(expected), 1)
        return bool(2 * surplus.max() < _CLEAR_SURPLUS)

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
        shares = self.weights / self.popularity.n_baskets
        # Where distinct baskets are few, finer pieces cost little and cut the noise.
        n_rows = np.clip(self.popularity.n_baskets, _MIN_EPOCH_ROWS, _MAX_EPOCH_ROWS)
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


def entries_by_item(baskets: Baskets, n_items: int) -> EntriesByItem:
    cursors = np.zeros(n_items + 2, np.int64)
    entries, rows = np.empty((2, len(baskets.items)), np.int64)
    _transpose(*baskets, cursors, entries, rows)
    return EntriesByItem(cursors[:-1], entries, rows)


@jit_in_place
def _transpose(
    starts: np.ndarray,
    items: np.ndarray,
    cursors: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
) -> None:
    for item in items:
        cursors[item + 2] += 1
    for item in range(2, len(cursors)):
        cursors[item] += cursors[item - 1]
    for basket in range(len(starts) - 1):
        for entry in range(starts[basket], starts[basket + 1]):
            slot = cursors[items[entry] + 1]
            entries[slot], rows[slot] = entry, basket
            cursors[items[entry] + 1] = slot + 1

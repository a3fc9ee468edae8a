"""Lists and ranks for a model that can only score every item."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.parameters import check_result_size
from skdpp._runtime.threads import map_chunks, spans

_CHUNK_CELLS = 2**19  # Scores held at a time by each thread.
_FEWER = "Ask for fewer items, or pass fewer baskets at a time."


class ScoreRanker(NamedTuple):
    """The methods of `Ranker`, from ``score(carts, rows)``.

    That gives a new (n_carts, n_items) array, in which ``rows`` says which of the
    caller's baskets each cart stands for. Ranks take any scores but NaN; lists and
    probabilities need them positive.
    """

    score: Callable[[Baskets, np.ndarray], np.ndarray]
    n_items: int

    def dense(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """The scores of the items that each basket lacks, scaled to sum to 1."""
        check_result_size((baskets.n_baskets, self.n_items), _FEWER)
        out = np.empty((baskets.n_baskets, self.n_items))

        def run(rows: slice) -> None:
            scores = self._score_rows(baskets, rows, 0)
            np.divide(scores, _totals(scores), out=out[rows])

        self._map(run, baskets.n_baskets, n_jobs)
        return out

    def best(
        self,
        baskets: Baskets,
        k: int,
        n_jobs: int | None,
        candidates: np.ndarray | None = None,
        excluded: Baskets | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` best items of each basket and their shares; -1 and NaN pad."""
        shape = baskets.n_baskets, k
        check_result_size(shape, _FEWER, itemsize=16)
        items, shares = np.full(shape, -1, np.intp), np.full(shape, np.nan)
        is_allowed = np.full(self.n_items, candidates is None)
        if candidates is not None:
            is_allowed[candidates] = True
        if excluded is not None and excluded.n_baskets == 1:
            is_allowed[excluded.items], excluded = False, None
        barred = np.flatnonzero(~is_allowed)

        def run(rows: slice) -> None:
            scores = self._score_rows(baskets, rows, 0)
            totals = _totals(scores)
            scores[:, barred] = 0
            if excluded is not None:
                scores[_cells(excluded.view(rows))] = 0
            for row, values, total in zip(
                range(rows.start, rows.stop), scores, totals, strict=True
            ):
                top = _top(values, k)
                items[row, : len(top)] = top
                shares[row, : len(top)] = values[top] / total

        self._map(run, baskets.n_baskets, n_jobs)
        return items, shares

    def complete(self, baskets: Baskets, k: int, n_jobs: int | None) -> np.ndarray:
        """Add the best item ``k`` times; -1 once a basket holds everything."""
        check_result_size((baskets.n_baskets, k), _FEWER)
        added = np.full((baskets.n_baskets, k), -1, np.intp)
        for step in range(min(k, self.n_items)):
            added[:, step] = self.best(baskets.extended(added), 1, n_jobs)[0][:, 0]
        return added

    def held_out_ranks(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """For each entry, given the rest of its basket: items ahead, and items tied."""
        owners = _cells(baskets)[0]
        counts = np.empty((len(owners), 2))

        def run(entries: slice) -> None:
            targets, whole = baskets.items[entries], baskets.take(owners[entries])
            scores = self.score(whole.without_each(targets), owners[entries])
            bars = np.take_along_axis(scores, targets[:, None], axis=1)
            scores[_cells(whole)] = np.nan
            counts[entries, 0] = np.count_nonzero(scores > bars, axis=1)
            counts[entries, 1] = np.count_nonzero(scores == bars, axis=1)

        self._map(run, len(owners), n_jobs)
        return counts

    def rest_ranks(
        self, carts: Baskets, rests: Baskets, n_jobs: int | None
    ) -> np.ndarray:
        """For each entry of ``rests``, given its cart: items ahead, and items tied."""
        counts = np.empty((len(rests.items), 2))

        def run(rows: slice) -> None:
            scores = self._score_rows(carts, rows, np.nan)
            for row, values in enumerate(scores, rows.start):
                entries = rests.entries(slice(row, row + 1))
                bars = values[rests.items[entries]]
                rivals = np.sort(values[values >= bars.min(initial=np.inf)])
                ends = rivals.searchsorted(bars, "right")
                counts[entries, 0] = len(rivals) - ends
                counts[entries, 1] = ends - rivals.searchsorted(bars) - 1

        self._map(run, carts.n_baskets, n_jobs)
        return counts

    def _score_rows(self, baskets: Baskets, rows: slice, own: float) -> np.ndarray:
        carts = baskets.view(rows)
        scores = self.score(carts, np.arange(rows.start, rows.stop))
        scores[_cells(carts)] = own
        return scores

    def _map(
        self, run: Callable[[slice], None], n_rows: int, n_jobs: int | None
    ) -> None:
        map_chunks(run, spans(n_rows, _CHUNK_CELLS // self.n_items), n_jobs)


def _cells(baskets: Baskets) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(baskets.n_baskets).repeat(baskets.sizes), baskets.items


def _totals(scores: np.ndarray) -> np.ndarray:
    totals = scores.sum(axis=1, keepdims=True)
    return np.where(totals > 0, totals, 1)


def _top(values: np.ndarray, k: int) -> np.ndarray:
    """The columns of the ``k`` largest positive values; ties go to the lower."""
    bar = np.partition(values, -k)[-k] if k < len(values) else 0
    kept = np.flatnonzero(values >= bar if bar else values)
    return kept[np.argsort(-values[kept], kind="stable")[:k]]

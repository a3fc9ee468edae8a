"""The Python side of ranking: chunks, threads and room."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.parameters import check_result_size
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.likelihood import evaluate
from skdpp._ranking.loops import (
    fill_best,
    fill_held_out_ranks,
    fill_held_out_terms,
    finish_dense,
)
from skdpp._ranking.tables import (
    TILE,
    Lift,
    Scratch,
    make_catalogue,
    make_scratch,
)
from skdpp._runtime.threads import Workers, map_chunks, spans
from skdpp._runtime.vectors import aligned_zeros

_CHUNK_ITEMS = 2048
_DENSE_CHUNK_CELLS = 2**20
_NO_ITEMS = np.zeros(0, np.int32)
_NONE_EXCLUDED = Baskets.one(_NO_ITEMS)
_FEWER = "Ask for a smaller k, or pass fewer baskets at a time."


class Ranker:
    """Ranks the items that could join a basket. Many threads may share one.

    ``for_empty`` ranks in its place when there is nothing to condition on.
    """

    def __init__(
        self,
        kernel: Kernel,
        lift: Lift | None = None,
        for_empty: "Ranker | None" = None,
    ) -> None:
        self.kernel, self.n_items, self._for_empty = kernel, kernel.n_items, for_empty
        self._catalogue = make_catalogue(kernel, lift)
        self._idle: list[Scratch] = []

    def _run(self, loop: Callable[..., None], baskets: Baskets, *args: Any) -> None:
        capacity = (
            len(baskets.items)
            if baskets.n_baskets == 1
            else baskets.sizes.max(initial=0)
        )
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = None
        if scratch is None or len(scratch.work.rows) < capacity:
            scratch = make_scratch(self._catalogue, 2 * capacity + 64)
        loop(self._catalogue, scratch, baskets, *args)
        self._idle.append(scratch)

    def best(
        self,
        baskets: Baskets,
        k: int,
        n_jobs: int | None,
        candidates: np.ndarray | None = None,
        excluded: Baskets | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` best items of each basket and their probabilities."""
        shape = baskets.n_baskets, k
        check_result_size(shape, _FEWER, itemsize=16)
        items, scores = np.empty(shape, np.intp), np.empty(shape)
        places = _NO_ITEMS if candidates is None else self._catalogue.places[candidates]
        unwanted = excluded or _NONE_EXCLUDED
        is_shared = unwanted.n_baskets == 1

        def run(rows: slice) -> None:
            own = unwanted if is_shared else unwanted.view(rows)
            filters = own, places, candidates is not None
            self._run(
                fill_best, baskets.view(rows), *filters, items[rows], scores[rows]
            )

        map_chunks(run, baskets.chunks(_CHUNK_ITEMS), n_jobs)
        if self._for_empty and len(rows := baskets.of_size(0)):
            own = unwanted if is_shared else unwanted.take(rows)
            items[rows], scores[rows] = self._for_empty.best(
                baskets.take(rows), k, n_jobs, candidates, own
            )
        return items, scores

    def complete(self, baskets: Baskets, k: int, n_jobs: int | None) -> np.ndarray:
        """Add the best item ``k`` times; -1 once a basket holds everything."""
        check_result_size((baskets.n_baskets, k), _FEWER)
        added = np.full((baskets.n_baskets, k), -1, np.intp)
        for step in range(min(k, self.n_items)):
            added[:, step] = self.best(baskets, 1, n_jobs)[0][:, 0]
            if step + 1 < k:
                baskets = baskets.extended(added[:, step : step + 1])
        return added

    def dense(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """(n_baskets, n_items) next-item probabilities."""
        shape = baskets.n_baskets, self.n_items
        check_result_size(
            shape, "Use recommend for the best items, or pass fewer baskets at a time."
        )
        out, tiles = np.empty(shape), self._trait_tiles

        def run(rows: slice) -> None:
            part = baskets.view(rows)
            if self.kernel.n_missions == 1:
                out[rows] = self.kernel.diagonal.T
            else:
                evidence = evaluate(
                    self.kernel.density, part, Workers(), posteriors=True
                )
                np.matmul(evidence.posteriors, self.kernel.diagonal.T, out=out[rows])
            self._run(finish_dense, part, tiles, out[rows])

        map_chunks(
            run, spans(len(out), max(_DENSE_CHUNK_CELLS // self.n_items, 32)), n_jobs
        )
        if self._for_empty and len(rows := baskets.of_size(0)):
            out[rows] = self._for_empty.dense(baskets.take(rows[:1]), 1)
        return out

    @cached_property
    def _trait_tiles(self) -> np.ndarray:
        traits, n_tiles = self.kernel.traits, len(self._catalogue.screen)
        table = np.zeros((n_tiles * TILE, traits.shape[1] + 1))
        table[: self.n_items] = np.column_stack([traits, self.kernel.free_gains])
        tiles = aligned_zeros((n_tiles, table.shape[1], TILE))
        tiles[:] = table.reshape(n_tiles, TILE, -1).transpose(0, 2, 1)
        return tiles

    def held_out_ranks(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """For each entry, given the rest of its basket: items ahead, and items tied."""
        ranks = self._hold_out(fill_held_out_ranks, 2, baskets, n_jobs)
        if self._for_empty and len(rows := baskets.of_size(1)):
            ranks[baskets.starts[rows]] = self._for_empty.held_out_ranks(
                baskets.take(rows), n_jobs
            )
        return ranks

    def held_out_terms(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """For each entry, the terms of its probability; see `fill_held_out_terms`."""
        return self._hold_out(fill_held_out_terms, 4, baskets, n_jobs)

    def _hold_out(
        self,
        loop: Callable[..., None],
        width: int,
        baskets: Baskets,
        n_jobs: int | None,
    ) -> np.ndarray:
        out = np.empty((len(baskets.items), width))

        def run(rows: slice) -> None:
            self._run(loop, baskets.view(rows), out[baskets.entries(rows)])

        map_chunks(run, baskets.chunks(_CHUNK_ITEMS), n_jobs)
        return out

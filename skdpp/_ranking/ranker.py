"""The Python side of ranking: chunks, threads and room."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.parameters import check_result_size
from skdpp._kernel.kernel import Kernel
from skdpp._ranking.answers import BEST, RANKS, TERMS, Question, answer
from skdpp._ranking.best import Filters, Runs
from skdpp._ranking.context import Extras
from skdpp._ranking.dense import finish_dense, make_trait_tiles, mission_posteriors
from skdpp._ranking.tables import (
    Lift,
    Room,
    Rules,
    lay_out_lift,
    make_catalogue,
    make_room,
)
from skdpp._ranking.targets import Terms
from skdpp._runtime.compiler import with_fixed_types
from skdpp._runtime.threads import map_chunks, spans

# Gives the extras of some of the carts: their rows, and those carts.
ExtrasOf = Callable[[slice, Baskets], Extras]

_CHUNK_ITEMS = 1024
_DENSE_CHUNK_CELLS = 2**20
_NO_ITEMS = np.zeros(0, np.int32)
_NO_ROWS = Baskets(np.zeros(1, np.int64), _NO_ITEMS)
_NO_EXTRAS = Extras(_NO_ROWS, np.zeros(0, np.float32))
_NO_RUNS = Runs(np.zeros((0, 2), np.int64), _NO_ITEMS)
_NO_FILTERS = Filters(
    False, _NO_ITEMS.view(np.uint32), _NO_ITEMS, _NO_ROWS, _NO_RUNS, 0
)
_PLAIN_BEST = Question(BEST, _NO_FILTERS, _NO_ROWS, False)
_NO_LISTS = np.zeros((0, 0), np.intp)
_ONE_ROW = np.zeros(1, np.intp)
_FEWER = "Ask for a smaller k, or pass fewer baskets at a time."


class Ranker:
    """Ranks the items that could join a cart. Many threads may share one.

    With a ``saturation`` a cart is any part of an order; without, it lacks one item.
    ``for_empty`` ranks in this one's place when there is nothing to condition on.
    """

    def __init__(
        self,
        kernel: Kernel,
        lift: Lift | None = None,
        for_empty: "Ranker | None" = None,
        *,
        saturation: float | None = None,
        rules: Rules | None = None,
    ) -> None:
        self.kernel, self.n_items, self._for_empty = kernel, kernel.n_items, for_empty
        self._lift, self._saturation = lift, saturation
        self._catalogue = make_catalogue(kernel, lift, saturation, rules)
        self._idle: list[Room] = []
        self._answer_one = with_fixed_types(answer)

    def with_rules(self, rules: Rules) -> "Ranker":
        """The same scores, with lists that obey ``rules`` at no cost to a call."""
        for_empty = self._for_empty and self._for_empty.with_rules(rules)
        return Ranker(
            self.kernel, self._lift, for_empty, saturation=self._saturation, rules=rules
        )

    def with_lift(self, lift: Lift) -> "Ranker":
        twin, old = copy(self), self._catalogue
        twin._lift = lift
        twin._catalogue = old._replace(lift=lay_out_lift(lift, old.order, old.places))
        return twin

    def best(
        self,
        carts: Baskets,
        k: int,
        n_jobs: int | None,
        candidates: np.ndarray | None = None,
        excluded: Baskets | None = None,
        *,
        excluded_each: Baskets | None = None,
        owned: Runs | None = None,
        extras_of: ExtrasOf | None = None,
        n_counted: int = 0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` best items of each cart and their scores.

        ``excluded`` is one row for all carts, or stands for ``excluded_each``.
        """
        shape = carts.n_baskets, k
        check_result_size(shape, _FEWER, itemsize=16)
        items, scores = np.empty(shape, np.intp), np.empty(shape)
        if excluded is not None and excluded.n_baskets != 1:
            excluded, excluded_each = None, excluded

        def run(ranker: Ranker, span: slice, *job: Any) -> None:
            question = _PLAIN_BEST
            if (
                excluded
                or excluded_each
                or owned
                or n_counted
                or candidates is not None
            ):
                allowed = _NO_ITEMS if candidates is None else candidates
                filters = Filters(
                    candidates is not None,
                    ranker._catalogue.places[allowed].view(np.uint32),
                    excluded.items if excluded else _NO_ITEMS,
                    excluded_each.view(span) if excluded_each else _NO_ROWS,
                    Runs(owned.spans[span], owned.items) if owned else _NO_RUNS,
                    n_counted,
                )
                question = Question(BEST, filters, _NO_ROWS, False)
            loop = ranker._answer_one if len(items) == 1 else answer
            ranker._call(loop, *job, question, items[span], scores[span])

        self._map(run, carts, extras_of, n_jobs)
        return items, scores

    def complete(
        self, carts: Baskets, k: int, n_jobs: int | None, **options: Any
    ) -> np.ndarray:
        """Add the best item ``k`` times; -1 once none is left. Options are `best`'s."""
        check_result_size((carts.n_baskets, k), _FEWER)
        added = np.full((carts.n_baskets, k), -1, np.intp)
        for step in range(min(k, self.n_items)):
            best = self.best(carts, 1, n_jobs, n_counted=step, **options)[0]
            added[:, step] = best[:, 0]
            if step + 1 < k:
                carts = carts.extended(best)
        return added

    def dense(
        self, carts: Baskets, n_jobs: int | None, extras_of: ExtrasOf | None = None
    ) -> np.ndarray:
        """(n_carts, n_items) next-item probabilities, whatever the rules."""
        shape = carts.n_baskets, self.n_items
        check_result_size(
            shape, "Use recommend for the best items, or pass fewer baskets at a time."
        )
        out = np.empty(shape)

        def run(
            ranker: Ranker, span: slice, rows: np.ndarray, part: Baskets, extras: Extras
        ) -> None:
            catalogue, scores = ranker._catalogue, out[span]
            if ranker.kernel.n_missions == 1:
                scores[rows] = catalogue.diagonal.T
            else:
                posteriors = mission_posteriors(catalogue, part)
                np.matmul(posteriors, catalogue.diagonal.T, out=scores)
            ranker._call(finish_dense, rows, part, extras, ranker._trait_tiles, scores)

        size = int(np.clip(_DENSE_CHUNK_CELLS // self.n_items, 32, 256))
        self._map(run, carts, extras_of, n_jobs, spans(len(out), size))
        return out

    @cached_property
    def _trait_tiles(self) -> np.ndarray:
        return make_trait_tiles(self.kernel)

    def held_out_ranks(self, baskets: Baskets, n_jobs: int | None) -> np.ndarray:
        """For each entry, given the rest of its basket: items ahead, and items tied."""
        return self.rest_ranks(baskets, None, n_jobs)

    def rest_ranks(
        self,
        carts: Baskets,
        rests: Baskets | None,
        n_jobs: int | None,
        extras_of: ExtrasOf | None = None,
    ) -> np.ndarray:
        """The same for each entry of ``rests``, among the items not in its cart."""
        return self._of_targets(RANKS, 2, carts, rests, extras_of, n_jobs)

    def terms(
        self,
        carts: Baskets,
        rests: Baskets | None,
        n_jobs: int | None,
        extras_of: ExtrasOf | None = None,
    ) -> Terms:
        """For each entry of ``rests``, or else of the carts, given the others."""
        width = len(Terms._fields)
        return Terms(*self._of_targets(TERMS, width, carts, rests, extras_of, n_jobs).T)

    def _of_targets(
        self,
        kind: int,
        width: int,
        carts: Baskets,
        rests: Baskets | None,
        extras_of: ExtrasOf | None,
        n_jobs: int | None,
    ) -> np.ndarray:
        targets, holds_out = rests or carts, rests is None
        out = np.empty((len(targets.items), width))

        def run(ranker: Ranker, span: slice, *job: Any) -> None:
            question = Question(kind, _NO_FILTERS, targets.view(span), holds_out)
            ranker._call(answer, *job, question, _NO_LISTS, out[targets.entries(span)])

        self._map(run, carts, extras_of, n_jobs, empty_size=int(holds_out))
        return out

    def _map(
        self,
        run: Callable[..., None],
        carts: Baskets,
        extras_of: ExtrasOf | None,
        n_jobs: int | None,
        chunks: list[slice] | None = None,
        empty_size: int = 0,
    ) -> None:
        """Call ``run(ranker, span, rows, carts, extras)`` until all are served."""

        def serve(span: slice) -> None:
            part = carts.view(span)
            extras = extras_of(span, part) if extras_of else _NO_EXTRAS
            if part.n_baskets == 1:  # Spare one cart the calls to NumPy below.
                is_empty = self._for_empty and len(part.items) == empty_size
                run(self._for_empty if is_empty else self, span, _ONE_ROW, part, extras)
                return
            are_empty = (part.sizes == empty_size) & bool(self._for_empty)
            run(self, span, np.flatnonzero(~are_empty), part, extras)
            if are_empty.any():
                run(self._for_empty, span, np.flatnonzero(are_empty), part, extras)

        if carts.n_baskets:
            map_chunks(serve, chunks or carts.chunks(_CHUNK_ITEMS), n_jobs)

    def _call(
        self, loop: Callable[..., None], rows: np.ndarray, carts: Baskets, *args: Any
    ) -> None:
        capacity = len(carts.items) if carts.n_baskets == 1 else carts.sizes.max()
        try:
            room = self._idle.pop()
        except IndexError:
            room = None
        if room is None or len(room.work.rows) < capacity:
            room = make_room(self._catalogue, 2 * capacity + 64)
        loop(self._catalogue, room, rows, carts, *args)
        self._idle.append(room)

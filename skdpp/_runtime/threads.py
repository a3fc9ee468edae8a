"""Threads over chunks of work, safe under fork and under concurrent callers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into the fewest equal slices of at most ``size``."""
    count = -(-length // max(size, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def spans_of_cost(cumulative_cost: np.ndarray, budget: float) -> list[slice]:
    """Cut rows into slices of about ``budget``; the costs start with a 0."""
    cuts = np.searchsorted(cumulative_cost, np.arange(0, cumulative_cost[-1], budget))
    edges = sorted({0, *cuts.tolist(), len(cumulative_cost) - 1})
    return [slice(start, stop) for start, stop in pairwise(edges)]


def count_threads(n_jobs: int | None) -> int:
    """None is 1, and -1 is every core of this machine, under any joblib backend."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)


class Workers:
    """The calling thread and ``n_jobs - 1`` more, which live for one ``with`` block."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self._n_helpers = count_threads(n_jobs) - 1
        self._pool = ThreadPoolExecutor(self._n_helpers) if self._n_helpers else None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def start(self, job: Callable[..., Any], *args: Any) -> Callable[[], Any]:
        """Begin a job on the side; calling the result waits for it."""
        if self._pool is None:
            return partial(job, *args)
        return self._pool.submit(job, *args).result

    def map(self, task: Callable[[Any], Any], chunks: Sequence[Any]) -> list[Any]:
        """Results in the order of ``chunks``, whichever thread ran each."""
        if self._pool is None or len(chunks) < 2:
            return [task(chunk) for chunk in chunks]
        results: list[Any] = [None] * len(chunks)
        waiting = iter(range(len(chunks)))
        error_state: Any = np.geterr()

        def drain() -> None:
            try:
                with np.errstate(**error_state):
                    for position in waiting:
                        results[position] = task(chunks[position])
            finally:  # After an error or Ctrl-C, leave the others nothing to start.
                for _ in waiting:
                    pass

        n_helpers = min(self._n_helpers, len(chunks) - 1)
        helpers = [self._pool.submit(drain) for _ in range(n_helpers)]
        drain()
        for helper in helpers:
            helper.result()
        return results


def map_chunks(
    task: Callable[[Any], Any], chunks: Sequence[Any], n_jobs: int | None
) -> list[Any]:
    """`Workers.map` for a single job."""
    if len(chunks) == 1:
        return [task(chunks[0])]
    with Workers(n_jobs) as workers:
        return workers.map(task, chunks)


_controller = cache(ThreadpoolController)
_limit: dict[str, Any] = {}


def _reset_limit() -> None:
    _limit.update(lock=threading.Lock(), users=0)


_reset_limit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_limit)


def _in_passing_thread(job: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS to the calling thread, so that ``n_jobs`` alone sets the cores used.

    Some libraries have a setting for each thread, and some one for the process, which
    the last caller to leave restores. threadpoolctl lets only the thread that set that
    one change it, for as long as it lives, so threads that end at once do both.
    """
    limit = partial(_controller().limit, limits=1, user_api="blas")
    with _limit["lock"]:
        if not _limit["users"]:
            _limit["original"] = _in_passing_thread(limit)
        _limit["users"] += 1
    try:
        with limit():
            yield
    finally:
        with _limit["lock"]:
            _limit["users"] -= 1
            if not _limit["users"]:
                _in_passing_thread(_limit["original"].restore_original_limits)

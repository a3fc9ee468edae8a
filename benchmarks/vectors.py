"""Why skdpp has its own vector instructions: each beside a plain Numba loop."""

import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from benchmarks.report import write_table
from skdpp._runtime import vectors
from skdpp._runtime.compiler import inline, subroutine

N_ROWS, N_ROUNDS = 64, 2000


@inline
def add_multiple(out: np.ndarray, factor: float, x: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] += factor * x[k]


@inline
def copy_row(out: np.ndarray, x: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = x[k]


@inline
def combine(
    out: np.ndarray, factor: float, x: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> None:
    for k in range(len(out)):
        out[k] = factor * x[k]
    for index in range(len(rows)):
        add_multiple(out, weights[index], rows[index])


def _use(name: str, f: Callable[..., Any]) -> Callable[..., Any]:
    """One use of ``f`` on the rows ``x`` and ``y`` of ``table``."""
    uses = {
        "add_multiple": lambda x, y, table: f(x, 1e-3, y),
        "copy_row": lambda x, y, table: f(x, y),
        "combine": lambda x, y, table: f(x, 0.5, y, y, table[:6]),
    }
    return inline(uses[name])


def _seconds(use: Callable[..., Any], widths: tuple[int, ...]) -> np.ndarray:
    @subroutine
    def visit(out: np.ndarray, table: np.ndarray) -> None:
        for row in range(len(out)):
            use(out[row], table[row], table)

    @numba.njit
    def repeat(out: np.ndarray, table: np.ndarray) -> None:
        for _ in range(N_ROUNDS):
            visit(out, table)

    def best(width: int) -> float:
        out, table = (vectors.aligned_zeros((N_ROWS, width)) for _ in range(2))
        out[:] = table[:] = np.random.default_rng(0).random(out.shape)
        timer = timeit.Timer(lambda: repeat(out, table), timer=time.process_time)
        return min(timer.repeat(5, 1))

    return np.array([best(width) for width in widths])


def rows(widths: tuple[int, ...]) -> Iterator[list[str]]:
    for plain in add_multiple, copy_row, combine:
        name = plain.__name__
        ours = _seconds(_use(name, getattr(vectors, name)), widths)
        ratios = _seconds(_use(name, plain), widths) / ours
        yield [name, *(f"{ratio:.1f}" for ratio in ratios)]


if __name__ == "__main__":
    widths = 8, 32, 80
    header = "Plain loop's time over ours", *(f"Rank {width}" for width in widths)
    write_table("vectors", header, rows(widths), save=False)

"""Baskets as compiled code sees them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.ragged import offsets
from skdpp._runtime.compiler import jit_in_place
from skdpp._runtime.threads import spans_of_cost


class Baskets(NamedTuple):
    """Basket ``b`` holds the distinct, valid columns ``items[starts[b]:starts[b+1]]``.

    ``starts`` is int64 and ``items`` int32, so every loop is compiled once.
    """

    starts: np.ndarray
    items: np.ndarray

    @classmethod
    def of_sizes(cls, sizes: np.ndarray) -> "Baskets":
        """Room for baskets of these sizes, with the items still to be written."""
        starts = offsets(sizes)
        return cls(starts, np.empty(starts[-1], np.int32))

    @classmethod
    def of_matrix(cls, X: sparse.spmatrix) -> "Baskets":
        """The rows of a CSR matrix, or the columns of a CSC one, known to be valid."""
        return cls(X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False))

    @classmethod
    def one(cls, items: np.ndarray) -> "Baskets":
        return cls(np.array([0, len(items)], np.int64), items)

    @classmethod
    def join(cls, parts: "list[Baskets]") -> "Baskets":
        joined = cls.of_sizes(np.concatenate([part.sizes for part in parts]))
        np.concatenate([part.items for part in parts], out=joined.items)
        return joined

    @property
    def n_baskets(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def entries(self, rows: slice) -> slice:
        """Where the items of a run of baskets lie."""
        return slice(self.starts[rows.start], self.starts[rows.stop])

    def of_size(self, size: int) -> np.ndarray:
        """The rows that hold exactly ``size`` items."""
        return (self.sizes == size).nonzero()[0]

    def view(self, rows: slice) -> "Baskets":
        if rows.stop - rows.start == self.n_baskets:
            return self
        starts = self.starts[rows.start : rows.stop + 1]
        return Baskets(starts - starts[0], self.items[self.entries(rows)])

    def take(self, rows: np.ndarray) -> "Baskets":
        firsts = self.starts[:-1][rows]
        taken = Baskets.of_sizes(self.starts[1:][rows] - firsts)
        _copy_runs(self.items, firsts, taken.starts, taken.items)
        return taken

    def extended(self, additions: np.ndarray) -> "Baskets":
        """Each basket with its row of ``additions`` at the end; -1 adds nothing."""
        if len(additions) != self.n_baskets:
            raise ValueError("There must be one row of additions for each basket.")
        items = np.empty(len(self.items) + additions.size, np.int32)
        grown = Baskets(np.zeros_like(self.starts), items)
        _append_rows(self, np.ascontiguousarray(additions, np.intp), grown)
        return Baskets(grown.starts, items[: grown.starts[-1]])

    def without_each(self, items: np.ndarray) -> "Baskets":
        """Each basket less its own entry of ``items``, if it holds that."""
        is_kept = self.items != items.repeat(self.sizes)
        return Baskets(offsets(is_kept)[self.starts], self.items[is_kept])

    def chunks(self, budget: float) -> list[slice]:
        """Runs of baskets of about ``budget`` items, counting one more per basket."""
        if len(self.items) + self.n_baskets <= budget:
            return [slice(0, self.n_baskets)]
        return spans_of_cost(self.starts + np.arange(len(self.starts)), budget)

    def to_matrix(self, n_items: int, dtype: type = np.float64) -> sparse.csr_matrix:
        # SciPy would narrow them too, but only after a scan.
        starts = self.starts.astype(np.int32 if len(self.items) < 2**31 else np.int64)
        return sparse.csr_matrix(
            (np.ones(len(self.items), dtype), self.items, starts),
            shape=(self.n_baskets, n_items),
        )


@jit_in_place
def _copy_runs(
    source: np.ndarray, sources: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    for run in range(len(sources)):
        shift = sources[run] - starts[run]
        for position in range(starts[run], starts[run + 1]):
            out[position] = source[position + shift]


@jit_in_place
def _append_rows(baskets: Baskets, additions: np.ndarray, out: Baskets) -> None:
    end = 0
    for row in range(len(additions)):
        for item in baskets.items[baskets.starts[row] : baskets.starts[row + 1]]:
            out.items[end] = item
            end += 1
        for addition in additions[row]:
            out.items[end] = addition
            end += addition >= 0
        out.starts[row + 1] = end

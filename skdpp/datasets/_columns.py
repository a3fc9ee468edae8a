"""A table's columns, held so that each distinct value is read only once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from skdpp._data.ragged import object_array
from skdpp.datasets._errors import ReadError

# How programs write that there is no customer or time. As an item, each is a label.
NULLS = frozenset(r"NA N/A n/a #N/A <NA> NULL null \N NaN nan NaT None".split())  # noqa: SIM905


class Column(NamedTuple):
    """Row ``i`` holds ``values[codes[i]]``."""

    codes: np.ndarray
    values: list[Any]

    @classmethod
    def from_cells(cls, cells: Sequence[Any]) -> "Column":
        """Number Python objects in the order of their first rows."""
        numbers: dict[Any, int] = defaultdict(count().__next__)
        try:
            codes = np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))
        except TypeError:  # Lists have no hash.
            return cls(np.arange(len(cells)), list(cells))
        return cls(codes, list(numbers))

    @classmethod
    def from_arrow(cls, cells: Any) -> "Column":
        """Number an Arrow array, chunked or not."""
        import pyarrow as pa

        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_timestamp(cells.type):  # A datetime has no nanoseconds.
            cells = cells.cast(pa.timestamp("us", cells.type.tz and "UTC"), safe=False)
        if pa.types.is_nested(cells.type) or cells.null_count == len(cells):
            return cls.from_cells(cells.to_pylist())
        coded = pa.chunked_array(cells.dictionary_encode("encode")).combine_chunks()
        return cls(coded.indices.to_numpy(), coded.dictionary.to_pylist())

    def map(self, function: Callable[[Any], Any]) -> "Column":
        """Apply a function to every cell."""
        return Column(self.codes, list(map(function, self.values)))

    def where(self, test: Callable[[Any], Any]) -> np.ndarray:
        """Mark the rows whose cells pass a test."""
        return np.fromiter(map(test, self.values), bool, len(self.values))[self.codes]

    def cells(self, rows: np.ndarray) -> list[Any]:
        """Give the cells of these rows."""
        return object_array(self.values)[self.codes[rows]].tolist()


def clean(cell: str) -> str:
    """Drop outer spaces, nulls and byte-order marks; spell spaces and accents alike."""
    if not cell.isascii():
        cell = normalize("NFC", cell).replace("\xa0", " ")
    elif cell.isprintable():
        return cell.strip()
    return cell.strip().strip("\ufeff\u200b\0\x1a").strip()


def fold(name: Any) -> Any:
    """Give a column's name without its case, spaces and underscores."""
    if not isinstance(name, str):
        return name
    return "".join(clean(name).casefold().replace("_", " ").split())


def find_column(names: Sequence[Any], wanted: Any) -> int:
    """Give the position of a column, by its exact name or else by its folded one."""
    matches = [i for i, name in enumerate(names) if name == wanted] or [
        i for i, name in enumerate(names) if fold(name) == fold(wanted)
    ]
    if not matches:
        raise ReadError(f"There is no column {wanted!r}; the columns are {names}.")
    if len(matches) > 1:
        raise ReadError(f"Several columns match {wanted!r} in {names}. Rename one.")
    return matches[0]

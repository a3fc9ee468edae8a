"""Labels and their positions, under one rule of spellings."""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np

from skdpp._data.labels import as_builtin, as_labels
from skdpp._data.ragged import object_array

_NUMBERS = int, float, Decimal
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0)?")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")


class Vocabulary(Collection[Any]):
    """Distinct labels, each with a position that never changes.

    An exact match comes first. Otherwise 12, 12.0, "12" and "12.0" match if exactly
    one of them is known. Text that a number would not print as, such as "007" or
    "1.10", matches only itself.
    """

    __slots__ = "labels", "positions"

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        labels = list(labels)
        self.labels = object_array(labels)
        self.labels.flags.writeable = False
        # Exact matches only: `find` knows the other spellings.
        self.positions = dict(zip(labels, range(len(labels)), strict=True))
        if len(self.positions) < len(labels):
            twice = next(x for at, x in enumerate(labels) if self.positions[x] != at)
            raise ValueError(f"Labels must be distinct, but {twice!r} is repeated.")

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.positions)

    def __contains__(self, label: Any) -> bool:
        return self.find(label) >= 0

    def find(self, label: Any) -> int:
        """Give the label's position, or -1."""
        positions = self.positions
        if label in positions:
            return positions[label]
        if type(label) is not str:
            label = as_builtin(label)
            if label in positions:
                return positions[label]
        found = -1
        for other in _spellings(label):
            if other in positions:
                if found >= 0:
                    return -1
                found = positions[other]
        return found

    def find_all(self, labels: Iterable[Any]) -> np.ndarray:
        """Give each label's position, or -1, as int32."""
        labels = labels if isinstance(labels, list) else list(labels)
        exact = map(self.positions.get, labels, repeat(-1))
        found = np.fromiter(exact, np.int32, len(labels))
        missed = (found < 0).nonzero()[0]
        if len(missed):
            others = list(map(labels.__getitem__, missed.tolist()))
            respelled = {label: self.find(label) for label in set(others)}
            found[missed] = list(map(respelled.__getitem__, others))
        return found

    def unknown(self, values: Collection[Any]) -> list[Any]:
        """Give the labels that `find` does not match, among distinct values."""
        labels = as_labels(values)
        return [x for x in labels if self.find(x) < 0] if self.positions else labels

    def extended(self, labels: Iterable[Any]) -> "Vocabulary":
        """Give a vocabulary with the unknown labels at its end, in the order given."""
        new = self.unknown(dict.fromkeys(labels))
        return Vocabulary([*self, *new]) if new else self


def _spellings(label: Any) -> tuple[Any, ...]:
    """Give every way to write the number that ``label`` is or spells, if any."""
    if not isinstance(label, str):
        label = str(label) if isinstance(label, _NUMBERS) else ""
    if not label[-1:].isdigit():  # Most names end here, without a regular expression.
        return ()
    if whole := _WHOLE.fullmatch(label):
        return int(whole[1]), whole[1], f"{whole[1]}.0"
    if _FRACTION.fullmatch(label) and str(float(label)) == label != "-0.0":
        return float(label), label
    return ()

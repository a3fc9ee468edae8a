"""What counts as a label, the order of labels, and flat lists of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

ALWAYS_LABELS = frozenset({str, int})  # But for "", which is padding.
PLAIN_COLLECTIONS = frozenset({list, tuple, set, frozenset})
BINARY = frozenset({0, 1})
FILLER = -1  # What rows of ids end with, as the learners' `recommend` pads them.

MATRIX_REMEDY = (
    "Give a matrix straight to a learner, or make it a data frame of True and False "
    "whose column names are the items."
)


def is_missing(value: Any) -> bool:
    """Tell whether ``value`` is padding: None, "", NaN, NaT or ``pandas.NA``."""
    if isinstance(value, str | bytes):
        return not value
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def is_collection(value: Any) -> bool:
    return not isinstance(value, str | bytes) and np.iterable(value)


def as_builtin(label: Any) -> Any:
    """Give the one form of labels that are equal, such as 7, 7.0 and ``np.int64(7)``.

    Padding with NaN turns whole numbers into floats, in some columns and not others.
    """
    if isinstance(label, np.number | np.character | np.bool_):
        label = label.item()
    elif hasattr(label, "as_py"):  # A PyArrow scalar equals no Python value.
        label = label.as_py()
    return int(label) if isinstance(label, float) and label.is_integer() else label


def as_labels(values: Collection[Any]) -> list[Any]:
    """Give distinct values as builtins, drop padding, and refuse what is neither."""
    if ALWAYS_LABELS.issuperset(map(type, values)) and "" not in values:
        return list(values)
    labels = dict.fromkeys(map(as_builtin, values))
    for label in labels:
        if isinstance(label, bool):
            raise ValueError(f"{label} is not an item label. {MATRIX_REMEDY}")
        if isinstance(label, frozenset):
            raise ValueError(f"A set is a basket, not an item label; got {label!r}.")
    return [label for label in labels if not is_missing(label)]


def sort_labels(labels: Collection[Any]) -> list[Any]:
    """Sort built-in labels: numbers first, then type by type."""
    if set(map(type, labels)) in ({str}, {int}):
        return sorted(labels)
    by_type = defaultdict(list)
    for label in labels:
        is_number = isinstance(label, int | float)
        by_type["" if is_number else type(label).__name__].append(label)
    try:
        return [label for name in sorted(by_type) for label in sorted(by_type[name])]
    except TypeError as error:
        raise ValueError(
            f"Item labels of one type must be sortable, but {error}. "
            "Use text or integers."
        ) from None


def to_list(values: Iterable[Any]) -> list[Any]:
    """Give the Python values of any library's array or Series, or of an iterable."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def to_frame(value: Any) -> nw.DataFrame[Any] | None:
    """Give any library's data frame, computed if it is lazy; None for other values."""
    frame = nw.from_native(value, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def read_labels(name: str, values: Any, vocabulary: Collection[Any] = ()) -> list[Any]:
    """Read a flat collection of labels, such as ``exclude``, without its padding.

    A frame or database rows of one column will do. ``vocabulary`` holds the known
    labels, and tells a tuple that is a label from a row, and 0s and 1s from a mask.
    """
    if type(values) not in PLAIN_COLLECTIONS:
        if (frame := to_frame(values)) is not None:
            values = frame.rows()
        elif not is_collection(values):
            raise ValueError(f"{name} must be a list; got {values!r:.60}.")
    labels = to_list(values) if type(values) is not list else values
    if not ALWAYS_LABELS.issuperset(map(type, labels)):
        labels = _single_values(name, labels, vocabulary)
    if bool in map(type, labels) or (
        2 < len(labels) == len(vocabulary) and BINARY.issuperset(labels)
    ):
        raise ValueError(
            f"{name} must list its members, but it is a mask. Pass labels[mask], or "
            "np.flatnonzero(mask) for column numbers."
        )
    return [label for label in labels if label != ""]


def _single_values(
    name: str, rows: list[Any], vocabulary: Collection[Any]
) -> list[Any]:
    """Give each value as a builtin, taken out of its row if it is in one."""
    has_tuples = any(isinstance(row, tuple) for row in rows) and any(
        isinstance(label, tuple) for label in vocabulary
    )

    def is_label(value: Any) -> bool:
        return not is_collection(value) or (has_tuples and isinstance(value, tuple))

    labels = []
    for row in map(as_builtin, rows):
        is_single = isinstance(row, tuple) and len(row) == 1
        if not is_label(row) or (is_single and row not in vocabulary):
            cells = list(row.values() if isinstance(row, Mapping) else row)
            # A list of lists may be meant as one list for each basket.
            is_nested = isinstance(row, list | set | frozenset | np.ndarray)
            if is_nested or len(cells) != 1 or not is_label(cells[0]):
                raise ValueError(
                    f"{name} must be a flat list, or one column; it holds {row!r:.60}."
                )
            row = as_builtin(cells[0])
        if not is_missing(row):
            labels.append(row)
    return labels

"""What counts as an item label, and the order of labels."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

ALWAYS_LABELS = frozenset({str, int})

MATRIX_REMEDY = (
    "Give a matrix straight to a learner, or make it a data frame of True and False "
    "whose column names are the items."
)


def is_missing(value: Any) -> bool:
    """Tell whether ``value`` is padding: None, NaN, NaT or ``pandas.NA``."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def drop_padding(values: Collection[Any]) -> Collection[Any]:
    """Give the values that are labels, and refuse those that are neither."""
    if ALWAYS_LABELS.issuperset(map(type, values)):
        return values
    for value in values:
        if isinstance(value, bool | np.bool_):
            raise ValueError(f"{value} is not an item label. {MATRIX_REMEDY}")
        if isinstance(value, frozenset):
            raise ValueError(f"A set is a basket, not an item label; got {value!r}.")
    return [value for value in values if not is_missing(value)]


def as_builtin(label: Any) -> Any:
    """Give the one form of labels that are equal, such as 7, 7.0 and ``np.int64(7)``.

    Padding with NaN turns whole numbers into floats, in some columns and not others.
    """
    if isinstance(label, np.number | np.character):
        label = label.item()
    return int(label) if isinstance(label, float) and label.is_integer() else label


def sort_labels(values: Collection[Any]) -> list[Any]:
    """Sort distinct labels, without padding: numbers first, then type by type."""
    if set(map(type, values)) in ({str}, {int}):
        return sorted(values)
    by_type = defaultdict(list)
    for label in map(as_builtin, drop_padding(values)):
        is_number = isinstance(label, int | float)
        by_type["" if is_number else type(label).__name__].append(label)
    try:
        return [label for name in sorted(by_type) for label in sorted(by_type[name])]
    except TypeError as error:
        raise ValueError(
            f"Item labels of one type must be sortable, but {error}. "
            "Use text or integers."
        ) from None

"""Baskets from data frames and 2-D arrays. Neither pandas nor Polars is imported."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from skdpp._data.labels import MATRIX_REMEDY, is_missing
from skdpp._data.ragged import object_array, to_lists

SAMPLE_SIZE = 1000  # Rows that are looked at to tell what kind of table this is.

FLAG_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "?", "0", "0.0", ""], False),
}

_BASKET_COLUMN = re.compile(
    r"(basket|order|transaction|trans|txn|invoice|receipt|bill|cart|ticket|session"
    r"|customer|member|user)(id|no|nr|num|number|key)?|t?id"
)
_ITEM_COLUMN = re.compile(
    r"(item|product|article|stock|sku)s?(id|no|nr|number|code|name|description)?"
    r"|description"
)


def _find_column(pattern: re.Pattern[str], names: Iterable[Any]) -> Any:
    for name in names:
        if pattern.fullmatch(re.sub(r"[\W_]", "", str(name).lower())):
            return name
    return None


def find_basket_column(names: Iterable[Any]) -> Any:
    """Give the first name that is usual for a column of basket ids, or None."""
    return _find_column(_BASKET_COLUMN, names)


def find_item_column(names: Iterable[Any]) -> Any:
    """Give the first name that is usual for a column of items, or None."""
    return _find_column(_ITEM_COLUMN, names)


def is_frame(value: Any) -> bool:
    """Tell whether ``value`` is a pandas or Polars data frame."""
    return hasattr(type(value), "columns") and hasattr(value, "shape")


def frame_columns(frame: Any) -> list[Any]:
    """Give each column as a Series, even where two share a name."""
    if hasattr(type(frame), "get_columns"):
        return frame.get_columns()
    return [column for _, column in frame.items()]


def baskets_from_frame(frame: Any) -> Sequence[Any]:
    """Read a one-hot frame, a column of baskets, or a frame of labels."""
    columns = frame_columns(frame)
    names = [column.name for column in columns]
    if len(columns) == 1 and any(map(np.iterable, _non_text(columns[0].head(100)))):
        return columns[0].to_list()

    holders = []
    for column in columns:
        rows = _flagged_rows(column)
        if rows is None:
            break
        holders.append(rows)
    else:
        return baskets_from_holders(holders, names, len(frame))

    basket, item = find_basket_column(names), find_item_column(names)
    if basket is not None:
        raise ValueError(
            f"Column {basket!r} seems to hold basket ids, not items. For a table with "
            f"one item a row, use skdpp.datasets.group_baskets(frame, basket={basket!r}"
            f", item={item or '...'!r}). Otherwise drop that column, or rename it."
        )
    baskets = list(zip(*(column.to_list() for column in columns), strict=True))
    if repeats_flags(baskets[:SAMPLE_SIZE]):
        raise ValueError(
            f"The frame seems to be one-hot, but column {column.name!r} holds more "
            "than True and False, or 1 and 0. Drop a column of ids, and pass "
            "`frame > 0` for quantities. If these are labels, pad with NaN, not 0."
        )
    return baskets


def baskets_from_array(array: np.ndarray) -> list[Any]:
    """Read a 2-D array of labels, and refuse a matrix of flags or quantities."""
    baskets = array.tolist()
    is_binary = array.dtype.kind in "biuf" and array.size > 2 and _is_binary(array)
    if (is_binary and array.shape[1] > 1) or repeats_flags(baskets[:SAMPLE_SIZE]):
        raise ValueError(
            f"The array seems to be a 0/1 or count matrix, not labels. {MATRIX_REMEDY} "
            "If these are labels, pass a list of sets."
        )
    return baskets


def baskets_from_holders(
    holders: list[np.ndarray], items: list[Any], n_baskets: int
) -> list[list[Any]]:
    """Give the baskets, from the rows that hold each item."""
    if not holders:
        return [[] for _ in range(n_baskets)]
    rows = np.concatenate(holders)
    columns = np.repeat(np.arange(len(items)), list(map(len, holders)))
    matrix = sparse.csr_matrix(
        (np.ones(len(rows), dtype=bool), (rows, columns)), (n_baskets, len(items))
    )
    return to_lists(matrix.indptr, matrix.indices, object_array(items))


def _non_text(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if not isinstance(value, str | bytes)]


def _is_binary(numbers: np.ndarray) -> bool:
    return bool(((numbers == 0) | (numbers == 1) | (numbers != numbers)).all())


def _as_flag(value: Any) -> bool | None:
    """Give what a cell of a one-hot table says, or None if it is no flag."""
    if isinstance(value, str):
        word = value.strip().lower()
        # A single letter is more likely the label of an item.
        return None if len(word) == 1 and word.isalpha() else FLAG_WORDS.get(word)
    if np.iterable(value):
        return None
    if is_missing(value):
        return False
    return bool(value) if value in (0, 1) else None


def _flagged_rows(column: Any) -> np.ndarray | None:
    """Give the rows where a column says yes, or None if it holds more than flags."""
    if hasattr(column.dtype, "fill_value"):  # A sparse pandas column stays sparse.
        stored = column.array.sp_values
        if stored.dtype.kind in "biuf" and _as_flag(column.dtype.fill_value) is False:
            if (stored < 0).any():
                raise ValueError(f"Column {column.name!r} has a negative entry.")
            return column.array.sp_index.indices[stored > 0]
    cells = column.to_numpy()
    if cells.dtype.kind == "b":
        return np.flatnonzero(cells)
    if cells.dtype.kind in "iuf":
        return np.flatnonzero(cells == 1) if _is_binary(cells) else None
    rows = []
    for row, flag in enumerate(map(_as_flag, cells)):
        if flag is None:
            return None
        if flag:
            rows.append(row)
    return np.array(rows, dtype=np.intp)


def repeats_flags(rows: Sequence[Sequence[Any]]) -> bool:
    """Tell whether rows repeat 0 or 1 as a matrix does, and baskets do not."""
    n_repeating = 0
    for row in rows:
        flags = [_as_flag(cell) for cell in row if _is_filled(cell)]
        n_repeating += max(flags.count(False), flags.count(True)) > 1
    return 2 * n_repeating > len(rows)


def _is_filled(cell: Any) -> bool:
    return bool(cell) if isinstance(cell, str) else np.isscalar(cell) and cell == cell

"""Baskets from any library's data frames, and from 2-D arrays."""

import re
from collections.abc import Container, Hashable, Sequence
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from skdpp._data.labels import FILLER, MATRIX_REMEDY, is_collection, is_missing
from skdpp._data.plausibility import MANY_ROWS, SAMPLE_SIZE, find_flaw
from skdpp._data.ragged import object_array, to_lists

FLAG_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "?", "0", "0.0", ""], False),
}

# What tells apart the columns of one list: "item 2", "item_b", "second".
_NUMBERING = re.compile(r"\d|first|second|third|fourth|fifth|(?<![a-z])[a-z]$|[\W_]")
_JOINED = re.compile(r"[,;|\t]|^[\[{]")

_SPLIT = "Split each cell into a list first, as frame[name].str.split(',') does."
_QUANTITIES = "If the columns are items and the cells quantities, pass `frame > 0`."
_GROUP = (
    "For one item a row, use skdpp.datasets.group_baskets(frame, basket=..., item=...)"
    ". Otherwise keep only the columns of items."
)

COLUMNS_AT_ONCE = 256  # Bounds the copy that reading a one-hot frame makes.

Rows = Sequence[Sequence[Any]]


def baskets_from_frame(frame: nw.DataFrame[Any], known: Container[Any]) -> list[Any]:
    """Read a one-hot frame, a column of baskets, or a frame of labels."""
    if (holders := _flagged_rows(frame)) is not None:
        return _baskets_from_holders(holders, frame.columns, len(frame))
    columns = [column.to_list() for column in frame.iter_columns()]
    if len(columns) == 1 and any(map(is_collection, columns[0])):
        return columns[0]
    baskets = list(zip(*columns, strict=True))
    _check_labels(baskets[:SAMPLE_SIZE], frame.columns, known)
    return baskets


def baskets_from_array(array: np.ndarray, known: Container[Any]) -> list[Any]:
    """Read a 2-D array of labels, and refuse a matrix of flags or quantities."""
    sample, is_wide = array[:SAMPLE_SIZE], array.size > 2 and array.shape[1] > 1
    if array.dtype.kind not in "biuf":
        _check_labels(sample.tolist(), range(array.shape[1]), known)
    elif (is_wide and _is_binary(array)) or _is_tally(sample):
        _refuse("The array seems to be a 0/1 or count matrix.", MATRIX_REMEDY)
    return array.tolist()


def _baskets_from_holders(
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


def _flagged_rows(frame: nw.DataFrame[Any]) -> list[np.ndarray] | None:
    """Give the rows where each column says yes, or None unless all hold flags."""
    native = frame.to_native()
    if frame.shape[1] and hasattr(native, "sparse"):  # Narwhals would make it dense.
        columns = [column.array for _, column in native.items()]
        if all(map(_is_sparse_tally, columns)):
            return [stored.sp_index.indices[stored.sp_values > 0] for stored in columns]
    holders: list[np.ndarray] = []
    for first in range(0, frame.shape[1], COLUMNS_AT_ONCE):
        if None in map(_as_flag, frame[:, first].head(MANY_ROWS).to_list()):
            return None
        cells = frame[:, first : first + COLUMNS_AT_ONCE].to_numpy().T
        if cells.dtype.kind not in "biuf":
            cells = np.frompyfunc(_as_flag, 1, 1)(cells)
        if not _is_binary(cells):
            return None
        holders += map(np.flatnonzero, cells if cells.dtype == bool else cells == 1)
    return holders


def _is_sparse_tally(column: Any) -> bool:
    values = column.sp_values
    is_absent = _as_flag(column.fill_value) is False
    return is_absent and values.dtype.kind in "biuf" and not (values < 0).any()


def _is_binary(cells: np.ndarray) -> bool:
    return cells.dtype == bool or ((cells == 0) | (cells == 1) | (cells != cells)).all()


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


def _is_tally(numbers: np.ndarray) -> bool:
    """Tell quantities from ids: most rows repeat 0 or 1, or the gaps are no padding."""
    repeats = np.maximum((numbers == 0).sum(axis=1), (numbers == 1).sum(axis=1)) > 1
    steps = np.diff((numbers != numbers).astype(np.int8))
    return 2 * repeats.sum() > len(numbers) or ((steps < 0).any() and (steps > 0).any())


def _check_labels(rows: Rows, names: Sequence[Any], known: Container[Any]) -> None:
    """Refuse a table whose rows are no baskets, by its header or by its cells."""
    if not all(isinstance(cell, Hashable) for cell in chain(*rows)):
        raise ValueError("Some cells hold whole baskets. Pass only their column.")
    rows = [tuple(None if is_missing(x) else x for x in row) for row in rows]
    labels = [x for x in dict.fromkeys(chain(*rows)) if x not in (None, FILLER)]
    n_numbers = sum(isinstance(label, Real | Decimal) for label in labels)
    if 0 < n_numbers == len(labels) and _is_tally(np.array(rows, dtype=float)):
        cause = "The table seems to be one-hot, with more than 0 and 1 in it."
        _refuse(cause, f"{_QUANTITIES} Drop any column of ids.")
    # A known number proves nothing: it may as well be an order's id.
    unknown = [x for x in labels if not (isinstance(x, str) and x in known)]
    is_named = not _are_numbered(names)
    if is_named and names[0] in labels:
        cause = f"The column name {names[0]!r} is an item too."
        _refuse(cause, "If the header is the first basket, read it with header=None.")
    if (is_named and n_numbers) or (unknown and _has_column_apart(rows, is_named)):
        cause = f"The columns {list(names)[:6]} seem to mean different things."
        _refuse(cause, f"{_GROUP} For a one-hot frame, drop the ids. {_QUANTITIES}")
    if len(names) == 1 and (text := next(filter(_is_joined, unknown), None)):
        _refuse(f"Cells such as {text!r:.60} seem to list several items.", _SPLIT)
    unpadded = ([None if x == FILLER else x for x in row] for row in rows)
    # A tuple would print as markup.
    if unknown and tuple not in map(type, labels) and (flaw := find_flaw(unpadded)):
        remedies = {"flags": _QUANTITIES, "packed": _SPLIT, "columns": _GROUP}
        _refuse(flaw.cause, remedies.get(flaw.kind, _GROUP))


def _are_numbered(names: Sequence[Any]) -> bool:
    """Tell whether the names differ only in a count, which leaves none out."""
    words = [str(name).lower() for name in names]
    numbers = sorted(map(int, re.findall(r"\d+", " ".join(words))))
    if len(numbers) == len(names) > 1 and numbers[-1] - numbers[0] >= len(names):
        return False
    return len({_NUMBERING.sub("", word) for word in words} - {"unnamed"}) <= 1


def _has_column_apart(rows: Rows, is_named: bool) -> bool:
    """Tell whether a full column shares no label with the others, and not by chance."""
    n_rows = len(set(rows))
    columns = [set(column) for column in zip(*rows, strict=True)]
    return len(columns) > 1 and any(
        (is_named or n_rows >= max(MANY_ROWS, 2 * len(own)))
        and None not in own
        and all(map(own.isdisjoint, columns[:at] + columns[at + 1 :]))
        for at, own in enumerate(columns)
    )


def _is_joined(label: Any) -> bool:
    return isinstance(label, str) and _JOINED.search(label) is not None


def _refuse(cause: str, remedy: str) -> NoReturn:
    raise ValueError(
        f"{cause} {remedy} If each row is a basket of labels after all, pass the rows "
        "as a list of sets."
    )

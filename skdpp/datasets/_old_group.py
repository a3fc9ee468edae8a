"""Baskets from a long table, which has one item a row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from skdpp._data.labels import as_builtin, is_missing
from skdpp._data.ragged import object_array, offsets, starts_of_runs, to_lists
from skdpp.datasets._text import clean


def wanted_columns(basket: Any, item: Any) -> list[Any]:
    """Give the basket's columns and then the item's, as one list."""
    keys = list(basket) if isinstance(basket, list | tuple) else [basket]
    if not keys or None in keys or item is None or isinstance(item, list | tuple):
        raise ValueError(
            "Pass both basket= (a column, or a list of columns) and item= (one column);"
            f" got basket={basket!r} and item={item!r}."
        )
    if fold(item) in map(fold, keys):
        raise ValueError(
            f"basket and item must be different columns; both have {item!r}."
        )
    return [*keys, item]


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
        raise ValueError(f"There is no column {wanted!r}; the columns are {names}.")
    if len(matches) > 1:
        raise ValueError(f"Several columns match {wanted!r} in {names}. Rename one.")
    return matches[0]


def group_columns(
    keys: list[list[Any]], items: list[Any], name_row: Callable[[int], str]
) -> list[list[Any]]:
    """Group ``items`` by the columns ``keys``, in order of first appearance."""
    item_numbers, labels = _number(items)
    rows = np.flatnonzero(item_numbers >= 0)
    if not len(rows):
        return []
    item_numbers = item_numbers[rows]

    basket_numbers = np.zeros(len(rows), dtype=np.int64)
    for key in keys:
        numbers, ids = _number(key)
        numbers = numbers[rows]
        if numbers.min() < 0:
            row = rows[numbers.argmin()]
            raise ValueError(
                f"{name_row(row)} has the item {items[row]!r} but no basket id. Fill "
                "in the missing ids, or drop their rows."
            )
        basket_numbers = _first_positions(basket_numbers * len(ids) + numbers)

    pairs = _first_positions(basket_numbers * len(labels) + item_numbers)
    kept = np.flatnonzero(pairs == np.arange(len(pairs)))
    kept = kept[np.argsort(basket_numbers[kept], kind="stable")]
    sizes = np.bincount(basket_numbers[kept])
    return to_lists(offsets(sizes[sizes > 0]), item_numbers[kept], object_array(labels))


def _number(cells: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """Number the cells by their clean value, and give the values. Empty ones get -1."""
    raw: dict[Any, int] = defaultdict(count().__next__)
    try:
        numbers = np.fromiter(map(raw.__getitem__, cells), np.int64, len(cells))
    except TypeError as error:
        raise ValueError(
            f"Each cell must hold one id or label ({error}). A column of lists can go "
            "straight to BasketEncoder or BasketRecommender."
        ) from None
    values: dict[Any, int] = defaultdict(count().__next__, {"": -1})
    renumbered = np.fromiter(map(values.__getitem__, map(_clean_cell, raw)), np.int64)
    return renumbered[numbers], list(values)[1:]


def _clean_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return clean(cell)
    if type(cell) is int:
        return cell
    return "" if is_missing(cell) else as_builtin(cell)


def _first_positions(values: np.ndarray) -> np.ndarray:
    """Give, for each value, the position at which it first appears."""
    order = np.argsort(values, kind="stable")
    starts = starts_of_runs(values[order])
    firsts = np.empty_like(order)
    firsts[order] = order[starts][np.cumsum(starts) - 1]
    return firsts

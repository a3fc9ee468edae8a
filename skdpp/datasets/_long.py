"""Orders from the columns of a long table, be it a file's or a data frame's."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import chain
from numbers import Number
from typing import Any
from unicodedata import normalize

import numpy as np

from skdpp._data.labels import as_builtin, is_missing
from skdpp._data.orders import Order
from skdpp._data.ragged import object_array, starts_of_runs, to_lists
from skdpp.datasets._columns import NULLS, Column, clean, fold
from skdpp.datasets._dates import read_times
from skdpp.datasets._errors import ReadError

Reader = Callable[[Any], Any]

_ROUNDED = re.compile(r"\d([.,]\d+[Ee]\+\d+|[Ee]\+[1-9]\d)")
# Only the sign matters, so commas and points may mark decimals or thousands.
_QUANTITY = re.compile(r"([-+\u2212(]?) ?([\d.,' ]*\d[.,]?)(?:[Ee][-+]?\d+)?([-)]?)")


def name_columns(
    basket: Any, item: Any, needs_basket: bool = True, **others: Any
) -> dict[str, Any]:
    """Give the wanted columns by role. Those of a basket are "basket 0" and so on."""
    keys = list(basket) if isinstance(basket, list | tuple) else [basket]
    lacks_basket = (not keys or None in keys) and (needs_basket or basket is not None)
    if lacks_basket or item is None or isinstance(item, list | tuple):
        raise ValueError(
            "Pass both basket= (a column, or a list of columns) and item= (one column);"
            f" got basket={basket!r} and item={item!r}."
        )
    names = {f"basket {i}": key for i, key in enumerate(keys) if key is not None}
    for role, name in others.items():
        if isinstance(name, list | tuple):
            raise ValueError(f"{role} must be one column; got {name!r}.")
        if name is not None:
            names[role] = name
    if fold(item) in map(fold, names.values()):
        raise ValueError(f"item must be a column of its own; got {item!r} twice.")
    return {**names, "item": item}


class LongTable:
    """Columns by role. A cell of "item" holds one label, or a list of them.

    With no column for the basket, each row is an order that has no id. An order's rows
    are mostly together and alike, so the loops go over runs of rows.
    """

    def __init__(
        self, columns: dict[str, Column], name_row: Callable[[int], str]
    ) -> None:
        self.columns, self.name_row = columns, name_row
        self.rows = np.arange(len(columns["item"].codes))
        self.keys = [self._read(r, _read_label) for r in columns if "basket" in r]

    def orders(self, time_format: str | None) -> list[Order]:
        """Give the orders, and the items in each, in the order of their first rows."""
        items = self._read("item", _read_items)
        is_bought = items.where(bool)
        if "quantity" in self.columns:
            is_bought &= self._read("quantity", _is_positive, is_bought).where(bool)
        baskets = self._baskets(items, self.rows[is_bought])
        customers = self._customers(baskets)
        times = self._times(baskets, is_bought, time_format)
        return [
            Order(
                dict.fromkeys(basket),
                id=key if self.keys else None,
                customer=customers.get(key),
                time=times.get(key),
            )
            for key, basket in baskets.items()
        ]

    def _baskets(self, items: Column, rows: np.ndarray) -> dict[Any, list[Any]]:
        for key in self.keys:
            if None in key.values and len(lost := rows[key.where(is_missing)[rows]]):
                raise ReadError(
                    f"{self.name_row(lost[0])} has an item but no basket id. Fill in "
                    "the missing ids, or drop their rows."
                )
        starts, ids = self._runs(rows)
        are_lists = any(len(cell) > 1 for cell in items.values)
        labels = items.values if are_lists else [x and x[0] for x in items.values]
        bounds = np.append(starts, len(rows))
        runs = to_lists(bounds, items.codes[rows], object_array(labels))
        baskets: dict[Any, list[Any]] = defaultdict(list)
        for key, run in zip(ids, runs, strict=True):
            baskets[key] += chain.from_iterable(run) if are_lists else run
        return baskets

    def _customers(self, ids: Container[Any]) -> dict[Any, Any]:
        customers: dict[Any, Any] = {}
        for row, key, customer in self._given("customer", _read_label, ids):
            if customers.setdefault(key, customer) != customer:
                raise ReadError(
                    f"{self.name_row(row)} gives order {key!r} a second customer, "
                    f"{customer!r}, after {customers[key]!r}. If ids repeat among "
                    "customers, name both columns as the basket."
                )
        return customers

    def _times(
        self, ids: Container[Any], is_bought: np.ndarray, time_format: str | None
    ) -> dict[Any, Any]:
        """Give each order's earliest time. Rows that buy nothing count last."""
        given = list(self._given("time", _read_cell, ids, is_bought))

        def name(cell: Any) -> str:
            row = next(row for row, _, other in given if other == cell)
            return f"{self.name_row(row)} has the time {cell!r:.80}, which"

        times = read_times(dict.fromkeys(x for _, _, x in given), time_format, name)
        given.sort(key=lambda entry: (not is_bought[entry[0]], times[entry[2]]))
        return {key: times[cell] for _, key, cell in reversed(given)}

    def _given(
        self, role: str, read: Reader, ids: Container[Any], *codes: np.ndarray
    ) -> Iterator[tuple[int, Any, Any]]:
        """Give the row, order and value of each run of a column that has a value."""
        if role in self.columns:
            column = self._read(role, read)
            rows, keys = self._runs(self.rows, column.codes, *codes)
            for row, key, value in zip(rows, keys, column.cells(rows), strict=True):
                if value is not None and value not in NULLS and key in ids:
                    yield row, key, value

    def _runs(self, rows: np.ndarray, *codes: np.ndarray) -> tuple[Any, list[Any]]:
        """Give where in ``rows`` the order or any of ``codes`` changes, and its id."""
        if not self.keys:
            return np.arange(len(rows)), rows.tolist()
        codes += tuple(key.codes for key in self.keys)
        starts = np.flatnonzero(np.any([starts_of_runs(c[rows]) for c in codes], 0))
        parts = [key.cells(rows[starts]) for key in self.keys]
        return starts, list(zip(*parts, strict=True)) if parts[1:] else parts[0]

    def _read(self, role: str, read: Reader, matters: Any = True) -> Column:
        """Read each distinct cell once. Refuse a bad one in a row that ``matters``."""
        (codes, cells), values, errors = self.columns[role], [], {}
        for code, cell in enumerate(cells):
            try:
                values.append(read(cell))
            except ReadError as error:
                values.append(None)
                errors[code] = f"has the {role.split()[0]} {cell!r:.80}, which {error}"
        if errors and len(bad := self.rows[np.isin(codes, list(errors)) & matters]):
            raise ReadError(f"{self.name_row(bad[0])} {errors[codes[bad[0]]]}")
        return Column(codes, values)


def _read_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return clean(cell) or None
    if isinstance(cell, list | set | dict | np.ndarray):
        raise ReadError("is more than one value.")
    return None if is_missing(cell) else as_builtin(cell)


def _read_label(cell: Any) -> Any:
    if type(cell) is int or (type(cell) is str and cell.isascii() and cell.isalnum()):
        return cell
    label = _read_cell(cell)
    is_long_float = isinstance(cell, float) and abs(cell) >= 2**53
    if is_long_float or (isinstance(label, str) and _ROUNDED.fullmatch(label)):
        raise ReadError(
            "was rounded, as spreadsheets round long numbers, so that different ids "
            "look alike. Export the column again, as text."
        )
    return label


def _read_items(cell: Any) -> list[Any]:
    cells = cell if isinstance(cell, list | set | np.ndarray) else [cell]
    return [label for label in map(_read_label, cells) if label is not None]


def _is_positive(cell: Any) -> bool:
    if isinstance(cell, Number | np.bool_) and not is_missing(cell):
        return bool(cell > 0)  # type: ignore[operator]
    text = normalize("NFKC", clean(cell)) if isinstance(cell, str) else ""
    if not (number := _QUANTITY.fullmatch(text)):
        raise ReadError("is no number. Fill it in, or drop the row.")
    return number[1] in "+" and not number[3] and bool(number[2].strip("0.,' "))

"""Orders from the columns of a long table, be it a file's or a data frame's."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Number
from typing import Any
from unicodedata import normalize

import numpy as np

from skdpp._data.labels import as_builtin, is_missing
from skdpp._data.orders import Order
from skdpp._data.ragged import object_array, offsets, starts_of_runs, to_lists
from skdpp.datasets._columns import NULLS, CellError, Column, clean, fold
from skdpp.datasets._dates import read_times
from skdpp.datasets._errors import ReadError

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

    With no column for the basket, each row is an order that has no id.
    """

    def __init__(
        self, columns: dict[str, Column], name_row: Callable[[int], str]
    ) -> None:
        self.columns, self.name_row = columns, name_row

    def orders(self, time_format: str | None) -> list[Order]:
        """Give the orders, and the items in each, in the order of their first rows."""
        rows, items = self._purchases()
        if not len(rows):
            return []
        order_of_row, ids = self._number_orders(rows)
        owners = order_of_row[rows]
        indptr = offsets(np.bincount(owners))
        by_order = items.codes[np.argsort(owners, kind="stable")]
        baskets = to_lists(indptr, by_order, object_array(items.values))
        customers = self._customers(order_of_row, ids)
        times = self._times(order_of_row, rows, len(ids), time_format)
        return [
            Order(dict.fromkeys(basket), id=key, customer=customer, time=time)
            for basket, key, customer, time in zip(
                baskets, ids, customers, times, strict=True
            )
        ]

    def _purchases(self) -> tuple[np.ndarray, Column]:
        """Give the row and the label of each item that was bought."""
        codes, cells = self.columns["item"]
        with self._naming_rows("item"):
            contents = list(map(_read_items, cells))
        sizes = np.fromiter(map(len, contents), np.intp, len(contents))
        rows = np.flatnonzero((sizes > 0)[codes])
        if "quantity" in self.columns:
            quantities = self.columns["quantity"].take(rows)
            with self._naming_rows("quantity", rows):
                is_bought = np.array(quantities.map(_is_positive).values, dtype=bool)
            rows = rows[is_bought[quantities.codes]]
        codes = codes[rows]
        positions = offsets(sizes)[codes]
        if sizes.max(initial=0) > 1:
            counts = sizes[codes]
            rows = np.repeat(rows, counts)
            starts = np.repeat(positions - offsets(counts)[:-1], counts)
            positions = starts + np.arange(len(rows))
        return rows, Column(positions, [item for cell in contents for item in cell])

    def _number_orders(self, rows: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        """Give each row's order, or -1 if that has none of ``rows``, and their ids."""
        keys = [self._labels(role) for role in self.columns if "basket" in role]
        for key in keys:
            if len(nameless := rows[key.codes[rows] == 0]):
                raise ReadError(
                    f"{self.name_row(nameless[0])} has an item but no basket id. Fill "
                    "in the missing ids, or drop their rows."
                )
        groups = keys[0].codes if keys else np.arange(len(self.columns["item"].codes))
        for key in keys[1:]:
            pairs = groups * len(key.values) + key.codes
            groups = np.unique(pairs, return_inverse=True)[1]
        heads = rows[starts_of_runs(groups[rows])]
        firsts = np.sort(heads[np.unique(groups[heads], return_index=True)[1]])
        numbers = np.full(groups.max() + 1, -1)
        numbers[groups[firsts]] = np.arange(len(firsts))
        parts = [object_array(key.values)[key.codes[firsts]].tolist() for key in keys]
        if len(parts) > 1:
            return numbers[groups], list(zip(*parts, strict=True))
        return numbers[groups], parts[0] if parts else [None] * len(firsts)

    def _customers(self, order_of_row: np.ndarray, ids: list[Any]) -> list[Any]:
        if "customer" not in self.columns:
            return [None] * len(ids)
        codes, labels = self._labels("customer", NULLS)
        rows = np.flatnonzero((codes > 0) & (order_of_row >= 0))
        owners = order_of_row[rows]
        chosen = _first_of_each(owners, codes[rows], len(ids))
        if len(clashes := rows[chosen[owners] != codes[rows]]):
            row, order = clashes[0], order_of_row[clashes[0]]
            raise ReadError(
                f"{self.name_row(row)} gives order {ids[order]!r} a second customer, "
                f"{labels[codes[row]]!r}, after {labels[chosen[order]]!r}. If ids "
                "repeat among customers, name both columns as the basket."
            )
        return object_array(labels)[chosen].tolist()

    def _times(
        self, order_of_row: np.ndarray, bought: np.ndarray, n: int, form: str | None
    ) -> list[Any]:
        """Give each order's earliest time. Rows that buy nothing count last."""
        if "time" not in self.columns:
            return [None] * n
        column = self.columns["time"] = self.columns["time"].map(_read_cell)
        is_given = np.array([not _is_null(value) for value in column.values])
        rows = np.flatnonzero(is_given[column.codes] & (order_of_row >= 0))
        codes, values = column.take(rows)
        with self._naming_rows("time", rows):
            times = read_times(values, form)
        by_time = sorted(range(len(times)), key=times.__getitem__)
        # Rank 0 is for no time.
        ranks = np.argsort(by_time)[codes] + 1
        ranks += len(times) * ~np.isin(rows, bought, kind="table")
        earliest = np.full(n, 2 * len(times) + 1)
        np.minimum.at(earliest, order_of_row[rows], ranks)
        ranked = [times[i] for i in by_time]
        return object_array([None, *ranked, *ranked, None])[earliest].tolist()

    def _labels(self, role: str, nulls: frozenset[str] = frozenset()) -> Column:
        """Number a column by its clean labels, with 0 for none."""
        codes, values = self.columns[role]
        with self._naming_rows(role):
            labels = [None if v in nulls else v for v in map(_read_label, values)]
        merged = Column.from_cells([None, *labels])
        return Column(merged.codes[1:][codes], merged.values)

    @contextmanager
    def _naming_rows(self, role: str, rows: np.ndarray | None = None) -> Iterator[None]:
        """Turn the refusal of a value into that of the first row that holds it."""
        try:
            yield
        except CellError as error:
            codes, values = self.columns[role]
            is_it = np.array([value is error.value for value in values])[codes]
            row = is_it.argmax() if rows is None else rows[is_it[rows].argmax()]
            raise ReadError(
                f"{self.name_row(row)} has the {role.split()[0]} {error.value!r:.80}, "
                f"which {error.cause}",
                error.advice,
            ) from None


def _first_of_each(owners: np.ndarray, codes: np.ndarray, n: int) -> np.ndarray:
    firsts = np.zeros(n, dtype=codes.dtype)
    found, positions = np.unique(owners, return_index=True)
    firsts[found] = codes[positions]
    return firsts


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value in NULLS)


def _read_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return clean(cell) or None
    return None if not np.iterable(cell) and is_missing(cell) else cell


def _read_label(cell: Any) -> Any:
    if type(cell) is int or (type(cell) is str and cell.isascii() and cell.isalnum()):
        return cell
    label = _read_cell(cell)
    if isinstance(label, str):
        is_rounded = "+" in label and bool(_ROUNDED.fullmatch(label))
    elif isinstance(label, list | set | dict | np.ndarray):
        raise CellError(cell, "is more than one id or label.")
    else:
        is_rounded = isinstance(label, float) and abs(label) >= 2**53
        label = as_builtin(label)
    if is_rounded:
        raise CellError(
            cell,
            "was rounded, as spreadsheets round long numbers, so that different ids "
            "look alike. Export the column again, as text.",
        )
    return label


def _read_items(cell: Any) -> list[Any]:
    cells = cell if isinstance(cell, list | set | np.ndarray) else [cell]
    try:
        return [label for label in map(_read_label, cells) if label is not None]
    except CellError as error:
        raise CellError(cell, error.cause) from None


def _is_positive(cell: Any) -> bool:
    if isinstance(cell, Number | np.bool_) and not is_missing(cell):
        return bool(cell > 0)  # type: ignore[operator]
    text = normalize("NFKC", clean(cell)) if isinstance(cell, str) else ""
    if not (number := _QUANTITY.fullmatch(text)):
        raise CellError(cell, "is no number. Fill it in, or drop the row.")
    return number[1] in "+" and not number[3] and bool(number[2].strip("0.,' "))

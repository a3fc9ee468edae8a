"""The three ways in which a file lays out baskets."""

import re
from array import array
from collections.abc import Iterable
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any

from skdpp._data.parameters import check_integer
from skdpp._data.tables import FLAG_WORDS, find_basket_column
from skdpp.datasets._lookalikes import MAX_TITLE_ROWS
from skdpp.datasets._old_group import find_column, fold, group_columns
from skdpp.datasets._separators import MARKS, find_separator
from skdpp.datasets._text import TextFile, clean


class _Labels(dict[str, str]):
    """Each cell's label: cleaned once, and one object however often it is met."""

    def __missing__(self, cell: str) -> str:
        label = clean(cell)
        if "\n" in label:
            raise ValueError(
                f"The item {label!r:.60} runs over several lines. Remove the line "
                "break or the stray quote."
            )
        self[cell] = label = self.setdefault(label, label)
        return label


def to_baskets(rows: Iterable[list[str]]) -> list[list[str]]:
    """Make a basket of each row, without its padding and repeats."""
    label_of = _Labels().__getitem__
    baskets = []
    for row in rows:
        basket = dict.fromkeys(map(label_of, row))
        basket.pop("", None)
        if basket:
            baskets.append(list(basket))
    return baskets


def read_lines(file: TextFile, sep: str, skip_columns: int) -> list[list[str]]:
    """Read one basket a line."""
    rows: Iterable[list[str]] = map(itemgetter(1), file.rows(sep))
    if skip_columns:
        rows = (row[skip_columns:] for row in rows)
    return to_baskets(rows)


def read_one_hot(file: TextFile, sep: str, skip_columns: int) -> list[list[str]]:
    """Read one basket a line, with a flag for each item that the header names."""
    head = file.head(sep, MAX_TITLE_ROWS)
    # A title is one cell, and a header is more.
    header_line = next((line for line, row in head.items() if any(row[1:])), None)
    if header_line is None:
        raise ValueError("A one-hot table needs a header with two columns or more.")
    header = head[header_line]
    if re.fullmatch(r"|Unnamed: 0|index", header[0]) or find_basket_column(header[:1]):
        skip_columns = max(skip_columns, 1)
    items = header[skip_columns:]
    if all(item.lower() in ("true", "false", "0", "1", "") for item in items):
        raise ValueError(
            f"Line {header_line} should name the items, but holds flags. Add a header, "
            "or load the table with NumPy and give it straight to a learner."
        )

    flags: dict[str, bool] = {}
    baskets = []
    for line, row in file.rows(sep, header_line):
        if not any(map(str.strip, row)):
            continue
        _check_width(line, row, len(header))
        cells = row[skip_columns:]
        if not cells:
            raise ValueError(f"Line {line}, {row}, holds no flags. Remove it.")
        if not flags.keys() >= set(cells):
            flags.update(_read_flags(line, cells, items))
        held = dict.fromkeys(compress(items, map(flags.__getitem__, cells)))
        if "" in held:
            raise ValueError(f"Line {line} marks a column that has no name. Name it.")
        baskets.append(list(held))
    return baskets


def read_long(file: TextFile, sep: str | None, wanted: list[Any]) -> list[list[str]]:
    """Read one item a row. ``wanted`` has the basket's columns, then the item's."""
    if all(isinstance(name, str) for name in wanted):
        sep, header_line, header = _find_header(file, sep, wanted)
        positions = [find_column(header, name) for name in wanted]
    else:
        sep, header_line = sep or find_separator(file), 0
        positions = [check_integer("A column's position", i, 0) for i in wanted]
        header = _check_no_header(file, sep, positions)

    width, pick = len(header), itemgetter(*positions)
    headings = pick(header) if header_line else None
    cells: list[str] = []
    lines = array("q")
    for line, row in file.rows(sep, header_line):
        if len(row) != width:
            _check_width(line, row, width)
            row += [""] * width
        picked = pick(row)
        if picked != headings:  # Joined exports repeat their header.
            cells += picked
            lines.append(line)
    *keys, items = (cells[i :: len(wanted)] for i in range(len(wanted)))
    return group_columns(keys, items, lambda row: f"Line {lines[row]}")


def _read_flags(line: int, cells: list[str], items: list[str]) -> dict[str, bool]:
    flags = {}
    for cell, item in zip(cells, chain(items, repeat("")), strict=False):
        word = clean(cell).lower()
        if word not in FLAG_WORDS:
            raise ValueError(
                f"Line {line} has {cell!r} under {item!r}, where a one-hot table has "
                "TRUE, FALSE, 1 or 0. Pass skip_columns to leave out ids. For "
                "quantities, read a data frame and encode `frame > 0`."
            )
        flags[cell] = FLAG_WORDS[word]
    return flags


def _find_header(
    file: TextFile, sep: str | None, wanted: list[str]
) -> tuple[str, int, list[str]]:
    """Give the separator, line number and cells of the row that names the columns."""
    folded = set(map(fold, wanted))
    candidates = []
    for mark in sep or MARKS[::-1] + " ":
        for line, row in file.head(mark, MAX_TITLE_ROWS).items():
            n_found = len(folded.intersection(map(fold, row)))
            if n_found == len(folded):
                return mark, line, row
            candidates.append(((n_found, mark != " ", sum(map(bool, row))), row))
    _, likeliest = max(candidates, key=itemgetter(0), default=(0, []))
    raise ValueError(
        f"No line near the top names all of the columns {wanted}; the likeliest header "
        f"is {likeliest}. Check the names, sep and skip_rows. For a file with no "
        "header, pass positions, such as basket=0 and item=1."
    )


def _check_no_header(file: TextFile, sep: str, positions: list[int]) -> list[str]:
    """Give the first row of a table whose columns are chosen by position."""
    line, row = next(iter(file.head(sep, 1).items()), (1, []))
    if max(positions) >= len(row):
        raise ValueError(
            f"Line {line} has {len(row)} column(s), so none at position "
            f"{max(positions)}. Positions start at 0; skip_rows leaves out a title."
        )
    if find_basket_column([row[i] for i in positions[:-1]]):
        raise ValueError(
            f"Line {line}, {row}, seems to be a header. Pass the columns' names "
            f"instead of their positions, or skip_rows={line}."
        )
    return row


def _check_width(line: int, row: list[str], width: int) -> None:
    if any(map(str.strip, row[width:])):
        raise ValueError(
            f"Line {line} has {len(row)} cells, but the table has {width} columns: "
            f"{row!r:.200}. Put quotes around a cell that holds the separator."
        )

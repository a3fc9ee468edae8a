"""The three ways in which a file lays out baskets."""

import re
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

import numpy as np

from skdpp._data.plausibility import is_code
from skdpp._data.ragged import object_array, offsets, to_lists
from skdpp._data.tables import FLAG_WORDS
from skdpp.datasets._advice import is_id_name
from skdpp.datasets._columns import Column, clean, find_column, fold
from skdpp.datasets._errors import ReadError
from skdpp.datasets._long import LongTable
from skdpp.datasets._separators import MARKS, find_separator, label_reader, split_rows
from skdpp.datasets._tables import MAX_TITLE_ROWS, Table


def read_lines(file: Table, skip_columns: int, item_sep: str | None) -> list[list[str]]:
    """Read one basket a line."""
    cells = (row[skip_columns:] for line, row in file.rows() if line)
    baskets = map(dict.fromkeys, map(filter, repeat(None), split_rows(cells, item_sep)))
    return list(map(list, filter(None, baskets)))


def read_one_hot(file: Table, skip_columns: int) -> list[list[str]]:
    """Read one basket a line, with a flag for each item that the header names."""
    head = file.head(MAX_TITLE_ROWS)
    widths = {line: sum(map(bool, row)) for line, row in head.items()}
    # A title has fewer cells. So may the header, by the one above the ids.
    line = next((n for n in head if widths[n] >= max(widths.values()) - 1), 0)
    header = head.get(line, [])
    if len(header) < 2 or all(name.lower() in FLAG_WORDS for name in header[1:]):
        raise ReadError("A one-hot table needs a header that names two items or more.")
    columns, lines = file.columns(line, len(header), list(range(len(header))))
    columns = [column.map(clean) for column in columns]
    rows = np.flatnonzero(np.any([column.where(bool) for column in columns], axis=0))
    holders: dict[str, np.ndarray] = {}
    for position in range(skip_columns, len(header)):
        name, column = header[position], columns[position]
        flags = column.map(lambda cell: FLAG_WORDS.get(cell.lower()))
        words = {cell for cell in column.values if cell.lower() not in FLAG_WORDS}
        are_ids = len(words) == len(rows) > 2 and max(map(len, words)) > 2
        if are_ids or (is_id_name(name) and (position == 0 or words)):
            continue
        if words or (any(flags.values) and not name):
            is_bad = column.where(words.__contains__) if words else flags.where(bool)
            first = int(is_bad.argmax())
            may_skip = not holders and not any(flags.values)
            raise ReadError(
                f"{file.name(lines[first])} has {column.cells(is_bad)[0]!r} "
                f"under {name!r}, where a one-hot table has TRUE, FALSE, 1 or 0. For "
                "quantities, read a data frame and encode `frame > 0`.",
                [{"skip_columns": position + 1}] if may_skip else [],
            )
        holders[name] = flags.where(bool)[rows] | holders.get(name, False)
    if not holders:
        raise ReadError("The table has no column of flags.")
    matrix, items = np.column_stack([*holders.values()]), object_array([*holders])
    return to_lists(offsets(matrix.sum(1)), matrix.nonzero()[1], items)


def read_long(file: Table, wanted: dict[str, Any], item_sep: str | None) -> LongTable:
    """Read one item, or one cell of items, a row."""
    if is_named := all(isinstance(name, str) for name in wanted.values()):
        line, header = _find_header(file, list(wanted.values()))
        positions = [find_column(header, name) for name in wanted.values()]
    else:
        positions = list(wanted.values())
        line, header = _check_no_header(file, positions)
    columns, lines = file.columns(line, len(header), positions)
    if is_named and columns[1:] and header[positions[-1]] in columns[-1].values:
        # Joined exports repeat their header.
        pairs = zip(columns, positions, strict=True)
        differ = [c.map(clean).where(clean(header[i]).__ne__) for c, i in pairs]
        rows = np.flatnonzero(np.any(differ, axis=0))
        columns = [Column.from_cells(column.cells(rows)) for column in columns]
        lines = [lines[row] for row in rows.tolist()]
    table = dict(zip(wanted, columns, strict=True))
    for role, (codes, cells) in table.items():
        if role == "item":
            table[role] = Column(codes, [*map(list, split_rows(zip(cells), item_sep))])
        elif role not in ("time", "quantity") and re.search("[.,]0", "".join(cells)):
            table[role] = table[role].map(label_reader(cells))
    if "basket 0" not in table and all(len(x) < 2 for x in table["item"].values):
        raise ReadError("Each row has one item, so name the basket's column too.")
    return LongTable(table, lambda row: file.name(lines[row]))


def _find_header(file: Table, wanted: list[str]) -> tuple[int, list[str]]:
    """Give the line that names the columns, and set the separator that shows them."""
    folded = set(map(fold, wanted))
    candidates = []
    for sep in file.sep or MARKS[::-1] + " ":
        file.sep = sep
        with suppress(ReadError):  # Under a wrong separator, quotes may seem unclosed.
            rows = ((line, row) for line, row in file.rows() if any(row))
            for line, row in islice(rows, MAX_TITLE_ROWS):
                n_found = len(folded.intersection(map(fold, row)))
                if n_found == len(folded):
                    return line, row
                candidates.append(
                    (n_found, sep != " ", sum(map(bool, row)), -line, row)
                )
    cause = "The table is empty."
    if candidates:
        cause = (
            f"No line near the top names all of the columns {wanted}; the likeliest "
            f"header is {max(candidates)[-1]!r:.500}. Without a header, give their "
            "positions from 0."
        )
    raise ReadError(cause, [{"sheet": name} for name in file.other_sheets])


def _check_no_header(file: Table, positions: list[int]) -> tuple[int, list[str]]:
    """Give the line above a table whose columns go by position, and its first row."""
    file.sep = file.sep or find_separator(file)
    (line, row), *body = file.head(MAX_TITLE_ROWS).items() or [(1, [])]
    if max(positions) >= len(row):
        raise ReadError(
            f"{file.name(line)} has {len(row)} column(s), so none at position "
            f"{max(positions)}. Positions start at 0.",
            [{"skip_rows": line}] if body and len(body[-1][1]) > len(row) else [],
        )
    key = row[positions[0]]
    ids = [cells[positions[0]] for _, cells in body if len(cells) == len(row)]
    if (
        line
        and key
        and (is_id_name(key) or (ids[2:] and all(map(is_code, ids)) > is_code(key)))
    ):
        raise ReadError(
            f"Line {line}, {row}, seems to be a header.", [{"skip_rows": line}]
        )
    return max(line - 1, 0), row

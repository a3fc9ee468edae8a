"""Recognise files that would parse as one basket a line, but are something else.

Each ``_why_*`` function gives the cause and the remedy, or None. Where only the shape
of the data tells, it waits for enough rows to rule out chance.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from skdpp._data.tables import (
    FLAG_WORDS,
    find_basket_column,
    find_item_column,
    repeats_flags,
)
from skdpp.datasets._separators import MARKS

Rows = list[list[str]]

MAX_TITLE_ROWS = 20
FEW_ROWS, MANY_ROWS = 8, 20

_CODE = re.compile(r"[A-Za-z]{0,8}[#_-]?\d+(?:[-./: T]\d+)*|[0-9a-fA-F-]{32,36}")
_NUMBERED_HEADING = re.compile(
    r"(?:item|product|article|col|column|field|unnamed|v|x)[\W_]*\d+", re.IGNORECASE
)


def refuse_lookalike(head: dict[int, list[str]], skip_columns: int) -> None:
    """Raise a ValueError unless the first rows, by line number, look like baskets."""
    head = {line: row[skip_columns:] for line, row in head.items()}
    head = {line: row for line, row in head.items() if any(row)}
    rows = list(head.values())
    if not rows:
        return
    reason = (
        _why_one_hot(rows)
        or _why_header(head, skip_columns)
        or _why_body(rows, skip_columns)
    )
    if reason:
        raise ValueError(f"{reason} If each line is a basket, pass layout='lines'.")


def refuse_packed_cells(baskets: Rows, layout: str) -> None:
    """Raise a ValueError if each basket is one cell that lists its items."""
    if any(len(basket) > 1 for basket in baskets):
        return
    cells = dict.fromkeys(chain.from_iterable(baskets))
    for mark in MARKS:
        packed = [cell for cell in cells if mark in cell]
        parts = [part.strip() for cell in cells for part in cell.split(mark)]
        if 3 * len(packed) >= len(cells) and len(set(parts)) < 0.8 * len(parts):
            raise ValueError(
                f"Each basket is one cell, such as {packed[0]!r:.60}. Pass item_sep="
                f"{mark!r} to split the cells, or layout={layout!r} to keep them whole."
            )


def _why_one_hot(rows: Rows) -> str | None:
    rows = [row for row in rows if len(row) > 1]
    start = next((i for i, row in enumerate(rows) if all(row[1:2])), 0)
    # The first column may hold ids.
    body = [[cell.lower() for cell in row[1:] if cell] for row in rows[start + 1 :]]
    words = set(chain.from_iterable(body))
    if not words or not words <= FLAG_WORDS.keys():
        return None
    is_full = len(set(map(len, rows[start:]))) == 1
    repeats = any(len(set(row)) < len(row) for row in body)
    is_named = not _are_codes(rows[start]) and all(
        len(word) > 1 or word.isdigit() for word in words
    )
    if is_full and (repeats or is_named):
        return "The file seems to be a one-hot table. Pass layout='one-hot'."
    return None


def _why_header(head: dict[int, list[str]], skip_columns: int) -> str | None:
    lines, rows = list(head), list(head.values())
    counts = Counter(chain.from_iterable(rows))
    for position, row in enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]):
        names, body = list(filter(None, row)), rows[position + 1 :]
        if any(counts[name] > 1 for name in names if not name.isdigit()):
            continue  # Items recur, and headings do not.
        basket, item = find_basket_column(names), find_item_column(names)
        is_table = len(names) > 1 and len(set(map(len, body[:-1]))) <= 1
        is_numbered = _are_numbered_headings(names, body)
        if not is_numbered and ((basket and item) or (is_table and (basket or item))):
            return (
                f"Line {lines[position]} seems to be the header of a table with the "
                f"columns {names}. If it has one item a row, pass basket="
                f"{basket or '...'!r} and item={item or '...'!r}; the basket may be a "
                "list of columns, such as customer and date. If it has one basket a "
                "row, pass skip_rows="
                f"{lines[position]}, and skip_columns to leave out ids."
            )
        is_heading = len(names) == 1 and position == 0 and (basket or item)
        if is_numbered or is_heading or _is_title(position, lines, rows):
            return (
                f"Line {lines[position]}, {names!r:.60}, seems to be a title or header."
                f" Pass skip_rows={lines[position]}, or more for several such lines. "
                f"{_why_body(body, skip_columns) or ''}"
            ).rstrip()
    return None


def _are_numbered_headings(names: list[str], body: Rows) -> bool:
    """Tell whether ``names`` run like "Item 1, Item 2" or like pandas' "0, 1, 2"."""
    cells = list(filter(None, chain.from_iterable(body)))
    if len(names) < 2 or len(names) + 1 < max(map(len, body)):
        return False
    if names == list(map(str, range(len(names)))):
        is_padded = any(row[-1] == "" for row in body)
        is_even = len(set(map(len, body))) == 1
        return is_even and len(names) > 2 and (is_padded or not _are_codes(cells))
    return all(map(_NUMBERED_HEADING.fullmatch, names[1:])) and not any(
        map(_NUMBERED_HEADING.fullmatch, cells)
    )


def _is_title(position: int, lines: list[int], rows: Rows) -> bool:
    """Tell whether a row is a comment, stands apart, or is words above mere codes."""
    row, body = rows[position], rows[position + 1 :]
    if position > 2 or len(body) < 3 or _are_codes(row):
        return False
    gaps = [after - before > 1 for before, after in pairwise(lines[position:])]
    stands_apart = gaps[0] and not any(gaps[1:]) and sum(map(bool, row)) == 1
    if stands_apart and all(sum(map(bool, above)) == 1 for above in rows[:position]):
        return True
    if any(map(_are_codes, rows[:position])):
        return False
    is_comment = row[0].startswith(("# ", "```")) or row[0] == "#"
    return is_comment or all(map(_are_codes, body))


def _why_body(rows: Rows, skip_columns: int) -> str | None:
    return (
        _why_lists(rows)
        or _why_quantities(rows)
        or _why_row_numbers(rows, skip_columns)
        or _why_long(rows)
    )


def _why_lists(rows: Rows) -> str | None:
    if all(row[0].startswith(("[", "{")) for row in rows) and any(
        row[-1].endswith(("]", "}")) for row in rows
    ):
        return "The lines seem to be JSON or Python lists. Parse them with json or ast."
    return None


def _why_quantities(rows: Rows) -> str | None:
    if len(rows) > 2 and len(set(map(len, rows))) == 1 and repeats_flags(rows):
        return (
            "The file seems to be a one-hot table with other values in it. Read it as "
            "a data frame, keep the items' columns, and encode `frame > 0`."
        )
    return None


def _why_row_numbers(rows: Rows, skip_columns: int) -> str | None:
    firsts = [row[0] for row in rows]
    rest = [cell for row in rows for cell in row[1:] if cell]
    if len(rows) < 2 or not rest or len(set(firsts)) < len(firsts):
        return None
    numbers = [int(cell) for cell in firsts if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(numbers)}
    is_rising = len(numbers) == len(rows) and min(steps) > 0
    is_apart = set(firsts).isdisjoint(rest)
    if (
        (_are_codes(firsts) and is_apart and _are_names(rest))
        or (is_rising and steps == {1} and len(rows) >= FEW_ROWS)
        or (
            (is_rising or is_apart)
            and len(rows) >= MANY_ROWS
            and 2 * len(set(rest)) <= len(rest)
        )
    ):
        return (
            f"The first column ({', '.join(firsts[:3])}, ...) seems to hold row "
            f"numbers or ids, not items. Pass skip_columns={skip_columns + 1}."
        )
    return None


def _why_long(rows: Rows) -> str | None:
    width = len(rows[-1])
    table = [row for row in rows if len(row) == width]
    body = table[1:]  # The first row may be a header.
    if width < 2 or len(body) < 2 or len(table) < 0.9 * len(rows):
        return None
    columns = [column for column in zip(*body, strict=True) if any(column)]
    if len(columns) < 2:
        return None

    codes = [column for column in columns if all(column) and _are_codes(column)]
    names = [column for column in columns if all(column) and _are_names(column)]
    n_ids = len(set(columns[0]))
    n_runs = sum(1 for _ in groupby(columns[0]))
    is_grouped = max(3, len(body) / 100) <= n_ids == n_runs <= 0.7 * len(body)
    is_apart = set(columns[0]).isdisjoint(chain.from_iterable(columns[1:]))
    if (
        (codes and names)
        or (is_grouped and len(body) >= FEW_ROWS and (is_apart or columns[0] in codes))
        or (is_apart and len(columns) <= 3 and len(body) >= max(MANY_ROWS, 1.2 * n_ids))
    ):
        return (
            f"The file seems to be a table with one item a row, such as {body[0]!r:.80}"
            ". Pass the names of its columns as basket= and item=, or without a header "
            "their positions, such as basket=0 and item=1. If it has one basket a "
            "row after some ids, pass skip_columns."
        )
    return None


def _are_codes(cells: Sequence[str]) -> bool:
    """Tell whether every filled cell is like "17", "A-17" or a date."""
    return all(map(_CODE.fullmatch, filter(None, cells)))


def _are_names(cells: Sequence[str]) -> bool:
    """Tell whether nearly every cell is other than a code."""
    return 10 * sum(_CODE.fullmatch(cell) is not None for cell in cells) < len(cells)

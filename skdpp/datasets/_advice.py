"""Say which arguments would read a file that is not one basket a line."""

import re
from collections import Counter
from itertools import chain, pairwise
from typing import Any

from skdpp._data.plausibility import find_flaw, is_code
from skdpp.datasets._errors import ReadError
from skdpp.datasets._separators import COMMENT, split_rows
from skdpp.datasets._tables import MAX_TITLE_ROWS, Table

_SUFFIX = "(id|no|nr|num|number|key|code|name|description|list)?"
_BASKET = "basket|order|transaction|trans|txn|invoice|receipt|bill|cart|ticket|session"
_ORDER = f"({_BASKET}){_SUFFIX}|t?id"
_CUSTOMER = f"(customer|member|user|client|household){_SUFFIX}"
_ITEM = f"(line)?(item|produ[ck]t|article|stock|sku)s?{_SUFFIX}|description"
_OTHER = "list|of|purchased?|bought|shopping|content|ingredient|date|total|value|column"
_ALONE = "x|data|names?|goods|groceries|artikel|warenkorb|panier|produ(it|cto|kte)s?"
_HEADING = (
    rf"({_ORDER}|{_CUSTOMER}|{_ITEM}|{_OTHER})+s?|{_ALONE}"
    r"|(item|product|article|col|column|field|unnamed|v|x)\d+"
)


def find_name(pattern: str, names: list[str]) -> str | None:
    """Give the first name that fits a pattern, without case or punctuation."""
    plain = {name: re.sub(r"[\W_]", "", name[:40].lower()) for name in names}
    return next((name for name in plain if re.fullmatch(pattern, plain[name])), None)


def is_id_name(name: str) -> bool:
    """Tell whether a column is unnamed, or named like one of ids."""
    return find_name(f"|unnamed0|index|{_ORDER}|{_CUSTOMER}", [name]) is not None


def refuse_other_layouts(file: Table, skip_columns: int, item_sep: str | None) -> None:
    """Raise a ReadError unless the first rows read as baskets."""
    head = {line: row[skip_columns:] for line, row in file.head().items()}
    rows = [row for row in head.values() if any(row)]
    if not rows:
        return
    flaw = find_flaw(split_rows(rows, item_sep))
    advice: dict[str, Any] = {}
    if flaw and flaw.kind == "flags":
        cause, advice = flaw.cause, {"layout": "one-hot"}
    elif file.names and file.names[1:]:
        cause = f"The table has the columns {file.names!r:.200}."
        advice = _named_columns(rows[0], rows[1:])
    elif not file.names and (line := _last_heading(file, head, item_sep)):
        cause = f"Line {line}, {head.get(line, '')!r:.200}, may be a header."
        body = [row for number, row in head.items() if number > line]
        advice = _named_columns(head.get(line, []), body) or {"skip_rows": line}
    elif not flaw or (flaw.mark == " " and file.sep == "," and not skip_columns):
        return
    else:
        cause = flaw.cause
        if flaw.kind == "packed" and not item_sep:
            advice = {"item_sep": flaw.mark}
        skipped = "".join(chain.from_iterable(row[: flaw.n_columns] for row in rows))
        if flaw.kind == "columns" and not (item_sep and item_sep in skipped):
            advice = {"skip_columns": skip_columns + flaw.n_columns}
            if not item_sep:  # Else each row has a whole basket.
                advice = _long_columns(rows, flaw.n_columns) or advice
    raise ReadError(cause, [*filter(None, [advice]), {"layout": "lines"}])


def _last_heading(
    file: Table, head: dict[int, list[str]], item_sep: str | None
) -> int | None:
    """Give the last of the top lines whose labels recur nowhere, and are no items."""
    lines, rows = list(head), [*map(list, split_rows(head.values(), item_sep))]
    if COMMENT.match(rows[0][0]):
        return next(n for n, r in file.rows() if r and not COMMENT.match(r[0])) - 1
    counts = Counter(chain.from_iterable(rows))
    gaps = [after - before > 1 for before, after in pairwise(lines)]
    last = None
    for i, row in enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]):
        names, body = list(filter(None, row)), rows[i + 1 :]
        words = [name for name in names if not name.isdigit()]
        if any(counts[word] > row.count(word) for word in words):
            break
        cells = list(set(chain.from_iterable(body[:MAX_TITLE_ROWS])))
        is_named = find_name(_HEADING, words) and not find_name(_HEADING, cells)
        is_named = is_named or bool(_named_columns(row, body))
        # pandas numbers the columns that have no names.
        is_numbered = names == list(map(str, range(len(names) or 1))) and (
            not any(map(is_code, cells))
            or (len(names) > 2 and {*map(len, body)} == {len(row)} and "" in cells)
        )
        is_above_codes = (
            len(body) > 2
            and 2 * len(words) >= len(names)
            and any(
                name and not is_code(name) and all(map(is_code, column))
                for name, *column in zip(row, *body, strict=False)
            )
        )
        stands_apart = gaps[i] and sum(gaps) == 1 and words and len(names) < 3
        if is_named or is_numbered or is_above_codes or (stands_apart and body[2:]):
            last = lines[i]
        elif not words:
            break
    return last


def _named_columns(names: list[str], body: list[list[str]]) -> dict[str, Any]:
    """Choose a long table's columns by the names in its header."""
    order, item = find_name(_ORDER, names), find_name(_ITEM, names)
    visit = [find_name(_CUSTOMER, names), find_name(".*date.*", names)]
    basket = order or (visit if all(visit) else visit[0])
    if not item or any(any(row[len(names) :]) for row in body):
        return {}
    if basket:
        return {"basket": basket, "item": item}
    cells = [row[names.index(item)] for row in body if len(row) == len(names)]
    return {"item": item} if names[1:] and any("[" in cell for cell in cells) else {}


def _long_columns(rows: list[list[str]], n_apart: int) -> dict[str, Any]:
    """Choose them by their cells, if some column of ids repeats."""
    columns = [set(column) for column in zip(*rows, strict=False)]
    if max(map(len, rows)) > len(columns) or n_apart < len(columns) - 2:
        return {}
    repeat = [i for i, column in enumerate(columns) if 2 < len(column) < len(rows)]
    ids = (i for i in repeat if all(re.fullmatch(r"\D*\d+", x) for x in columns[i]))
    basket = next(ids, 0)
    others = [i for i, column in enumerate(columns) if i != basket and any(column)]
    named = [i for i in others if not any(map(is_code, columns[i]))]
    item = max(named, key=lambda i: len(columns[i]), default=others[0])
    is_long = len(columns[basket]) < len(rows) and all(row[item] for row in rows)
    return {"basket": basket, "item": item} if is_long else {}

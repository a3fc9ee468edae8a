"""The one test that rows of labels are baskets, and not something else misread.

In real baskets labels carry no markup, and no position has a vocabulary or a kind of
label of its own. Rare labels prove nothing: in a short file most occur once.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby, islice
from math import log
from statistics import median_low
from typing import Any, Literal, NamedTuple

from skdpp._data.labels import as_builtin, is_missing

Rows = list[tuple[str, ...]]

SAMPLE_SIZE = 1000
MANY_ROWS = 20  # Fewer can look like a table by chance.
MAX_POSITION, MAX_CELLS = 12, 200
# Against a position's vocabulary being its own by chance; less after one that is.
LEAST_ODDS, LEAST_ODDS_AFTER = 60, 15

_FLAG = re.compile(r"(?i)true|false|yes|no|[tfynx?]|[01](\.0)?")
_CODE = re.compile(r"[^\W\d]{0,8}[#_$£€-]?\d[\d\W]*(?:[A-Z][\d\W]*){0,2}|[\da-f-]{32,}")
_MARKUP = re.compile(
    r"""(^|\s)-[12]$ | \d:\d | \#[A-Z]+:  # SPMF's sequences and utilities
    | ^[-+*>|]+$ | [-=]> | →  # Chains and rules
    | ^['"].*['"]$ | ["']: | </ | ^(\w*\()?[\[{<(]['"{\[]  # Quotes, JSON and XML
    | ^(\w*\()?[\[{<(][^\]}>)]*.$ | ^[^\[{<(]*[\]}>)]$ | [\]})]\s*[\[{(]  # Brackets
    | \dE\+\d  # A rounded number
    """,
    re.VERBOSE,
)
_CELL_MARKS, _NAME_MARKS = ("\t", ";", "|", ","), (" ", "-", "/")
_OTHER_MARK = re.compile(r""" (?:[^\w\s]+|and) |[^\w\s.'"()\[\]{}]+""")
# A number before a name, or after it. A sign sets it off, as a mere space does not.
_COUNTS = (
    re.compile(
        r"(?i)\(?(?P<n>\d{1,4})([.,]\d+)?(?P<sign>\s*([*\u00d7)]|(x|pcs?)\b)|x)?"
        r"\s*(?P<name>(?(sign).|\D).*)"
    ),
    re.compile(
        r"(?i)(?P<name>.*?\S)((?P<sign>\s+x|\s*[*\u00d7:;=@|#^$(\[{<])[a-z:]{0,4}\W*"
        r"|(?<!\.)\s+-?\s*|(?<=[a-z])[/x])(?P<n>\d{1,4})(\.\d+)?\s*[a-z]{0,3}[)\]}>]?"
    ),
)
MAX_USUAL_COUNT = 9  # Larger numbers are years, sizes or ids.


class Flaw(NamedTuple):
    """Why rows are no baskets.

    "flags": a matrix. "packed": ``mark`` separates items within a label. "columns": the
    first ``n_columns`` hold something else. "markup": anything else.
    """

    kind: Literal["flags", "packed", "columns", "markup"]
    cause: str
    mark: str = ""
    n_columns: int = 0


def find_flaw(baskets: Iterable[Iterable[Any]], positions: bool = True) -> Flaw | None:
    """Test the first baskets, given with their padding and repeats, in their order."""
    head = islice(baskets, SAMPLE_SIZE)
    sample = (tuple(map(_as_text, islice(row, MAX_CELLS))) for row in head)
    table = [row for row in dict.fromkeys(sample) if any(row)]
    rows = [tuple(filter(None, row)) for row in table]
    if not rows:
        return None
    if flaw := (_flags(table) if positions else None) or _packed(rows) or _counts(rows):
        return flaw
    flaw = _columns(table, rows) if positions else None
    rest = [row[flaw.n_columns :] for row in rows] if flaw else rows
    # Markup comes first, as no argument mends it, unless it only joins the items.
    return flaw if flaw and _packed(rest) else _markup(rest) or flaw


def is_code(label: str) -> bool:
    """Tell whether a label is like "17", "A-17", "4.20" or a date, and no name."""
    return len(label) < 40 and _CODE.fullmatch(label) is not None


def _as_text(label: Any) -> str:
    if isinstance(label, str):
        return label[:200]
    return "" if is_missing(label) else str(as_builtin(label))


def _flags(table: Rows) -> Flaw | None:
    if len({len(row) for row in table[1:]}) != 1 or len(table[-1]) < 2:
        return None
    flags = [list(filter(_FLAG.fullmatch, row)) for row in table[1:]]
    n_repeating = sum(len(set(row)) < len(row) for row in flags)
    # Under a header, flags are told even if none repeats. One column may hold ids.
    cells = list(filter(None, chain.from_iterable(row[1:] for row in table[1:])))
    is_named = not any(map(is_code, table[0])) and all(map(_FLAG.fullmatch, cells))
    if 2 * n_repeating > len(flags) or (is_named and {*cells} - {*"tfynx"}):
        cause = f"Rows such as {list(table[1])!r:.60} hold flags or quantities."
        return Flaw("flags", f"{cause} This seems to be a one-hot table.")
    return None


def _packed(rows: Rows) -> Flaw | None:
    """Find a mark that joins items within a label."""
    labels = dict.fromkeys(chain.from_iterable(rows))
    widths, marks = set(map(len, rows)), list(_CELL_MARKS)
    if widths == {1}:
        others = Counter(_OTHER_MARK.findall("\n".join(labels)))
        marks += [*dict(others.most_common(2)), " "]
    for mark in marks:
        lists = {x: [*map(str.strip, x.split(mark))] for x in labels if mark in x}
        if 3 * sum(not lists.keys().isdisjoint(row) for row in rows) < len(rows):
            continue
        # Items stand alone too, or change places. The parts of a name do neither.
        free = {*labels, *(parts[0] for parts in lists.values())}
        later = [part for parts in lists.values() for part in parts[1:]]
        n_free = sum(part in free for part in later)
        move = len(lists) > 2 - (mark == " ") and 2 * n_free >= len(later)
        # Sorted lists keep their places, but they fill a column and their parts recur.
        parts = list(chain.from_iterable(lists.values()))
        is_column = len(widths) == 1 and not any(lists.keys() & r[:-1] for r in rows)
        recur = is_column and len({*parts}) < 0.8 * len(parts)
        # A code such as "10-12" always has as many parts.
        vary = len({label.count(mark) for label in labels}) > 1
        if (move or (recur and mark not in _NAME_MARKS)) and (
            vary or (is_column and mark in (*_CELL_MARKS, " "))
        ):
            example = next(iter(lists))
            cause = f"Labels such as {example!r:.60} seem to list several items."
            return Flaw("packed", cause, mark)
    return None


def _counts(rows: Rows) -> Flaw | None:
    """Find names that come with small numbers, and only once in any basket."""
    labels = dict.fromkeys(chain.from_iterable(rows))
    for pattern in _COUNTS:
        found = {label: m for label in labels if (m := pattern.fullmatch(label))}
        names = {x: found[x]["name"] if x in found else x for x in labels}
        spellings = Counter(names.values())
        varied = [label for label in found if spellings[names[label]] > 1]
        signed = [label for label in found if found[label]["sign"]]
        suspects = signed if len(signed) > 0.9 * len(labels) else varied
        if (
            3 * len(suspects) > len(labels)
            and len({names[label] for label in suspects}) > 1
            and median_low(int(found[x]["n"]) for x in suspects) <= MAX_USUAL_COUNT
            and 20 * sum(len({*map(names.get, r)}) < len({*r}) for r in rows)
            <= len(rows)
        ):
            cause = f"Labels such as {suspects[0]!r:.60} seem to carry a quantity"
            return Flaw(
                "markup", f"{cause} or other number beside the item. Remove it."
            )
    return None


def _columns(table: Rows, rows: Rows) -> Flaw | None:
    long = [row for row in rows if len(row) > 3][:MANY_ROWS]
    kinds = {(i % 2, is_code(x)) for row in long for i, x in enumerate(row)}
    if len(long) > 1 and kinds in ({(0, True), (1, False)}, {(0, False), (1, True)}):
        cause = f"Rows such as {list(long[0])!r:.60} seem to give each item a quantity."
        return Flaw("markup", f"{cause} Remove the numbers.")
    later = {label for row in rows for label in row[1:]}
    firsts = [row[0] for row in rows if " " in row[0] and row[0] not in later]
    glued = [x for x in firsts if later & {x.split(" ", n)[-1] for n in (1, 2)}]
    if len(firsts) >= 0.9 * len(rows) and 3 * len(glued) >= len(rows) > 4:
        cause = f"First labels such as {glued[0]!r:.60} seem to start with an id."
        return Flaw("markup", f"{cause} Remove it, or put a separator after it.")
    for position in reversed(range(MAX_POSITION)):
        if why := _why_apart(table, position):
            while more := _why_apart(table, position + 1, LEAST_ODDS_AFTER):
                position, why = position + 1, more
            cause = f"Column {position + 1} {why}, so it seems to hold no items."
            return Flaw("columns", cause, n_columns=position + 1)
    if why := _why_apart([row[::-1] for row in rows], 0, is_last=True):
        return Flaw("markup", f"The last cell of each row {why}. Remove it.")
    return None


def _why_apart(
    table: Rows, position: int, least_odds: float = LEAST_ODDS, is_last: bool = False
) -> str | None:
    """Say how the cells at a position differ from those after it, if they do."""
    rows = [
        row for row in table if len(row) > position + 1 and any(row[position + 1 :])
    ]
    if len(table) - len(rows) > 1 + len(table) / 10:
        return None
    rows = [tuple(filter(None, row[position:])) for row in rows if row[position]]
    if len(rows) < 2:
        return None
    own, rest = [row[0] for row in rows], [x for row in rows for x in row[1:]]
    n, n_own, counts = len(own), len({*own}), Counter(rest)
    is_apart = 50 * sum(label in counts for label in own) <= n
    example = f"({', '.join(label[:20] for label in own[:3])}, ...)"

    some, others = own[:: 1 + n // 100], rest[:: 1 + len(rest) // 200]
    for kind_of, least in ((is_code, 3), (_shape, 5), (_is_figure, 5)):
        kind, n_kind = Counter(map(kind_of, some)).most_common(1)[0]
        n_alike = sum(kind_of(label) == kind for label in others)
        is_enough = n >= least or (least == 3 and kind and n_own == n == len(table))
        if is_enough and n_kind >= 0.9 * len(some) and 10 * n_alike < len(others):
            return f"has a kind of label of its own {example}"

    numbers = [int(label) for label in own if label.isdecimal()]
    is_even = len(set(map(len, rows))) == 1
    n_runs = sum(1 for _ in groupby(own))
    if n >= 6 and len(numbers) == n:
        if numbers == list(range(numbers[0], numbers[0] + n)):
            return f"counts the rows {example}"
        if not is_even and numbers == [len(row) - 1 for row in rows]:
            return f"counts the items {example}"
        if (
            not is_last
            and is_even
            and max(3, n / 100) <= n_own == n_runs <= 0.7 * n
            and n >= 8
        ):
            return f"groups the rows {example}"

    # The odds that no row, shuffled, would have put a recurring label here. A label
    # that repeats at this position says less, as baskets may be sorted.
    odds = 0.0
    if is_apart and 2 * len(counts) <= len(rest):
        odds = sum(log(len(r) / (1 + sum(counts[x] == 1 for x in r[1:]))) for r in rows)
        odds *= (n_own / n) ** 0.5 * (not is_last or n >= max(MANY_ROWS, 4 * n_own))
    are_unique = n_own == n >= MANY_ROWS and 2 * len({row[1] for row in rows}) <= n
    is_sorted = all(list(row) == sorted(row, key=_key) for row in rows[:MANY_ROWS])
    if odds > log(least_odds) * (1 + is_sorted) or are_unique:
        return f"has a vocabulary of its own {example}"
    return None


def _is_figure(label: str) -> bool:
    """Tell whether a label is a quarter digits, as "1 Mar 2024" and "EUR 4.50" are."""
    return 4 * sum(map(str.isdigit, label)) >= len(label)


def _shape(label: str) -> str:
    return re.sub(r"\d+", "0", label) if is_code(label) else ""


def _key(label: str) -> str:
    return label.zfill(20) if label.isdecimal() else label.casefold()


def _markup(rows: Rows) -> Flaw | None:
    marked = set(filter(_MARKUP.search, set(chain.from_iterable(rows))))
    found = [x for row in rows for x in islice(filter(marked.__contains__, row), 1)]
    if 2 * len(found) > len(rows):
        return Flaw(
            "markup",
            f"Labels such as {found[0]!r:.60} carry markup, as of a list, a sequence, "
            "SPMF's utilities or a rounded number. Keep only the items.",
        )
    repeats = Counter(x for row in rows for x, n in Counter(row).items() if n > 1)
    for label, n_rows in repeats.most_common(1):
        if 2 * n_rows > len(rows) > 3 and len(set(map(len, rows))) == 1:
            return Flaw("markup", f"Most rows repeat {label!r}. Remove such padding.")
    return None

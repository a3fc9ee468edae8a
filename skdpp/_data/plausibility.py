"""The one test that rows of labels are baskets, and not something else misread.

In real baskets labels carry no markup, and no position has a vocabulary or a kind of
label of its own. Rare labels prove nothing: in a short file most occur once.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby, islice
from math import log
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
    r"""(^|\s)-[12]$|^\[\[|^[-+*>|]+$|\d:\d|\dE\+\d|[-=]>|→|\s>\s|#[A-Z]+:|</|\)\s*\(|["']:|^['"].*['"]$"""
    r"|^(\w*\()?[\[{<(]([^\]}>)]*$|['\"{])|^[^\[{<(]*[\]}>)]$"
)
_COUNT = re.compile(
    r"(?i)\(?\d{1,4}(?:[.,]\d+)?(?P<by>\s*[*\u00d7)]|\s*(?:x|pcs?)\b|x)?"
    r"\s*(?P<after>(?:\b|(?<=x))\D.*)"
    r"|(?P<before>.*?\S)(?:(?P<mark>\s+x|\s*[*\u00d7:=@|#^(\[])[a-z:]{0,4}\W*|(?<!\.)\s+-?\s*)"
    r"\d{1,4}(?:\.\d+)?\s*(?:x|pcs?)?[)\]]?"
)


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
    return _markup([row[flaw.n_columns if flaw else 0 :] for row in rows]) or flaw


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
    labels = dict.fromkeys(chain.from_iterable(rows))
    are_single = all(len(row) == 1 for row in rows)
    texts = list(map("\0".join, rows))
    for mark in ("\t", ";", "|", ",", "->", ">", " + ", " & ", "/", " "):
        n_rows = sum(mark in text for text in texts)
        if 3 * n_rows < len(rows) or (mark in "/ " and not are_single):
            continue
        packed = [label for label in labels if mark in label]
        parts = [part.strip() for label in packed for part in label.split(mark)]
        # Items stand alone too, or change places. The words of a name do neither.
        free = {*labels, *(label.split(mark)[0].strip() for label in packed)}
        later = [part.strip() for label in packed for part in label.split(mark)[1:]]
        n_free = sum(part in free for part in later)
        recur = are_single and mark not in "/ " and len({*parts}) < 0.8 * len(parts)
        if recur or (len(packed) > 2 - (mark == " ") and 2 * n_free >= len(later)):
            cause = f"Labels such as {packed[0]!r:.60} seem to list several items."
            return Flaw("packed", cause, mark)
    return None


def _counts(rows: Rows) -> Flaw | None:
    """Find labels that are one name with different numbers, once in any basket."""
    labels = dict.fromkeys(chain.from_iterable(rows))
    found = {label: m for label in labels if (m := _COUNT.fullmatch(label))}
    names = {label: m["after"] or m["before"] for label, m in found.items()}
    spellings = Counter(names.get(label, label) for label in labels)
    varied = [label for label, name in names.items() if spellings[name] > 1]
    marked = [label for label, match in found.items() if match["by"] or match["mark"]]
    is_varied = len({names[x] for x in varied}) > 1 and 3 * len(varied) > len(labels)
    if not is_varied and (
        len(marked) <= 0.9 * len(labels) or len({*names.values()}) < 2
    ):
        return None
    if 20 * sum(len({names.get(x, x) for x in r}) < len({*r}) for r in rows) <= len(
        rows
    ):
        cause = f"Labels such as {(varied or marked)[0]!r:.60} seem to carry a quantity"
        return Flaw("markup", f"{cause} or other number beside the item. Remove it.")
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
    if not is_last and n >= 6 and len(numbers) == n:
        if numbers == list(range(numbers[0], numbers[0] + n)):
            return f"counts the rows {example}"
        if not is_even and numbers == [len(row) - 1 for row in rows]:
            return f"counts the items {example}"
        if is_even and max(3, n / 100) <= n_own == n_runs <= 0.7 * n and n >= 8:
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

"""Tell what separates the cells of a file, and the items in a cell."""

import ast
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from skdpp._data.plausibility import SAMPLE_SIZE, find_flaw
from skdpp.datasets._columns import clean
from skdpp.datasets._errors import ReadError

MARKS = "\t;|,"  # The rarer a mark is in a name, the earlier it comes.
COMMENT = re.compile(r"@[A-Z_]{4,}\b|[#%]+(\s|$)|```")

_ENDS, _NULLS = ("]", "}", ")"), ("None", "null", "NULL", "nan")
_QUOTED_CELL = re.compile(rf'(?<![^ {MARKS}])"(?:[^"]|"")*"(?![^\s{MARKS}])')
_SPACED_CODES = re.compile(r"(?:(?:[A-Za-z_#-]*+\d[\w.:-]*+|\w)(?: +|$))++")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""[^,'"\s\[\]{}](?:[^,\[\]{}])*+"""
_LIST = re.compile(
    rf"(?:(?:c|list|array|\w*set)?\()?[\[{{]?((?:{_QUOTED}|[\s,]++|(?!:){_BARE})*+)[\]}}]?\)?"
)


def is_list(cell: str) -> bool:
    """Tell whether a cell is a list as Python, JSON, NumPy, R or SQL write one."""
    is_closed = re.fullmatch(r"(?s)\[.*\]|\{.*\}|(c|list|array|\w*set)?\(.*\)", cell)
    return bool(is_closed and _LIST.fullmatch(cell))


def drop_fractions(labels: list[str]) -> list[str]:
    """Undo the ".0" that missing values give to ids, unless other decimals occur."""
    decimals = [x for x in labels if "." in x and re.fullmatch(r"\s*\d+\.\d+\s*", x)]
    if not decimals or not all(x.rstrip().endswith(".0") for x in decimals):
        return labels
    whole = {x: x.strip().removesuffix(".0") for x in decimals}
    return [whole.get(label, label) for label in labels]


def split_rows(rows: Iterable[Sequence[str]], item_sep: str | None) -> list[list[str]]:
    """Give the labels in each row's cells. Each distinct cell is read once."""
    cells: dict[str, str] = {}
    table = [list(map(cells.setdefault, row, row)) for row in rows]
    labels = dict(zip(cells, drop_fractions(list(map(clean, cells))), strict=True))
    lists = {cell for cell, x in labels.items() if x.endswith(_ENDS) and is_list(x)}
    if 2 * sum(not lists.isdisjoint(row) for row in table) < len(table):
        lists = set()
    for cell, label in labels.items():
        if "\n" in label and cell not in lists and item_sep != "\n":
            raise ReadError(
                f"The item {label!r:.60} runs over several lines. Remove the line "
                "break or the stray quote."
            )
        labels[cell] = "" if label.startswith("```") else label
    if not lists and not item_sep:
        return [list(map(labels.__getitem__, row)) for row in table]
    parts = {c: _split(label, c in lists, item_sep) for c, label in labels.items()}
    return [list(chain.from_iterable(map(parts.__getitem__, row))) for row in table]


def _split(cell: str, is_listed: bool, item_sep: str | None) -> list[str]:
    labels = [cell]
    if is_listed:
        body = re.sub(r"^\w*\(?[\[{]?|[\]}]\)?$|\)$", "", cell)
        spaced = re.fullmatch(r"[\d\s.]*", body)  # NumPy writes no commas.
        tokens = body.split() if spaced else re.findall(f"{_QUOTED}|{_BARE}", body)
        labels = drop_fractions([_unquote(x) for x in tokens if x not in _NULLS])
    if item_sep:
        labels = [clean(part) for label in labels for part in label.split(item_sep)]
    return list(map(sys.intern, labels))


def _unquote(label: str) -> str:
    if label[0] in "'\"" and "\\" in label:  # JSON writes surrogates, and may write \/.
        label = ast.literal_eval(label.replace("\\/", "/"))
        return clean(label.encode("utf-16", "surrogatepass").decode("utf-16"))
    return clean(label[1:-1] if label[0] in "'\"" else label)


def find_separator(file: Any) -> str:
    """Give the separator, or refuse a file that can be read in two ways."""

    def sample(pattern: str) -> Iterable[str]:
        lines = filter(re.compile(pattern).search, map(str.strip, file.lines()))
        return islice((line for line in lines if not COMMENT.match(line)), SAMPLE_SIZE)

    if 2 * sum(map(is_list, sample("."))) > len(list(sample("."))):
        return "\n"
    lines = [_QUOTED_CELL.sub("_", line) for line in sample(".")]
    spaced = [line for line in lines if " " in line]
    n_codes = sum(_SPACED_CODES.fullmatch(line) is not None for line in spaced)
    n_marked = sum(any(mark in line for mark in MARKS) for line in lines)
    if n_codes > max(4 * n_marked, len(spaced) / 2):
        return " "
    # The file may be sorted by the size of its baskets, so look past the first lines.
    marked = [_QUOTED_CELL.sub("_", line) for line in sample(f"[{MARKS}]")]
    n_lines = {mark: sum(mark in line for line in marked) for mark in MARKS}
    best, rival = sorted(MARKS, key=lambda mark: -n_lines[mark])[:2]
    for mark in MARKS[:3] + ":":
        after_id = re.compile(rf"[\w#-]*\d ?\{mark}(?!\d\d\b[:,])[^{mark}]*")
        if 0 < 0.8 * len(lines) <= sum(bool(after_id.fullmatch(x)) for x in lines):
            return mark
    is_in_names = rival == "," and not re.search(r"\D,\S|,[^\d ]", "\n".join(marked))
    if n_lines[best] and (n_lines[best] >= 4 * n_lines[rival] or is_in_names):
        return best
    if n_lines[best]:
        marks = sorted([best, rival], key=MARKS.index)
        cause = f"Both {best!r} and {rival!r} could separate the items."
        raise ReadError(cause, [{"sep": mark} for mark in marks])

    spaced = spaced or list(sample(" "))
    flaw = find_flaw([line] for line in spaced + lines)
    if any("_" in line.split() for line in spaced) or (flaw and flaw.mark == " "):
        return " "
    if not spaced or (flaw and flaw.kind == "markup") or len({*lines}) < len(lines):
        return ","
    cause = f"The line {spaced[0]!r:.60} could be several items or one."
    raise ReadError(cause, [{"sep": " "}, {"sep": ","}])

"""Tell what separates the cells of a file, and the items in a cell."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain, filterfalse, islice
from typing import Any

from skdpp._data.plausibility import SAMPLE_SIZE, find_flaw
from skdpp.datasets._columns import NULLS, clean
from skdpp.datasets._errors import ReadError

MARKS = "\t;|,"  # The rarer a mark is in a name, the earlier it comes.
COMMENT = re.compile(r"@[A-Z_]{4,}\b|([#%]+|//)(\s|$)")

_QUOTED_CELL = re.compile(rf'(?<![^ {MARKS}])"(?:[^"]|"")*"(?![^\s{MARKS}])')
_SPACED_CODES = re.compile(r"(?:(?:[A-Za-z_#-]*+\d[\w.:-]*+|\w)(?: +|$))++")
_WHOLE = re.compile(r"(-?(0|[1-9]\d*)([.,]0)?)?")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""[^,'"\s\[\]{}](?:[^,\[\]{}])*+"""
_CLOSED = re.compile(r"(?s)\[.*\]|\{.*\}|(c|list|array|\w{0,6}set)?\(.*\)")
_LIST = re.compile(
    rf"(?:(?:c|list|array|\w*set)?\()?[\[{{]?((?:{_QUOTED}|[\s,]++|(?!:){_BARE})*+)[\]}}]?\)?"
)


def is_list(cell: str) -> bool:
    """Tell whether a cell is a list as Python, JSON, NumPy, R or SQL write one."""
    return bool(_CLOSED.fullmatch(cell := cell.strip()) and _LIST.fullmatch(cell))


def label_reader(sample: Iterable[str]) -> Callable[[str], str]:
    """Give a function that cleans cells such as these, and each of them only once.

    Missing values give a column of whole numbers a ".0", which it undoes.
    """
    cells = map(clean, dict.fromkeys(sample))
    are_whole = all(cell in NULLS or _WHOLE.fullmatch(cell) for cell in cells)

    @cache
    def read(cell: str) -> str:
        label = clean(cell)
        if "\n" in label:
            raise ReadError(
                f"The item {label!r:.60} runs over several lines. Remove the line "
                "break or the stray quote."
            )
        has_fraction = are_whole and label.endswith((".0", ",0"))
        return label[:-2] if has_fraction and _WHOLE.fullmatch(label) else label

    return read


def split_rows(rows: Iterable[Any], item_sep: str | None) -> Iterator[Iterator[str]]:
    """Give the labels in each row's cells, which may be lists or hold ``item_sep``."""
    head = list(islice(rows := iter(rows), SAMPLE_SIZE))
    ends = [row[-2:] for row in head[:: 1 + len(head) // 50]]
    n_lists = [sum(map(is_list, cells)) for cells in ends]
    # Several lists in a row are a sequence, or items and their quantities.
    has_lists = 2 not in n_lists and 2 * sum(n_lists) >= len(ends)
    if has_lists or item_sep:
        split = cache(partial(_split, has_lists=has_lists, item_sep=item_sep))
        head = [[*chain.from_iterable(map(split, row))] for row in head]
        rows = (chain.from_iterable(map(split, row)) for row in rows)
    read = label_reader(chain.from_iterable(head))
    return map(partial(map, read), chain(head, rows))


def _split(cell: str, has_lists: bool, item_sep: str | None) -> list[str]:
    labels = [cell]
    if has_lists and is_list(cell):
        body = re.sub(r"^\w*\(?[\[{]?|[\]}]\)?$|\)$", "", cell.strip())
        spaced = re.fullmatch(r"[\d\s.]*", body)  # NumPy writes no commas.
        tokens = body.split() if spaced else re.findall(f"{_QUOTED}|{_BARE}", body)
        labels = [_unquote(token) for token in tokens if token not in NULLS - {"NA"}]
    return item_sep.join(labels).split(item_sep) if item_sep else labels


def _unquote(label: str) -> str:
    label = re.sub(r"^np\.\w+\((.+)\)$|^u(?='.*'$)", r"\1", label)  # NumPy 2, Python 2.
    if label[0] in "'\"" and "\\" in label:  # JSON writes surrogates, and may write \/.
        label = ast.literal_eval(label.replace("\\/", "/"))
        return label.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return label[1:-1] if label[0] in "'\"" else label


def find_separator(file: Any) -> str:
    """Give the separator, or refuse a file that can be read in two ways."""

    def sample(pattern: str) -> list[str]:
        lines = filter(re.compile(pattern).search, map(str.strip, file.lines()))
        return list(islice(filterfalse(COMMENT.match, lines), SAMPLE_SIZE))

    lines = sample(".")
    if 2 * sum(map(is_list, lines)) > len(lines):
        return "\n"
    lines = [_QUOTED_CELL.sub("_", line) for line in lines]
    spaced = [line for line in lines if " " in line]
    n_codes = sum(_SPACED_CODES.fullmatch(line) is not None for line in spaced)
    n_marked = len(list(filter(re.compile(f"[{MARKS}]").search, lines)))
    if n_codes > max(4 * n_marked, len(spaced) / 2):
        return " "
    # The file may be sorted by the size of its baskets, so look past the first lines.
    marked = [_QUOTED_CELL.sub("_", line) for line in sample(f"[{MARKS}]")]
    n_lines = {mark: sum(mark in line for line in marked) for mark in MARKS}
    best, rival = sorted(MARKS, key=lambda mark: -n_lines[mark])[:2]
    for mark in MARKS[:3] + ":=":
        after_id = re.compile(rf"[\w#-]*\d ?\{mark}(?!(?<=:)\d\d\b[:,])[^{mark}]*")
        if 0 < 0.8 * len(lines) <= sum(bool(after_id.fullmatch(x)) for x in lines):
            return mark
    is_in_names = rival == "," and not re.search(r"\D,\S|,[^\d ]", "\n".join(marked))
    if n_lines[best] and (n_lines[best] >= 4 * n_lines[rival] or is_in_names):
        return best
    if n_lines[best]:
        marks = sorted([best, rival], key=MARKS.index)
        cause = f"Both {best!r} and {rival!r} could separate the items."
        raise ReadError(cause, [{"sep": mark} for mark in marks])

    # Items change places and combine, and names recur whole.
    spaced = spaced or sample(" ")
    words = [word for line in set(spaced) for word in line.split()]
    flaw = find_flaw([line] for line in spaced + lines)
    words_combine = "_" in words or len({*spaced}) > 3 * len({*words})
    if flaw.mark == " " if flaw and flaw.mark else words_combine:
        return " "
    words_keep_to_a_line = len({*words}) == len(words) and len({*lines}) < len(lines)
    if 2 * len({*spaced}) <= len(spaced) or words_keep_to_a_line or flaw:
        return ","
    cause = f"The line {spaced[0]!r:.60} could be several items or one."
    raise ReadError(cause, [{"sep": " "}, {"sep": ","}])

"""Tell what separates the cells of a file."""

import re
from collections.abc import Iterator
from itertools import islice

from skdpp._data.tables import SAMPLE_SIZE
from skdpp.datasets._text import TextFile

MARKS = "\t;|,"  # The rarer a mark is in a name, the earlier it comes.

_ANY_MARK = re.compile(f"[{MARKS}]")
_QUOTED_CELL = re.compile(rf'(?<![^ {MARKS}])"(?:[^"]|"")*"(?![^\s{MARKS}])')
_COMMA_IN_NAME = re.compile(r", |(?<=\d),(?=\d)")
_SPACED_CODES = re.compile(r"(?:(?:[A-Za-z_-]*+\d[\w.-]*+|\w)(?:\s+|$))++")
_QUOTED_WORD = "_"


def find_separator(file: TextFile) -> str:
    """Give the separator, or refuse a file that can be read in two ways."""
    lines = list(islice(_unquoted_lines(file), SAMPLE_SIZE))
    spaced = [line for line in lines if " " in line]
    marked = [line for line in lines if _ANY_MARK.search(line)]
    n_spaced_codes = sum(
        "\t" not in line and _SPACED_CODES.fullmatch(line) is not None
        for line in spaced
    )
    if n_spaced_codes > max(4 * len(marked), len(spaced) / 2):
        return " "
    if not marked:  # The file may be sorted by the size of its baskets.
        marked = list(islice(filter(_ANY_MARK.search, _unquoted_lines(file)), 100))
    if marked:
        return _choose_mark(marked)
    spaced = spaced or [line for line in _unquoted_lines(file) if " " in line]
    return " " if spaced and _spaces_separate_items(spaced, lines) else ","


def _unquoted_lines(file: TextFile) -> Iterator[str]:
    """Give the lines that hold anything, with one word for each quoted cell."""
    for line in filter(None, map(str.strip, file.lines())):
        yield _QUOTED_CELL.sub(_QUOTED_WORD, line) if '"' in line else line


def _choose_mark(lines: list[str]) -> str:
    n_lines = {mark: sum(mark in line for line in lines) for mark in MARKS}
    best, rival = sorted(MARKS, key=lambda mark: -n_lines[mark])[:2]
    if n_lines[best] >= 4 * n_lines[rival]:
        return best
    if rival == "," and "," not in _COMMA_IN_NAME.sub("", "\n".join(lines)):
        return best
    raise ValueError(
        f"Both {best!r} and {rival!r} could separate the items. "
        f"Pass sep={best!r} or sep={rival!r}."
    )


def _spaces_separate_items(spaced: list[str], lines: list[str]) -> bool:
    """Tell "tea milk" from "green tea": items change places, and names recur whole."""
    phrases = [line.split() for line in set(spaced)]
    words = [word for phrase in phrases for word in phrase]
    if _QUOTED_WORD in words or all(map(_SPACED_CODES.fullmatch, spaced)):
        return True

    alone = set(lines)
    first = alone.union(phrase[0] for phrase in phrases)
    moving = first.intersection(word for phrase in phrases for word in phrase[1:])
    words_move = 3 * sum(word in moving for word in words) >= len(words)
    words_stand_alone = 2 * sum(word in alone for word in words) > len(words)
    words_combine = len(phrases) > 3 * len(set(words))
    lines_recur = 2 * len(phrases) <= len(spaced)
    words_keep_to_one_line = len(set(words)) == len(words) and len(alone) < len(lines)

    if words_combine or (words_move and (words_stand_alone or not lines_recur)):
        return True
    if not words_move and (lines_recur or words_keep_to_one_line):
        return False
    raise ValueError(
        f"The line {spaced[0]!r:.60} could be one item or several. Pass sep=' ' if "
        "spaces separate the items, or sep=',' if each line is one item."
    )

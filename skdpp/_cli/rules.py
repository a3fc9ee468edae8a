"""The arguments of `with_rules`, from small tables."""

import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path
from typing import Any

from skdpp._cli.terminal import inert
from skdpp._data.vocabulary import Vocabulary
from skdpp.datasets import ReadError
from skdpp.datasets._formats import open_table
from skdpp.datasets._separators import MARKS
from skdpp.datasets._tables import Text

# What each file holds beside its items.
RULE_FILES = {
    "candidates": None,
    "exclude": None,
    "boost": "factor",
    "groups": "category",
}
_N_SAMPLE_LINES = 100


def read_rules(options: Namespace, items: Any) -> dict[str, Any]:
    if (options.groups is None) != (options.max_per_group is None):
        raise ValueError("Pass --groups and --max-per-group together.")
    rules = {"max_per_group": options.max_per_group, "new_only": options.new_only}
    known = Vocabulary(items)
    for name, kind in RULE_FILES.items():
        if (path := getattr(options, name)) is None:
            continue
        rows = _read_rows(path, kind)
        # This passes over a header too.
        kept = [row for row in rows if known.find(row[0]) >= 0]
        if not kept and name != "exclude":
            raise ValueError(f"No item in the first column of {path} is in the model.")
        rules[name] = (
            _read_values(path, kept, kind) if kind else [row[0] for row in kept]
        )
        print(f"{inert(path)}: {len(kept):,} of {len(rows):,} rows name a known item.")
    return rules


def _read_rows(path: str, kind: str | None) -> list[list[str]]:
    try:
        with open_table(Path(path), "utf-8-sig", None) as table:
            if isinstance(table, Text) and not table.sep:
                lines = [*islice(filter(str.strip, table.lines()), _N_SAMPLE_LINES)]
                usual = (
                    m for m in MARKS if 2 * sum(m in x for x in lines) > len(lines)
                )
                table.sep = next(usual, ",")
            rows = {line: row for line, row in table.head(sys.maxsize).items() if line}
    except ReadError as error:
        remedy = " Save it as UTF-8." if error.advice else ""
        raise ValueError(error.cause + remedy) from None
    width = 2 if kind else 1
    for line, row in rows.items():
        if len(row) < width or any(row[width:]):
            wanted = (
                f"two columns, of item and {kind}" if kind else "one column, of items"
            )
            raise ValueError(
                f"{path} must have {wanted}, but line {line} is {row!r:.80}. Quote a "
                "name that holds the separator."
            )
    return list(rows.values())


def _read_values(path: str, rows: list[list[str]], kind: str) -> dict[str, Any]:
    """Each item's value. An item whose cell is empty has none."""
    values: dict[str, Any] = {}
    for item, text, *_ in filter(lambda row: row[1], rows):
        try:
            value = float(text.replace(",", ".")) if kind == "factor" else text
        except ValueError:
            raise ValueError(
                f"In {path}, {item!r} needs a number, not {text!r}."
            ) from None
        if values.setdefault(item, value) != value:
            raise ValueError(f"{path} gives {item!r} a {kind} twice, and they differ.")
    return values

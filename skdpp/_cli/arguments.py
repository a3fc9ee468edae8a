"""The command's options."""

from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from skdpp import __version__

_COMMANDS = {
    "fit": "learn from a file of orders, or update a model with new ones",
    "recommend": "write the best next items for each cart of a file",
    "related": "write every item's complements and substitutes",
    "evaluate": "measure the recommender beside the baselines, on held-out orders",
}
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}


def _whole_number(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"must be a whole number from {least}; got {text!r}")
    return int(text)


def _jobs(text: str) -> int:
    return -1 if text == "-1" else _whole_number(text)


def _separator(text: str) -> str:
    if len(sep := _SEPARATORS.get(text, text)) != 1:
        raise ArgumentTypeError("must be one character; for more, pass --item-sep")
    return sep


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no encoding such as cp1252") from None
    return name


def _option(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


_COUNT = partial(_whole_number, least=0)
# Named as the arguments of `read_baskets`.
READER_OPTIONS = {
    "basket": _option(
        "COLUMN",
        "for a table with one item a row: the columns that identify an order, by name, "
        "or by position from 0 if there is no header",
        nargs="+",
        action="extend",
    ),
    "item": _option("COLUMN", "the column of items"),
    "customer": _option("COLUMN", "the column of customers; empty for a guest"),
    "time": _option("COLUMN", "the column of dates or times"),
    "quantity": _option("COLUMN", "rows where this is not positive are left out"),
    "time_format": _option("FORMAT", "such as %%d/%%m/%%Y (default: detected)"),
    "sheet": _option("NAME", "the sheet of a workbook"),
    "sep": _option(
        "SEP",
        "the character between cells, or tab or space (default: detected)",
        type=_separator,
    ),
    "item_sep": _option("TEXT", "the text between items that share a cell"),
    "encoding": _option(
        "NAME", "such as cp1252 or utf-16 (default: UTF-8)", type=_encoding
    ),
    "layout": {
        "choices": ["auto", "lines", "long", "one-hot"],
        "help": "a basket a line, an item a row, or a TRUE/FALSE column for each item",
    },
    "skip_rows": _option("N", "lines to leave out at the top", type=_COUNT),
    "skip_columns": _option("N", "cells to leave out at the left", type=_COUNT),
}


def flag(name: str) -> str:
    """The option that stands for an argument."""
    return "--" + name.replace("_", "-")


def parse(arguments: Sequence[str]) -> Namespace:
    """The options, with ``command`` the name of the module that runs them."""
    if not arguments or arguments[0] not in _COMMANDS:
        return _tour_parser().parse_args(arguments, Namespace(command="tour"))
    command = arguments[0]
    parser = _Parser(
        f"skdpp {command}", description=f"{_COMMANDS[command].capitalize()}."
    )
    {
        "fit": _add_fit,
        "recommend": _add_recommend,
        "related": _add_related,
        "evaluate": _add_evaluate,
    }[command](parser)
    return parser.parse_args(arguments[1:], Namespace(command=command))


class _Parser(ArgumentParser):
    def __init__(self, prog: str, **settings: Any) -> None:
        super().__init__(prog, **settings)
        self.add_argument(
            "--jobs", type=_jobs, default=-1, metavar="N", help="threads (default: all)"
        )

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def _tour_parser() -> ArgumentParser:
    parser = _Parser(
        "skdpp",
        usage="%(prog)s COMMAND ...\n       %(prog)s [FILE] [options]",
        description="Learn from baskets and complete them. Commands have a --help.\n\n"
        + "".join(f"  {name:<11}{summary}\n" for name, summary in _COMMANDS.items())
        + "\nWithout a command, measure a model on FILE or on generated baskets, and"
        "\nshow some of its suggestions.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"skdpp {__version__}")
    parser.set_defaults(missing="one", test_days=None)
    _add_file(parser, "FILE", nargs="?")
    return parser


def _add_fit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_file(parser, "FILE")
    add("-o", "--output", metavar="MODEL", help="the model file to write")
    add(
        "--update",
        metavar="MODEL",
        help="add the orders to this model, and replace it unless -o is given",
    )
    add(
        "--min-frequency",
        type=_whole_number,
        metavar="N",
        help="ignore items that are in fewer orders than this (default: 1)",
    )
    _add_missing(parser, default=None)


def _add_recommend(parser: ArgumentParser) -> None:
    _add_model(parser)
    _add_file(parser, "CARTS")
    parser.add_argument(
        "--diversity",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="from 0 to 1: how far to keep near-duplicates out of a list (default: 0)",
    )
    _add_rules(parser).add_argument(
        "--new-only",
        action="store_true",
        help="leave out what the cart's customer has bought before",
    )


def _add_related(parser: ArgumentParser) -> None:
    _add_model(parser)
    _add_rules(parser)
    parser.set_defaults(new_only=False)


def _add_evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_file(parser, "FILE")
    add(
        "--test-days",
        type=_whole_number,
        metavar="N",
        help="with --time: test on this many last days (default: 14, or the last fifth "
        "of the orders if that is less)",
    )
    _add_missing(parser, default="any")
    add("--json", action="store_true", help="print the figures as JSON")


def _add_file(parser: ArgumentParser, name: str, **settings: Any) -> None:
    formats = "text, Parquet, xlsx, JSON or JSON lines; perhaps gzipped or zipped"
    parser.add_argument("file", metavar=name, help=formats, **settings)
    group = parser.add_argument_group(f"reading {name}")
    for argument, option in READER_OPTIONS.items():
        group.add_argument(flag(argument), **option)


def _add_missing(parser: ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--missing",
        choices=["any", "one"],
        default=default,
        help="how many of its order's items a cart lacks (default: any)",
    )


def _add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that `skdpp fit` wrote")
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="the table to write: .csv, .parquet or .jsonl",
    )
    add("-k", type=_whole_number, default=10, help="items in a list (default: 10)")


def _add_rules(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group(
        "rules", "Each file is a table; a header is optional."
    )
    add = group.add_argument
    add("--candidates", "--stock", metavar="FILE", help="the only items to list")
    add("--exclude", metavar="FILE", help="items never to list")
    add("--boost", metavar="FILE", help="items, each with a factor on its score")
    add("--groups", metavar="FILE", help="items, each with its category")
    add(
        "--max-per-group",
        type=_whole_number,
        metavar="N",
        help="the most items of one category in a list",
    )
    return group

"""Orders and models from files, with the reader's advice spelled as options."""

import shlex
from argparse import Namespace
from typing import Any

from skdpp import BasketRecommender, load
from skdpp._cli.arguments import READER_OPTIONS, flag
from skdpp.datasets import ReadError, read_baskets
from skdpp.datasets._errors import explain

_COLUMNS = "item", "customer", "time", "quantity"


def reader_arguments(options: Namespace) -> dict[str, Any]:
    """The arguments of `read_baskets` that were given as options."""
    given = {name: getattr(options, name) for name in READER_OPTIONS}
    given = {name: value for name, value in given.items() if value is not None}
    keys = given.pop("basket", [])
    columns = {name: given[name] for name in _COLUMNS if name in given}
    if all(column.isdecimal() for column in [*keys, *columns.values()]):
        keys = list(map(int, keys))
        given |= {name: int(column) for name, column in columns.items()}
    if keys:
        given["basket"] = keys if len(keys) > 1 else keys[0]
    return given


def read_orders(options: Namespace) -> list[Any]:
    try:
        return read_baskets(options.file, **reader_arguments(options))
    except ReadError as error:
        raise ValueError(explain(error, _as_options)) from None


def read_model(path: str) -> Any:
    model = load(path)
    if not isinstance(model, BasketRecommender):
        raise ValueError(
            f"{path} holds a {type(model).__name__}. The command needs a "
            "BasketRecommender, which knows the items' labels."
        )
    return model


def _as_options(arguments: dict[str, Any]) -> str:
    words = []
    for name, value in arguments.items():
        values = value if isinstance(value, list | tuple) else [value]
        # A value such as "->" would pass for an option, if it stood alone.
        gap = "=" if str(values[0]).startswith("-") else " "
        words.append(flag(name) + gap + " ".join(map(_as_word, values)))
    return " ".join(words)


def _as_word(value: Any) -> str:
    """A value as a shell takes it, and quoted if it could be read as punctuation."""
    word = shlex.quote("tab" if value == "\t" else str(value))
    return word if word[-1].isalnum() or word[-1] == "'" else f"'{word}'"

"""Learn from baskets, measure the model on held-out ones, and show its suggestions."""

import argparse
import ast
import io
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any, NoReturn

from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder, BasketRecommender, __version__
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets, read_baskets
from skdpp.metrics import evaluate_completion

Baskets = list[list[str]]

_TEST_EVERY = 5
_N_EXAMPLES, _N_SUGGESTIONS, _N_ITEMS_SHOWN = 4, 3, 5
_LEAST_PARTNER_SCORE = 0.02  # Weaker partners are mostly noise.
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Quoted text is matched too, so that a keyword inside an item's name is passed over.
_KEYWORD = re.compile(
    rf"{_QUOTED}|\b(?P<name>skip_rows|skip_columns|item_sep|sep"
    r"|(?:basket|item|layout|encoding)(?==)"
    r"|basket(?= and item )|(?<=basket and )item)\b"
    rf"(?:=(?P<value>{_QUOTED}|\d+)?)?"
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        options = vars(_make_parser().parse_args(argv))
        _report(*_load(options.pop("file", None), options))
    except ValueError as error:
        print(f"skdpp: error: {_inert(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As under `| head`; the flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See --help.")


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m skdpp",
        usage="%(prog)s [FILE] [options]",
        description=__doc__,
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="a text file of baskets, perhaps gzipped; without it, they are generated",
    )
    add(
        "--basket",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="for a table with one item a row: the columns that identify a basket, by "
        "name, or by position from 0 if there is no header",
    )
    add("--item", metavar="COLUMN", help="for such a table: the column of items")
    add(
        "--sep",
        type=lambda text: _SEPARATORS.get(text, text),
        help="the character between cells, or tab or space (default: detected)",
    )
    add("--item-sep", metavar="TEXT", help="the text between items that share a cell")
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    add(
        "--layout",
        choices=["auto", "lines", "long", "one-hot"],
        help="a basket a line, an item a row, or a TRUE/FALSE column for each item",
    )
    add("--skip-rows", type=int, metavar="N", help="lines to leave out at the top")
    add("--skip-columns", type=int, metavar="N", help="cells to leave out at the left")
    add("--version", action="version", version=f"skdpp {__version__}")
    return parser


def _load(path: str | None, options: dict[str, Any]) -> tuple[str, Baskets]:
    """Give a name for the baskets, and the baskets."""
    if path is None:
        if options:
            raise ValueError("These options describe a file. Pass FILE before them.")
        return "Generated baskets (not real purchases)", make_baskets(random_state=0)

    if "basket" in options or "item" in options or options.get("layout") == "long":
        if not ("basket" in options and "item" in options):
            raise ValueError("Pass both --basket and --item for one item a row.")
        columns = [*options["basket"], options["item"]]
        if all(column.isdecimal() for column in columns):
            *options["basket"], options["item"] = map(int, columns)
    try:
        return path, read_baskets(path, **options)
    except OSError as error:
        raise ValueError(
            f"Cannot read {path}: {error.strerror}. Pass a text file as FILE."
        ) from None
    except LookupError:
        raise ValueError(
            f"{options.get('encoding')!r} is not a text encoding. Pass --encoding with "
            "a name such as utf-8, cp1252 or utf-16."
        ) from None
    except ValueError as error:
        message = str(error)
        subject = f"{path} " if message.startswith(f"{path} ") else ""
        remedy = _KEYWORD.sub(_as_option, message.removeprefix(subject))
        raise ValueError(subject + remedy) from None


def _as_option(match: re.Match[str]) -> str:
    """Turn the reader's ``skip_rows=1`` into the shell's ``--skip-rows 1``."""
    if not match["name"]:
        return match[0]
    option = "--" + match["name"].replace("_", "-")
    if not match["value"]:
        return option
    value = str(ast.literal_eval(match["value"]))
    value = {"...": "COLUMN", "\t": "tab"}.get(value, value)
    return f"{option} {shlex.quote(value)}"


def _split(baskets: Baskets) -> tuple[Baskets, Baskets]:
    """Of the baskets with an item to hold out, every fifth is for testing."""
    train = [basket for basket in baskets if len(basket) > 1]
    if len(train) < _TEST_EVERY:
        raise ValueError(
            f"At least {_TEST_EVERY} baskets of two items or more are needed, and the "
            f"file has {len(train)}. If it holds more, pass --sep, or --basket and "
            "--item for one item a row."
        )
    every_fifth = slice(_TEST_EVERY - 1, None, _TEST_EVERY)
    test = train[every_fifth]
    del train[every_fifth]
    return train, test


def _report(source: str, baskets: Baskets) -> None:
    train, test = _split(baskets)
    n_items = len(set(chain.from_iterable(baskets)))
    print(f"{_inert(source)}: {len(baskets):,} baskets, {n_items:,} items.")
    print(
        f"Of those with two items or more, {len(train):,} are for training and "
        f"{len(test):,} for testing.\nFitting; the first run also compiles."
    )
    model = BasketRecommender(n_jobs=-1, random_state=0).fit(train)
    _show_metrics(model, train, test)
    _show_recommendations(model, test)
    _show_partners(model, train)


def _show_metrics(model: BasketRecommender, train: Baskets, test: Baskets) -> None:
    scores = evaluate_completion(model, test)
    print("\nFinding an item held out of a test basket (percent; higher is better)")
    print(" " * 20 + "".join(f"{name.replace('mpr', 'MPR'):>8}" for name in scores))
    _show_row("BasketRecommender", scores)
    for name, baseline in (
        ("Co-occurrence", CooccurrenceBaseline(n_jobs=-1)),
        ("Popularity", PopularityBaseline(n_jobs=-1)),
    ):
        # An encoder like the recommender's gives all three the same candidates.
        pipeline = make_pipeline(BasketEncoder(), baseline)
        try:
            pipeline.fit(train)
        except ValueError:
            print(f"  {name:<18}  left out: too many pairs to count")
        else:
            _show_row(name, evaluate_completion(pipeline, test))
    print("  MPR: mean percentile rank. p@k: how often the item is in the top k.")
    if unseen := set(chain.from_iterable(test)).difference(model.items_):
        print(f"  Items in no training basket ({len(unseen):,}) are misses for all.")


def _show_row(name: str, scores: dict[str, float]) -> None:
    print(f"  {name:<18}" + "".join(f"{score:8.2f}" for score in scores.values()))


def _show_recommendations(model: BasketRecommender, test: Baskets) -> None:
    print("\nRecommendations for test baskets, with the chance of being the next item")
    starts = dict.fromkeys(tuple(basket[:-1][:3]) for basket in test)
    for basket in islice(starts, _N_EXAMPLES):
        (best,) = model.recommend([basket], _N_SUGGESTIONS)
        print(f"  {_listed(basket)}")
        print(f"    -> {_listed(f'{item} ({chance:.1%})' for item, chance in best)}")


def _show_partners(model: BasketRecommender, train: Baskets) -> None:
    print("\nComplements (bought with) and substitutes (bought instead) of top items")
    for item, _ in Counter(chain.from_iterable(train)).most_common(_N_ITEMS_SHOWN):
        print(f"  {_inert(item)}")
        print(f"    with:    {_strong(model.complements(item, _N_SUGGESTIONS))}")
        print(f"    instead: {_strong(model.substitutes(item, _N_SUGGESTIONS))}")


def _strong(partners: list[tuple[str, float]]) -> str:
    return _listed(item for item, score in partners if score >= _LEAST_PARTNER_SCORE)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(_inert, names)) or "(none)"


def _inert(text: str) -> str:
    """Spell out the characters that a terminal would obey, such as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


if __name__ == "__main__":
    sys.exit(main())

"""What the commands that write ranked lists share."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from skdpp._cli.inputs import read_model
from skdpp._cli.output import Chunk, check_output, check_suffix
from skdpp._cli.rules import RULE_FILES, read_rules

CHUNK_ROWS = 100_000


def prepare(options: Namespace, *inputs: str) -> tuple[list[Any], Any]:
    """Check the output's name; give the model's items, and the model under rules."""
    rule_files = [getattr(options, name) for name in RULE_FILES]
    check_output(options.output, [options.model, *inputs, *rule_files])
    check_suffix(options.output)
    model = read_model(options.model).set_params(n_jobs=options.jobs)
    return model.items_.tolist(), model.with_rules(**read_rules(options, model.items_))


def as_rows(lists: list[list[tuple[Any, float]]], *keys: Sequence[Any]) -> Chunk:
    """Columns with a row for each entry: its list's keys, its rank, item and score."""
    return [
        *(
            [key for key, entries in zip(column, lists, strict=True) for _ in entries]
            for column in keys
        ),
        [rank for entries in lists for rank in range(1, len(entries) + 1)],
        [item for entries in lists for item, _ in entries],
        [score for entries in lists for _, score in entries],
    ]

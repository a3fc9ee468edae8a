"""Tables written chunk by chunk, as CSV, JSON lines or Parquet."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from skdpp._runtime.atomic import replacing

Chunk = Sequence[Sequence[Any]]  # The cells of each column.

_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class Field(NamedTuple):
    """A column of the table, with values that stand for all its types."""

    name: str
    examples: Sequence[Any]
    holds_labels: bool = True


RANK, SCORE = Field("rank", [1], False), Field("score", [1.0], False)


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    for source in filter(None, inputs):
        with suppress(FileNotFoundError):
            if os.path.samefile(path, source):
                raise ValueError(f"{path} is an input. Choose another name for -o.")
    folder = Path(os.path.realpath(path)).parent
    if os.path.isdir(path) or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"Cannot write {path}: name a file in a writable folder.")


def check_suffix(path: str) -> None:
    if Path(path).suffix.lower() not in _WRITERS:
        raise ValueError(f"The name {path} must end in one of {', '.join(_WRITERS)}.")


def write_table(path: str, fields: Sequence[Field], chunks: Iterable[Chunk]) -> None:
    """Replace ``path`` once the last chunk is written."""
    with replacing(path) as file:
        _WRITERS[Path(path).suffix.lower()](file, fields, chunks)


def _write_csv(
    file: BinaryIO, fields: Sequence[Field], chunks: Iterable[Chunk]
) -> None:
    file.write(",".join(field.name for field in fields).encode() + b"\n")
    _write_lines(file, fields, chunks, ",".join(["{}"] * len(fields)) + "\n", _as_cell)


def _write_json(
    file: BinaryIO, fields: Sequence[Field], chunks: Iterable[Chunk]
) -> None:
    members = ", ".join(f'"{field.name}": {{}}' for field in fields)
    _write_lines(file, fields, chunks, "{{" + members + "}}\n", _as_json)


def _write_lines(
    file: BinaryIO,
    fields: Sequence[Field],
    chunks: Iterable[Chunk],
    line: str,
    spell: Callable[[Any], str],
) -> None:
    for chunk in chunks:
        columns = [
            map(cache(spell), cells) if field.holds_labels else cells
            for field, cells in zip(fields, chunk, strict=True)
        ]
        file.write("".join(map(line.format, *columns)).encode())


def _write_parquet(
    file: BinaryIO, fields: Sequence[Field], chunks: Iterable[Chunk]
) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    def type_of(labels: Sequence[Any]) -> Any:
        """None if no one type of column holds them all."""
        with suppress(pa.ArrowException, OverflowError):
            if len(set(map(type, labels))) == 1:
                return pa.array(labels).type

    types = {field.name: type_of(field.examples) for field in fields}
    schema = pa.schema({name: kind or pa.string() for name, kind in types.items()})
    with parquet.ParquetWriter(file, schema) as writer:
        for chunk in chunks:
            columns = [
                cells if kind else list(map(_as_text, cells))
                for kind, cells in zip(types.values(), chunk, strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))


def _as_json(label: Any) -> str:
    def plain(value: Any) -> Any:
        return value.item() if isinstance(value, np.number | np.bool_) else str(value)

    return json.dumps(label, default=plain)


def _as_text(label: Any) -> str:
    return _as_json(label) if isinstance(label, tuple) else str(label)


def _as_cell(label: Any) -> str:
    """A CSV cell that a spreadsheet will show, and not run."""
    text = _as_text(label)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text


_WRITERS = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_json,
    ".ndjson": _write_json,
}

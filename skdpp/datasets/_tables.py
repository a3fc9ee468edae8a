"""What a file holds, as rows of text and as columns."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from skdpp._data.plausibility import SAMPLE_SIZE
from skdpp.datasets._columns import Column, clean
from skdpp.datasets._errors import ReadError

MAX_TITLE_ROWS = 20

Columns = tuple[list[Column], Sequence[int]]  # With the line number of each row.


def as_text(cell: Any) -> str:
    """Write a typed cell. A spreadsheet keeps 15 digits, so longer floats show that."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:E}"
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str, ensure_ascii=False)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None or cell != cell else str(cell)


class Table:
    """Rows of typed cells. If they are records, line 0 has the names."""

    sep: str | None = ","
    n_skipped = 0
    other_sheets: Sequence[str] = ()

    def __init__(self, cells: Callable[[], Iterable[Any]], names: Any = None) -> None:
        self.cells, self.names = cells, names

    def name(self, line: int) -> str:
        """Name a row for the user."""
        return f"{'Record' if self.names else 'Line'} {line}"

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Give the line number and the raw cells of every row that is not skipped."""
        rows = islice(enumerate(self.cells(), 1), self.n_skipped, None)
        for line, row in chain([(0, self.names)] if self.names else [], rows):
            yield line, list(map(as_text, row))

    def head(self, n_rows: int = SAMPLE_SIZE) -> dict[int, list[str]]:
        """Give the clean cells of the first rows that hold any, by line number."""
        rows = ((line, list(map(clean, row))) for line, row in self.rows())
        return dict(islice(((line, row) for line, row in rows if any(row)), n_rows))

    def columns(self, after_line: int, width: int, positions: list[int]) -> Columns:
        """Give some of the columns of the rows after a line."""
        lines = []
        cells: list[str] = []
        for line, row in self.rows():
            if line > after_line:
                if len(row) > width and any(map(clean, row[width:])):
                    raise ReadError(
                        f"Line {line} has {len(row)} cells, but the table has {width} "
                        f"columns: {row!r:.200}. Quote a cell that holds the separator."
                    )
                lines.append(line)
                cells += map((row + [""] * (width - len(row))).__getitem__, positions)
        step = len(positions)
        return [Column.from_cells(cells[i::step]) for i in range(step)], lines


class Parquet(Table):
    def __init__(self, content: bytes) -> None:
        from pyarrow import BufferReader, parquet

        self.file = parquet.ParquetFile(BufferReader(content))
        names = self.file.schema_arrow.names
        names = [name for name in names if not name.startswith("__index_level_")]
        batches = lambda: self.file.iter_batches(SAMPLE_SIZE, columns=names)  # noqa: E731
        super().__init__(
            lambda: (row.values() for rows in batches() for row in rows.to_pylist()),
            names,
        )

    def columns(self, after_line: int, width: int, positions: list[int]) -> Columns:
        names = [self.names[position] for position in positions]
        table = self.file.read(list(dict.fromkeys(names)))[self.n_skipped :]
        columns = [Column.from_arrow(table[name]).map(as_text) for name in names]
        return columns, range(self.n_skipped + 1, self.file.metadata.num_rows + 1)


class Text(Table):
    """Delimited text. As ``sep``, " " is any run of blanks and "\\n" the whole line."""

    def __init__(self, content: bytes, encoding: str) -> None:
        self.content, self.encoding, self.names = content, encoding, None
        first_line = next(self.lines(), "")
        if "\0" in first_line.rstrip("\0\n") or first_line.startswith("\0"):
            raise UnicodeError("it holds null characters")
        declaration = re.fullmatch(r'"?sep=(.)"?\n', first_line)  # Excel's convention.
        self.sep = declaration[1] if declaration else None
        self.n_skipped = int(bool(declaration))

    def lines(self) -> Iterator[str]:
        """Give the lines after the skipped ones."""
        text = io.TextIOWrapper(io.BytesIO(self.content), self.encoding)
        lines = islice(text, self.n_skipped, None)
        if self.content.startswith(b"```"):  # Copied with its fence from Markdown.
            return ("\n" if line.startswith("```") else line for line in lines)
        return lines

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        lines, sep = self.lines(), self.sep or ","
        is_plain = b'"' not in self.content and (sep != " " or self.content.isascii())
        if not is_plain and sep != "\n":
            return self._quoted_rows(lines, sep)
        cells = map(
            str.split,
            map(str.rstrip, lines, repeat("\n")),
            repeat(sep.strip(" ") or None),
        )
        return enumerate(cells, self.n_skipped + 1)

    def _quoted_rows(self, lines: Iterator[str], sep: str) -> Iterator[Any]:
        if sep == " ":
            lines = (text.replace("\t", " ") for text in lines)
        # A quote that is never closed swallows this last line.
        reader = csv.reader(chain(lines, "\n\0"), delimiter=sep, skipinitialspace=True)
        start, line, last_row = self.n_skipped, self.n_skipped + 1, ["\0"]
        for row in reader:
            if start + reader.line_num > line and _swallows_rows(row, sep):
                raise ReadError(f"A quote on line {line} is not closed in its cell.")
            if row != last_row:
                yield line, row
            line = start + reader.line_num + 1

    def columns(self, after_line: int, width: int, positions: list[int]) -> Columns:
        """Let Arrow read a regular table: a full row a line, quoted as usual."""
        import pyarrow as pa
        from pyarrow import csv as arrow

        names = list(map(str, range(width)))
        types = {names[position]: pa.string() for position in positions}
        # In small blocks, this is several times as fast as bytes.count.
        blocks = np.array_split(np.frombuffer(self.content, "u1")[:-1], 256)
        n_lines = 1 + sum(np.count_nonzero(block == ord("\n")) for block in blocks)
        encoding = self.encoding.removesuffix("-sig")  # Arrow skips the mark itself.
        with suppress(pa.ArrowInvalid):
            table = arrow.read_csv(
                pa.BufferReader(self.content),
                arrow.ReadOptions(
                    skip_rows=after_line, column_names=names, encoding=encoding
                ),
                arrow.ParseOptions(delimiter=self.sep, ignore_empty_lines=False),
                arrow.ConvertOptions(column_types=types, include_columns=list(types)),
            )
            columns = [Column.from_arrow(table[names[i]]) for i in positions]
            cells = "\0".join(chain([""], *(column.values for column in columns)))
            is_regular = self.sep != " " and not re.search('\n|\0( +"|```)', cells)
            if is_regular and len(table) == n_lines - after_line:
                return columns, range(after_line + 1, n_lines + 1)
        return super().columns(after_line, width, positions)


def _swallows_rows(row: list[str], sep: str) -> bool:
    """Tell a stray quote from a cell of several lines, which are not a table's rows."""
    column = next((i for i, cell in enumerate(row) if "\n" in cell), 0)
    counts = [line.count(sep) for line in row[column].split("\n") if line] or [0]
    counts[0] += column
    counts[-1] += len(row) - 1 - column
    return row[-1].endswith("\0") or min(counts) >= len(row) - 1 > 0

"""A text file, as lines and as rows of cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from skdpp._data.tables import SAMPLE_SIZE

GZIP_MAGIC = b"\x1f\x8b"


def clean(cell: str) -> str:
    """Drop outer spaces, nulls and byte-order marks; make no-break spaces plain."""
    return cell.strip("\ufeff\0").replace("\xa0", " ").strip()


def split_cells(lines: Iterable[str], sep: str, strict: bool = False) -> Any:
    """Give a CSV reader. A space as ``sep`` means any run of spaces and tabs."""
    if sep == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)


class TextFile:
    """A file that is read once, and can be passed over many times."""

    def __init__(
        self, path: str | PathLike[str], encoding: str, skip_rows: int
    ) -> None:
        self.encoding = encoding
        self.n_skipped = skip_rows
        self.content = Path(path).expanduser().read_bytes()
        if self.content.startswith(GZIP_MAGIC):
            try:
                self.content = gzip.decompress(self.content)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(f"The gzip file is damaged: {error}.") from None

        first_line = next(self.lines(), "")
        if "\0" in first_line:
            raise UnicodeError("it holds null characters")
        declaration = re.fullmatch(r'"?sep=(.)"?\n', first_line)  # Excel's convention.
        self.declared_sep = declaration[1] if declaration else None
        self.n_skipped += bool(declaration)

    def lines(self) -> Iterator[str]:
        """Give the lines after the skipped ones."""
        text = io.TextIOWrapper(io.BytesIO(self.content), self.encoding)
        return islice(text, self.n_skipped, None)

    def head(self, sep: str, n_rows: int = SAMPLE_SIZE) -> dict[int, list[str]]:
        """Give the clean cells of the first rows that hold any, by line number."""
        reader = split_cells(self.lines(), sep)
        rows = (
            (self.n_skipped + reader.line_num, list(map(clean, row))) for row in reader
        )
        return dict(islice(((line, row) for line, row in rows if any(row)), n_rows))

    def rows(self, sep: str, after_line: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Give the line number and the raw cells of every row after a line."""
        line = max(after_line, self.n_skipped)
        start = line
        reader = split_cells(islice(self.lines(), line - self.n_skipped, None), sep)
        quotes_are_checked = False
        for row in reader:
            line, previous = start + reader.line_num, line
            if line > previous + 1 and not quotes_are_checked:
                self._check_quotes(sep, previous)
                quotes_are_checked = True
            yield previous + 1, row

    def _check_quotes(self, sep: str, after_line: int) -> None:
        """Tell a cell of several lines from a stray quote that swallows rows.

        Only such files are parsed strictly, which refuses even a space after a quote.
        """
        lines = islice(self.lines(), after_line - self.n_skipped, None)
        reader = split_cells(lines, sep, strict=True)
        n_good_lines = 0
        try:
            for _ in reader:
                n_good_lines = reader.line_num
        except csv.Error:
            raise ValueError(
                f"A quote on line {after_line + n_good_lines + 1} is not closed at the "
                "end of its cell. Close it or remove it."
            ) from None

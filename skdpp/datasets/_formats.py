"""Open a file, whatever its format and packing."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from skdpp.datasets._errors import ReadError
from skdpp.datasets._tables import Parquet, Table, Text

# An archive may unpack to this many times its size, within these bounds.
MAX_RATIO, ALWAYS_BYTES, MAX_BYTES = 50, 256 * 10**6, 2 * 10**9
MAX_SHEET_CELLS = 10**8
ROW_BYTES = 8  # The least that a row of Parquet takes once it is read.

_NO_DATA = re.compile(r"(?i)(^|/)(\.\w|readme|licen[cs]e|$)")
_JSON_START = re.compile(
    rb'[\xef\xbb\xbf\s]*+(\[\s*+\[\s*+["\d]|\[?\s*+\{\s*+"[^"]*"\s*+:)'
)
# zipfile raises RuntimeError for a password, and json for too deep a nesting.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    SyntaxError,
    ValueError,
    BadZipFile,
    zlib.error,
)


@contextmanager
def open_table(path: Path, encoding: str, sheet: str | int | None) -> Iterator[Table]:
    """Open a file, and turn what its libraries raise while it is read into refusals."""
    from pyarrow import ArrowException
    from python_calamine import CalamineError

    content = path.read_bytes()
    try:
        yield _open(content, path, encoding, sheet)
    except ReadError:
        raise
    except UnicodeError as error:
        is_wide = re.search(r"null|0xf[ef] in position 0", str(error))
        likeliest = "utf-16" if is_wide else "cp1252"
        cause = f"{path} is not text in the encoding {encoding!r}: {error!s:.200}."
        raise ReadError(cause, [{"encoding": likeliest}]) from None
    except (*_DAMAGE, ArrowException, CalamineError) as error:
        raise ReadError(f"{path} is damaged: {error!s:.200}.") from error


def _open(content: bytes, path: Path, encoding: str, sheet: str | int | None) -> Table:
    """Tell formats by their first bytes, and JSON by those or by its name."""
    name = path.name.lower()
    limit = min(max(ALWAYS_BYTES, MAX_RATIO * len(content)), MAX_BYTES)
    if content.startswith(b"PK\3\4") and not _is_workbook(content):
        archive = ZipFile(BytesIO(content))
        files = [f for f in archive.namelist() if not _NO_DATA.search(f)]
        if len(files) != 1:
            raise ReadError(f"The zip must hold one file, not {files!r:.200}.")
        _check_size(archive.getinfo(files[0]).file_size, limit)
        content, name = archive.open(files[0]).read(limit), files[0].lower()
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=BytesIO(content)).read(limit + 1)
        _check_size(len(content), limit)
    if _is_workbook(content):
        return _open_workbook(content, sheet or 0, limit)
    if sheet is not None:
        raise ReadError(f"{path} is no xlsx workbook, so it has no sheet {sheet!r}.")
    if content.startswith(b"PAR1\x15") or re.search(r"\.parquet(\.gz)?$", name):
        table = Parquet(content)
        _check_size(ROW_BYTES * table.file.metadata.num_rows, limit)
        return table
    if re.search(r"\.(json|jsonl|ndjson)(\.gz)?$", name) or _JSON_START.match(content):
        return _open_json(content.decode(encoding))
    if re.match(rb"PK[\3\5]|\xd0\xcf\x11|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd", content):
        raise ReadError(f"{path} is in a format that is not read. Save it as CSV.")
    if re.search(rb"(?im)^@relation\s", content[:10_000]):
        raise ReadError(f"{path} is in Weka's ARFF format. Save it as CSV.")
    return Text(content, encoding)


def _is_workbook(content: bytes) -> bool:
    is_zip = content.startswith(b"PK\3\4")
    return is_zip and "xl/workbook.xml" in ZipFile(BytesIO(content)).namelist()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ReadError(
            f"The file unpacks to more than the limit, {limit // 10**6:,} MB for "
            "one of its size. If you trust it, unpack it yourself, or split it."
        )


def _open_workbook(content: bytes, sheet: str | int, limit: int) -> Table:
    from python_calamine import CalamineWorkbook

    archive = ZipFile(BytesIO(content))
    _check_size(sum(part.file_size for part in archive.infolist()), limit)
    for part in archive.namelist():  # One far cell would have the library fill memory.
        span = re.search(
            rb'<dimension ref="\w+:(\D+)(\d+)', archive.open(part).read(4096)
        )
        if span and 26 ** (len(span[1]) - 1) * int(span[2]) > MAX_SHEET_CELLS:
            raise ReadError("A sheet is too large. Delete cells far from its table.")
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    names = book.sheet_names
    if sheet not in names and sheet not in range(len(names)):
        advice = [{"sheet": name} for name in names]
        raise ReadError(f"There is no sheet {sheet!r} among {names}.", advice)
    cells = book.get_sheet_by_name(sheet if isinstance(sheet, str) else names[sheet])
    rows = cells.to_python(skip_empty_area=False)
    table = Table(lambda: rows)
    table.other_sheets = [name for name in names if name != cells.name]
    return table


def _open_json(text: str) -> Table:
    """Read lists or records: one a line, in a list, or as the values of an object."""
    rows = json.loads("[" + re.sub(r"(?<=[\]}])(?= *[\r\n]\s*[\[{])", ",", text) + "]")
    while len(rows) == 1 and isinstance(whole := rows[0], list | dict):
        parts = list(whole.values()) if isinstance(whole, dict) else whole
        lists = [part for part in parts if isinstance(part, list) and part]
        if isinstance(whole, dict) and len(lists) == 1 and type(lists[0][0]) is dict:
            parts = lists  # Records, beside a count or a schema.
        if not all(isinstance(part, list | dict) for part in parts):
            break
        rows = parts
        if isinstance(whole, dict) and len(parts) > 1 and _are_columns(whole):
            columns = [list(p.values()) if isinstance(p, dict) else p for p in parts]
            return Table(lambda: zip(*columns, strict=True), list(whole))  # noqa: B023
    if all(isinstance(row, list) for row in rows):
        return Table(lambda: rows)
    if not all(isinstance(row, dict) for row in rows):
        raise ReadError("The JSON must hold only lists of items, or only records.")
    names = list(dict.fromkeys(name for row in rows for name in row))
    return Table(lambda: (map(row.get, names) for row in rows), names)


def _are_columns(whole: dict[str, list[object]]) -> bool:
    """Tell an object of columns from one of baskets, whose ids have digits."""
    has_ids = all(re.search(r"\d", name) for name in whole)
    return not has_ids and len(set(map(len, whole.values()))) == 1

"""Baskets from a file."""

import csv
from collections.abc import Sequence
from os import PathLike

from skdpp._data.parameters import check_integer
from skdpp._data.ragged import collector_paused
from skdpp.datasets._layouts import read_lines, read_long, read_one_hot, to_baskets
from skdpp.datasets._lookalikes import refuse_lookalike, refuse_packed_cells
from skdpp.datasets._old_group import wanted_columns
from skdpp.datasets._separators import find_separator
from skdpp.datasets._text import TextFile


def read_baskets(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    basket: str | int | Sequence[str | int] | None = None,
    item: str | int | None = None,
    encoding: str = "utf-8-sig",
    layout: str = "auto",
    skip_rows: int = 0,
    skip_columns: int = 0,
    item_sep: str | None = None,
) -> list[list[str]]:
    """Read baskets from a text file, which may be compressed with gzip.

    Blank lines, empty cells, spaces around names and repeats within a basket are
    dropped. Labels stay text, so "007" and "NA" are items like any other.

    Parameters
    ----------
    path : str or path-like
        The file.
    sep : str, default=None
        The character between cells; " " means any run of spaces and tabs. By default
        it is found among comma, semicolon, tab, "|" and spaces.
    basket : str, int or list of these, default=None
        For a long table, which has one item a row: the columns that together identify
        a basket. Names match in any case, and a title above the header is skipped.
        For a file with no header, give positions from 0.
    item : str or int, default=None
        For a long table: the column of items.
    encoding : str, default="utf-8-sig"
        The text encoding. The default is UTF-8, with or without a byte-order mark.
    layout : {"auto", "lines", "long", "one-hot"}, default="auto"
        "auto" reads a long table if ``basket`` and ``item`` are given, and else one
        basket a line, and refuses a file that seems to be something else. "lines" and
        "long" do not ask. "one-hot" reads a header of items above rows of TRUE and
        FALSE, or 1 and 0; a first column that is unnamed, or named like an id, is
        left out.
    skip_rows : int, default=0
        The number of lines to leave out at the top.
    skip_columns : int, default=0
        The number of cells, such as row numbers, to leave out at the start of each
        line. Not for long tables.
    item_sep : str, default=None
        The text between items that share a cell, as in ``17,"tea,milk"``.

    Returns
    -------
    baskets : list of lists of str
        Baskets, and the items in each, in the order of the file. Only a one-hot table
        gives empty baskets.

    Raises
    ------
    ValueError
        If the file is ambiguous or malformed. The message names the remedy.

    See Also
    --------
    group_baskets : The same for a long data frame.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skdpp.datasets import read_baskets
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "sales.csv")
    >>> _ = path.write_text("green tea;milk\\njam\\n")
    >>> read_baskets(path)
    [['green tea', 'milk'], ['jam']]
    >>> _ = path.write_text("Order,Product\\n7,green tea\\n8,jam\\n7,milk\\n")
    >>> read_baskets(path, basket="order", item="product")
    [['green tea', 'milk'], ['jam']]
    >>> folder.cleanup()
    """
    is_long = layout == "long" or basket is not None or item is not None
    wanted = wanted_columns(basket, item) if is_long else []
    skip_rows = check_integer("skip_rows", skip_rows, 0)
    skip_columns = check_integer("skip_columns", skip_columns, 0)
    _check_options(sep, item_sep, layout, is_long, skip_columns)

    try:
        with collector_paused():
            file = TextFile(path, encoding, skip_rows)
            baskets = _read(
                file, sep or file.declared_sep, wanted, layout, skip_columns
            )
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not text in encoding={encoding!r}: {error}. Pass the encoding "
            "it was saved in, such as encoding='cp1252' (Excel's CSV on Windows) or "
            "encoding='utf-16' (its Unicode text). Save a workbook as CSV first."
        ) from None
    except csv.Error as error:
        raise ValueError(
            f"{path} is not valid CSV: {error}. Look for a quote that is not closed, "
            "or pass sep."
        ) from None

    if item_sep:
        baskets = to_baskets(item_sep.join(row).split(item_sep) for row in baskets)
    elif layout == "auto":
        refuse_packed_cells(baskets, "long" if is_long else "lines")
    if not baskets:
        raise ValueError(f"{path} holds no baskets.")
    return baskets


def _read(
    file: TextFile,
    sep: str | None,
    wanted: list[str | int],
    layout: str,
    skip_columns: int,
) -> list[list[str]]:
    if wanted:
        return read_long(file, sep, wanted)
    sep = sep or find_separator(file)
    if layout == "one-hot":
        return read_one_hot(file, sep, skip_columns)
    if layout == "auto":
        refuse_lookalike(file.head(sep), skip_columns)
    return read_lines(file, sep, skip_columns)


def _check_options(
    sep: str | None, item_sep: str | None, layout: str, is_long: bool, skip_columns: int
) -> None:
    if sep is not None and (
        not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n'
    ):
        raise ValueError(
            f"sep must be one character, such as ',', '\\t' or ' '; got {sep!r}. For a "
            "longer one, pass it as item_sep."
        )
    if item_sep is not None and not (isinstance(item_sep, str) and item_sep):
        raise ValueError(f"item_sep must be text, such as ','; got {item_sep!r}.")
    if layout not in ("auto", "lines", "long", "one-hot"):
        raise ValueError(
            f"layout must be 'auto', 'lines', 'long' or 'one-hot'; got {layout!r}."
        )
    if is_long and (skip_columns or layout in ("lines", "one-hot")):
        raise ValueError(
            "basket and item choose the columns of a long table. They do not go with "
            "skip_columns, layout='lines' or layout='one-hot'."
        )

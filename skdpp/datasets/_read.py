"""Baskets from a file."""

import csv
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from skdpp._data.parameters import check_integer
from skdpp._data.plausibility import find_flaw
from skdpp._runtime.collector import collector_paused
from skdpp.datasets._advice import refuse_other_layouts
from skdpp.datasets._errors import AS_IT_STANDS, Arguments, ReadError
from skdpp.datasets._formats import open_table
from skdpp.datasets._layouts import read_lines, read_long, read_one_hot
from skdpp.datasets._long import name_columns
from skdpp.datasets._separators import find_separator

MAX_STEPS = 4  # Of advice that is followed before it is given.

_CSV_LIMIT_LOCK = threading.Lock()


def read_baskets(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    basket: str | int | Sequence[str | int] | None = None,
    item: str | int | None = None,
    customer: str | int | None = None,
    time: str | int | None = None,
    quantity: str | int | None = None,
    time_format: str | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8-sig",
    layout: str = "auto",
    skip_rows: int = 0,
    skip_columns: int = 0,
    item_sep: str | None = None,
) -> list[list[str]]:
    """Read baskets from delimited text, Parquet, xlsx or JSON, zipped or gzipped too.

    Blank lines, empty cells, spaces around names and repeats within a basket are
    dropped. Labels are text, so "007" and "NA" are items like any other.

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
        The column of items. If its cells hold whole baskets, ``basket`` is optional.
    customer, time, quantity : str or int, default=None
        More columns of a long table, as for :func:`group_baskets`.
    time_format : str, default=None
        As for :func:`group_baskets`, such as "%d/%m/%Y".
    sheet : str or int, default=None
        A workbook's sheet, by name or by position from 0. By default, the first.
    encoding : str, default="utf-8-sig"
        The text encoding. The default is UTF-8, with or without a byte-order mark.
    layout : {"auto", "lines", "long", "one-hot"}, default="auto"
        "auto" reads a long table if ``item`` is given, and else one basket a line, and
        refuses a result that does not look like baskets. "lines" and "long" do not.
        "one-hot" reads a header of items above rows of TRUE and FALSE, or 1 and 0, and
        leaves out columns of ids.
    skip_rows : int, default=0
        The number of lines to leave out at the top.
    skip_columns : int, default=0
        The number of cells, such as row numbers, to leave out at the start of each
        line. Not for long tables.
    item_sep : str, default=None
        The text between items that share a cell, as in ``17,"tea,milk"``. Lists such
        as ``['tea', 'milk']`` need none.

    Returns
    -------
    baskets : list of lists of str
        Baskets, and the items in each, in the order of the file. A long table gives an
        :class:`~skdpp.Order` for each. Only a one-hot table gives empty baskets.

    Raises
    ------
    ReadError
        If the file is ambiguous or damaged. It names the cause and the remedy.

    See Also
    --------
    group_baskets : The same for a long data frame.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skdpp.datasets import read_baskets
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("Order;Product\\n7;green tea\\n8;jam\\n7;milk\\n")
    ...     list(map(list, read_baskets(path, basket="order", item="product")))
    [['green tea', 'milk'], ['jam']]
    """
    arguments = dict(locals())
    with collector_paused(), _long_cells():
        try:
            return _read(**arguments)
        except ReadError as error:
            ways = (_follow(arguments, way, MAX_STEPS) for way in error.advice)
            advice = [*{str(way): way for way in ways if way}.values()] or error.advice
            raise ReadError(error.cause, advice) from None


def _follow(arguments: Arguments, way: Arguments, n_steps: int) -> Arguments | None:
    """Complete some advice with what a call that takes it is advised, if that works."""
    try:
        return way if way in AS_IT_STANDS or _read(**arguments | way) else None
    except ValueError as error:
        steps = [s for s in getattr(error, "advice", []) if s not in AS_IT_STANDS]
        if steps and "time_format" in steps[0]:  # Only the user knows.
            return way
        ways = (_follow(arguments, way | s, n_steps - 1) for s in steps if n_steps)
        return next(filter(None, ways), None)


def _read(
    path: str | PathLike[str],
    sep: str | None,
    time_format: str | None,
    sheet: str | int | None,
    encoding: str,
    layout: str,
    skip_rows: int,
    skip_columns: int,
    item_sep: str | None,
    **columns: Any,
) -> list[Any]:
    is_long = layout == "long" or any(name is not None for name in columns.values())
    wanted = name_columns(**columns, needs_basket=False) if is_long else {}
    if not all(isinstance(name, str) for name in wanted.values()):
        wanted = {k: check_integer("A position", i, 0) for k, i in wanted.items()}
    skip_rows = check_integer("skip_rows", skip_rows, 0)
    skip_columns = check_integer("skip_columns", skip_columns, 0)
    _check_options(sep, item_sep, layout, is_long, skip_columns)
    with open_table(Path(path).expanduser(), encoding, sheet) as file:
        file.sep, file.n_skipped = sep or file.sep, max(skip_rows, file.n_skipped)
        baskets: list[Any]
        if is_long:
            table = read_long(file, wanted, item_sep)
            baskets, cells = table.orders(time_format), table.columns["item"].values
            are_whole = any(len(cell) > 2 for cell in cells)
            flaw = find_flaw(cells if are_whole else baskets, positions=are_whole)
            if flaw and layout == "auto":
                advice = [{"item_sep": flaw.mark}] if flaw.mark and not item_sep else []
                raise ReadError(flaw.cause, [*advice, {"layout": "long"}])
        else:
            file.sep = file.sep or find_separator(file)
            if layout == "auto":
                refuse_other_layouts(file, skip_columns, item_sep)
            if layout == "one-hot":
                baskets = read_one_hot(file, skip_columns)
            else:
                baskets = read_lines(file, skip_columns, item_sep)
    if not baskets:
        raise ReadError(f"{path} holds no baskets.")
    return baskets


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the limit on the size of a cell, which the whole process shares."""
    with _CSV_LIMIT_LOCK:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(limit)


def _check_options(
    sep: Any, item_sep: Any, layout: str, is_long: bool, skip_columns: int
) -> None:
    if sep is not None and (len(str(sep)) != 1 or sep in tuple('"\r\n')):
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

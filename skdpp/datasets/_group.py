"""Orders from a data frame that has one item a row."""

from typing import Any

import narwhals as nw

from skdpp._data.orders import Order
from skdpp._runtime.collector import collector_paused
from skdpp.datasets._columns import Column, find_column
from skdpp.datasets._long import LongTable, name_columns


def group_baskets(
    frame: Any,
    *,
    basket: Any,
    item: Any,
    customer: Any = None,
    time: Any = None,
    quantity: Any = None,
    time_format: str | None = None,
) -> list[Order]:
    """Make orders from a data frame that has one item a row.

    Spaces around text are dropped, an item repeated in a basket counts once, and a row
    with no item is skipped. The rows of a basket need not be together.

    Parameters
    ----------
    frame : pandas, Polars or PyArrow table
        It may be lazy, and is not changed.
    basket : column name, or list of column names
        The columns that together identify a basket. Names match in any case.
    item : column name
        The column of item labels, or of lists of them.
    customer : column name, default=None
        The column of customer ids. One row of an order is enough to give its customer;
        an order with none is a guest's.
    time : column name, default=None
        The column of dates or times, which may be text. An order's is its earliest.
    quantity : column name, default=None
        Rows whose quantity is not positive, such as returns, are left out.
    time_format : str, default=None
        A format for :meth:`~datetime.datetime.strptime`, such as "%d/%m/%Y". If it has
        no hour, a time of day may follow. By default it is found from the whole column.

    Returns
    -------
    orders : list of Order
        Orders, and the items in each, in the order of their first rows. Each has its
        ``id``, which is a tuple if ``basket`` names several columns.

    Raises
    ------
    ReadError
        If a cell cannot be read, or an order has two customers. It names the row.

    See Also
    --------
    read_baskets : The same for a file.

    Examples
    --------
    >>> import pandas as pd
    >>> from skdpp.datasets import group_baskets
    >>> frame = pd.DataFrame(
    ...     {"order": [7, 8, 7], "product": ["tea", "jam", "milk"], "who": list("aba")}
    ... )
    >>> orders = group_baskets(frame, basket="order", item="product", customer="who")
    >>> [(order.id, order.customer, list(order)) for order in orders]
    [(7, 'a', ['tea', 'milk']), (8, 'b', ['jam'])]
    """
    wanted = name_columns(basket, item, customer=customer, time=time, quantity=quantity)
    table = nw.from_native(frame, pass_through=True)
    if not isinstance(table, nw.DataFrame | nw.LazyFrame):
        raise ValueError(
            "frame must be a pandas, Polars or PyArrow table; got "
            f"{type(frame).__name__}. For a file, use read_baskets."
        )
    is_lazy = isinstance(table, nw.LazyFrame)
    names = table.collect_schema().names() if is_lazy else table.columns
    wanted = {role: names[find_column(names, name)] for role, name in wanted.items()}
    if isinstance(table, nw.LazyFrame):
        table = table.select(list(dict.fromkeys(wanted.values()))).collect()
    with collector_paused():
        columns = {role: _column(table.get_column(n)) for role, n in wanted.items()}
        return LongTable(columns, "The row at position {}".format).orders(time_format)


def _column(series: nw.Series[Any]) -> Column:
    kind = series.dtype
    is_plain = kind.is_numeric() or kind.is_temporal() or kind == nw.String
    # Arrow cannot hold a column of Python objects, whose types may be mixed.
    if is_plain and str(getattr(series.to_native(), "dtype", "")) != "object":
        return Column.from_arrow(series.to_arrow())
    return Column.from_cells(series.to_list())

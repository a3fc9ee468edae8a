from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skdpp.datasets import ReadError, group_baskets

LONG = {"basket": "order", "item": "item"}
ALL = {**LONG, "customer": "who", "time": "when", "quantity": "n"}
LIBRARIES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]


def day(number):
    return datetime(2024, 3, number)


def describe(orders):
    return [(order.id, order.customer, order.time, list(order)) for order in orders]


def one_column(role, cells, **options):
    frame = pd.DataFrame({"order": range(len(cells)), "item": "tea", role: cells})
    return group_baskets(frame, **LONG, **{role: role}, **options)


@pytest.mark.parametrize("make_frame", LIBRARIES)
def test_orders_know_their_id_customer_and_time(make_frame):
    frame = make_frame(
        {
            "Order": [7, 8, 7, 9, 7, 5, None],
            "item": ["figs", "jam ", "tea", "tea", "rye", "rye", None],
            "who": [12.0, None, None, 3.0, None, 3.0, None],
            "when": [day(1), day(2), day(5), day(6), day(4), None, None],
            "n": [-1, 1, 2, 0, 1, 1, 4],
        }
    )
    assert describe(group_baskets(frame, **ALL)) == [
        (8, None, day(2), ["jam"]),
        (7, 12, day(4), ["tea", "rye"]),
        (5, 3, None, ["rye"]),
    ]
    with pytest.raises(ReadError, match="no column 'bill'"):
        group_baskets(frame, basket="bill", item="item")


@pytest.mark.parametrize("make_frame", LIBRARIES)
def test_several_keys_and_cells_of_lists(make_frame):
    items = [["tea", "jam"], ["rye"], [], ["jam", None, "figs"]]
    frame = make_frame({"who": [9, 9, 2, 9], "day": [2, 1, 1, 2], "item": items})
    assert describe(group_baskets(frame, basket=["who", "day"], item="item")) == [
        ((9, 2), None, None, ["tea", "jam", "figs"]),
        ((9, 1), None, None, ["rye"]),
    ]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_labels_keep_their_types(dtype):
    labels = ["1"] * 200 + [1, ("a", 2), np.nan]
    frame = pd.DataFrame({"order": 0, "item": pd.Series(labels, dtype=dtype)})
    assert group_baskets(frame, **LONG) == [["1", 1, ("a", 2)]]
    assert group_baskets(frame[:0], **LONG) == []


rows = st.tuples(*(st.integers(low, 4) for low in (0, 0, 1, -1)))


@given(st.lists(rows, min_size=1, max_size=20))
def test_grouping_agrees_with_a_loop(rows):
    items, times = {}, {}
    for order, item, when, n in rows:
        if n > 0:
            items.setdefault(order, {})[item] = None
            times[order] = min(day(when), times.get(order, day(9)))
    cells = [(order, item, order % 2, day(when), n) for order, item, when, n in rows]
    frame = pl.DataFrame(cells, schema=list(ALL.values()), orient="row")
    expected = [(key, key % 2, times[key], list(items[key])) for key in items]
    assert describe(group_baskets(frame, **ALL)) == expected


TIMES = [datetime(2024, 3, 4, 18), datetime(2024, 5, 14, 6)]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y, %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p",
    ],
)
def test_times_as_people_write_them(form):
    orders = one_column("time", [time.strftime(form) for time in TIMES])
    assert [order.time for order in orders] == TIMES


@pytest.mark.parametrize("cells", [[45355.75, 45426.25], ["45355,75", "45426,25"]])
def test_times_as_a_spreadsheet_counts_them(cells):
    assert [order.time for order in one_column("time", cells)] == TIMES


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04 19:00:00 +0100", "2024-05-14T06:00Z"],
        ["2024-03-04 18:00:00 UTC", "2024-05-14 08:00:00 +02:00"],
        ["04/03/2024 13:00 -05:00", "14/05/2024 06:00 GMT"],
        ["1709575200", "1715666400"],
        pd.DatetimeIndex(TIMES, tz="UTC").tz_convert("Asia/Tokyo"),
    ],
)
def test_zoned_times(cells):
    times = [order.time for order in one_column("time", cells)]
    assert times == [time.replace(tzinfo=UTC) for time in TIMES]


def test_day_and_month_in_doubt():
    cells = ["01/01/2024", "04/03/2024 18:00"]
    with pytest.raises(ReadError, match=r"position 1 .*time_format=") as refusal:
        one_column("time", cells)
    times = [one_column("time", cells, **way)[1].time for way in refusal.value.advice]
    assert times == [datetime(2024, 3, 4, 18), datetime(2024, 4, 3, 18)]


def test_only_the_sign_of_a_quantity_matters():
    bought = ["1", "0,5", "1.234,5", "1\xa0200", "+2", "1e-3", ".5"]
    returned = ["0", "0,00", "-1,5", "\u22121", "(2)", "3-", "0e+00"]
    orders = one_column("quantity", bought + returned)
    assert [order.id for order in orders] == list(range(len(bought)))


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("who", ["a", "a", "b"], "position 2 gives order 1 a second customer"),
        ("when", ["2024-03-01", "soon", None], "position 1 has the time 'soon'"),
        ("when", ["13/01/2024", None, "01/13/2024"], "position 2 .* like '%d/%m/%Y'"),
        ("when", ["2024-03-01", None, "2024-03-01T10:00Z"], "position 2 .* zone"),
        ("when", [1, 2, 3], "position 0 has the time 1"),
        ("n", ["1", "1", "some"], "position 2 has the quantity 'some'"),
        ("n", [1, np.nan, 1], "position 1 has the quantity"),
        ("order", [1, None, 1], "position 1 has an item but no basket id"),
        ("order", [1, 1, 1e17], "position 2 .* rounded"),
        ("item", ["a", "5,01E+12", "b"], "position 1 .* rounded"),
    ],
)
def test_errors_name_the_row(column, cells, message):
    columns = {"order": 1, "item": list("abc"), "who": "a", "when": day(1), "n": 1}
    with pytest.raises(ReadError, match=message):
        group_baskets(pd.DataFrame({**columns, column: cells}), **ALL)

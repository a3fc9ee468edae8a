import copy
import pickle
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dask.base import tokenize
from sklearn.model_selection import train_test_split

from skdpp import Order
from skdpp._data import forms
from skdpp._data.encoding import encode, learn_encoding
from skdpp._data.vocabulary import Vocabulary

NOON = datetime(2024, 1, 31, 12)
ORDERS = [
    ["jam"],
    Order(["tea", "caviar"], id=7, customer="ann", time="1970-01-02 12:00"),
    Order([], customer=3.0),
    {"tea", "jam"},
]
ITEMS = Vocabulary(["jam", "tea"])


def details(order):
    return type(order), order.id, order.customer, order.time


@pytest.mark.parametrize(
    "make",
    [
        Order.copy,
        copy.copy,
        copy.deepcopy,
        lambda order: order[:],
        lambda order: order[:1] + order[1:],
        lambda order: pickle.loads(pickle.dumps(order)),
        lambda order: pickle.loads(pickle.dumps(order, protocol=0)),
        lambda order: train_test_split([order.copy()] * 4)[0][0],
    ],
)
def test_an_order_keeps_its_details(make):
    order = Order(["tea", "jam"], id=7, customer="ann", time=NOON)
    made = make(order)
    assert made == ["tea", "jam"] and made is not order
    assert details(made) == (Order, 7, "ann", NOON)
    assert not hasattr(made, "__dict__")


def test_adding_in_place_works_as_for_lists():
    order = same_order = Order(["tea"], id=1)
    items = same_items = ["jam"]
    items += order
    order += ("milk",)
    assert items is same_items and items == ["jam", "tea"]
    assert order is same_order and order == ["tea", "milk"] and order[-1] == "milk"


def test_dask_tells_orders_apart():
    fields = [{}, {"id": 1}, {"customer": 1}, {"customer": "1"}, {"time": NOON}]
    tokens = [tokenize([Order(["tea"], **field)]) for field in fields]
    assert len({*tokens, tokenize([["tea"]]), tokenize([Order(["jam"])])}) == 7
    assert tokens == [tokenize([Order(["tea"], **field)]) for field in fields]


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2024-01-31T12:00", NOON),
        (pd.Timestamp("2024-01-31 12:00:00.000000001"), NOON),
        (np.datetime64("2024-01-31T12", "ns"), NOON),
        (pa.scalar(NOON), NOON),
        (date(2024, 1, 31), datetime(2024, 1, 31)),
        (np.datetime64("2024-01-31"), datetime(2024, 1, 31)),
        ("2024-01-31T12:00Z", NOON.replace(tzinfo=UTC)),
        (pd.Timestamp("2024-01-31 13:00", tz="Europe/Paris"), NOON.replace(tzinfo=UTC)),
        (
            datetime(2024, 1, 31, 7, tzinfo=timezone(timedelta(hours=-5))),
            NOON.replace(tzinfo=UTC),
        ),
        (1706702400, NOON.replace(tzinfo=UTC)),
        (np.int64(1706702400_000), NOON.replace(tzinfo=UTC)),
    ],
)
def test_any_usual_time_becomes_a_datetime(time, expected):
    assigned = Order()
    assigned.time = time
    for order in (Order(time=time), assigned):
        assert type(order.time) is datetime
        assert (order.time, order.time.tzinfo) == (expected, expected.tzinfo)


@pytest.mark.parametrize("gap", [np.nan, "", pd.NA, pd.NaT, np.datetime64("NaT")])
def test_a_missing_value_is_none(gap):
    assert details(Order(id=gap, customer=gap, time=gap)) == (Order, None, None, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": "01/02/2024"}, "as a time"),
        ({"time": 20240131}, "as a time"),
        ({"time": 12}, "as a time"),
        ({"time": timedelta(1)}, "as a time"),
        ({"time": [NOON]}, "as a time"),
        ({"customer": ["ann"]}, "one label"),
        ({"items": "tea"}, "list of labels"),
    ],
)
def test_bad_details_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Order(**arguments)


@pytest.mark.parametrize("block_size", [1, 3, 100])
@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        pd.Series,
        lambda orders: np.array(orders, dtype=object),
        lambda orders: pd.DataFrame({"orders": orders}),
        lambda orders: pl.Series(orders, dtype=pl.Object),
    ],
)
def test_details_follow_the_baskets(form, block_size, monkeypatch):
    monkeypatch.setattr(forms, "BLOCK_SIZE", block_size)
    for encoded in (
        encode(form(ORDERS), ITEMS),
        learn_encoding(form(ORDERS), min_frequency=2)[1],
    ):
        assert encoded.baskets.items.tolist() == [0, 1, 0, 1]
        assert encoded.n_unknown.tolist() == [0, 1, 0, 0]
        assert encoded.ids == [None, 7, None, None]
        assert encoded.customers == [None, "ann", 3, None]
        np.testing.assert_equal(encoded.times, [np.nan, 1.5, np.nan, np.nan])
        assert encoded.is_zoned is False


@pytest.mark.parametrize("rows", [[0], [1], [2], [3], [], [3, 1, 1]])
def test_taking_rows_is_encoding_them(rows):
    np.testing.assert_equal(
        encode(ORDERS, ITEMS).take(np.array(rows, int)),
        encode([ORDERS[row] for row in rows], ITEMS),
    )


def test_zoned_and_naive_times_do_not_mix():
    zoned, naive = Order(["tea"], time="1970-01-02T06:00+06"), Order(["tea"], time=NOON)
    encoded = encode([zoned, zoned], ITEMS)
    assert encoded.is_zoned and encoded.times.tolist() == [1, 1]
    for orders in ([zoned, naive], [naive, [], zoned]):
        with pytest.raises(ValueError, match="zone"):
            encode(orders, ITEMS)

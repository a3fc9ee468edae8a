from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV

from skdpp import Order
from skdpp.baselines import HistoryBaseline
from skdpp.datasets import make_orders
from skdpp.model_selection import TimeSplit, split_by_time

START = datetime(2024, 6, 30, 8, 26, 7)


def on_days(days):
    return [Order([n], time=START + timedelta(day)) for n, day in enumerate(days)]


@given(st.lists(st.integers(0, 9), max_size=20), st.integers(1, 3), st.integers(1, 3))
def test_each_window_holds_its_days_and_trains_on_all_before(days, n_splits, length):
    days = np.array([*days, *range(10)])
    splits = list(TimeSplit(n_splits, test_days=length).split(on_days(days.tolist())))
    assert len(splits) == n_splits
    for back, (train, test) in enumerate(reversed(splits)):
        end = 9 - back * length
        assert set(train) == set(np.flatnonzero(days <= end - length))
        assert set(test) == set(np.flatnonzero((end - length < days) & (days <= end)))


def test_a_split_is_sorted_and_keeps_the_very_orders():
    orders = on_days([3, 0, 2, 1, 2])
    train, test = split_by_time(iter(orders), test_days=2)
    assert (train, test) == ([[1], [3]], [[2], [4], [0]])
    assert test[-1] is orders[0]


def test_orders_of_one_time_stay_together():
    assert split_by_time(on_days([0, 1, 1, 2]), test_size=2) == ([[0]], [[1], [2], [3]])


@pytest.mark.parametrize(
    ("size", "n_test"), [(None, 20), (0.07, 7), (0.001, 1), (3, 3)]
)
def test_without_times_orders_count_as_given(size, n_test):
    baskets = [[n] for n in range(100)]
    train, test = split_by_time(baskets, test_size=size)
    assert train + test == baskets and len(test) == n_test


def test_windows_of_equal_counts():
    splits = TimeSplit(2, test_days=None).split([["tea"]] * 7)
    assert [test.tolist() for _, test in splits] == [[3, 4], [5, 6]]


def test_a_search_is_scored_on_later_orders():
    orders = make_orders(1500, n_customers=20, random_state=0)
    search = GridSearchCV(HistoryBaseline(), {"decay": [0, 1]}, cv=TimeSplit(2))
    train, test = split_by_time(orders, test_days=14)
    search.fit(orders[::-1])
    assert search.best_params_ == {"decay": 1}
    assert search.cv_results_["split1_test_score"][1] == pytest.approx(
        HistoryBaseline(decay=1).fit(train).score(test)
    )


@pytest.mark.parametrize(
    ("orders", "options", "message"),
    [
        (on_days([0, 1]), {"test_days": 1, "test_size": 1}, "not both"),
        (on_days([0, 1]), {"test_days": 2}, "span 1 days.*training part empty"),
        (on_days([0, 1]), {"test_days": 0}, "window 1 empty"),
        (on_days([0, 1]), {"test_days": -1}, "test_days must be"),
        (on_days([0, 1]), {"test_size": 5}, "training part empty"),
        (on_days([0, 1]), {"test_size": 1.5}, "test_size must be"),
        (on_days([0, 0]), {}, "at 1 times"),
        ([*on_days([0, 1]), ["tea"]], {}, "position 2 has no time"),
        ([*on_days([0]), Order(time="2024-01-01T00:00Z")], {}, "zone"),
        ([["tea"], ["jam"]], {"test_days": 1}, "needs orders with times"),
        (pd.DataFrame({"a": [1], "b": [2]}), {}, "list of orders"),
        ([], {}, "two orders"),
    ],
)
def test_an_impossible_split_says_why(orders, options, message):
    with pytest.raises(ValueError, match=message):
        split_by_time(orders, **options)


def test_an_empty_window_is_named():
    with pytest.raises(ValueError, match="window 2 empty"):
        list(TimeSplit(3, test_days=1).split(on_days([0, 1, 3, 3])))

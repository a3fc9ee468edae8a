"""Splits in which the test orders come after the training orders."""

import math
from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skdpp._data.parameters import HUGE, check_integer, check_real
from skdpp._data.times import to_days

__all__ = ["TimeSplit", "split_by_time"]

_TEST_SHARE = 0.2
_TICKS_PER_DAY = 86_400_000  # Whole milliseconds, so that a window's edge is exact.


def split_by_time(
    orders: Any, *, test_days: float | None = None, test_size: float | None = None
) -> tuple[list[Any], list[Any]]:
    """Split orders into earlier ones to train on and later ones to test on.

    Orders of the same time stay on the same side. If no order has a time, they count
    in the order given; if only some have, that is an error.

    Parameters
    ----------
    orders : iterable of :class:`~skdpp.Order`
        In any order.
    test_days : float, default=None
        Test on the orders that are less than this many days before the last one.
    test_size : float or int, default=None
        Or on this share, or this number, of the orders. With neither, on a fifth.

    Returns
    -------
    train, test : lists of orders
        Each sorted by time.

    Examples
    --------
    >>> from skdpp.datasets import make_orders
    >>> from skdpp.model_selection import split_by_time
    >>> train, test = split_by_time(make_orders(random_state=0), test_days=14)
    >>> train[-1].time < test[0].time, (test[-1].time - test[0].time).days
    (True, 13)
    """
    if test_days is not None and test_size is not None:
        raise ValueError("Pass test_days or test_size, not both.")
    line = _Timeline(orders)
    if test_days is None:
        cuts = line.cuts_by_count(_count_of(test_size, len(line.orders)), 1)
    else:
        cuts = line.cuts_by_days(test_days, 1)
    ordered = [line.orders[row] for row in line.rows.tolist()]
    return ordered[: cuts[0]], ordered[cuts[0] :]


class TimeSplit(BaseCrossValidator):
    """Test on each of the last few windows of time, and train on all before it.

    Pass it as ``cv=``. The last split is that of :func:`split_by_time`.

    Parameters
    ----------
    n_splits : int, default=3
        The number of windows.
    test_days : float or None, default=14
        The length of a window. With None, each holds one part in ``n_splits + 1`` of
        the orders, which then need no times.

    Examples
    --------
    >>> from skdpp import Order
    >>> from skdpp.model_selection import TimeSplit
    >>> orders = [Order(["tea"], time=f"2024-01-0{day}") for day in (4, 3, 2, 1)]
    >>> list(TimeSplit(2, test_days=1).split(orders))
    [(array([3, 2]), array([1])), (array([3, 2, 1]), array([0]))]
    """

    def __init__(self, n_splits: int = 3, *, test_days: float | None = 14) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 1)
        self.test_days = test_days

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Give the positions of each split's orders, the earliest window first.

        Parameters
        ----------
        X : sequence of :class:`~skdpp.Order`
            In any order.
        y : None
            Ignored.
        groups : None
            Ignored.

        Yields
        ------
        train, test : ndarrays of int
            Each sorted by time.
        """
        line, n_splits = _Timeline(X), self.n_splits
        if self.test_days is None:
            cuts = line.cuts_by_count(len(line.rows) // (n_splits + 1), n_splits)
        else:
            cuts = line.cuts_by_days(self.test_days, n_splits)
        for first, last in pairwise(cuts):
            yield line.rows[:first], line.rows[first:last]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of splits.

        Parameters
        ----------
        X, y, groups : None
            Ignored.

        Returns
        -------
        n_splits : int
            As it was passed.
        """
        return self.n_splits


class _Timeline:
    """Orders by time. A list of cuts bounds the windows, and ends with the length."""

    def __init__(self, orders: Any) -> None:
        is_table = len(getattr(orders, "shape", ())) > 1
        if is_table or isinstance(orders, str) or not np.iterable(orders):
            raise ValueError(
                f"A split by time takes a list of orders; got a {type(orders).__name__}"
                ". Make them with group_baskets or read_baskets, passing time=."
            )
        self.orders = list(orders)
        if len(self.orders) < 2:
            raise ValueError(f"A split needs two orders; got {len(self.orders)}.")
        days, _ = to_days([getattr(order, "time", None) for order in self.orders])
        lacks_time = np.isnan(days)
        self.has_times = not lacks_time.all()
        if self.has_times and lacks_time.any():
            raise ValueError(
                f"The order at position {lacks_time.argmax()} has no time, but others "
                "have. Give every order a time, or none."
            )
        ticks = np.rint(days * _TICKS_PER_DAY) if self.has_times else range(len(days))
        self.rows = np.argsort(ticks, kind="stable")
        self.ticks = np.sort(ticks)

    def cuts_by_days(self, test_days: float, n_windows: int) -> np.ndarray:
        length = round(check_real("test_days", test_days, 0, HUGE) * _TICKS_PER_DAY)
        if not self.has_times:
            raise ValueError(
                "test_days needs orders with times; pass time= to group_baskets or "
                "read_baskets. Without times, split by the number of orders."
            )
        edges = self.ticks[-1] - float(length) * self._steps_back(n_windows)
        span = (self.ticks[-1] - self.ticks[0]) / _TICKS_PER_DAY
        return _checked(
            self.ticks.searchsorted(edges, "right"),
            f"{test_days:g} days, from orders that span {span:g} days",
        )

    def cuts_by_count(self, size: int, n_windows: int) -> np.ndarray:
        n = len(self.ticks)
        firsts = (n - size * self._steps_back(n_windows)).clip(0)
        return _checked(
            self.ticks.searchsorted(np.append(self.ticks, np.inf)[firsts]),
            f"{size} orders, from {n} orders at {len(np.unique(self.ticks))} times",
        )

    def _steps_back(self, n_windows: int) -> np.ndarray:
        if n_windows >= len(self.ticks):
            raise ValueError(
                f"n_splits={n_windows} is too many for {len(self.ticks)} orders."
            )
        return np.arange(n_windows, -1, -1)


def _checked(cuts: np.ndarray, window: str) -> np.ndarray:
    sizes = np.diff(cuts, prepend=0)
    if not sizes.all():
        empty = f"window {sizes.argmin()}" if sizes[0] else "the training part"
        raise ValueError(
            f"Taking {len(cuts) - 1} test window(s) of {window}, leaves {empty} empty."
        )
    return cuts


def _count_of(test_size: Any, n_orders: int) -> int:
    if isinstance(test_size, Integral):
        return check_integer("test_size", test_size, 1)
    share = _TEST_SHARE if test_size is None else test_size
    # Rounding keeps 0.07 of 100 orders from becoming 8.
    return math.ceil(round(check_real("test_size", share, 0, 1) * n_orders, 6))

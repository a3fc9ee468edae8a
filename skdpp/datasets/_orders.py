"""Generated orders, with customers, habits and a season."""

from typing import Any

import numpy as np

from skdpp._data.orders import Order
from skdpp._data.parameters import check_integer, check_real, make_rng
from skdpp._data.ragged import BLOCK_SIZE, object_array
from skdpp._runtime.collector import collector_paused
from skdpp.datasets._generate import HABIT_SHARE, Shop, draw_ranks

_FIRST_DAY = np.datetime64("2024-01-01T00:00:00")
_DAY, _YEAR = 86_400, 365 * 86_400  # In seconds.
_MAX_DAYS = 36_500
_N_USUAL_MISSIONS = 3
_SEASONAL_SHARE = 0.2  # Orders whose mission is the one in season.
_SEASON_SPREAD = 0.04  # The standard deviation of a mission's season, in years.


def make_orders(
    n_orders: int = 10_000,
    *,
    n_customers: int = 500,
    n_days: int = 365,
    guest_share: float = 0.1,
    n_items: int = 180,
    n_missions: int | None = None,
    mean_picks: float = 6.0,
    random_state: Any = None,
    return_truth: bool = False,
) -> Any:
    """Generate orders like :func:`make_baskets`, with customers, habits and a season.

    The orders are generated, not observed. A customer mostly shops on three missions
    of their own, and is loyal to one item in each group of substitutes. A fifth of
    the orders are on the mission in season: each has its turn once a year.

    Parameters
    ----------
    n_orders : int, default=10_000
        The number of orders. None is empty.
    n_customers : int, default=500
        The number of customers. Some order more often than others, and some may never.
    n_days : int, default=365
        The days over which the orders are spread, from 1 January 2024.
    guest_share : float, default=0.1
        The chance that an order has no customer.
    n_items : int, default=180
        As in :func:`make_baskets`.
    n_missions : int, default=None
        As in :func:`make_baskets`.
    mean_picks : float, default=6.0
        As in :func:`make_baskets`.
    random_state : int, RandomState or Generator, default=None
        Pass an integer to get the same orders at every call.
    return_truth : bool, default=False
        Whether to give the planted structure too.

    Returns
    -------
    orders : list of :class:`~skdpp.Order`
        Sorted by time, with ids from 1 and customers such as ``"customer 7"``.
    truth : Bunch
        Only with ``return_truth=True``; as in :func:`make_baskets`.

    Examples
    --------
    >>> from skdpp.datasets import make_orders
    >>> orders = make_orders(1000, n_customers=1, guest_share=0, random_state=0)
    >>> orders[0].id, orders[0].customer, orders[0].time.year
    (1, 'customer 1', 2024)
    """
    n_orders = check_integer("n_orders", n_orders, 1)
    n_customers = check_integer("n_customers", n_customers, 1)
    check_real("n_days", check_integer("n_days", n_days, 1), 1, _MAX_DAYS)
    guest_share = check_real("guest_share", guest_share, 0, 1)
    shop, rng = Shop(n_items, n_missions, mean_picks), make_rng(random_state)

    seconds = np.sort(rng.integers(int(n_days) * _DAY, size=n_orders))
    numbers = 1 + draw_ranks(np.full(n_orders, n_customers), n_customers / 5, rng)
    numbers[rng.random(n_orders) < guest_share] = 0
    numbers, shoppers = np.unique(numbers, return_inverse=True)
    names = object_array([f"customer {n}" if n else None for n in numbers.tolist()])
    tastes = rng.integers(1, 2**62, size=len(numbers)) * (numbers > 0)
    missions = _draw_missions(shop, shoppers, numbers[shoppers] > 0, seconds, rng)

    orders = []
    with collector_paused():
        for first in range(0, n_orders, BLOCK_SIZE):
            block = slice(first, first + BLOCK_SIZE)
            rows = zip(
                shop.fill(missions[block], rng, tastes[shoppers[block]]),
                names[shoppers[block]].tolist(),
                (_FIRST_DAY + seconds[block]).tolist(),
                strict=True,
            )
            orders += [
                Order(items, id=id, customer=customer, time=time)
                for id, (items, customer, time) in enumerate(rows, first + 1)
            ]
    return (orders, shop.truth(missions)) if return_truth else orders


def _draw_missions(
    shop: Shop,
    shoppers: np.ndarray,
    is_known: np.ndarray,
    seconds: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    n = len(shoppers)
    usual = shop.draw_missions(_N_USUAL_MISSIONS * (shoppers.max() + 1), rng)
    own = usual[_N_USUAL_MISSIONS * shoppers + rng.integers(_N_USUAL_MISSIONS, size=n)]
    is_habit = is_known & (rng.random(n) < HABIT_SHARE)
    missions = np.where(is_habit, own, shop.draw_missions(n, rng))
    years = rng.normal(seconds / _YEAR, _SEASON_SPREAD)
    in_season = np.floor(years * shop.n_missions).astype(np.int64) % shop.n_missions
    return np.where(rng.random(n) < _SEASONAL_SHARE, in_season, missions)

"""The recommender's time, in days, whether or not its orders have any."""

import math
from typing import NamedTuple

import numpy as np

from skdpp._data.encoding import Encoded
from skdpp._signals.ledger import GUEST
from skdpp._signals.shortlist import Visits

_USUAL_GAP = 7.0  # The days between a customer's orders, where orders have no times.
_GUESTS_TICK = 1e-3


class Clock(NamedTuple):
    now: float  # The time of the latest order.
    is_zoned: bool | None  # None if the orders have no times.
    tick: float  # Then each comes this long after the one before.

    @classmethod
    def start(cls, is_zoned: bool | None, n_customers: int) -> "Clock":
        tick = _USUAL_GAP / n_customers if n_customers else _GUESTS_TICK
        return cls(-np.inf if is_zoned is not None else 0.0, is_zoned, tick)

    @property
    def is_timed(self) -> bool:
        return self.is_zoned is not None

    def times_of(self, orders: Encoded) -> np.ndarray:
        """Among orders with times, one with none has the time of the one before it."""
        n_orders = orders.baskets.n_baskets
        if not self.is_timed:
            return self.now + self.tick * np.arange(1, n_orders + 1)
        if orders.times is None:
            return np.full(n_orders, self.now if np.isfinite(self.now) else 0.0)
        self._check_zone(orders)
        times = np.append(max(self.now, np.nanmin(orders.times)), orders.times)
        latest = np.maximum.accumulate(np.arange(len(times)) * ~np.isnan(times))
        return times[latest[1:]]

    def visits(self, carts: Encoded, customers: np.ndarray | None) -> Visits:
        """A cart with no time comes just after the training data."""
        n_carts, after = carts.baskets.n_baskets, math.nextafter(self.now, np.inf)
        if customers is None:
            customers = np.full(n_carts, GUEST, np.int32)
        if carts.times is None or not self.is_timed:
            times = np.full(n_carts, after)
        else:
            self._check_zone(carts)
            times = np.where(carts.times == carts.times, carts.times, after)
        eras = (times >= self.now).astype(np.intp)  # Only the present has trends.
        return Visits(customers, times, np.minimum(times, after), eras)

    def _check_zone(self, orders: Encoded) -> None:
        if orders.is_zoned != self.is_zoned:
            had, has = ("a", "no") if self.is_zoned else ("no", "a")
            raise ValueError(
                f"The training orders' times had {had} time zone, and these have {has} "
                "time zone. Give all of them one, or none."
            )

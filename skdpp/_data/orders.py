"""A basket that knows its id, customer and time."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, SupportsIndex

from skdpp._data.labels import ALWAYS_LABELS, as_builtin, is_missing
from skdpp._data.times import to_datetime


class Order(list[Any]):
    """A list of items that also knows its id, customer and time.

    It equals the plain list. Slices, ``order + items``, copies and pickles keep the
    id, customer and time, so ``train_test_split`` and ``GridSearchCV`` keep them too.

    Parameters
    ----------
    items : iterable of labels, default=()
        What the order holds.
    id : label, default=None
        The order's own number or name.
    customer : label, default=None
        Who placed it. None, NaN and "" mean a guest.
    time : datetime, date, numpy.datetime64, str or number, default=None
        When it was placed. Text must be ISO 8601, and a number a Unix time. It is
        kept as a ``datetime``, in UTC if it has a zone.

    Examples
    --------
    >>> from skdpp import Order
    >>> order = Order(["tea", "milk"], customer="ann", time="2024-01-31")
    >>> order == ["tea", "milk"]
    True
    >>> order[:1] + ["jam"]
    Order(['tea', 'jam'], customer='ann', time='2024-01-31 00:00:00')
    """

    __module__ = "skdpp"
    __slots__ = "_customer", "_id", "_time"

    def __init__(
        self,
        items: Iterable[Any] = (),
        *,
        id: Any = None,
        customer: Any = None,
        time: Any = None,
    ) -> None:
        if type(items) is not list and isinstance(items, str | bytes):
            raise ValueError(f"items must be a list of labels; got {items!r:.60}.")
        _register_with_dask()
        self.extend(items)
        self._id = None if id is None else _to_key("id", id)
        self._customer = None if customer is None else _to_key("customer", customer)
        self._time = None if time is None else to_datetime(time)

    @property
    def id(self) -> Any:
        """The order's own label, or None."""
        return self._id

    @id.setter
    def id(self, value: Any) -> None:
        self._id = _to_key("id", value)

    @property
    def customer(self) -> Any:
        """The customer's label, or None for a guest."""
        return self._customer

    @customer.setter
    def customer(self, value: Any) -> None:
        self._customer = _to_key("customer", value)

    @property
    def time(self) -> datetime | None:
        """When the order was placed, or None."""
        return self._time

    @time.setter
    def time(self, value: Any) -> None:
        self._time = to_datetime(value)

    def copy(self) -> "Order":
        """Give a new order with the same items, id, customer and time."""
        return self._with_items(self)

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        found = super().__getitem__(index)
        return self._with_items(found) if isinstance(index, slice) else found

    def __add__(self, items: list[Any]) -> "Order":  # type: ignore[override]
        return self._with_items(super().__add__(items))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), (self._id, self._customer, self._time), iter(self)

    def __setstate__(self, state: tuple[Any, Any, datetime | None]) -> None:
        self._id, self._customer, self._time = state

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        from dask.base import normalize_token

        return "Order", normalize_token([self._id, self._customer, self._time, *self])

    def __repr__(self) -> str:
        items = super().__repr__()
        if self._customer is None and self._time is None:
            return items
        time = self._time and str(self._time)
        fields = {"id": self._id, "customer": self._customer, "time": time}
        known = (f"{name}={x!r}" for name, x in fields.items() if x is not None)
        return f"Order({items}, {', '.join(known)})"

    def _with_items(self, items: Iterable[Any]) -> "Order":
        order = Order(items)
        order._id, order._customer, order._time = self._id, self._customer, self._time
        return order


def _to_key(name: str, value: Any) -> Any:
    if type(value) in ALWAYS_LABELS:
        return None if value == "" else value
    try:
        hash(value)
    except TypeError:
        raise ValueError(
            f"An order's {name} must be one label, such as text or a number; "
            f"got {value!r:.60}."
        ) from None
    value = as_builtin(value)
    return None if is_missing(value) else value


@cache
def _register_with_dask() -> None:
    """Dask would take an order for a plain list, and confuse two customers' results."""
    with suppress(ImportError):
        from dask.base import normalize_token

        normalize_token.register(Order, Order.__dask_tokenize__)

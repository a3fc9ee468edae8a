"""A basket that knows its id, customer and time."""

from collections.abc import Iterable
from typing import Any


class Order(list[Any]):
    """A list of items that also knows its id, customer and time."""

    __module__ = "skdpp"
    __slots__ = "customer", "id", "time"

    def __init__(
        self,
        items: Iterable[Any] = (),
        *,
        id: Any = None,
        customer: Any = None,
        time: Any = None,
    ) -> None:
        super().__init__(items)
        self.id, self.customer, self.time = id, customer, time

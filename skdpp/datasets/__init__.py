"""Read, generate and download baskets."""

from skdpp.datasets._errors import ReadError
from skdpp.datasets._fetch import (
    fetch_baby_registry,
    fetch_belgian_retail,
    fetch_groceries,
)
from skdpp.datasets._generate import make_baskets
from skdpp.datasets._group import group_baskets
from skdpp.datasets._orders import make_orders
from skdpp.datasets._read import read_baskets

__all__ = [
    "ReadError",
    "fetch_baby_registry",
    "fetch_belgian_retail",
    "fetch_groceries",
    "group_baskets",
    "make_baskets",
    "make_orders",
    "read_baskets",
]

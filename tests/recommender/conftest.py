from copy import deepcopy
from functools import cache

import pytest

from tests.recommender.shop import TRAIN, plain, recommender


@cache
def fit(kind, missing):
    orders = TRAIN if kind == "orders" else plain(TRAIN)
    return recommender(missing=missing).fit(orders)


@pytest.fixture(scope="session")
def model():
    """It knows customers and times. Tests share it, and must not change it."""
    return fit("orders", "any")


@pytest.fixture
def own_model(model):
    return deepcopy(model)


@pytest.fixture(scope="session", params=["any", "one"])
def plain_model(request):
    return fit("baskets", request.param)


@pytest.fixture(
    scope="session",
    params=["orders any", "orders one", "baskets any", "baskets one"],
)
def each_model(request):
    return fit(*request.param.split())

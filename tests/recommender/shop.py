"""One generated shop, and the helpers that the recommender's tests share."""

from numpy.testing import assert_array_equal

from skdpp import BasketRecommender, MixtureDPP, Order
from skdpp.datasets import make_orders

# It has more items than one tile of the ranker holds.
ORDERS, TRUTH = make_orders(4200, n_customers=80, random_state=0, return_truth=True)
TRAIN, TEST = ORDERS[:4000], ORDERS[4000:]
CUSTOMER = "customer 3"
CARTS = [
    *(order[: 1 + row % 4] for row, order in enumerate(TEST[:24])),
    *(order[:2] for order in TRAIN[2000:2004]),
    Order([], customer=CUSTOMER),
    Order(["penne", "caviar"], customer="a stranger"),
    ["penne"],
    ["caviar"],
    [],
]


def recommender(**parameters):
    return BasketRecommender(MixtureDPP(6), random_state=0).set_params(**parameters)


def edited(orders, **fields):
    """Copies of the orders. A field's new value may be a function of the order."""

    def edit(order):
        old = {name: getattr(order, name) for name in ("id", "customer", "time")}
        new = {name: x(order) if callable(x) else x for name, x in fields.items()}
        return Order(**{"items": order, **old, **new})

    return list(map(edit, orders))


def plain(orders):
    return list(map(list, orders))


def items_of(listed):
    return [item for item, _ in listed]


def assert_same_model(first, second):
    assert first.items_.tolist() == second.items_.tolist()
    assert first.customers_.tolist() == second.customers_.tolist()
    assert_array_equal(first.decision_function(CARTS), second.decision_function(CARTS))

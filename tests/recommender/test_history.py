"""What a customer's past adds, that their future adds nothing, and forgetting."""

from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split

from skdpp import Order
from skdpp.metrics import evaluate_completion
from tests.recommender.shop import (
    CARTS,
    CUSTOMER,
    ORDERS,
    TEST,
    TRAIN,
    assert_same_model,
    edited,
    items_of,
    recommender,
)

pytestmark = pytest.mark.filterwarnings("error")

TIMES = {"exact": lambda order: order.time, "dates": lambda order: order.time.date()}


def precision(model, orders):
    return evaluate_completion(model, orders, ks=[5], missing="any")["p@5"]


def test_a_known_customer_is_served_better_than_a_guest(model):
    assert precision(model, TEST) > 1.2 * precision(model, edited(TEST, customer=None))


def test_customers_help_without_times():
    model = recommender().fit(edited(TRAIN, time=None))
    assert precision(model, TEST) > 1.2 * precision(model, edited(TEST, customer=None))


def test_an_empty_cart_gets_the_customers_usual_order(own_model):
    usual = own_model.items_[[5, 60, 120]].tolist()
    own_model.partial_fit(edited(TEST[::10], items=usual, customer="ann"))
    listed = own_model.recommend([Order([], customer="ann")], 3)[0]
    assert set(items_of(listed)) == set(usual)


def test_an_unknown_customer_is_a_guest(model):
    assert_array_equal(
        model.decision_function(edited(TEST, customer="a stranger")),
        model.decision_function(edited(TEST, customer=None)),
    )


def test_an_item_that_has_just_caught_on_leads_a_guests_list():
    fad = edited(TRAIN[-150:], items=lambda order: [*order, "fad"], customer=None)
    orders = TRAIN[:-150] + fad
    assert recommender().fit(orders).predict([[]]) == ["fad"]
    timeless = edited(orders, customer=None, time=None)
    assert recommender().fit(timeless).predict([[]]) != ["fad"]


@pytest.mark.parametrize("time", TIMES.values(), ids=TIMES)
def test_a_cart_sees_neither_its_own_order_nor_later_ones(time):
    # Ann and Bob buy the same until they part.
    shared, parting = TRAIN[100:1000:100], TRAIN[1200]
    twins = [
        *edited([*shared, parting, TRAIN[1400]], customer="ann"),
        *edited(shared, customer="bob"),
        *edited([parting], customer="bob", items=["penne", "pesto"]),
    ]
    model = recommender().fit(edited(TRAIN[:1500] + twins, time=time))

    def answers(customer, moment):
        carts = [Order(parting[:n], customer=customer, time=moment) for n in (0, 1)]
        fresh = model.with_rules(new_only=True).recommend(carts, 1000)
        return model.decision_function(carts).tolist(), fresh

    then, later = time(parting), time(parting) + timedelta(1)
    assert answers("ann", then) == answers("bob", then) != answers(None, then)
    assert answers("ann", later) != answers("bob", later)


def test_a_random_split_leaks_no_history():
    train, test = train_test_split(ORDERS[:1500], test_size=0.5, random_state=0)
    model = recommender().fit(train)
    carts = [order[:1] for order in test if order.customer]
    as_guests = model.decision_function(edited(carts, customer=None))
    is_personal = ~np.isclose(model.decision_function(carts), as_guests, 1e-9, 0).all(1)
    has_past = [
        any(old.customer == cart.customer and old.time < cart.time for old in train)
        for cart in carts
    ]
    assert is_personal.tolist() == has_past
    assert 20 < has_past.count(False) < has_past.count(True)


@pytest.mark.parametrize("time", [*TIMES.values(), None], ids=[*TIMES, "none"])
def test_histories_that_say_nothing_are_not_trusted(time):
    # A fit that showed carts their own orders would learn to trust them.
    rng = np.random.default_rng(0)
    orders = edited(ORDERS, customer=lambda order: int(rng.integers(500)), time=time)
    model, test = recommender().fit(orders[:3000]), orders[3000:]
    assert precision(model, test) > 0.95 * precision(model, edited(test, customer=None))


def test_forget_makes_a_guest_and_spares_the_others(model, own_model):
    gone = model.customers_[[0, 7]].tolist()
    assert own_model.forget([*gone, "a stranger"]) is own_model
    assert set(model.customers_) - set(own_model.customers_) == set(gone)
    carts = [Order(["penne"], customer=customer) for customer in model.customers_]
    expected = edited(
        carts, customer=lambda x: None if x.customer in gone else x.customer
    )
    assert_allclose(
        own_model.decision_function(carts), model.decision_function(expected), rtol=1e-9
    )


def test_an_overlapping_export_does_not_bring_a_customer_back(own_model):
    others = [order for order in TEST if order.customer != CUSTOMER]
    own_model.forget([CUSTOMER]).partial_fit(TRAIN[-1000:] + others)
    assert CUSTOMER not in own_model.customers_


def test_forgetting_no_one_and_everyone(model, own_model):
    assert_same_model(own_model.forget([]).forget(["a stranger"]), model)
    own_model.forget(model.customers_)
    assert not len(own_model.customers_)
    assert_allclose(own_model.decision_function(CARTS).sum(axis=1), 1)
    assert len(own_model.partial_fit(TEST).customers_) > 50

"""partial_fit: the nightly update, and streams of chunks."""

import pickle
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import skdpp
from skdpp import BasketRecommender, Order
from skdpp._signals import memory
from skdpp.metrics import evaluate_completion
from tests.recommender.shop import (
    CARTS,
    CUSTOMER,
    TEST,
    TRAIN,
    assert_same_model,
    edited,
    items_of,
    plain,
    recommender,
)

pytestmark = pytest.mark.filterwarnings("error")


def stream(orders, size):
    model = recommender()
    for start in range(0, len(orders), size):
        model.partial_fit(orders[start : start + size])
    return model


def precision(model):
    return evaluate_completion(model, TEST * 5, ks=[10], missing="any")["p@10"]


def later(orders, days, name):
    """The same orders again, from other customers."""
    return edited(
        orders,
        id=None,
        time=lambda order: order.time + timedelta(days),
        customer=lambda order: f"{name} {order.customer}",
    )


def test_the_first_call_is_a_fit_that_counts_ids_once():
    orders = TRAIN[:500]
    once = recommender().partial_fit(orders + orders[:50])
    assert_same_model(once, recommender().fit(orders))


@pytest.mark.parametrize("spell", [int, float, str, "{}.0".format])
def test_an_id_that_was_seen_is_skipped(model, own_model, spell):
    seen = edited(TRAIN[-100:], id=lambda order: spell(order.id))
    assert_same_model(own_model.partial_fit(seen).partial_fit([]), model)
    own_model.partial_fit(seen + TEST + TEST[:20])
    assert_same_model(own_model, deepcopy(model).partial_fit(TEST))


def test_orders_without_ids_all_count(model, own_model):
    own_model.partial_fit(edited(TEST, id=None))
    assert_same_model(own_model, deepcopy(model).partial_fit(TEST))
    before = own_model.decision_function(CARTS)
    own_model.partial_fit(edited(TEST, id=None))
    assert (own_model.decision_function(CARTS) != before).any()


def test_new_items_and_customers_go_at_the_end_and_are_served(each_model):
    model, new = deepcopy(each_model), ["blini", "caviar"]
    orders = TEST + edited(TEST[::5], items=new, customer="ann", id=None)
    if len(model.customers_):
        assert model.partial_fit(orders).customers_[-1] == "ann"
        assert model.predict([Order([], customer="ann")])[0] in new
    else:
        model.partial_fit(plain(orders))
    assert model.items_.tolist() == [*each_model.items_, *new]
    assert model.encoder_.items_.tolist() == model.items_.tolist()
    assert model.predict([["blini"]]) == ["caviar"]
    assert items_of(model.recommend([["caviar"]], 1, diversity=0.5)[0]) == ["blini"]


def test_weights_keep_the_unit_of_the_first_fit():
    def fitted(first, second):
        model = recommender().fit(TRAIN[:500], sample_weight=np.full(500, first))
        return model.partial_fit(TRAIN[500:600], sample_weight=np.full(100, second))

    assert_same_model(fitted(1, 1), fitted(64, 64))
    assert fitted(1, 1).recommend(CARTS) != fitted(1, 8).recommend(CARTS)


def test_nightly_updates_come_near_a_refit(model):
    nightly = recommender().fit(TRAIN[:3720])
    for start in range(3720, 4000, 20):
        nightly.partial_fit(TRAIN[start : start + 20])
    assert precision(nightly) > 0.97 * precision(model)


def test_a_stream_comes_near_a_fit(model):
    assert precision(stream(TRAIN, 400)) > 0.95 * precision(model)


def test_old_history_is_dropped_and_stays_out():
    first = TRAIN[:600]
    model = recommender().fit(first).partial_fit(later(first[:200], 300, "soon"))
    assert CUSTOMER in model.customers_
    model.partial_fit(later(first[:200], 600, "late"))
    assert {name.split()[0] for name in model.customers_} == {"soon", "late"}
    assert_same_model(deepcopy(model).partial_fit(first), model)


def test_the_span_of_the_first_fit_is_kept():
    model = recommender().fit(TRAIN[:300] + later(TRAIN[:300], 900, "late"))
    assert CUSTOMER in model.partial_fit(later(TRAIN[300:320], 900, "late")).customers_


@pytest.mark.parametrize(("n_orders", "n_strays"), [(300, 1), (1500, 5)])
@pytest.mark.parametrize("year", [2026, 2099])
def test_misdated_orders_do_not_become_the_present(n_orders, n_strays, year):
    model = recommender().fit(TRAIN[:n_orders])
    known = set(model.customers_)
    model.partial_fit([Order(["penne"], time=f"{year}-01-01")] * n_strays)
    model.partial_fit(edited([TRAIN[n_orders]], customer="ann"))
    assert set(model.customers_) == known | {"ann"}


def test_a_stream_without_times_outgrows_its_first_chunk():
    orders = edited(TRAIN[:2000], time=None)
    model = recommender().partial_fit(orders[:3]).partial_fit(orders[3:])
    assert precision(model) > 0.97 * precision(recommender().fit(orders))


def test_a_stream_sorted_by_customer_keeps_them_all():
    orders = sorted(edited(TRAIN[:1500], time=None), key=lambda x: x.customer or "z")
    customers = {order.customer for order in orders} - {None}
    assert set(stream(orders, 100).customers_) == customers


def test_a_stream_without_times_is_bounded_too(monkeypatch):
    monkeypatch.setattr(memory, "MIN_UNTIMED_KEPT", 300)
    orders = edited(TRAIN[:900], time=None, customer=lambda x: (x.id - 1) // 100)
    assert stream(orders[:100], 100).partial_fit(orders[100:]).customers_.min() == 5


def test_customers_and_times_may_arrive_later():
    model = recommender().fit(plain(TRAIN[:1500])).partial_fit(TRAIN[1500:2500])
    assert model.explain(Order([], customer=CUSTOMER), "pesto").customer_factor != 1


def test_a_refused_update_changes_nothing(model, own_model):
    with pytest.raises(ValueError, match="time zone"):
        own_model.partial_fit([Order(["caviar"], time="2025-01-01T00:00Z")])
    with pytest.raises(ValueError, match="sample_weight"):
        own_model.partial_fit([["caviar"]], sample_weight=[1, 2])
    assert_same_model(own_model, model)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interruption_at_the_last_step_changes_nothing(
    model, own_model, method, monkeypatch
):
    assign = BasketRecommender.__setattr__

    def interrupt(self, name, value):
        if name == "saturation_":
            raise KeyboardInterrupt
        assign(self, name, value)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BasketRecommender, "__setattr__", interrupt)
        getattr(own_model, method)([*TEST, Order(["caviar"], customer="ann")])
    assert_same_model(deepcopy(own_model), model)
    assert_same_model(own_model.partial_fit(TEST), deepcopy(model).partial_fit(TEST))


def test_a_stored_model_updates_as_the_live_one_does(own_model, tmp_path):
    own_model.partial_fit(TEST[:100]).save(tmp_path / "shop.skdpp")
    stored = skdpp.load(tmp_path / "shop.skdpp")
    assert_same_model(stored.partial_fit(TEST), own_model.partial_fit(TEST))


def test_a_model_of_format_1_asks_for_one_refit():
    path = Path(__file__).parents[1] / "stored/format-1/BasketRecommender.pickle"
    model = pickle.loads(path.read_bytes())
    assert model.missing == "one"
    assert model.forget(["ann"]).customers_.tolist() == []
    with pytest.raises(ValueError, match="Refit it once"):
        model.partial_fit(TEST)
    assert len(model.fit(TEST[:150]).partial_fit(TEST[150:]).customers_) > 50

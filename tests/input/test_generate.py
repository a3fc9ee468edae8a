import numpy as np
import pytest

from skdpp.baselines import HistoryBaseline
from skdpp.datasets import make_baskets, make_orders
from skdpp.metrics import evaluate_completion


def test_the_seed_fixes_the_baskets():
    assert make_baskets(50, random_state=1) == make_baskets(50, random_state=1)
    assert make_baskets(50, random_state=1) != make_baskets(50, random_state=2)


@pytest.mark.parametrize("n_items", [1, 7, 180, 5000])
def test_missions_attract_and_substitutes_repel(n_items):
    baskets, truth = make_baskets(
        2000, n_items=n_items, random_state=0, return_truth=True
    )
    group_of = {item: g for g, group in enumerate(truth.substitutes) for item in group}
    assert len(group_of) == n_items
    assert all(0 < len(basket) == len(set(basket)) for basket in baskets)
    n_mixed = sum(
        len({group_of[i] for i in basket}) < len(basket) for basket in baskets
    )
    assert n_mixed < 0.08 * len(baskets)
    pairs = zip(baskets, truth.basket_missions, strict=True)
    on_mission = [item in truth.missions[m] for basket, m in pairs for item in basket]
    assert sum(on_mission) > 0.75 * len(on_mission)


def test_too_many_missions_are_refused():
    with pytest.raises(ValueError, match="n_missions"):
        make_baskets(n_items=6, n_missions=3)


def test_orders_are_seeded_numbered_and_sorted_by_time():
    orders = make_orders(20_000, n_customers=30, n_days=10, random_state=0)
    again = make_orders(20_000, n_customers=30, n_days=10, random_state=0)
    assert repr(orders) == repr(again)
    assert [order.id for order in orders] == list(range(1, 20_001))
    times, customers = [o.time for o in orders], [o.customer for o in orders]
    assert times == sorted(times) and (times[-1] - times[0]).days == 9
    assert len(set(customers) - {None}) == 30
    assert customers.count(None) == pytest.approx(2000, rel=0.1)
    assert all(0 < len(order) == len(set(order)) for order in orders)


@pytest.mark.parametrize("n_items", [180, 5000])
def test_customers_have_habits(n_items):
    orders = make_orders(3000, n_customers=60, n_items=n_items, random_state=0)
    model = HistoryBaseline().fit(orders[:2500])
    known, guests = (
        evaluate_completion(model, test, missing="any")["p@10"]
        for test in (orders[2500:], map(list, orders[2500:]))
    )
    assert known > 1.5 * guests


def test_each_mission_has_its_season():
    orders, truth = make_orders(random_state=0, return_truth=True)
    tenths = np.array([order.time.timetuple().tm_yday * 10 // 367 for order in orders])
    for mission in range(10):
        assert np.bincount(tenths[truth.basket_missions == mission]).argmax() == mission


@pytest.mark.parametrize(
    "option", [{"n_customers": 0}, {"guest_share": 2}, {"n_days": 10**7}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        make_orders(10, **option)

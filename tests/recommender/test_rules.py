"""Rules agree with a brute-force filter of the scores that have none."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skdpp import Order
from tests.recommender.oracles import best_under_rules
from tests.recommender.shop import CARTS, CUSTOMER, TEST, TRAIN, items_of

pytestmark = pytest.mark.filterwarnings("error")

ITEMS = sorted(set().union(*TRAIN))


def some_items(rng, share):
    return [item for item in [*ITEMS, "caviar"] if rng.random() < share]


@st.composite
def cases(draw):
    """Rules, a few carts, and each cart's own exclusions."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def subset():
        return some_items(rng, draw(st.sampled_from([0.5, 0.9, 0.1, 0.02, 0, 1])))

    rules = {"new_only": draw(st.booleans())}
    for name in "candidates", "exclude":
        if draw(st.booleans()):
            rules[name] = subset()
    if draw(st.booleans()):
        rules["boost"] = {item: rng.lognormal(sigma=3) for item in subset()}
    if draw(st.booleans()):
        n_groups = draw(st.sampled_from([2, 5, 40]))
        rules["groups"] = {item: int(rng.integers(n_groups)) for item in subset()}
        by_group = st.dictionaries(st.integers(0, 5), st.integers(0, 3))
        rules["max_per_group"] = draw(st.integers(1, 3) | by_group)
    rows = rng.choice(len(CARTS), draw(st.integers(1, 4)))
    return rules, [CARTS[row] for row in rows], [some_items(rng, 0.3) for _ in rows]


def brute_force(model, cart, k, rules, barred=(), chosen=()):
    barred = {*barred, *cart}
    if rules["new_only"] and getattr(cart, "customer", None) in set(model.customers_):
        for order in TRAIN:
            is_earlier = cart.time is None or order.time < cart.time
            if order.customer == cart.customer and is_earlier:
                barred.update(order)
    scores = dict(zip(model.items_, model.decision_function([cart])[0], strict=True))
    return best_under_rules(scores, k, rules, barred, chosen)


def assert_same_list(found, expected):
    assert items_of(found) == items_of(expected)
    assert dict(found) == pytest.approx(dict(expected), rel=1e-9)


@settings(max_examples=60)
@given(cases(), st.sampled_from([1, 3, 10, 500]))
def test_recommend_and_predict(each_model, case, k):
    rules, carts, each = case
    view = each_model.with_rules(**rules)
    answers = view.recommend(carts, k), view.recommend(carts, k, exclude_each=each)
    for cart, own, best, listed, filtered in zip(
        carts, each, view.predict(carts), *answers, strict=True
    ):
        assert_same_list(listed, brute_force(each_model, cart, k, rules))
        assert_same_list(filtered, brute_force(each_model, cart, k, rules, own))
        assert best == (listed[0][0] if listed else None)


@settings(max_examples=60)
@given(cases(), st.integers(0, 99))
def test_the_filters_of_a_call_add_to_those_of_a_view(model, case, seed):
    (rules, carts, each), rng = case, np.random.default_rng(seed)
    stock, banned = some_items(rng, 0.7), some_items(rng, 0.2)
    lists = model.with_rules(**rules).recommend(
        carts, 8, candidates=stock, exclude=banned, exclude_each=each
    )
    for cart, own, listed in zip(carts, each, lists, strict=True):
        barred = {*own, *banned, *(set(ITEMS) - set(stock))}
        assert_same_list(listed, brute_force(model, cart, 8, rules, barred))


@settings(max_examples=30)
@given(cases())
def test_complete(each_model, case):
    rules, carts, _ = case
    additions = each_model.with_rules(**rules).complete(carts, 4)
    for cart, added in zip(carts, additions, strict=True):
        chosen = []
        for _ in range(4):
            chosen += items_of(
                brute_force(each_model, cart + chosen, 1, rules, chosen=chosen)
            )
        assert added == chosen


@settings(max_examples=60)
@given(cases(), st.sampled_from(["complements", "substitutes"]), st.integers(1, 6))
def test_related_items(model, case, method, k):
    rules, view = case[0], model.with_rules(**case[0])
    for item in ITEMS[::20]:
        scores = dict(getattr(model, method)(item, 1000))
        found, expected = (
            getattr(view, method)(item, k),
            best_under_rules(scores, k, rules),
        )
        assert items_of(found) == items_of(expected)
        assert dict(found) == pytest.approx(dict(expected))


@settings(max_examples=60)
@given(cases(), st.sampled_from([0.3, 1.0]))
def test_varied_lists_obey_the_rules_and_keep_their_scores(model, case, diversity):
    rules, carts, each = case
    view = model.with_rules(**rules)
    lists = view.recommend(carts, 6, exclude_each=each, diversity=diversity)
    for cart, own, listed in zip(carts, each, lists, strict=True):
        lawful = dict(brute_force(model, cart, len(ITEMS), rules, own))
        assert len(dict(listed)) == min(6, len(lawful))
        assert dict(listed) == pytest.approx({x: lawful[x] for x in items_of(listed)})


def test_only_a_boost_changes_a_score(model):
    before = model.decision_function(CARTS)
    view = model.with_rules(exclude=["penne"], boost=pd.Series({"pesto": 3.0}))
    factors = np.where(model.items_ == "pesto", 3, 1)
    assert_allclose(view.decision_function(CARTS), before * factors, rtol=1e-9)
    reasons = model.explain(["penne"], "pesto")
    assert view.explain(["penne"], "pesto").score == pytest.approx(3 * reasons.score)
    assert (model.decision_function(CARTS) == before).all()


def test_a_view_follows_its_model_and_not_the_callers_list(own_model):
    stock, cart = ["caviar", "pesto"], Order(["penne"], customer=CUSTOMER)
    view = own_model.with_rules(candidates=stock, new_only=True)
    stock.clear()
    assert items_of(view.recommend([["penne"]])[0]) == ["pesto"]
    own_model.partial_fit([Order(["caviar"], customer=CUSTOMER, time=TEST[0].time)])
    assert "caviar" not in items_of(view.recommend([cart])[0])
    own_model.forget([CUSTOMER])
    assert set(items_of(view.recommend([cart])[0])) == {"caviar", "pesto"}
    assert pickle.loads(pickle.dumps(view)).recommend(CARTS) == view.recommend(CARTS)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"boost": {"pesto": 0}}, "boost"),
        ({"boost": {"pesto": np.nan}}, "boost"),
        ({"boost": ["pesto"]}, "boost"),
        ({"groups": {"pesto": "sauce"}}, "together"),
        ({"max_per_group": 1}, "together"),
        ({"groups": {"pesto": ["a", "b"]}, "max_per_group": 1}, "one category"),
        ({"groups": {}, "max_per_group": 0}, "max_per_group"),
        ({"exclude": "pesto"}, "exclude"),
        ({"new_only": "yes"}, "new_only"),
    ],
)
def test_bad_rules_are_named(model, rules, message):
    with pytest.raises(ValueError, match=message):
        model.with_rules(**rules)

"""Any shop can be fitted, the same way each time, within scikit-learn's tools."""

from copy import deepcopy
from datetime import UTC

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skdpp import NCEDPP, BasketRecommender, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp.metrics import make_mpr_scorer, make_precision_at_k_scorer
from skdpp.model_selection import TimeSplit, split_by_time
from tests.recommender.shop import (
    CARTS,
    TEST,
    TRAIN,
    assert_same_model,
    edited,
    items_of,
    plain,
    recommender,
)

pytestmark = pytest.mark.filterwarnings("error")

FEW = TRAIN[:400]
SHOPS = {
    "one item": [["tea"]],
    "no pairs": [["tea"], ["jam"]] * 9,
    "mixed labels": [[1, "1", (2, 3)], []] * 9,
    "one order": FEW[:1],
    "five orders": FEW[:5],
    "one customer": edited(FEW, customer="ann"),
    "no one returns": edited(FEW, customer=lambda order: order.id),
    "guests": edited(FEW, customer=None),
    "lists among orders": FEW[:200] + plain(FEW[200:]),
    "no times": edited(FEW, time=None),
    "some times": edited(FEW, time=lambda order: order.time if order.id % 2 else None),
    "one time": edited(FEW, time="2024-01-01"),
    "zoned": edited(FEW, time=lambda order: order.time.replace(tzinfo=UTC)),
    "single items": edited(FEW, items=lambda order: order[:1]),
    "empty orders": edited(FEW, items=lambda order: order[: order.id % 3]),
    "a huge order": FEW + edited(FEW[-1:], items=range(1000)),
}


@pytest.mark.parametrize("missing", ["any", "one"])
@pytest.mark.parametrize("orders", SHOPS.values(), ids=SHOPS)
def test_odd_shops(orders, missing):
    fitted = recommender(missing=missing).fit(orders)
    for model in fitted, deepcopy(fitted).partial_fit(plain(orders[:1])):
        carts, item = [[], orders[-1][:0]], model.items_[-1]
        assert_allclose(model.decision_function(carts).sum(axis=1), 1)
        for listed in model.recommend(carts, 10**6):
            assert set(items_of(listed)) == set(model.items_)
        assert item not in dict(model.substitutes(item) + model.complements(item))


@pytest.mark.parametrize(
    "learner", [LowRankDPP(3), ContrastiveDPP(3), NCEDPP(3), MixtureDPP(4)], ids=repr
)
def test_any_learner_serves_and_is_left_alone(learner):
    model = BasketRecommender(learner, random_state=0).fit(TRAIN[-1000:-100])
    assert type(model.estimator_) is type(learner)
    assert not hasattr(learner, "components_")
    assert model.partial_fit(TRAIN[-100:]).score(TEST) > 75


def test_threads_change_nothing(each_model):
    orders = TRAIN if len(each_model.customers_) else plain(TRAIN)
    threaded = recommender(missing=each_model.missing, n_jobs=2).fit(iter(orders))
    assert_same_model(threaded, each_model)
    assert threaded.recommend(TRAIN[:999]) == each_model.recommend(TRAIN[:999])
    assert threaded.score(TRAIN[:999]) == each_model.score(TRAIN[:999])
    assert threaded.substitutes("penne") == each_model.substitutes("penne")
    new = TEST if orders is TRAIN else plain(TEST)
    assert_same_model(threaded.partial_fit(new), deepcopy(each_model).partial_fit(new))


def test_the_order_of_plain_baskets_changes_nothing():
    baskets = plain(FEW)
    assert_same_model(recommender().fit(baskets), recommender().fit(baskets[::-1]))


def test_orders_count_by_time_and_not_as_given():
    orders = list({order.time: order for order in FEW}.values())
    first, second = recommender().fit(orders), recommender().fit(orders[::-1])
    assert first.recommend(CARTS) == second.recommend(CARTS)


@pytest.mark.parametrize("name", ["lists", "orders"])
@pytest.mark.parametrize("weight", [2, 30, 0.25, 17.5])
def test_a_common_weight_changes_nothing(name, weight):
    orders = plain(FEW) if name == "lists" else FEW
    weighted = recommender().fit(orders, sample_weight=np.full(len(FEW), weight))
    assert_same_model(weighted, recommender().fit(orders))


@pytest.mark.parametrize(
    "orders", [FEW, SHOPS["no times"], plain(FEW)], ids=["orders", "no times", "lists"]
)
def test_a_weight_of_0_removes_an_order(orders):
    noise = edited(FEW[:50], customer="ann", time=getattr(orders[-1], "time", None))
    noise = noise if type(orders[0]) is not list else plain(noise)
    weighted = recommender().fit(noise + orders, sample_weight=[0] * 50 + [1] * 400)
    assert_same_model(weighted, recommender().fit(orders))


def test_rare_items_are_unknown():
    model = recommender(min_frequency=2).fit([["tea", "jam"], ["tea", "jam", "ham"]])
    assert model.items_.tolist() == ["jam", "tea"]


def test_a_search_over_later_orders_with_weights():
    orders, weights = TRAIN[:1200], np.arange(1, 1201)
    scorers = {
        "mpr": make_mpr_scorer(missing="any"),
        "p@5": make_precision_at_k_scorer(5, missing="any"),
    }
    grid = {"min_frequency": [1, 45], "estimator__n_mixtures": [3]}
    search = GridSearchCV(
        BasketRecommender(random_state=0),
        grid,
        scoring=scorers,
        refit="mpr",
        cv=TimeSplit(2),
    ).fit(orders, sample_weight=weights)
    assert search.best_params_["min_frequency"] == 1
    assert search.score(TEST) == search.best_estimator_.score(TEST)

    train, test = split_by_time(orders, test_days=14)
    model = recommender(estimator__n_mixtures=3)
    model.fit(train, sample_weight=weights[: len(train)])
    expected = model.score(test, sample_weight=weights[len(train) :])
    assert search.cv_results_["split1_test_mpr"][0] == expected != model.score(test)


def test_a_pipeline_keeps_customers_and_times():
    pipeline = make_pipeline(FunctionTransformer(list), recommender()).fit(FEW)
    model = recommender().fit(FEW)
    assert pipeline.predict(CARTS).tolist() == model.predict(CARTS).tolist()
    assert make_mpr_scorer(missing="any")(pipeline, TEST) == model.score(TEST)


@pytest.mark.parametrize(
    "method",
    ["recommend", "predict", "decision_function", "score", "substitutes", "forget"],
)
def test_unfitted(method):
    with pytest.raises(NotFittedError):
        getattr(BasketRecommender(), method)([["tea"]])

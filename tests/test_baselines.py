"""The baselines against their definitions."""

import pickle
from datetime import UTC, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import rankdata
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import skdpp
from skdpp import BasketEncoder, Order
from skdpp.baselines import (
    CooccurrenceBaseline,
    EASEBaseline,
    HistoryBaseline,
    PopularityBaseline,
)
from skdpp.datasets import make_baskets, make_orders
from skdpp.metrics import evaluate_completion, mpr_scorer
from tests.learners import oracles
from tests.test_metrics import KS, figures


def test_baselines_match_their_definitions():
    train, test = (
        oracles.random_baskets(14, 30, density=0.2),
        oracles.random_baskets(40, 30, seed=1),
    )
    counts, pairs = train.sum(axis=0), train.T @ train
    assert_allclose(
        figures(PopularityBaseline().fit(train), test),
        oracles.completion_figures(lambda row: counts, test, KS),
    )
    confidences = pairs / np.maximum(counts, 1)[:, None]
    model = CooccurrenceBaseline().fit(train)
    for basket, scores in zip(test, model.decision_function(test), strict=True):
        expected = (basket @ confidences + 1e-9 * counts)[basket == 0].round(12)
        above = expected[:, None] > expected
        assert (scores[basket == 0][:, None] > scores[basket == 0])[above].all()


def test_popularity_is_the_law_of_independent_items():
    X = oracles.random_baskets(200, 5)
    p = (X.sum(axis=0) + 1) / 202
    assert_allclose(
        PopularityBaseline().fit(X).score_samples(X),
        np.log(np.where(X, p, 1 - p)).sum(axis=1),
    )


@pytest.mark.parametrize("alpha", [0.001, 5])
def test_ease_is_a_ridge_regression_of_each_item_on_the_others(alpha):
    X = oracles.random_baskets(200, 8)
    X[:, 0] = X[:, 1]
    weights = EASEBaseline(alpha).fit(X).weights_
    for item in range(8):
        others = X * (np.arange(8) != item)
        expected = Ridge(alpha, fit_intercept=False).fit(others, X[:, item]).coef_
        assert_allclose(weights[:, item], expected, atol=1e-5)


def test_ease_ranks_by_its_raw_scores_even_below_zero():
    train, test = oracles.random_baskets(80, 30), oracles.random_baskets(20, 30, seed=1)
    model = EASEBaseline(3).fit(train)
    raw, shares = test @ model.weights_, model.decision_function(test)
    assert raw.min() < -0.1
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(shares > 0, test == 0)
    assert_array_equal(
        rankdata(shares, axis=1), rankdata(np.where(test, -np.inf, raw), axis=1)
    )
    assert_allclose(
        figures(model, test),
        oracles.completion_figures(lambda row: row @ model.weights_, test, KS),
    )


def test_ease_lists_follow_its_scores_and_the_filters():
    X = oracles.random_baskets(80, 12, density=0.4)
    X[0], X[1] = 0, 1
    model = EASEBaseline(3, n_jobs=2).fit(X)
    shares = model.decision_function(X)
    allowed = np.where(np.roll(X, 1, axis=0), 0, shares) * (np.arange(12) < 9)
    items, scores = model.recommend(
        X, 14, candidates=range(9), exclude=np.roll(X, 1, axis=0)
    )
    for row, expected in enumerate(allowed):
        best = np.argsort(-expected, kind="stable")[: np.count_nonzero(expected)]
        assert items[row].tolist() == [*best, *[-1] * (14 - len(best))]
        assert_allclose(scores[row, : len(best)], expected[best])
    assert model.predict(X[:2]).tolist() == [X.sum(axis=0).argmax(), -1]
    first, second = model.complete(X[:1], 2)[0]
    assert second == model.predict([np.eye(12)[first]])


def test_ease_weighs_only_the_commonest_items():
    X = oracles.random_baskets(300, 10, density=0.5)
    X[20:, ::2] = 0
    wide = sparse.hstack([X, sparse.csr_matrix((300, 200_000))]).tocsr()
    model = EASEBaseline(3, max_items=5).fit(wide)
    assert model.columns_.tolist() == [1, 3, 5, 7, 9]
    assert_allclose(model.weights_, EASEBaseline(3).fit(X[:, 1::2]).weights_)
    assert (model.recommend(wide[:3], 12)[0] >= 0).all()
    with pytest.raises(ValueError, match="Lower max_items"):
        model.set_params(max_items=10**6).fit(wide)
    assert len(model.weights_) == 5


def test_ease_tunes_itself_about_as_well_as_hindsight():
    X = BasketEncoder().fit_transform(make_baskets(4000, random_state=0))
    train, test = X[:2000], X[2000:]

    def precision(alpha):
        return evaluate_completion(EASEBaseline(alpha).fit(train), test)["p@10"]

    fixed = [precision(alpha) for alpha in (1, 30, 300, 3000, 1e5)]
    assert precision("auto") > max(fixed) - 0.5 > min(fixed)


@pytest.mark.parametrize(
    "Model", [PopularityBaseline, CooccurrenceBaseline, EASEBaseline]
)
def test_weights_are_relative_and_zero_removes_a_row(Model):
    X, weights = oracles.random_baskets(90, 10), np.arange(90) % 3
    assert_allclose(
        Model().fit(X, sample_weight=1000 * weights).decision_function(X),
        Model().fit(X[weights > 0], None, weights[weights > 0]).decision_function(X),
        rtol=1e-4,
    )


@pytest.mark.parametrize(
    "model",
    [
        EASEBaseline("best"),
        EASEBaseline(0),
        EASEBaseline(max_items=0),
        HistoryBaseline(decay=2),
        HistoryBaseline(missing="all"),
    ],
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(ValueError, match="must be"):
        model.fit([[2, 3], [3, 4]])


@pytest.fixture(scope="module")
def orders():
    orders = make_orders(400, n_customers=12, n_items=36, random_state=0)
    return [orders[row] for row in np.random.default_rng(0).permutation(400)]


def test_history_is_the_decayed_rate_in_the_orders_before_the_cart(orders):
    weights = np.arange(400) % 3
    model = HistoryBaseline(decay=0.8).fit(orders, sample_weight=weights)
    carts = [order[:1] for order in orders[:40]] + [Order(customer="customer 1")]
    for cart, scores in zip(carts, model.decision_function(carts), strict=True):
        past = sorted(
            (order.time, weight, order)
            for order, weight in zip(orders, weights, strict=True)
            if weight and cart.customer and order.customer == cart.customer
            if cart.time is None or order.time < cart.time
        )
        rates = sum(
            0.8**age * weight * np.isin(model.items_, order)
            for age, (_, weight, order) in enumerate(reversed(past))
        )
        expected = (rates if past else model.frequencies_) * ~np.isin(
            model.items_, cart
        )
        assert_allclose(scores, expected / expected.sum(), atol=1e-5)


def test_history_without_times_follows_the_order_given_and_any_spelling():
    model = HistoryBaseline().fit([Order([item], customer=7.0) for item in "bca"])
    carts = [Order(customer="7"), Order(customer=7, time="2024-01-01")]
    for listed in model.recommend(carts):
        assert [item for item, _ in listed] == ["a", "c", "b"]
    stranger, guest = model.recommend([Order(customer=8), []])
    assert stranger == guest


def test_history_lists_follow_its_scores_and_the_filters(orders):
    model = HistoryBaseline().fit(orders)
    carts, items = [order[:2] for order in orders[:20]], model.items_.tolist()
    lists = model.recommend(
        carts, 5, candidates=items[:20], exclude=[*items[:9], "gin"]
    )
    shares = model.decision_function(carts)
    for listed, scores in zip(lists, shares, strict=True):
        best = 9 + np.argsort(-scores[9:20], kind="stable")[:5]
        assert listed == [(items[column], scores[column]) for column in best]
    assert_array_equal(model.predict(carts), model.items_[shares.argmax(axis=1)])
    assert model.score(orders) == mpr_scorer(model, orders, missing="any")
    assert model.recommend([]) == []


def test_history_refuses_a_mix_of_zones_and_stays_usable(orders):
    with pytest.raises(NotFittedError):
        HistoryBaseline().predict([[]])
    model = HistoryBaseline().fit(orders)
    zoned = Order(time=orders[0].time.replace(tzinfo=UTC) + timedelta(1))
    with pytest.raises(ValueError, match="zone"):
        model.predict([zoned])
    with pytest.raises(ValueError, match="zone"):
        model.fit([*orders, zoned])
    assert model.predict([[]]) == model.items_[model.frequencies_.argmax()]


def test_the_new_baselines_survive_storage(orders, tmp_path):
    for model, X in [
        (HistoryBaseline(), orders),
        (EASEBaseline(), oracles.random_baskets(50, 9)),
    ]:
        model.fit(X).save(tmp_path / "model")
        for stored in skdpp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
            assert_array_equal(stored.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("Model", [CooccurrenceBaseline, EASEBaseline])
def test_a_fitted_array_of_the_wrong_size_is_an_error(Model):
    X = oracles.random_baskets(50, 9)
    for other in Model().fit(X[:, :4]), Model().fit(np.tile(X, 30)):
        for name in "frequencies_", "confidences_", "columns_", "weights_":
            if hasattr(other, name):
                model = Model().fit(X)
                setattr(model, name, getattr(other, name))
                with pytest.raises((ValueError, IndexError)):
                    model.recommend(X)

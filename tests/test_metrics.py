"""The metrics against the protocol, done one item at a time."""

import pickle
from collections import Counter
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import chisquare
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer

from skdpp import BasketEncoder, BasketRecommender, LowRankDPP, Order
from skdpp._data.baskets import Baskets
from skdpp._data.carts import draw_carts
from skdpp.baselines import CooccurrenceBaseline, HistoryBaseline, PopularityBaseline
from skdpp.datasets import make_baskets, make_orders
from skdpp.metrics import (
    evaluate_completion,
    evaluate_each_basket,
    make_mpr_scorer,
    make_precision_at_k_scorer,
    mpr_scorer,
)
from tests.learners import oracles

KS = 1, 3, 20


class Outside(BaseEstimator):
    def __init__(self, decide):
        self.decide = decide

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def decision_function(self, X):
        return self.decide(X)


def figures(estimator, X, **protocol):
    return list(evaluate_completion(estimator, X, ks=KS, **protocol).values())


@pytest.mark.parametrize(("rank", "n_missions"), [(0, 1), (3, 1), (12, 1), (3, 20)])
def test_learners_match_dense_determinants(rank, n_missions):
    model, X = (
        oracles.planted(16, rank, n_missions),
        oracles.random_baskets(25, 16, density=0.4),
    )
    X[0], X[1], X[2] = 0, 1, np.eye(16)[0]
    expected = oracles.completion_figures(
        lambda row: oracles.next_item_probabilities(model, row), X, KS
    )
    assert_allclose(figures(model, X), expected)
    assert_allclose(mpr_scorer(model, X), expected[0])
    assert_allclose(make_precision_at_k_scorer(3)(model, X), expected[2])


@pytest.mark.parametrize("missing", ["one", "any"])
@pytest.mark.parametrize("n_missions", [1, 40])
def test_pruned_ranks_equal_dense_ranks(n_missions, missing):
    model = oracles.planted(1500, 12, n_missions, spread=2)
    X = sparse.csr_matrix(oracles.random_baskets(200, 1500, density=0.008))
    assert_allclose(
        figures(model, X, missing=missing),
        figures(Outside(model.decision_function), X, missing=missing),
        rtol=1e-12,
    )


@pytest.mark.parametrize(
    "form", [np.array, sparse.csr_matrix, sparse.csc_array, pd.DataFrame, pl.DataFrame]
)
def test_a_constant_model_is_at_chance_in_its_own_container(form):
    X = form(np.eye(101)[:4] + np.eye(101)[-1])

    def decide(asked):
        assert sparse.issparse(asked) if sparse.issparse(X) else type(asked) is type(X)
        return np.zeros(asked.shape, int)

    assert_allclose(figures(Outside(decide), X), [50.5, 1, 3, 20])


def test_an_outside_estimator_is_asked_in_bounded_pieces():
    cells = []

    def decide(asked):
        cells.append(np.prod(asked.shape))
        return np.broadcast_to(np.arange(50_000.0), asked.shape)

    X = sparse.eye(200, 50_000, k=49_000) + sparse.eye(200, 50_000)
    assert mpr_scorer(Outside(decide), X) == pytest.approx(49.2, abs=0.1)
    assert max(cells) <= 2**21 < sum(cells)


@pytest.fixture(scope="module")
def baskets():
    return make_baskets(500, n_items=40, random_state=0)


@pytest.mark.parametrize("missing", ["one", "any"])
def test_every_wrapping_gives_the_same_figures(baskets, missing):
    train, test = baskets[:400], [[*basket, "caviar"] for basket in baskets[400:]]
    plain = make_pipeline(BasketEncoder(), LowRankDPP(3, random_state=0)).fit(train)
    expected, grid = figures(plain, test, missing=missing), {"lowrankdpp__alpha": [1.0]}
    for wrapped in [
        GridSearchCV(plain, grid, cv=2),
        FrozenEstimator(plain),
        make_pipeline(FrozenEstimator(plain[0]), LowRankDPP(3, random_state=0)),
        make_pipeline(FunctionTransformer(), "passthrough", plain),
        make_pipeline(BasketEncoder(), Binarizer(), LowRankDPP(3, random_state=0)),
        make_pipeline(BasketEncoder(), GridSearchCV(plain[-1], {"alpha": [1.0]}, cv=2)),
        make_pipeline(BasketEncoder(), Outside(plain[-1].decision_function)),
    ]:
        wrapped.fit(train, None)
        assert_allclose(figures(wrapped, test, missing=missing), expected)
    assert set(cross_validate(plain, train, scoring=evaluate_completion, cv=2)) >= {
        "test_mpr",
        "test_p@5",
    }


def test_an_unknown_held_out_item_is_a_miss():
    train = [["tea", "milk"], ["pasta", "pesto"]] * 50
    for model in (
        make_pipeline(BasketEncoder(), CooccurrenceBaseline()),
        BasketRecommender(),
    ):
        model.fit(train)
        assert_allclose(figures(model, [["tea", "milk", "caviar", "caviar"]]), 200 / 3)
        assert_allclose(figures(model, [["tea", "milk"], ["gin", "rum"], ["gin"]]), 50)
        with pytest.raises(ValueError, match="knows none of the items"):
            figures(model, [["gin", "rum"]])


def test_a_larger_min_frequency_is_not_rewarded(baskets):
    low, high = (
        mpr_scorer(
            make_pipeline(BasketEncoder(n), CooccurrenceBaseline()).fit(baskets),
            baskets,
        )
        for n in (1, 40)
    )
    assert high < low


@pytest.mark.parametrize(
    ("estimator", "X", "message"),
    [
        (PopularityBaseline().fit(np.eye(3)), np.eye(3), "two items"),
        (Outside(lambda X: X * np.nan), np.ones((2, 3)), "NaN"),
        (Outside(lambda X: X[:, 0]), np.ones((2, 3)), "shape"),
        (Binarizer(), np.ones((2, 3)), "decision_function"),
        (LowRankDPP(), np.ones((2, 3)), "not fitted"),
    ],
)
def test_what_cannot_be_scored_is_an_error(estimator, X, message):
    with pytest.raises(ValueError, match=message):
        mpr_scorer(estimator, X)


def test_ties_survive_holding_out_one_item_after_another():
    train, test = (
        sparse.csr_matrix(oracles.random_baskets(n, 900, n, 0.012)) for n in (300, 100)
    )
    model = CooccurrenceBaseline().fit(train)
    assert_allclose(
        figures(model, test),
        figures(Outside(model.decision_function), test),
        rtol=1e-12,
    )


def test_carts_follow_the_law_of_a_shuffle_with_the_unknown_items():
    n = 20_000
    baskets = Baskets.one(np.arange(3, dtype=np.int32)).take(np.zeros(n, int))
    drawn = draw_carts(baskets, 2, np.random.default_rng(0))
    carts, rests = (part.to_matrix(3).toarray() for part in (drawn.carts, drawn.rests))
    assert (carts + rests == 1).all()
    assert (drawn.n_unknown_in_carts + drawn.n_unknown_in_rests == 2).all()
    seen = Counter(zip(map(tuple, carts), drawn.n_unknown_in_carts, strict=True))
    expected = [
        n / 4 * comb(2, unknown) / comb(5, int(sum(cart)) + unknown)
        for cart, unknown in seen
    ]
    assert chisquare(list(seen.values()), expected).pvalue > 0.01


def test_the_rest_of_a_cart_is_ranked_among_the_items_outside_the_cart():
    X = oracles.random_baskets(60, 12, density=0.3)
    pairs, carts = np.random.default_rng(0).integers(-1, 2, (12, 12)), []

    def decide(asked):
        carts.extend(asked)
        return np.where(asked, np.nan, asked @ pairs)

    each = evaluate_each_basket(Outside(decide), X, ks=[3], missing="any")
    is_scored = X.sum(axis=1) > 1
    assert (np.isnan(each["mpr"]) != is_scored).all()
    for row, cart in zip(np.flatnonzero(is_scored), carts, strict=True):
        assert (cart <= X[row]).all() and 0 < cart.sum() < X[row].sum()
        scores, percentiles, hits = cart @ pairs, [], []
        for item in np.flatnonzero(X[row] - cart):
            ahead = (scores[cart == 0] > scores[item]).sum()
            places = ahead + np.arange((scores[cart == 0] == scores[item]).sum())
            percentiles.append(100 - 100 * places.mean() / (cart == 0).sum())
            hits.append(100 * (places < 3).mean())
        assert_allclose(each["mpr"][row], np.mean(percentiles))
        assert_allclose(each["p@3"][row], np.mean(hits))


def test_an_unknown_item_in_the_rest_of_a_cart_is_a_miss():
    model = HistoryBaseline().fit([["tea", "milk"]])
    each = evaluate_each_basket(model, [["tea", "gin"]] * 2000, missing="any")
    assert set(each["p@5"]) == {0, 100}
    assert each["p@5"].mean() == pytest.approx(50, abs=4)


def test_the_seed_fixes_the_carts(baskets):
    model = HistoryBaseline().fit(baskets)
    first, again, other = (
        figures(model, baskets, missing="any", random_state=seed) for seed in (0, 0, 1)
    )
    assert first == again != other
    assert make_mpr_scorer(missing="any", random_state=1)(model, baskets) == other[0]
    scorer = make_precision_at_k_scorer(3, missing="any", random_state=1)
    assert pickle.loads(pickle.dumps(scorer))(model, baskets) == other[2]


@pytest.mark.parametrize("missing", ["one", "any"])
def test_customers_and_times_reach_the_model_through_any_wrapping(missing):
    def orders(day):
        return [Order([n, -n], customer=n, time=f"2024-01-{day}") for n in range(2, 50)]

    model, train = HistoryBaseline(), orders(15)
    for wrapped in [
        model,
        make_pipeline(FunctionTransformer(), model),
        GridSearchCV(make_pipeline(model), {}, cv=[(np.arange(48),) * 2]),
    ]:
        wrapped.fit(train)
        assert figures(wrapped, orders(16), missing=missing)[1] == 100
        assert figures(wrapped, orders(15), missing=missing)[1] < 2


@pytest.mark.parametrize("missing", ["one", "any"])
def test_weights_weigh_each_basket_and_zero_removes_it(baskets, missing):
    model = HistoryBaseline().fit(baskets)
    weights = np.random.default_rng(0).integers(4, size=len(baskets))
    kept = [basket for basket, weight in zip(baskets, weights, strict=True) if weight]
    each = evaluate_each_basket(model, kept, ks=KS, missing=missing)
    assert_allclose(
        figures(model, baskets, missing=missing, sample_weight=weights),
        [
            np.ma.masked_invalid(values).dot(weights[weights > 0])
            / weights[weights > 0][np.isfinite(values)].sum()
            for values in each.values()
        ],
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "scoring",
    [
        evaluate_completion,
        {"mpr": mpr_scorer, "p@5": make_precision_at_k_scorer(5)},
        {"mpr": make_mpr_scorer(), "p@5": make_precision_at_k_scorer(5)},
    ],
)
def test_a_search_hands_its_weights_to_the_scorers(scoring, routing):
    X, weights = oracles.random_baskets(60, 20, density=0.3), np.arange(60.0)
    with config_context(enable_metadata_routing=routing):
        model = PopularityBaseline()
        if routing:
            model.set_fit_request(sample_weight=True)
        search = GridSearchCV(model, {}, scoring=scoring, refit="mpr", cv=KFold(2))
        search = pickle.loads(pickle.dumps(search)).fit(X, sample_weight=weights)
    model.fit(X[30:], sample_weight=weights[30:])
    expected = evaluate_completion(model, X[:30], sample_weight=weights[:30])
    assert expected != evaluate_completion(model, X[:30])
    for name in "mpr", "p@5":
        assert_allclose(search.cv_results_[f"split0_test_{name}"], expected[name])


def test_a_scorer_can_decline_the_weights():
    X = oracles.random_baskets(60, 20, density=0.3)
    with config_context(enable_metadata_routing=True):
        model = PopularityBaseline().set_fit_request(sample_weight=True)
        scoring = {
            "plain": mpr_scorer.set_score_request(sample_weight=False),
            "weighted": mpr_scorer,
        }
        weights, rows = np.arange(60.0), np.arange(60)
        scores = cross_validate(
            model,
            X,
            scoring=scoring,
            cv=[(rows, rows)],
            params={"sample_weight": weights},
        )
    model.fit(X, sample_weight=weights)
    assert scores["test_plain"] == mpr_scorer(model, X) != scores["test_weighted"]


def test_a_huge_basket_is_refused_only_when_each_item_is_held_out():
    X = np.tri(2, 20_000, 19_000)
    model = CooccurrenceBaseline().fit(np.eye(2, 20_000))
    with pytest.raises(ValueError, match="limit is 8,000"):
        mpr_scorer(model, X)
    assert 0 < mpr_scorer(model, X, missing="any") < 100


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"missing": "all"}, "missing must be"),
        ({"random_state": "a"}, "random_state"),
        ({"sample_weight": [1]}, "shape"),
        ({"sample_weight": [1, 0, 0]}, "sample_weight of 0"),
    ],
)
def test_a_bad_protocol_is_an_error(protocol, message):
    with pytest.raises(ValueError, match=message):
        mpr_scorer(PopularityBaseline().fit(np.tri(3)), np.tri(3), **protocol)


@pytest.mark.parametrize(
    ("Model", "options"),
    [(BasketRecommender, {"random_state": 0}), (HistoryBaseline, {})],
)
def test_the_ranks_of_orders_are_those_of_decision_function(Model, options):
    orders = make_orders(700, n_customers=20, n_items=36, random_state=0)
    model = Model(**options).fit(orders[:650])
    # Of two items, each cart is one of the two that missing="one" tries.
    test = [order[:2] for order in orders[600:] if len(order) > 1]
    percentiles = []
    for side in 0, 1:
        scores = model.decision_function([order[side : side + 1] for order in test])
        is_held_out = np.array([model.items_ == order[1 - side] for order in test])
        bars = scores[is_held_out][:, None]
        places = (scores > bars).sum(axis=1) + ((scores == bars).sum(axis=1) - 1) / 2
        percentiles.append(100 - 100 * places / (len(model.items_) - 1))
    each = evaluate_each_basket(model, test)["mpr"]
    assert_allclose(each, np.mean(percentiles, axis=0))
    each = evaluate_each_basket(model, test, missing="any")["mpr"]
    assert np.isclose(each, percentiles).any(axis=0).all()

"""The metrics and baselines against the protocol, done one item at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer

from skdpp import BasketEncoder, BasketRecommender, LowRankDPP
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion, make_precision_at_k_scorer, mpr_scorer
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


def figures(estimator, X):
    return list(evaluate_completion(estimator, X, ks=KS).values())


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


@pytest.mark.parametrize("n_missions", [1, 40])
def test_pruned_ranks_equal_dense_ranks(n_missions):
    model = oracles.planted(1500, 12, n_missions, spread=2)
    X = sparse.csr_matrix(oracles.random_baskets(200, 1500, density=0.008))
    assert_allclose(
        figures(model, X), figures(Outside(model.decision_function), X), rtol=1e-12
    )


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


def test_every_wrapping_gives_the_same_figures(baskets):
    train, test = baskets[:400], [[*basket, "caviar"] for basket in baskets[400:]]
    plain = make_pipeline(BasketEncoder(), LowRankDPP(3, random_state=0)).fit(train)
    expected, grid = figures(plain, test), {"lowrankdpp__alpha": [1.0]}
    for wrapped in [
        GridSearchCV(plain, grid, cv=2),
        FrozenEstimator(plain),
        make_pipeline(FrozenEstimator(plain[0]), LowRankDPP(3, random_state=0)),
        make_pipeline(FunctionTransformer(), "passthrough", plain),
        make_pipeline(BasketEncoder(), Binarizer(), LowRankDPP(3, random_state=0)),
        make_pipeline(BasketEncoder(), GridSearchCV(plain[-1], {"alpha": [1.0]}, cv=2)),
        make_pipeline(BasketEncoder(), Outside(plain[-1].decision_function)),
    ]:
        assert_allclose(figures(wrapped.fit(train, None), test), expected)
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
        assert_allclose(figures(model, [["gin", "rum"]]), 0)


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

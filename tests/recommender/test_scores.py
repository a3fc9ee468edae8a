"""Scores follow their formulas, and every way to ask for them agrees."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skdpp import LowRankDPP
from skdpp._data.carts import draw_carts
from skdpp._data.encoding import encode
from skdpp._data.vocabulary import Vocabulary
from skdpp.metrics import evaluate_completion, make_mpr_scorer
from tests.learners import oracles as dpp
from tests.recommender import oracles
from tests.recommender.shop import (
    CARTS,
    TEST,
    TRAIN,
    edited,
    items_of,
    plain,
    recommender,
)

pytestmark = pytest.mark.filterwarnings("error")

SOME = TEST[:25]


@pytest.fixture(scope="module")
def cancelling(plain_model):
    """A model whose pair weights have both signs, and often sum to exactly 0."""
    model, shape = deepcopy(plain_model), plain_model.pair_weights_.shape
    values = [0, 1 / 8, -1 / 8, 1 / 256, -1 / 256]
    weights = np.random.default_rng(0).choice(values, shape, p=[0.6] + [0.1] * 4)
    np.fill_diagonal(weights, 0)
    model.pair_weights_ = sparse.csr_matrix(weights, dtype=np.float32)
    model.blend_, model.rivalry_ = np.array([0.05, 0.3, 0.4, 0.7]), 0.8
    return model


def assert_follows_the_formula(model):
    carts = [*SOME, ["penne"], model.items_[:40].tolist()]
    rows = model.encoder_.transform(carts)
    expected = [oracles.probabilities(model, row.indices) for row in rows]
    assert_allclose(model.decision_function(carts), expected, rtol=1e-7)


def assert_lists_are_the_best_scores(model):
    answers = model.decision_function(CARTS), model.recommend(CARTS, 30)
    for dense, listed, best in zip(*answers, model.predict(CARTS), strict=True):
        by_item, scores = dict(zip(model.items_, dense, strict=True)), dict(listed)
        assert_allclose(list(scores.values()), -np.sort(-dense)[:30], rtol=1e-9)
        assert_allclose(list(scores.values()), list(map(by_item.get, scores)), 1e-9)
        assert best == listed[0][0]


def assert_ranks_follow_the_protocol(model):
    figures = []
    for order in SOME:

        def decide(row, order=order):
            cart = order[:0] + model.items_[row > 0].tolist()
            return model.decision_function([cart])[0]

        if len(order) > 1:
            row = model.encoder_.transform([order]).toarray()
            figures.append(dpp.completion_figures(decide, row, [1, 10]))
    found = evaluate_completion(model, SOME, ks=[1, 10], missing="one")
    assert_allclose(list(found.values()), np.mean(figures, axis=0))


def test_scores_are_the_dpp_plus_the_lift(plain_model):
    assert plain_model.pair_weights_.min() < 0 < plain_model.pair_weights_.max()
    assert_follows_the_formula(plain_model)


def test_lifts_that_cancel(cancelling):
    X, weights = cancelling.encoder_.transform(SOME), cancelling.pair_weights_
    assert ((X @ abs(weights)).toarray()[(X @ weights).toarray() == 0]).any()
    assert_follows_the_formula(cancelling)
    assert_lists_are_the_best_scores(cancelling)
    assert_ranks_follow_the_protocol(cancelling)


@pytest.mark.parametrize("missing", ["any", "one"])
def test_a_single_dpp_follows_the_formula_too(missing):
    model = recommender(estimator=LowRankDPP(4), missing=missing)
    assert_follows_the_formula(model.fit(plain(TRAIN[:1500])))


def test_with_no_lift_and_one_item_missing_it_is_the_dpp():
    model = recommender(missing="one", pair_lift=False).fit(plain(TRAIN[:1500]))
    expected = model.estimator_.decision_function(model.encoder_.transform(SOME))
    assert_allclose(model.decision_function(SOME), expected, rtol=1e-9)


def test_rows_are_probabilities_over_the_items_not_in_the_cart(each_model):
    carts = [*CARTS, TEST[0][:0] + each_model.items_[1:].tolist()]
    scores = each_model.decision_function(carts)
    assert_allclose(scores.sum(axis=1), 1, rtol=1e-9)
    assert (np.sign(scores) == 1 - each_model.encoder_.transform(carts).toarray()).all()


def test_lists_are_the_best_scores(each_model):
    assert_lists_are_the_best_scores(each_model)


def test_a_cart_is_scored_alike_alone_and_in_company(each_model):
    for cart, listed in zip(CARTS, each_model.recommend(CARTS), strict=True):
        alone = each_model.recommend([cart])[0]
        assert items_of(alone) == items_of(listed)
        assert dict(alone) == pytest.approx(dict(listed), rel=1e-9)


def test_ranks_of_one_missing_item(each_model):
    assert_ranks_follow_the_protocol(each_model)


def test_ranks_of_the_rest_of_a_cart(each_model):
    orders, labels = [order for order in TEST if len(order) > 1], each_model.items_
    baskets = encode(orders, Vocabulary(labels)).baskets
    drawn = draw_carts(baskets, 0, np.random.default_rng(0))
    in_cart, in_rest = (
        part.to_matrix(len(labels)).toarray() > 0 for part in (drawn.carts, drawn.rests)
    )
    held = iter(in_cart)
    carts = edited(orders, items=lambda order: labels[next(held)])
    scores = each_model.decision_function(carts)
    tenth = np.sort(scores)[:, [-10]]
    expected = 100 * np.mean((scores >= tenth).mean(axis=1, where=in_rest))
    found = evaluate_completion(each_model, orders, ks=[10], missing="any")
    assert found["p@10"] == pytest.approx(expected)


def test_score_follows_missing(each_model):
    scorer = make_mpr_scorer(missing=each_model.missing)
    assert each_model.score(TEST) == scorer(each_model, TEST)


@pytest.mark.parametrize("row", [1, 3, 7, 26, 28, 29])
def test_explain_gives_ratios_of_scores(each_model, row):
    cart = CARTS[row]
    item = each_model.predict([cart])[0]

    def score(**fields):
        scores = each_model.decision_function(edited([cart], **fields))[0]
        return scores[each_model.items_.tolist().index(item)]

    reasons = each_model.explain(cart, item)
    factors = {held: score() / score(items=set(cart) - {held}) for held in cart}
    assert reasons.score == pytest.approx(score())
    assert reasons.factors == pytest.approx(factors)
    assert reasons.customer_factor == pytest.approx(score() / score(customer=None))
    assert list(reasons.factors.values()) == sorted(reasons.factors.values())[::-1]

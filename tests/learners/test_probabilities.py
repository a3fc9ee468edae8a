"""Fitted kernels against enumeration and dense formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.learners import oracles
from tests.learners.oracles import LEARNERS, planted, random_baskets


@pytest.fixture(scope="module", params=LEARNERS)
def model(request):
    return oracles.learner(request.param).fit(random_baskets(300, 7))


def test_probabilities_match_determinants_and_sum_to_one(model):
    subsets, law = oracles.enumerate_law(model)
    assert_allclose(model.score_samples(subsets), np.log(law), atol=1e-7)
    assert_allclose(np.exp(model.score_samples(subsets)).sum(), 1, atol=1e-9)


def test_next_item_is_proportional_to_the_grown_basket(model):
    subsets = oracles.all_subsets(7)
    expected = [oracles.next_item_probabilities(model, row) for row in subsets]
    assert_allclose(model.decision_function(subsets), expected, rtol=1e-6)


def test_marginals_match_enumeration(model):
    subsets, law = oracles.enumerate_law(model)
    assert_allclose(model.marginals(), law @ subsets, rtol=1e-7)
    weights = law * (subsets @ subsets.T == subsets.sum(axis=1)[:, None])
    expected = weights @ subsets / weights.sum(axis=1)[:, None]
    assert_allclose(model.marginals(subsets), expected, rtol=1e-6)


@pytest.mark.parametrize("size", [None, 2, 3, 5, 7])
@pytest.mark.parametrize("given_items", [[], [4], [5, 1]])
def test_draws_follow_the_law(model, size, given_items):
    subsets, law = oracles.enumerate_law(model)
    law = law * subsets[:, given_items].all(axis=1)
    if size is not None:
        law *= subsets.sum(axis=1) == size
    drawn = model.sample(6000, size=size, given=given_items, random_state=1)
    oracles.assert_follows(law, drawn.toarray())


@pytest.mark.parametrize("size", [None, 0, 1, 4])
def test_draws_from_very_different_missions(size):
    model = planted(6, 2, n_missions=3)
    model.qualities_ = model.qualities_ * np.array([[0.01], [1], [30]])
    subsets, law = oracles.enumerate_law(model)
    if size is not None:
        law *= subsets.sum(axis=1) == size
    drawn = model.sample(20000, size=size, random_state=0).toarray()
    oracles.assert_follows(law, drawn)
    oracles.assert_follows(law, drawn[:2000])


def test_mission_probabilities_follow_bayes_rule():
    model = planted(6, 2, n_missions=4)
    subsets, law = oracles.enumerate_law(model)
    joint = np.exp(
        [
            oracles.log_probabilities(np.array([weight]), kernel[None], subsets)
            for weight, kernel in zip(*oracles.dense_kernels(model), strict=True)
        ]
    )
    assert_allclose(model.mission_probabilities(subsets), (joint / law).T, atol=1e-12)
    assert_allclose(
        model.mission_marginals(), joint @ subsets / model.weights_[:, None]
    )


@settings(max_examples=25)
@given(
    n_items=st.integers(1, 30),
    rank=st.integers(0, 20),
    n_missions=st.sampled_from([1, 3, 17]),
    density=st.floats(0, 1),
    seed=st.integers(0, 100),
)
def test_any_kernel_matches_dense_formulas(n_items, rank, n_missions, density, seed):
    model = planted(n_items, rank, n_missions, seed)
    X = random_baskets(4, n_items, seed, density)
    expected = oracles.log_probabilities(*oracles.dense_kernels(model), X)
    assert_allclose(model.score_samples(X), expected, atol=1e-8)
    expected = np.array([oracles.next_item_probabilities(model, row) for row in X])
    assert_allclose(model.decision_function(X), expected, rtol=1e-7)
    indices, scores = model.recommend(X, n_items)
    assert_allclose(np.nan_to_num(scores), -np.sort(-expected), rtol=1e-7)
    assert_array_equal(indices < 0, np.isnan(scores))


@pytest.mark.parametrize("n_missions", [1, 40])
@pytest.mark.parametrize("k", [1, 10, 700])
def test_pruned_lists_equal_sorted_dense_scores(n_missions, k):
    model = planted(1500, 12, n_missions, spread=2)
    X = sparse.csr_matrix(random_baskets(40, 1500, density=0.008))
    dense = model.decision_function(X)
    indices, scores = model.recommend(X, k)
    assert_array_equal(indices, np.argsort(-dense, axis=1, kind="stable")[:, :k])
    assert_allclose(scores, np.take_along_axis(dense, indices, axis=1), rtol=1e-9)
    assert_array_equal(model.predict(X), indices[:, 0])


def test_filters_choose_among_unchanged_scores():
    model = planted(400, 5, 3)
    X, per_row = random_baskets(30, 400, density=0.02), random_baskets(30, 400, seed=1)
    dense, candidates = model.decision_function(X), np.arange(3, 400, 7)
    for options, allowed in [
        ({"candidates": candidates}, np.isin(np.arange(400), candidates)),
        ({"exclude": set(range(200))}, np.arange(400) >= 200),
        ({"exclude": sparse.csr_matrix(per_row)}, per_row == 0),
        ({"candidates": [1, 2, 2, 3], "exclude": [2]}, np.isin(np.arange(400), [1, 3])),
        ({"exclude": per_row.tolist()}, per_row == 0),
        ({"candidates": []}, np.zeros(400, bool)),
    ]:
        indices, scores = model.recommend(X, 5, **options)
        best = -np.sort(-dense * allowed)[:, :5]
        assert_allclose(np.nan_to_num(scores), best, rtol=1e-9)
        assert_array_equal(indices < 0, best == 0)
    assert_array_equal(model.predict(X), dense.argmax(axis=1))


def test_completion_is_greedy(model):
    X = oracles.all_subsets(7)[::5].astype(float)
    for basket, added in zip(X.copy(), model.complete(X, 9), strict=True):
        for item in added:
            best = oracles.next_item_probabilities(model, basket)
            assert item == (best.argmax() if best.any() else -1)
            basket[item] = 1


def test_each_mission_is_a_dpp_and_the_mixture_is_none():
    model, subsets = planted(5, 2, n_missions=3), oracles.all_subsets(5)
    for c, kernel in enumerate(oracles.dense_kernels(model)[1]):
        assert_allclose(
            model.mission_dpp(c).log_prob(list(map(np.flatnonzero, subsets))),
            oracles.log_probabilities(np.ones(1), kernel[None], subsets),
        )
    assert not hasattr(model, "dpp_")
    for bad in -1, 3, 0.5:
        with pytest.raises(ValueError, match="c must"):
            model.mission_dpp(bad)

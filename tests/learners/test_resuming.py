"""Fits that go on from an earlier one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skdpp import BasketEncoder, MixtureDPP
from skdpp._data.baskets import Baskets
from skdpp._estimators.learner import train_learner
from skdpp._fit.data import TrainingSet, WeightedBaskets
from skdpp.datasets import make_baskets
from skdpp.metrics import make_precision_at_k_scorer
from tests.learners.oracles import learner, random_baskets

precision = make_precision_at_k_scorer(10)


def training_set(X):
    X = sparse.csr_matrix(X)
    return TrainingSet(Baskets.of_matrix(X), np.ones(X.shape[0]), X.shape[1])


def shop(n_baskets, seed=0):
    baskets = make_baskets(n_baskets, n_items=60, random_state=seed)
    return BasketEncoder().fit_transform(baskets)


@pytest.mark.parametrize("name", ["low-rank", "no-diagonal", "dynamic", "mixture"])
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("is_chunk", [True, False])
def test_the_catalogue_may_grow_but_not_shrink(name, first, is_chunk):
    X = random_baskets(1000, 15, density=0.05)
    model = getattr(learner(name), first)(X[:500, :12])
    train_learner(model, training_set(X[500:]), resumes=True, is_chunk=is_chunk)
    assert model.n_features_in_ == 15
    recent, found = X[500:, 12:].mean(axis=0), model.marginals()[12:]
    overall = recent / 2 if is_chunk else recent
    # A streamed mixture heeds its latest chunks more than the others.
    highest = recent if name == "mixture" else overall
    assert ((overall - 0.02 < found) & (found < highest + 0.02)).all()
    with pytest.raises(ValueError, match="more items"):
        train_learner(model, training_set(X[:, :14]), resumes=True, is_chunk=is_chunk)


def test_many_small_chunks_after_a_fit_do_no_harm():
    X = shop(7000)
    model, test = MixtureDPP(16, random_state=0).fit(X[:3000]), X[6000:]
    before = model.score(test)
    for start in range(3000, 6000, 20):
        model.partial_fit(X[start : start + 20])
    assert model.score(test) > before - 0.02


def test_a_sorted_stream_is_nearly_as_good_as_a_shuffled_one():
    shops = [shop(3300, seed) for seed in range(3)]
    train = sparse.block_diag([X[:3000] for X in shops], format="csr")
    test = sparse.block_diag([X[3000:] for X in shops], format="csr")

    def stream(rows):
        model = MixtureDPP(random_state=0)
        for chunk in np.split(rows, 18):
            model.partial_fit(train[chunk])
        return precision(model, test)

    shuffled = stream(np.random.default_rng(0).permutation(9000))
    assert stream(np.arange(9000)) > 0.9 * shuffled


def test_a_thinned_sample_is_bounded_and_unbiased():
    weights = np.array([0.1, 0.5, 1, 1, 2, 20])
    whole = WeightedBaskets(Baskets.of_matrix(sparse.eye(6, format="csr")), weights)
    rng = np.random.default_rng(0)
    samples = [whole.thinned(4, rng) for _ in range(4000)]
    assert max(len(sample.weights) for sample in samples) <= 4
    totals = sum(np.bincount(s.baskets.items, s.weights, 6) for s in samples)
    assert_allclose(totals / 4000, weights, atol=0.15)


@pytest.mark.parametrize(
    ("part", "name", "damage"),
    [
        ("reservoir", "items", lambda items: items + 100),
        ("reservoir", "starts", lambda starts: starts * 2),
        ("reservoir", "weights", lambda weights: np.tile(weights, 2)),
        ("popularity", "counts", lambda counts: counts[:3]),
    ],
)
def test_a_damaged_model_is_refused_before_compiled_code_sees_it(part, name, damage):
    X = random_baskets(50, 6)
    model = pickle.loads(pickle.dumps(learner("low-rank").partial_fit(X)))
    model._memory[part][name] = damage(model._memory[part][name])
    with pytest.raises(ValueError, match=r"damaged|disagree"):
        model.partial_fit(X)

"""Learners find the structure that was planted."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp.baselines import PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import mpr_scorer
from tests.learners import oracles
from tests.learners.oracles import LEARNERS, learner


def draw_by_enumeration(truth, n_baskets):
    subsets, law = oracles.enumerate_law(truth)
    return subsets[np.random.default_rng(0).choice(len(law), n_baskets, p=law)]


def divergence(truth, model):
    subsets, law = oracles.enumerate_law(truth)
    return law @ (np.log(law) - model.score_samples(subsets))


@pytest.mark.parametrize("name", ["low-rank", "nce", "dynamic", "explicit", "product"])
def test_a_planted_kernel_is_recovered(name):
    truth = oracles.planted(8, 2, spread=0.3, seed=1)
    truth.diagonal_ = truth.diagonal_ / 4
    X = draw_by_enumeration(truth, 50_000)
    # Negatives add noise, which the steps need longer to average out.
    model = (learner(name) if name == "low-rank" else learner(name, tol=0)).fit(X)
    share = 0.03 if name == "low-rank" else 0.2
    assert divergence(truth, model) < share * divergence(
        truth, PopularityBaseline().fit(X)
    )
    # Baskets identify the squares of a kernel's entries, but not their signs.
    fitted, planted = (oracles.dense_kernels(m)[1] ** 2 for m in (model, truth))
    assert np.linalg.norm(fitted - planted) < (0.1 + share) * np.linalg.norm(planted)


@pytest.mark.parametrize(("n_items", "scale"), [(100, 0.12), (200, 0.09)])
def test_a_fit_at_the_true_rank_escapes_local_optima(n_items, scale):
    truth = oracles.planted(n_items, 10)
    truth.components_ = np.random.default_rng(0).normal(size=(n_items, 10)).T * scale
    truth.diagonal_ = np.full(n_items, 1e-6)
    X = truth.sample(23_000, random_state=0)
    train, test = X[:20_000], X[20_000:]
    model = LowRankDPP(10, random_state=0).fit(train)
    low, found, high = (
        mpr_scorer(m, test) for m in (PopularityBaseline().fit(train), model, truth)
    )
    assert model.converged_
    assert found - low > 0.8 * (high - low)


def test_no_epochs_go_to_a_search_on_few_baskets():
    X = BasketEncoder().fit_transform(make_baskets(200, n_items=30, random_state=0))
    assert LowRankDPP(4, random_state=0).fit(X).n_iter_ < 40


def test_more_starts_keep_the_lowest_loss():
    X = oracles.random_baskets(300, 12)

    def losses(n_init):
        models = [learner("mixture", n_init=n_init, random_state=s) for s in range(4)]
        return np.array([model.fit(X).loss_curve_[-1] for model in models])

    one, four = losses(1), losses(4)
    assert (four <= one).all()
    assert (four < one).any()


def test_the_popularity_penalty_acts_as_a_pseudo_count():
    X = np.zeros((10_000, 3))
    X[:4, 0] = X[:19, 1] = X[:99, 2] = 1
    counts = X.sum(axis=0) + 1
    for alpha in 0, 1, 10:
        model = LowRankDPP(0, alpha=alpha, random_state=0).fit(X)
        assert_allclose(
            model.diagonal_ * 10_000, counts**2 / (counts + alpha), rtol=0.03
        )


@pytest.fixture(scope="module")
def shop():
    baskets, truth = make_baskets(6000, n_items=90, random_state=0, return_truth=True)
    encoder = BasketEncoder().fit(baskets)
    X = encoder.transform(baskets)
    return X[:5000], X[5000:], encoder.items_, truth


def test_planted_missions_are_recovered(shop):
    train, test, items, truth = shop
    model = MixtureDPP(8, random_state=0).fit(train)
    found = [set(items[row]) for row in model.mission_items(8)]
    assert all(any(top <= set(mission) for top in found) for mission in truth.missions)
    planted = [np.argmax([len(top & set(m)) for m in truth.missions]) for top in found]
    guesses = (model.mission_probabilities(test) @ np.eye(5)[planted]).argmax(axis=1)
    assert np.mean(guesses == truth.basket_missions[5000:]) > 0.9


@pytest.mark.parametrize("n_baskets", [600, 1500])
def test_a_mixture_learns_substitutes_from_few_baskets(shop, n_baskets):
    train, test = shop[0][:n_baskets], shop[1]
    default, unrepelled = (
        MixtureDPP(random_state=0, **options).fit(train).score(test)
        for options in ({}, {"n_components": 0})
    )
    assert default > unrepelled + 0.3


def test_one_pass_learns_most_of_a_mixtures_substitutes(shop):
    train, test = shop[:2]
    streamed = MixtureDPP(random_state=0)
    for start in range(0, 5000, 1000):
        streamed.partial_fit(train[start : start + 1000])
    high, low = (
        MixtureDPP(n_components=rank, random_state=0).fit(train).score(test)
        for rank in (8, 0)
    )
    assert streamed.score(test) > (high + low) / 2


@pytest.mark.parametrize("name", LEARNERS)
def test_ten_times_the_epochs_ruins_nothing(shop, name):
    train, test = shop[0][:1000], shop[1]
    usual = learner(name).fit(train)
    long = learner(name, tol=0, max_iter=10 * usual.n_iter_).fit(train)
    assert mpr_scorer(long, test) > mpr_scorer(usual, test) - 1
    assert long.score(test) > usual.score(test) * 1.02


@pytest.mark.parametrize("name", ["low-rank", "dynamic", "nce", "mixture"])
def test_a_stream_keeps_its_size_and_counts_each_basket_once(shop, name):
    train, model, sizes = shop[0], learner(name), []
    for _ in range(4):
        for start in range(0, 5000, 1000):
            model.partial_fit(train[start : start + 1000])
        sizes.append(len(pickle.dumps(model)))
    # The reservoir is full after one pass, though its baskets vary in size.
    assert sizes[-1] == pytest.approx(sizes[0], rel=0.03)
    assert_allclose(model.marginals(), np.ravel(train.mean(axis=0)), atol=0.02)


def test_a_stream_learns_items_that_first_come_late():
    model = LowRankDPP(2, random_state=0).partial_fit(
        [[1, 0, 0]] * 50 + [[0, 0, 0]] * 50
    )
    for _ in range(10):
        model.partial_fit([[1, 1, 0], [0, 1, 0], [1, 0, 1], [0, 0, 1]] * 100)
    assert model.marginals([[0, 1, 0]])[0, 2] < 0.1


@pytest.mark.parametrize("negatives", ["explicit", "dynamic"])
def test_given_negatives_part_a_pair_and_spare_the_rest(shop, negatives):
    train, test = shop[:2]
    pairs = (train.T @ train).toarray() * (1 - np.eye(90))
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    feedback = np.eye(90)[[first]] + np.eye(90)[[second]]
    plain = ContrastiveDPP(negatives=negatives, random_state=0).fit(train)
    told = ContrastiveDPP(negatives=negatives, random_state=0).fit(
        train, X_negative=feedback
    )
    before, after = (
        m.decision_function(np.eye(90)[[first]])[0, second] for m in (plain, told)
    )
    assert after < before / 10
    assert_allclose(told.marginals(), plain.marginals(), atol=0.02)
    others = test[np.ravel(test @ feedback.T) < 2]
    assert mpr_scorer(told, others) > mpr_scorer(plain, others) - 2


def test_a_negative_needs_two_items_unless_it_may_lower_qualities():
    X, lone = oracles.random_baskets(300, 4), [[1, 1, 0, 0], [0, 0, 1, 0]]
    with pytest.raises(ValueError, match="Row 1 of X_negative"):
        learner("explicit").fit(X, X_negative=lone)
    model = learner("explicit", calibrate=False).fit(X, X_negative=lone)
    assert model.marginals()[2] < X[:, 2].mean() / 2


def test_negatives_reach_the_learner_through_a_pipeline():
    baskets, feedback = (
        make_baskets(300, n_items=20, random_state=0),
        [["spaghetti", "penne"]],
    )
    encoder = BasketEncoder().fit(baskets)
    encoded = encoder.transform(feedback)
    direct = ContrastiveDPP(random_state=0).fit(
        encoder.transform(baskets), X_negative=encoded
    )
    plain = make_pipeline(BasketEncoder(), ContrastiveDPP(random_state=0))
    with pytest.raises(ValueError, match="transform_input"):
        plain.fit(baskets, contrastivedpp__X_negative=feedback)
    plain.fit(baskets, contrastivedpp__X_negative=encoded)
    assert_allclose(plain[-1].components_, direct.components_)
    with sklearn.config_context(enable_metadata_routing=True):
        dpp = ContrastiveDPP(random_state=0).set_fit_request(X_negative=True)
        routed = make_pipeline(BasketEncoder(), dpp, transform_input=["X_negative"])
        routed.fit(baskets, X_negative=feedback)
    assert_allclose(routed[-1].components_, direct.components_)


@pytest.mark.parametrize("scoring", [None, mpr_scorer])
def test_grid_search_in_a_pipeline(scoring):
    baskets = make_baskets(400, n_items=30, random_state=0)
    pipeline = make_pipeline(BasketEncoder(), ContrastiveDPP(4, random_state=0))
    grid = {
        "contrastivedpp__alpha": [0.1, 10],
        "contrastivedpp__negative_ratio": [0, 0.5, 4],
    }
    one, two = (
        GridSearchCV(
            pipeline, grid, scoring=scoring, cv=2, n_jobs=n, error_score="raise"
        )
        .fit(baskets)
        .cv_results_["mean_test_score"]
        for n in (1, 2)
    )
    assert len(set(one)) == 6
    assert_allclose(one, two, rtol=1e-12)


def test_a_stream_keeps_the_weights_of_its_chunks_in_proportion():
    model = LowRankDPP(0, random_state=0)
    model.partial_fit([[1, 0]] * 100, sample_weight=np.full(100, 0.1))
    model.partial_fit([[0, 1]] * 100, sample_weight=np.full(100, 0.9))
    assert_allclose(model.marginals(), [0.1, 0.9], atol=0.02)


@pytest.mark.parametrize("name", ["low-rank", "mixture"])
def test_a_long_tail_keeps_its_mass(name):
    X = BasketEncoder().fit_transform(
        make_baskets(1000, n_items=20_000, random_state=0)
    )
    size = learner(name).fit(X).marginals().sum()
    assert size == pytest.approx(X.nnz / 1000, rel=0.1)

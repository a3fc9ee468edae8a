import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skdpp import NCEDPP, BasketRecommender, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp._data.baskets import Baskets
from skdpp._fit.data import TrainingSet
from skdpp._signals import pairs as lift
from skdpp.baselines import PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion, mpr_scorer
from tests.learners import oracles

pytestmark = pytest.mark.filterwarnings("error")

BASKETS, TRUTH = make_baskets(8300, random_state=0, return_truth=True)
TRAIN, TEST = BASKETS[:8000], BASKETS[8000:]


@pytest.fixture(scope="module")
def model():
    return BasketRecommender(random_state=0).fit(TRAIN)


def test_scores_are_the_dpp_plus_the_lift(model):
    X = model.encoder_.transform(TEST)
    sizes, lifts = (
        np.asarray(X.sum(axis=1), float),
        X.toarray() @ model.pair_weights_.toarray().astype(float),
    )
    a, b, s, u = model.blend_
    expected = (
        model.estimator_.decision_function(X)
        + a * lifts / sizes**s
        + b * lifts**2 / sizes**u
    )
    expected[X.nonzero()] = 0
    assert_allclose(
        model.decision_function(TEST),
        expected / expected.sum(axis=1)[:, None],
        rtol=1e-9,
    )


def test_lists_are_the_best_dense_scores(model):
    baskets = [*TEST, [], ["caviar"]]
    for dense, listed, best in zip(
        model.decision_function(baskets),
        model.recommend(baskets),
        model.predict(baskets),
        strict=True,
    ):
        order = np.argsort(-dense, kind="stable")[:10]
        assert [item for item, _ in listed] == model.items_[order].tolist()
        assert_allclose([score for _, score in listed], dense[order], rtol=1e-9)
        assert best == listed[0][0]


def test_figures_follow_the_protocol(model):
    def decide(row):
        return model.decision_function([model.items_[row > 0].tolist()])[0]

    expected = oracles.completion_figures(
        decide, model.encoder_.transform(TEST).toarray(), [1, 10]
    )
    assert_allclose(
        list(evaluate_completion(model, TEST, ks=[1, 10]).values()), expected
    )
    assert model.score(TEST) == mpr_scorer(model, TEST)


def test_nothing_known_gets_popular_items(model):
    counts = np.ravel(model.encoder_.transform(TRAIN).sum(axis=0))
    popular = model.items_[np.argsort(-counts, kind="stable")].tolist()
    for listed in model.recommend([[], ["caviar"], [None]], exclude=popular[:1]):
        assert [item for item, _ in listed] == popular[1:11]
    assert model.complete([[]], 3)[0][0] == popular[0]
    assert evaluate_completion(model, [[popular[0], "caviar"]])["p@1"] == 50


def test_lists_are_filtered_and_never_padded(model):
    listed = model.recommend(
        [["penne"]],
        candidates={"penne", "fusilli", "spaghetti", "caviar"},
        exclude=["fusilli"],
    )
    assert [item for item, _ in listed[0]] == ["spaghetti"]
    assert model.recommend([["penne"]], candidates=["caviar"]) == [[]]
    assert len(model.recommend([["penne"]], k=10**9)[0]) == len(model.items_) - 1
    assert model.complete([model.items_[1:].tolist()], 5) == [[model.items_[0]]]
    assert model.recommend([]) == model.complete([], 2) == []


def test_completion_avoids_substitutes_that_a_list_repeats(model):
    group_of = {item: tuple(group) for group in TRUTH.substitutes for item in group}
    starts = [basket[:1] for basket in TEST]
    completed = [
        len({group_of[item] for item in added}) for added in model.complete(starts, 4)
    ]
    listed = [
        len({group_of[item] for item, _ in row}) for row in model.recommend(starts, 4)
    ]
    assert np.mean(completed) > 3.9 > np.mean(listed)


def test_planted_substitutes_and_missions_are_recovered(model):
    hits = [
        other in group
        for group in TRUTH.substitutes
        for item in group
        for other, _ in model.substitutes(item, 2)
    ]
    assert np.mean(hits) > 0.9
    hits = [
        other in mission
        for mission in TRUTH.missions
        for item in mission
        for other, _ in model.complements(item, 3)
    ]
    assert np.mean(hits) > 0.95


def test_substitute_scores_match_the_marginal_kernel(model):
    weights, kernels = oracles.dense_kernels(model.estimator_)
    column = model.items_.tolist().index("penne")
    marginal = np.eye(len(model.items_)) - np.linalg.inv(
        kernels + np.eye(len(model.items_))
    )
    p = PopularityBaseline().fit(model.encoder_.transform(TRAIN)).frequencies_
    expected = dict(
        zip(
            model.items_,
            weights @ marginal[:, column] ** 2 / np.sqrt(p * p[column]),
            strict=True,
        )
    )
    for item, score in model.substitutes("penne"):
        assert score == pytest.approx(expected[item])


def test_the_lift_finds_a_pair_that_one_dpp_cannot():
    baskets = [
        [*basket, "printer", "cartridge"] if row % 100 == 0 else basket
        for row, basket in enumerate(TRAIN)
    ]
    for pair_lift in True, False:
        model = BasketRecommender(
            LowRankDPP(2), pair_lift=pair_lift, random_state=0
        ).fit(baskets)
        assert (model.predict([["printer"]]) == ["cartridge"]) == pair_lift


def test_pair_weights_are_a_non_negative_ridge_regression():
    X = oracles.random_baskets(400, 9)
    X[:, 1:4] = np.maximum(X[:, 1:4], X[:, :1] * oracles.random_baskets(400, 3, 1, 0.5))
    matrix = sparse.csr_matrix(X)
    data = TrainingSet(Baskets.of_matrix(matrix), np.ones(400), 9)
    chance = np.outer(X.sum(axis=0), X.sum(axis=0)) / 400
    scatter, expected = X.T @ X - chance, np.zeros((9, 9))
    surplus = (scatter - 0.4 * np.sqrt(chance + 1)) * (1 - np.eye(9))
    for target in np.flatnonzero(surplus.max(axis=0) > 0):
        used = surplus[:, target] > 0
        root = np.linalg.cholesky(scatter[used][:, used] + 10 * np.eye(used.sum()))
        expected[used, target] = optimize.nnls(
            root.T, np.linalg.solve(root, surplus[used, target])
        )[0]
    assert expected.max() > 0.2
    assert_allclose(lift.fit_pair_weights(data, None).toarray(), expected, atol=2e-4)


@pytest.mark.parametrize(
    "learner", [LowRankDPP(3), ContrastiveDPP(3), NCEDPP(3), MixtureDPP(4)], ids=repr
)
def test_any_learner_serves_and_is_left_alone(learner):
    model = BasketRecommender(learner, random_state=0).fit(TRAIN[:1000])
    assert type(model.estimator_) is type(learner)
    assert not hasattr(learner, "components_")
    assert model.score(TEST) > 75


def test_seed_threads_order_and_weights_give_one_model():
    baskets = TRAIN[:600]
    first = BasketRecommender(random_state=3).fit(baskets + baskets[:100])
    second = (
        clone(first)
        .set_params(n_jobs=2)
        .fit(iter(baskets[::-1]), sample_weight=[1] * 500 + [2] * 100)
    )
    assert_array_equal(first.decision_function(TEST), second.decision_function(TEST))


def test_grid_search():
    grid = {"min_frequency": [1, 30], "estimator__n_mixtures": [2, 12]}
    search = GridSearchCV(
        BasketRecommender(MixtureDPP(), random_state=0), grid, cv=2
    ).fit(TRAIN[:1500])
    assert search.best_params_["min_frequency"] == 1
    assert mpr_scorer(search, TEST) == search.score(TEST)


@pytest.mark.parametrize(
    "baskets", [[["tea"]], [["tea"], ["jam"]] * 9, [[1, "1", (2, 3)], []] * 9]
)
def test_tiny_data(baskets):
    model = BasketRecommender(random_state=0).fit(baskets)
    assert {item for item, _ in model.recommend([[]])[0]} == set(model.items_)
    assert_allclose(model.decision_function([[]]).sum(), 1)
    item = model.items_[-1]
    assert item not in dict(model.substitutes(item) + model.complements(item))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(["penne", "fusilli"]), "penne"),
        (lambda model: model.recommend([["penne"]], exclude="fusilli"), "exclude"),
        (
            lambda model: model.recommend([["penne"]], candidates=[["fusilli"]]),
            "candidates",
        ),
        (lambda model: model.recommend([["penne"]], k=0), "k must"),
        (lambda model: model.substitutes("caviar"), "caviar"),
        (lambda model: model.complements(["penne"]), "penne"),
        (lambda model: model.fit([[], []]), "empty"),
        (lambda model: model.fit(TEST, sample_weight=[1]), "sample_weight"),
        (
            lambda model: clone(model).set_params(estimator="mixture").fit(TEST),
            "estimator",
        ),
        (
            lambda model: clone(model).set_params(estimator=LowRankDPP(-1)).fit(TEST),
            "n_components",
        ),
    ],
)
def test_bad_input_is_named_and_the_model_survives(model, call, message):
    before = model.recommend(TEST[:5])
    with pytest.raises(ValueError, match=message):
        call(model)
    assert model.recommend(TEST[:5]) == before


@pytest.mark.parametrize(
    "method", ["recommend", "predict", "decision_function", "score", "substitutes"]
)
def test_unfitted(method):
    with pytest.raises(NotFittedError):
        getattr(BasketRecommender(), method)([["tea"]])


@pytest.mark.parametrize("weight", [2, 30, 0.25, 17.5])
def test_a_common_weight_changes_nothing(weight):
    plain = BasketRecommender(MixtureDPP(4), random_state=0).fit(TRAIN[:600])
    weighted = clone(plain).fit(TRAIN[:600], sample_weight=np.full(600, weight))
    assert_array_equal(weighted.decision_function(TEST), plain.decision_function(TEST))


def test_further_training_of_the_learner_is_served():
    model = BasketRecommender(LowRankDPP(2), pair_lift=False, random_state=0).fit(TEST)
    rare = model.recommend([["penne"]], k=1000)[0][-1][0]
    model.estimator_.partial_fit(model.encoder_.transform([["penne", rare]] * 5000))
    assert model.predict([["penne"]]) == [rare]

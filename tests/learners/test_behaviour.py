"""One suite that every learner has to pass."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import estimator_checks

from skdpp import NCEDPP, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp._fit.trainer import Trainer
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from tests.learners.oracles import LEARNERS, all_subsets, learner, random_baskets

pytestmark = pytest.mark.filterwarnings("error")
every_learner = pytest.mark.parametrize("name", LEARNERS)

X = random_baskets(200, 12)
DEFAULTS = [
    LowRankDPP(),
    LowRankDPP(diagonal=False),
    ContrastiveDPP(),
    ContrastiveDPP(negatives="explicit"),
    ContrastiveDPP(negatives="product"),
    ContrastiveDPP(negatives={"dynamic": 0.9, "explicit": 0.1}),
    NCEDPP(),
    MixtureDPP(),
    PopularityBaseline(),
    CooccurrenceBaseline(),
]


def assert_same_model(first, second):
    assert_array_equal(first.components_, second.components_)
    assert_array_equal(first.diagonal_, second.diagonal_)
    assert_array_equal(
        getattr(first, "qualities_", 0), getattr(second, "qualities_", 0)
    )


@pytest.mark.filterwarnings("default")
@estimator_checks.parametrize_with_checks(DEFAULTS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", DEFAULTS, ids=repr)
def test_feature_names(estimator):
    name = type(estimator).__name__
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


def with_stored_zeros(X):
    matrix = sparse.csr_matrix(X + 1)
    matrix.data -= 1
    return matrix


def with_int64_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = (
        matrix.indices.astype(np.int64),
        matrix.indptr.astype(np.int64),
    )
    return matrix


def unsorted_with_repeats(X):
    matrix = sparse.csr_matrix(X[:, ::-1])
    items = (X.shape[1] - 1 - matrix.indices).repeat(2)
    return sparse.csr_matrix((np.ones(len(items)), items, 2 * matrix.indptr), X.shape)


def read_only(X):
    matrix = sparse.csr_matrix(X)
    for array in matrix.data, matrix.indices, matrix.indptr:
        array.flags.writeable = False
    return matrix


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda X: X > 0,
        lambda X: X * 7.5,
        lambda X: pd.DataFrame(X > 0),
        lambda X: pd.DataFrame(X > 0).astype("boolean"),
        lambda X: pd.DataFrame(X > 0).astype(pd.SparseDtype(bool, False)),
        lambda X: pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(X)),
        *[
            getattr(sparse, f"{kind}_matrix")
            for kind in ("csc", "coo", "lil", "dok", "bsr")
        ],
        with_stored_zeros,
        with_int64_indices,
        unsorted_with_repeats,
        read_only,
    ],
)
def test_every_form_of_matrix_gives_the_same_model(form):
    given_matrix, expected = form(X), learner("low-rank").fit(X)
    before = given_matrix.data.copy() if hasattr(given_matrix, "indptr") else None
    model = learner("low-rank").fit(given_matrix)
    assert_same_model(model, expected)
    assert_array_equal(model.predict(given_matrix), expected.predict(X))
    if before is not None:
        assert_array_equal(given_matrix.data, before)


@every_learner
def test_order_does_not_matter_and_weight_zero_removes_a_row(name):
    weights = np.arange(len(X)) % 3
    kept = np.random.default_rng(0).permutation(np.flatnonzero(weights))
    first = learner(name).fit(X, sample_weight=weights > 0)
    assert_same_model(first, learner(name).fit(X[kept]))


def test_weights_that_sum_to_one_do_not_count_as_one_basket():
    weighted = learner("low-rank").fit(X, sample_weight=np.full(200, 1 / 256))
    assert_same_model(weighted, learner("low-rank").fit(X))


@every_learner
def test_threads_change_no_result(name):
    wide = sparse.random(
        3000,
        30_000,
        density=0.0004,
        format="csr",
        random_state=np.random.default_rng(0),
    )
    one, two = (
        learner(name, n_jobs=n, max_iter=2, tol=0, batch_size=1500).fit(wide)
        for n in (1, 3)
    )
    assert_same_model(one, two)
    assert_array_equal(one.score_samples(wide), two.score_samples(wide))
    assert_array_equal(one.recommend(wide[:500])[1], two.recommend(wide[:500])[1])


@every_learner
@pytest.mark.parametrize(
    "baskets",
    [
        np.zeros((5, 4)),
        np.ones((5, 4)),
        np.ones((1, 1)),
        np.eye(4),
        np.c_[X[:, :3], np.zeros(200)],
    ],
    ids=["empty", "full", "one item", "singletons", "never seen"],
)
@pytest.mark.parametrize("rank", [1, 50])
def test_degenerate_data_gives_a_distribution(name, baskets, rank):
    model = learner(name, n_components=rank, max_iter=300).fit(baskets)
    assert model.components_.shape == (rank, baskets.shape[1])
    subsets = all_subsets(baskets.shape[1])
    scores = model.score_samples(subsets)
    assert np.isfinite(scores).all()
    assert_allclose(np.exp(scores).sum(), 1, atol=1e-8)
    assert_allclose(
        model.decision_function(subsets).sum(axis=1), subsets.min(axis=1) == 0
    )
    assert model.predict(subsets[-1:]) == -1


def test_items_never_seen_are_tied_and_last():
    model = learner("dynamic").fit(np.c_[X, np.zeros((200, 2))])
    scores = model.decision_function(np.eye(14)[:1])[0]
    assert 0 < scores[-1] == scores[-2] < scores[1:-2].min()


def test_a_catalogue_that_dwarfs_the_data_keeps_baskets_small():
    wide = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((200, 50_000))])
    size = LowRankDPP(2, random_state=0).fit(wide).marginals().sum()
    assert size == pytest.approx(X.sum(axis=1).mean(), rel=0.1)


@pytest.mark.parametrize("name", ["dynamic", "explicit", "product", "nce"])
def test_a_ratio_of_zero_is_maximum_likelihood(name):
    assert_same_model(
        learner(name, negative_ratio=0).fit(X), learner("low-rank").fit(X)
    )


@every_learner
def test_convergence_is_detected_or_warned_of(name):
    model = learner(name).fit(X)
    assert model.converged_
    assert model.n_iter_ == len(model.loss_curve_) < model.max_iter
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not learner(name, max_iter=1).fit(X).converged_
    assert learner(name, max_iter=20, tol=0).fit(X).n_iter_ == 20


@pytest.mark.parametrize("name", ["low-rank", "no-diagonal", "mixture"])
def test_warm_start_continues_and_a_plain_fit_does_not(name):
    model = learner(name).fit(X)
    assert_same_model(model, learner(name).fit(X[:50]).fit(X))
    before = model.score_samples(X)
    model.set_params(warm_start=True, max_iter=1, tol=0, learning_rate=1e-9).fit(X)
    assert_allclose(model.score_samples(X), before, atol=1e-3)
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=5).fit(X)


def test_verbose_alone_shows_a_progress_bar(capsys):
    learner("low-rank").fit(X)
    assert capsys.readouterr() == ("", "")
    learner("low-rank", verbose=True).fit(X)
    assert "loss=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        *[("low-rank", "n_components", bad) for bad in (-1, 2.5, "3", None, 10**12)],
        ("no-diagonal", "n_components", 0),
        *[("low-rank", "alpha", bad) for bad in (-1, np.nan, np.inf, "1")],
        ("low-rank", "similarity_penalty", -1),
        ("low-rank", "diagonal", "no"),
        ("low-rank", "max_iter", 0),
        ("low-rank", "n_init", 0),
        ("low-rank", "tol", -1),
        *[("low-rank", "batch_size", bad) for bad in (0, "all", None)],
        *[("low-rank", "learning_rate", bad) for bad in (0, "fast", 1e3, 1e6)],
        ("mixture", "learning_rate", 1e3),
        ("dynamic", "learning_rate", 1e3),
        ("low-rank", "warm_start", None),
        ("low-rank", "n_jobs", 0),
        ("low-rank", "random_state", "seed"),
        ("low-rank", "verbose", "yes"),
        *[
            ("dynamic", "negatives", bad)
            for bad in ("hard", {}, {"product": -1}, {"dynamic": 0}, 3)
        ],
        ("dynamic", "negative_ratio", -1),
        ("dynamic", "negative_weight", 2),
        ("dynamic", "calibrate", "yes"),
        ("nce", "negative_ratio", 1e9),
        *[("mixture", "n_mixtures", bad) for bad in (0, "many", 10**12)],
        ("mixture", "n_panels", 4),
        ("mixture", "mission_penalty", -1),
    ],
)
def test_a_bad_parameter_is_named_and_the_model_survives(name, parameter, value):
    model = learner(name).fit(X)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match=parameter):
        model.set_params(**{parameter: value}).fit(X[:, :5])
    assert_array_equal(model.set_params(n_jobs=None).decision_function(X), before)


def malformed(kind, attribute, position, value):
    matrix = sparse.csr_matrix(X).asformat(kind)
    getattr(matrix, attribute)[position] = value
    return matrix


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (-X, "Negative values"),
        (sparse.csr_matrix(-X), "Negative values"),
        (np.where(X, np.nan, 0), "NaN"),
        (sparse.csr_matrix(np.where(X, np.nan, 0)), "NaN"),
        (pd.DataFrame(np.where(X, 1, np.nan)), "NaN"),
        (X[0], "2D"),
        (X[:0], "0 sample"),
        ([["tea", "jam"], ["milk", "tea"]], "BasketEncoder"),
        ([["tea", "jam"], ["milk"]], "BasketEncoder"),
        ([["1", "2"], ["3", "4"]], "BasketEncoder"),
        ([[1, 2], [3]], "BasketEncoder"),
        ([{"tea"}, {"jam"}], "BasketEncoder"),
        *[
            (malformed(kind, attribute, position, value), "malformed")
            for kind in ("csr", "csc")
            for attribute, position, value in [
                ("indices", 3, 10**6),
                ("indices", 3, -1),
                ("indptr", 3, 10**6),
                ("indptr", -1, 10**6),
                ("indptr", 0, -4),
            ]
        ],
        (malformed("coo", "col", 3, 10**6), "malformed"),
    ],
)
def test_a_bad_matrix_is_refused_by_every_method(bad, message):
    model = learner("low-rank").fit(X)
    before = model.score_samples(X)
    for method in (
        model.fit,
        model.partial_fit,
        model.predict,
        model.score,
        model.marginals,
    ):
        with pytest.raises(ValueError, match=message):
            method(bad)
    assert_array_equal(model.score_samples(X), before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(X, 0), "k must"),
        (lambda model: model.recommend(X, 10**12), "smaller k"),
        (lambda model: model.complete(X, 10**12), "smaller k"),
        (lambda model: model.recommend(X, candidates=[12]), "candidates"),
        (lambda model: model.recommend(X, candidates=[2**32]), "candidates"),
        (lambda model: model.recommend(X, candidates=[True] * 12), "candidates"),
        (lambda model: model.recommend(X, exclude=[-1]), "exclude"),
        (lambda model: model.recommend(X, exclude=[[1], [2, 3]]), "exclude"),
        (lambda model: model.recommend(X, exclude=X[:3]), "exclude"),
        (lambda model: model.sample(given=[0.5]), "given"),
        (lambda model: model.sample(size=13), "size"),
        (lambda model: model.sample(size=1, given=[0, 1]), "size"),
        (lambda model: model.sample(10**12), "limit"),
        (lambda model: model.fit(X, sample_weight=-np.ones(200)), "sample_weight"),
        (lambda model: model.fit(X, sample_weight=1e200), "sample_weight"),
        (lambda model: model.predict(sparse.csr_matrix(X[:, :5])), "5 features"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(learner("low-rank").fit(X))


def test_a_dense_result_too_large_is_refused_with_the_remedy():
    model = PopularityBaseline().fit(sparse.eye(10, 10**6, format="csr"))
    for method in model.decision_function, model.marginals:
        with pytest.raises(ValueError, match=r"limit.*recommend"):
            method(sparse.eye(10**6, format="csr"))


@every_learner
def test_unfitted_learners_say_so(name):
    model = learner(name)
    for call in model.marginals, model.sample, lambda: model.complete(X, 1):
        with pytest.raises(NotFittedError):
            call()


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupted_fit_leaves_the_model_as_it_was(method, monkeypatch):
    model, twin = (learner("mixture", warm_start=True).partial_fit(X) for _ in range(2))
    steps, real_step = iter(range(2)), Trainer._step

    def step_twice(*args):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return real_step(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_step", step_twice)
        getattr(model, method)(X)
    assert_same_model(model.partial_fit(X), twin.partial_fit(X))


@settings(max_examples=40)
@given(
    name=st.sampled_from(sorted(LEARNERS)),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 6)),
    density=st.floats(0, 1),
    rank=st.integers(1, 12),
    alpha=st.sampled_from([0, 0.01, 1, 1000]),
    penalty=st.sampled_from([0, 0.5, 100]),
    batch_size=st.sampled_from(["auto", 1, 7, 1000]),
    method=st.sampled_from(["fit", "partial_fit"]),
)
def test_any_settings_give_a_distribution(
    name, shape, density, rank, alpha, penalty, batch_size, method
):
    model = learner(name, n_components=rank, alpha=alpha, similarity_penalty=penalty)
    model.set_params(batch_size=batch_size, max_iter=10, tol=0)
    getattr(model, method)(random_baskets(*shape, density=density))
    assert_allclose(
        np.exp(model.score_samples(all_subsets(shape[1]))).sum(), 1, atol=1e-8
    )

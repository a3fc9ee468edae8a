import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_blobs
from sklearn.feature_selection import SelectKBest, chi2, f_classif, r_regression
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import skdpp
from skdpp import DPPNystroem, SelectKDiverse
from skdpp._kernel.greedy_landmarks import _keep_best

POINTS = np.random.default_rng(0).random((60, 4))
WINE, CULTIVARS = load_wine(return_X_y=True)


@pytest.mark.filterwarnings("ignore:n_components > n_samples", "ignore:k=10 is greater")
@parametrize_with_checks(
    [
        DPPNystroem(),
        DPPNystroem(n_components=3),
        DPPNystroem(n_components=3, method="dpp"),
        DPPNystroem("precomputed", n_components=3),
        SelectKDiverse(),
        SelectKDiverse(k=1),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [DPPNystroem(n_components=5), SelectKDiverse(k=4)]
)
def test_a_saved_model_gives_the_same_features(estimator, tmp_path):
    expected = estimator.fit_transform(WINE, CULTIVARS)
    estimator.save(tmp_path / "model")
    assert (skdpp.load(tmp_path / "model").transform(WINE) == expected).all()


@pytest.mark.parametrize("method", ["greedy", "dpp"])
@pytest.mark.parametrize(
    ("parameters", "convert"),
    [
        ({"gamma": 2}, np.asarray),
        ({"kernel_params": {"gamma": 2}}, sparse.csr_matrix),
        ({"kernel": "poly", "degree": 2, "coef0": 0.5}, sparse.csc_array),
        ({"kernel": "laplacian"}, np.asarray),
        ({"kernel": lambda x, y: np.minimum(x, y).sum()}, np.asarray),
    ],
)
def test_features_are_those_of_nystroem_on_the_same_landmarks(
    parameters, convert, method
):
    X = convert(POINTS)
    model = DPPNystroem(n_components=8, method=method, random_state=0, **parameters)
    features = model.fit_transform(X)
    peer = Nystroem(n_components=8, **parameters).fit(model.components_).transform(X)
    assert features @ features.T == pytest.approx(peer @ peer.T)
    assert abs(model.components_ - convert(POINTS[model.component_indices_])).max() == 0


def test_precomputed_and_sparse_input_choose_as_dense_rows_do():
    options = {"n_components": 8, "random_state": 0}
    expected = DPPNystroem(**options).fit_transform(POINTS)
    assert DPPNystroem(**options).fit_transform(POINTS + 1e3) == pytest.approx(
        expected, abs=1e-5
    )
    assert DPPNystroem(**options).fit_transform(
        sparse.csr_array(POINTS)
    ) == pytest.approx(expected)
    kernel = rbf_kernel(POINTS)
    model = DPPNystroem("precomputed", **options).fit(kernel)
    assert model.transform(kernel[:5]) == pytest.approx(expected[:5])


def test_each_pivot_takes_most_trace():
    residual = rbf_kernel(POINTS, gamma=3)
    kept, lower = _keep_best(
        residual.copy(), residual @ residual, np.full(60, 1e-10), 10
    )
    assert lower @ lower.T == pytest.approx(residual[np.ix_(kept, kept)])
    for pivot in kept:
        left = {
            row: residual - np.outer(residual[row], residual[row]) / residual[row, row]
            for row in np.flatnonzero(residual.diagonal() > 1e-10)
        }
        assert pivot == min(left, key=lambda row: left[row].trace())
        residual = left[pivot]


def test_drawn_landmarks_follow_the_determinant():
    X = np.array([[0.0], [0.3], [2.0]])
    weights = 1 - rbf_kernel(X)[[1, 0, 0], [2, 2, 1]] ** 2  # By the row left out.
    model = DPPNystroem(
        n_components=2, method="dpp", random_state=np.random.RandomState(0)
    )
    left_out = [3 - model.fit(X).component_indices_.sum() for _ in range(400)]
    assert np.bincount(left_out) / 400 == pytest.approx(
        weights / weights.sum(), abs=0.06
    )


@pytest.mark.parametrize("method", ["greedy", "dpp"])
@pytest.mark.parametrize("X", [POINTS, np.zeros((60, 4))])
def test_a_kernel_of_low_rank_is_reproduced(X, method):
    model = DPPNystroem("linear", n_components=10, method=method, random_state=0)
    features = model.fit_transform(X)
    assert len(set(model.component_indices_)) == 10
    assert features @ features.T == pytest.approx(X @ X.T, abs=1e-6)


@pytest.mark.parametrize("kernel", ["sigmoid", "additive_chi2"])
def test_an_indefinite_kernel_still_gets_its_landmarks(kernel):
    model = DPPNystroem(kernel, n_components=30, random_state=0).fit(POINTS)
    assert len(set(model.component_indices_)) == 30
    product = model.normalization_ @ model.normalization_.T
    values = np.linalg.svd(
        pairwise_kernels(POINTS[model.component_indices_], metric=kernel)
    )[1]
    assert product.trace() == pytest.approx((1 / values).sum(), rel=1e-3)


def test_landmarks_beat_kmeans_seeds_on_uneven_clusters():
    X, _ = make_blobs(4000 // np.arange(1, 21) ** 2, 10, random_state=0)
    ours = DPPNystroem(gamma=0.01, n_components=40, random_state=0).fit(X)
    seeds = kmeans_plusplus(X, 40, random_state=0)[0]
    peer = Nystroem(gamma=0.01, n_components=40).fit(seeds)
    assert (ours.transform(X) ** 2).sum() > (peer.transform(X) ** 2).sum()


@pytest.mark.filterwarnings("ignore")  # Digits have constant pixels.
@pytest.mark.parametrize("diversity", [0.3, 0.8])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("load", [load_digits, load_breast_cancer])
def test_each_feature_has_the_best_score_for_what_is_unexplained(
    load, convert, diversity
):
    X, y = load(return_X_y=True)
    scores, centred, chosen = f_classif(X, y)[0], X - X.mean(axis=0), []
    for _ in range(10):
        span = np.linalg.qr(centred[:, chosen])[0]
        unexplained = (centred - span @ (span.T @ centred)).var(axis=0) / X.var(axis=0)
        chosen.append(np.nanargmax(scores ** (1 - diversity) * unexplained**diversity))
    model = SelectKDiverse(diversity=diversity).fit(convert(X), y)
    assert model.selected_.tolist() == chosen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("score_func", [f_classif, chi2, r_regression])
@pytest.mark.parametrize("k", [0, 5, 63, "all"])
def test_no_diversity_is_select_k_best(score_func, k):
    X, y = load_digits(return_X_y=True)
    ours = SelectKDiverse(score_func, k=k, diversity=0).fit(X, y)
    peer = SelectKBest(score_func, k=k).fit(X, y)
    assert ours.get_support().tolist() == peer.get_support().tolist()
    np.testing.assert_array_equal(ours.scores_, peer.scores_)
    np.testing.assert_array_equal(ours.pvalues_, peer.pvalues_)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_copies_and_constants_come_last_whatever_their_scores(convert):
    a, b, c, d = POINTS.T
    X = np.column_stack([np.full(60, 0.1), a, 1e7 - 3 * a, b, c, 1e-200 * d])
    scores = np.array([9, np.inf, 1e6, -2, np.nan, 0])
    for k in range(1, 6):
        model = SelectKDiverse(lambda X, y: scores, k=k).fit(convert(X))
        assert set(model.selected_) == set([1, 5, 3, 4, 2][:k])


@pytest.mark.parametrize("worst", [0, -1e3, -1e9, -np.inf])
def test_one_bad_score_leaves_the_others_their_weight(worst):
    scores = f_classif(WINE, CULTIVARS)[0]
    expected = SelectKDiverse(k=6).fit(WINE[:, :-1], CULTIVARS).selected_
    model = SelectKDiverse(lambda X, y: np.append(scores[:-1], worst), k=6).fit(WINE)
    assert model.selected_.tolist() == expected.tolist()


def test_scores_that_are_all_negative_are_measured_from_the_lowest():
    scores = f_classif(WINE, CULTIVARS)[0]
    low, high = (
        SelectKDiverse(lambda X, y, by=by: scores - by, k=6).fit(WINE).selected_
        for by in (1e4, scores.min())
    )
    assert low.tolist() == high.tolist()


def test_a_frame_keeps_its_names():
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = SelectKDiverse(k=3).set_output(transform="pandas")
    assert model.fit_transform(X, y).equals(X.iloc[:, np.sort(model.selected_)])
    model = DPPNystroem(n_components=2).set_output(transform="pandas")
    assert list(model.fit_transform(X)) == ["dppnystroem0", "dppnystroem1"]


@pytest.mark.parametrize(
    ("estimator", "parameters", "message"),
    [
        (DPPNystroem, {"method": "best"}, "method must be"),
        (DPPNystroem, {"kernel": "gauss"}, "kernel must be"),
        (DPPNystroem, {"kernel": "precomputed"}, "square"),
        (DPPNystroem, {"kernel": np.dot, "gamma": 1}, "gamma is not for"),
        (DPPNystroem, {"kernel": lambda x, y: np.nan}, "kernel must be finite"),
        (DPPNystroem, {"gamma": -1}, "gamma must be"),
        (DPPNystroem, {"n_components": 0}, "n_components"),
        (SelectKDiverse, {"k": "most"}, "k must be"),
        (SelectKDiverse, {"diversity": 2}, "diversity"),
        (SelectKDiverse, {"score_func": "chi2"}, "callable"),
        (SelectKDiverse, {"score_func": lambda X, y: np.ones(2)}, "one score for each"),
    ],
)
def test_a_refused_fit_leaves_the_model_usable(estimator, parameters, message):
    model = estimator().fit(WINE, CULTIVARS)
    expected, before = model.transform(WINE), model.get_params()
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(WINE[:, 1:], CULTIVARS)
    assert (model.set_params(**before).transform(WINE) == expected).all()

import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skdpp import (
    BasketEncoder,
    BasketRecommender,
    LowRankDPP,
    MixtureDPP,
    ZonotopeSampler,
)
from skdpp.baselines import PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion
from skdpp.plot import (
    ItemSimilarityDisplay,
    LearningCurveDisplay,
    MissionsDisplay,
    PrecisionAtKDisplay,
    WalkDiagnosticsDisplay,
    ZonotopeDisplay,
)
from skdpp.plot.conftest import offscreen_figures  # noqa: F401

plt = pytest.importorskip("matplotlib.pyplot")

BASKETS, TRUTH = make_baskets(3000, n_items=54, random_state=0, return_truth=True)
VECTORS = np.array([[2.0, 1.5, 0.4, -0.6, -1.2], [0.0, 1.0, 1.3, 1.8, 0.7]])
AWKWARD = ["$5 or $6", r"$\nope$", "_hidden", r"50% & a\$"]
ITEM_DISPLAYS = [ItemSimilarityDisplay, MissionsDisplay]


@pytest.fixture(scope="module")
def recommender():
    return BasketRecommender(random_state=0).fit(BASKETS)


@pytest.fixture(scope="module")
def sampler():
    return ZonotopeSampler(random_state=0).fit(VECTORS)


@pytest.fixture
def draw(recommender, sampler):
    """Call any display's ``from_estimator`` on a model that suits it."""
    arguments = {
        PrecisionAtKDisplay: (recommender, BASKETS[:50]),
        WalkDiagnosticsDisplay: (sampler,),
        ZonotopeDisplay: (sampler,),
    }
    return lambda kind, **options: kind.from_estimator(
        *arguments.get(kind, (recommender,)), **options
    )


def small_mixture():
    return MixtureDPP(3, n_components=2, random_state=0)


def contents(texts):
    return [text.get_text() for text in texts]


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, skdpp; skdpp.plot.MissionsDisplay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skdpp.plot" in loaded
    assert "matplotlib" not in loaded


EVERY_DISPLAY = pytest.mark.parametrize(
    "kind",
    [
        *ITEM_DISPLAYS,
        LearningCurveDisplay,
        PrecisionAtKDisplay,
        WalkDiagnosticsDisplay,
        ZonotopeDisplay,
    ],
)


@EVERY_DISPLAY
def test_without_matplotlib_the_error_names_the_extra(kind, draw, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match=r"skdpp\[plot\]"):
        draw(kind)


@EVERY_DISPLAY
def test_draws_on_the_given_axes_and_again_on_new_ones(kind, draw):
    figure, ax = plt.subplots()
    display = draw(kind, ax=ax)
    assert (display.figure_, display.ax_) == (figure, ax)
    assert len(plt.get_fignums()) == 1
    assert display.plot() is display
    assert display.figure_ is not figure
    assert display.ax_.has_data()
    display.figure_.canvas.draw()


def test_learning_curves_share_a_legend(recommender):
    first = LearningCurveDisplay.from_estimator(recommender)
    assert_array_equal(first.line_.get_ydata(), recommender.estimator_.loss_curve_)
    assert first.line_.get_xdata()[0] == 1
    LearningCurveDisplay([3, 2], name="_other").plot(first.ax_)
    LearningCurveDisplay([3, 2]).plot(first.ax_)
    assert contents(first.ax_.get_legend().texts) == ["MixtureDPP", "_other"]


def test_precision_curves_are_the_metrics(recommender):
    popular = make_pipeline(BasketEncoder(), PopularityBaseline()).fit(BASKETS)
    models = {"dpp": recommender, "popular": popular}
    display = PrecisionAtKDisplay.from_estimators(models, iter(BASKETS), ks=[5, 1])
    for line, model in zip(display.lines_, models.values(), strict=True):
        scores = evaluate_completion(model, BASKETS)
        assert_allclose(line.get_xydata(), [[1, scores["p@1"]], [5, scores["p@5"]]])
    unnamed = PrecisionAtKDisplay.from_estimator(popular, BASKETS)
    assert list(unnamed.precisions) == ["PopularityBaseline"]


def test_each_planted_mission_is_shown_once(recommender):
    assert recommender.estimator_.n_panels_ > 1
    display = MissionsDisplay.from_estimator(recommender, n_missions=3)
    shares = np.bincount(TRUTH.basket_missions) / len(BASKETS)
    for planted, share in zip(TRUTH.missions, shares, strict=True):
        found = [set(row) <= set(planted) for row in display.item_names]
        assert_allclose(display.weights[found], [share], atol=0.05)


def test_unmerged_missions_are_those_of_the_model(recommender):
    mixture = recommender.estimator_
    display = MissionsDisplay.from_estimator(mixture, merge_above=1, k=4)
    largest = np.argsort(-mixture.weights_)[:10]
    assert_array_equal(
        display.item_names.astype(int), mixture.mission_items(4)[largest]
    )


def test_links_join_planted_substitutes(recommender):
    display = ItemSimilarityDisplay.from_estimator(recommender)
    name_at = {text.get_position(): text.get_text() for text in display.texts_}
    assert len(name_at) == 36
    assert len(display.links_) >= 24
    for link in display.links_:
        ends = {name_at[tuple(end)].replace("\n", " ") for end in link.get_xydata()}
        assert any(ends <= set(group) for group in TRUTH.substitutes)


def test_similarity_is_the_shortfall_of_a_pair_over_its_frequencies():
    X = BasketEncoder().fit_transform(BASKETS)
    model = LowRankDPP(random_state=0).fit(X)
    alone = model.marginals()
    both = alone[:, None] * model.marginals(np.eye(54))
    expected = (np.outer(alone, alone) - both) / np.sqrt(np.outer(alone, alone))
    np.fill_diagonal(expected, 0)
    display = ItemSimilarityDisplay.from_estimator(model, items=range(54))
    assert expected.max() > 0.01
    assert_allclose(display.similarity, expected, atol=1e-9)


def test_long_names_on_the_map_do_not_overlap(recommender):
    names = [f"a product with quite a long name {i}" for i in range(54)]
    display = ItemSimilarityDisplay.from_estimator(recommender, item_names=names)
    display.figure_.canvas.draw()
    boxes = [text.get_window_extent() for text in display.texts_]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_large_catalogue_is_mapped_without_its_pairs():
    n_items = 30_000
    X = sparse.random(500, n_items, 2e-4, random_state=np.random.default_rng(0))
    model = LowRankDPP(4, max_iter=2, tol=0, random_state=0).fit(X)
    tracemalloc.start()
    try:
        display = ItemSimilarityDisplay.from_estimator(model, max_items=10)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert display.similarity.shape == (10, 10)
    assert peak < n_items**2 / 10
    with pytest.raises(ValueError, match="at most 300 items"):
        ItemSimilarityDisplay.from_estimator(model, max_items=n_items)


@pytest.mark.parametrize("kind", ITEM_DISPLAYS)
@pytest.mark.parametrize("n_items", [1, 2, 5])
def test_the_smallest_models_are_drawn(kind, n_items):
    model = MixtureDPP(1, n_components=0, random_state=0).fit(np.eye(n_items))
    assert len(kind.from_estimator(model).texts_) == n_items


@pytest.mark.parametrize("kind", ITEM_DISPLAYS)
def test_names_are_found_in_any_wrapper(kind):
    baskets = BASKETS[:300]
    pipeline = make_pipeline(BasketEncoder(), small_mixture()).fit(baskets)
    encoder, learner = pipeline
    X = encoder.transform(baskets)
    nested = make_pipeline(
        make_pipeline(BasketEncoder(), "passthrough"),
        GridSearchCV(small_mixture(), {"alpha": [1.0]}, cv=2),
    )
    columns = kind.from_estimator(learner).item_names.astype(int)
    for model in (
        pipeline,
        nested.fit(baskets),
        GridSearchCV(pipeline, {"mixturedpp__alpha": [1.0]}, cv=2).fit(baskets),
        small_mixture().fit(pd.DataFrame(X.toarray(), columns=encoder.items_)),
    ):
        assert_array_equal(
            kind.from_estimator(model).item_names, encoder.items_[columns]
        )


def test_names_follow_a_selection_of_columns():
    model = make_pipeline(BasketEncoder(), VarianceThreshold(), small_mixture())
    model.fit([["bag", "tea"], ["bag", "jam"]] * 20)
    assert set(ItemSimilarityDisplay.from_estimator(model).item_names) == {"jam", "tea"}


@pytest.mark.parametrize("usetex", [False, True])
def test_names_are_plain_text(usetex):
    baskets = [AWKWARD[:2], AWKWARD[2:]] * 20
    model = make_pipeline(BasketEncoder(), small_mixture()).fit(baskets)
    sampler = ZonotopeSampler(random_state=0).fit(np.eye(2))
    with plt.rc_context({"text.usetex": usetex}):
        curves = PrecisionAtKDisplay.from_estimators(
            dict.fromkeys(AWKWARD, model), baskets
        )
        drawn = [
            curves.ax_.get_legend().texts,
            ItemSimilarityDisplay.from_estimator(model).texts_,
            MissionsDisplay.from_estimator(model).texts_,
        ]
        (tile,) = ZonotopeDisplay.from_estimator(sampler, item_names=AWKWARD[:2]).texts_
        assert tile.get_text() == ", ".join(AWKWARD[:2])
        for texts in drawn:
            assert set(contents(texts)) == set(AWKWARD)
        for text in [tile, *(text for texts in drawn for text in texts)]:
            assert not text.get_parse_math() and not text.get_usetex()
            assert text.get_window_extent().width > 0


def test_a_style_may_be_given_by_its_alias(draw):
    assert draw(ZonotopeDisplay).plot(c="red").line_.get_color() == "red"


def test_walk_diagnostics_fall_from_one_to_zero(sampler):
    display = WalkDiagnosticsDisplay.from_estimator(sampler, n_steps=20_000)
    assert display.autocorrelation[0] == pytest.approx(1)
    assert abs(display.autocorrelation[-1]) < 0.03
    assert display.thinning_line_.get_xdata()[0] == sampler.n_steps_ < display.lags[-1]
    assert 1000 < display.effective_sample_size < 20_000


@pytest.mark.parametrize("power", [1, 2])
def test_the_path_crosses_the_tiles_that_the_sampler_visits(power):
    X = np.column_stack([[0, 0], VECTORS, 2 * VECTORS[:, 0]])
    sampler = ZonotopeSampler(volume_power=power, random_state=0).fit(X)
    display = ZonotopeDisplay.from_estimator(sampler, n_steps=50)
    pairs, outlines = display.item_names.astype(int), display.tiles_.get_paths()
    odds = np.abs(np.linalg.det(X.T[pairs])) ** power
    assert len(pairs) == 14  # The pairs of six columns, less the parallel one.
    assert_allclose(display.probabilities, odds / odds.sum())
    for point, subset in zip(display.path[1:], sampler.walk(50), strict=True):
        is_inside = [outline.contains_point(point) for outline in outlines]
        assert_array_equal(pairs[is_inside], [subset])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (LearningCurveDisplay, {"ax": [1, 2]}, "ax must be"),
        (PrecisionAtKDisplay, {"ks": []}, "ks must be a list"),
        (PrecisionAtKDisplay, {"ks": 5}, "ks must be a list"),
        (PrecisionAtKDisplay, {"ks": [0]}, "Each of ks"),
        (MissionsDisplay, {"k": 0}, "k must be"),
        (MissionsDisplay, {"n_missions": 0}, "n_missions must be"),
        (MissionsDisplay, {"merge_above": 2}, "merge_above must be"),
        (MissionsDisplay, {"item_names": ["tea"]}, "1 names, but the model has 54"),
        (MissionsDisplay, {"item_names": "tea"}, "item_names must be a list"),
        (ItemSimilarityDisplay, {"items": ["caviar"]}, "lacks.*caviar"),
        (ItemSimilarityDisplay, {"items": "penne"}, "items must be a list"),
        (ItemSimilarityDisplay, {"max_items": 0}, "max_items must be"),
        (WalkDiagnosticsDisplay, {"n_steps": 1}, "n_steps must be"),
        (ZonotopeDisplay, {"n_steps": -1}, "n_steps must be"),
    ],
)
def test_bad_options_are_named(kind, options, message, draw):
    with pytest.raises(ValueError, match=message):
        draw(kind, **options)
    assert not plt.get_fignums()


def test_unsuitable_models_are_named(recommender):
    with pytest.raises(ValueError, match="MixtureDPP; got LowRankDPP"):
        MissionsDisplay.from_estimator(LowRankDPP())
    with pytest.raises(ValueError, match="n_components=2"):
        ZonotopeDisplay.from_estimator(ZonotopeSampler().fit(np.eye(3)))
    with pytest.raises(ValueError, match="must be a dict"):
        PrecisionAtKDisplay.from_estimators([recommender], BASKETS)
    for unfitted in LowRankDPP(), BasketRecommender(), GridSearchCV(LowRankDPP(), {}):
        with pytest.raises(NotFittedError):
            LearningCurveDisplay.from_estimator(unfitted)

"""The accuracy that the manual promises, on the public data, with default settings."""

import numpy as np
import pytest

from benchmarks.data import REGISTRIES, load
from benchmarks.shops import later_orders, precision, top_lists
from skdpp import NCEDPP, BasketRecommender, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp.baselines import CooccurrenceBaseline, HistoryBaseline, PopularityBaseline
from skdpp.metrics import evaluate_completion, mpr_scorer

pytestmark = [pytest.mark.usefixtures("data_dir"), pytest.mark.filterwarnings("error")]


def figures(model, names):
    """MPR, p@1, p@5, p@10 and p@20, as a mean over the data sets."""
    rows = []
    for data in map(load, names):
        if isinstance(model, BasketRecommender):
            scores = evaluate_completion(data.fit_recommender(model), data.test_labels)
        else:
            scores = evaluate_completion(model.fit(data.train), data.test)
        rows.append(list(scores.values()))
    return np.mean(rows, axis=0)


def test_the_baselines_have_their_known_figures():
    assert figures(PopularityBaseline(), REGISTRIES)[0] == pytest.approx(
        70.67, abs=0.01
    )
    assert figures(CooccurrenceBaseline(), REGISTRIES)[0] == pytest.approx(
        78.01, abs=0.01
    )


@pytest.mark.parametrize(
    ("model", "least_mpr", "least_precision"),
    [
        (LowRankDPP(), 72.0, 38.8),
        (ContrastiveDPP(), 72.0, 38.8),
        (ContrastiveDPP(negatives="explicit"), 72.0, 38.8),
        (ContrastiveDPP(negatives="product"), 70.67, 37.32),
        (NCEDPP(), 70.67, 37.32),
    ],
    ids=repr,
)
def test_the_papers_learners_on_the_registries(model, least_mpr, least_precision):
    runs = [figures(model.set_params(random_state=s), REGISTRIES) for s in range(3)]
    mpr, _, _, at_10, _ = np.mean(runs, axis=0)
    assert mpr >= least_mpr
    assert at_10 >= least_precision


@pytest.mark.parametrize(
    ("names", "least"), [(REGISTRIES, -11.85), (["Belgian"], -65.0)]
)
def test_the_mixtures_likelihood(names, least):
    model = MixtureDPP(random_state=0, n_jobs=2)
    scores = [model.fit(data.train).score(data.test) for data in map(load, names)]
    assert np.mean(scores) >= least


@pytest.mark.parametrize(
    ("names", "best_peer"),
    [  # The better of co-occurrence and EASE, or a higher floor.
        (REGISTRIES, [78.6, 15.9, 36.01, 49.0, 63.44]),
        (["groceries"], [83.49, 9.73, 28.90, 41.22, 56.20]),
        (["Belgian"], [91.7, 15.5, 25.72, 31.4, 35.31]),
    ],
)
def test_the_recommender_leads_on_every_figure(names, best_peer):
    model = BasketRecommender(missing="one", random_state=0, n_jobs=2)
    assert (figures(model, names) > best_peer).all()


def test_later_orders_of_online_retail(data_dir):
    if not (data_dir / "online_retail.parquet").exists():
        pytest.skip(f"no online_retail.parquet in {data_dir}")
    pytest.importorskip("pyarrow")
    train, carts, rests, _ = later_orders("Online Retail")
    model = BasketRecommender(random_state=0, n_jobs=2).fit(train)
    ours, usual = (top_lists(m, carts) for m in (model, HistoryBaseline().fit(train)))
    for k in 1, 10:
        assert (
            precision(ours, rests, k).mean() > 1.5 * precision(usual, rests, k).mean()
        )

    stated = np.array([100 * top[0][1] for top in model.recommend(carts, 1)])
    observed, sizes = precision(ours, rests, 1), np.array(list(map(len, carts)))
    for rows in sizes == 1, (sizes > 1) & (sizes <= 5), sizes > 5:
        assert 0.75 < stated[rows].mean() / observed[rows].mean() < 1.25


@pytest.mark.parametrize(
    "model", [LowRankDPP(), ContrastiveDPP(), NCEDPP(), MixtureDPP()], ids=repr
)
def test_ten_passes_over_chunks_match_a_fit(model):
    gaps = []
    for data in map(load, REGISTRIES):
        stream = type(model)(random_state=0)
        for start in [*range(0, data.train.shape[0], 1000)] * 10:
            stream.partial_fit(data.train[start : start + 1000])
        whole = model.set_params(random_state=0).fit(data.train)
        gaps.append(mpr_scorer(stream, data.test) - mpr_scorer(whole, data.test))
    assert np.mean(gaps) > -0.3

"""Every call on a fitted model: directly, in a Pipeline and in the recommender."""

import io
import pickle
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cache, partial
from typing import Any

import numpy as np
from dppy.finite_dpps import FiniteDPP
from implicit.als import AlternatingLeastSquares
from sklearn.pipeline import make_pipeline

from benchmarks.data import Split, load, split
from benchmarks.peers import log_likelihoods, proposition_1
from benchmarks.timing import Row, compare, median_seconds
from skdpp import NCEDPP, BasketRecommender, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion, make_precision_at_k_scorer, mpr_scorer

DENSE_CELLS = 2 * 10**7  # Calls with a dense result or input get this many cells.


@cache
def _fitted(name: str) -> tuple[Split, list[Any], BasketRecommender, Any]:
    if name == "200,000 items":
        baskets = make_baskets(
            300_000, n_items=200_000, random_state=0, return_truth=True
        )
        data = split([*baskets[0], *([item] for item in baskets[1].catalogue)])
    else:
        data = load({"100 items": "feeding"}.get(name, name))
    rank, settings = 76 if name == "Belgian" else 30, {"random_state": 0, "n_jobs": -1}
    recommender = data.fit_recommender(BasketRecommender(**settings))
    models = [
        LowRankDPP(rank, **settings),
        PopularityBaseline(),
        CooccurrenceBaseline(),
    ]
    if name == "100 items":  # They share LowRankDPP's code.
        models += [ContrastiveDPP(**settings), NCEDPP(**settings)]
    als = AlternatingLeastSquares(factors=64, iterations=3, random_state=0)
    als.fit(data.train, show_progress=False)
    return (
        data,
        [*(m.fit(data.train) for m in models), recommender.estimator_],
        recommender,
        als,
    )


def rows(quick: bool, n_threads: int) -> Iterator[Row]:
    for name in ("100 items",) if quick else ("100 items", "Belgian", "200,000 items"):
        _, models, recommender, als = _fitted(name)
        als.num_threads = n_threads
        for model in *models, recommender:
            model.set_params(n_jobs=n_threads)
        for n_baskets in (1, 2000) if n_threads == 1 else (2000,):
            yield from _basket_rows(name, n_baskets)
        yield from _evaluation_rows(name)
        if n_threads == 1:
            yield from _model_rows(name)


def _proposition_seconds(model: LowRankDPP, X: Any) -> float:
    """Per basket; the dual kernel is computed beforehand."""
    V = np.ascontiguousarray(model.components_.T) + 1e-6 * np.random.default_rng(
        0
    ).random(model.components_.T.shape)
    dual, baskets = V.T @ V, np.split(X.indices, X.indptr[1:-1])[:5]
    return median_seconds(lambda: [proposition_1(V, dual, b) for b in baskets]) / len(
        baskets
    )


def _basket_rows(name: str, n_baskets: int) -> Iterator[Row]:
    data, models, recommender, als = _fitted(name)
    X, labels, low_rank = data.test[:n_baskets], data.test_labels[:n_baskets], models[0]
    n_dense = min(n_baskets, DENSE_CELLS // X.shape[1])
    users = np.arange(n_baskets) if n_baskets > 1 else 0
    top_ten = median_seconds(partial(als.recommend, users, X, recalculate_user=True))
    V, d = np.ascontiguousarray(low_rank.components_.T), low_rank.diagonal_
    likelihood = (
        "NumPy, batched Cholesky",
        median_seconds(partial(log_likelihoods, V, d, 0.0, X)),
    )
    conditional = _proposition_seconds(low_rank, X)
    # For each method: its further arguments, its number of baskets, and its peer.
    calls = {
        "recommend": ((), n_baskets, "implicit ALS", top_ten),
        "predict": ((), n_baskets, "implicit ALS", top_ten),
        "complete": ((3,), n_baskets, "implicit ALS, 3 times", 3 * top_ten),
        "score_samples": ((), n_baskets, *likelihood),
        "score": ((), n_baskets, *likelihood),
        "mission_probabilities": ((), n_baskets, *likelihood),
        "decision_function": ((), n_dense, "Proposition 1", conditional * n_dense),
        "marginals": (
            (),
            min(n_dense, 10),
            "Proposition 1",
            conditional * min(n_dense, 10),
        ),
    }
    callers = [(type(model).__name__, model, X, "") for model in models]
    callers += [
        ("LowRankDPP", low_rank, X[:n_dense].toarray(), ", dense"),
        ("Pipeline", make_pipeline(data.encoder, low_rank), labels, ""),
        ("BasketRecommender", recommender, labels, ""),
    ]
    for owner, model, baskets, form in callers:
        for method, (arguments, count, peer, seconds) in calls.items():
            if not hasattr(model, method) or (
                model is recommender and method == "score"
            ):
                continue
            part = baskets[:count]
            n_used = part.shape[0] if hasattr(part, "shape") else len(part)
            # The NumPy peers compute one kernel, and a mixture does far more.
            is_fair = "ALS" in peer or not isinstance(
                model, MixtureDPP | BasketRecommender
            )
            yield compare(
                f"{owner}.{method}",
                f"{name}, {n_used:,} basket{'s' * (n_used > 1)}{form}",
                partial(getattr(model, method), part, *arguments),
                peer,
                seconds * n_used / count,
                target=2 if is_fair and not form else None,
            )


def _evaluation_rows(name: str) -> Iterator[Row]:
    data, models, recommender, _ = _fitted(name)
    low_rank, pipeline = models[0], make_pipeline(data.encoder, models[0])
    per_item = _proposition_seconds(low_rank, data.test)
    some = 100 if name == "200,000 items" else 1000
    whole = data.test.shape[0] if name == "Belgian" else some
    for label, scorer, model, count in [
        ("evaluate_completion, LowRankDPP", evaluate_completion, low_rank, whole),
        ("evaluate_completion, Pipeline", evaluate_completion, pipeline, some),
        ("evaluate_completion, MixtureDPP", evaluate_completion, models[-1], some),
        ("mpr_scorer", mpr_scorer, low_rank, some),
        ("make_precision_at_k_scorer", make_precision_at_k_scorer(10), low_rank, some),
        ("BasketRecommender.score", BasketRecommender.score, recommender, some),
    ]:
        baskets = data.test_labels if model in (pipeline, recommender) else data.test
        yield compare(
            label,
            f"{name}, {count:,} baskets",
            partial(scorer, model, baskets[:count]),
            "Proposition 1",
            per_item * data.test[:count].nnz,
            target=50 if name == "Belgian" else 2,
        )


def _model_rows(name: str) -> Iterator[Row]:
    data, models, recommender, als = _fitted(name)
    low_rank, popularity, cooccurrence, mixture = *models[:3], models[-1]
    factor = low_rank.components_ + 1e-6 * np.random.default_rng(0).random(
        low_rank.components_.shape
    )

    def peer_draw() -> None:
        FiniteDPP("likelihood", L_gram_factor=factor).sample_exact_k_dpp(5)

    with redirect_stdout(io.StringIO()):  # DPPy prints as it works.
        prepared = FiniteDPP("likelihood", L_gram_factor=factor)
        prepared.sample_exact_k_dpp(5)
        bulk = 1000 * median_seconds(partial(prepared.sample_exact_k_dpp, 5))
        single = median_seconds(peer_draw)
    conditional = _proposition_seconds(low_rank, data.test)
    column = int(popularity.counts_.argmax())
    similar, item = (
        median_seconds(partial(als.similar_items, column)),
        recommender.items_[column],
    )
    loading = median_seconds(partial(pickle.loads, pickle.dumps(als)))
    for model in low_rank, mixture:
        owner, target = type(model).__name__, 2 if model is low_rank else None
        for label, call, peer, seconds in [
            ("sample", model.sample, "DPPy, with set-up", single),
            ("sample, 1,000", partial(model.sample, 1000), "DPPy", bulk),
            (
                "sample, 1,000 of size 5",
                partial(model.sample, 1000, size=5),
                "DPPy",
                bulk,
            ),
            (
                "marginals, no basket, cached",
                model.marginals,
                "Proposition 1",
                conditional,
            ),
        ]:
            yield compare(f"{owner}.{label}", name, call, peer, seconds, target=target)
    X = data.train
    for label, call, peer, seconds, target in [
        (
            "MixtureDPP.mission_marginals",
            mixture.mission_marginals,
            "Proposition 1",
            conditional,
            None,
        ),
        (
            "MixtureDPP.mission_items",
            mixture.mission_items,
            "Proposition 1",
            conditional,
            None,
        ),
        (
            "BasketRecommender.substitutes",
            partial(recommender.substitutes, item),
            "implicit ALS",
            similar,
            2,
        ),
        (
            "BasketRecommender.complements",
            partial(recommender.complements, item),
            "implicit ALS",
            similar,
            2,
        ),
        (
            "Loading BasketRecommender",
            partial(pickle.loads, pickle.dumps(recommender)),
            "implicit ALS",
            loading,
            2,
        ),
        (
            "Loading LowRankDPP",
            partial(pickle.loads, pickle.dumps(low_rank)),
            "implicit ALS",
            loading,
            2,
        ),
        (
            "PopularityBaseline.fit",
            partial(popularity.fit, X),
            "SciPy, X.sum(0)",
            partial(X.sum, 0),
            None,
        ),
        (
            "CooccurrenceBaseline.fit",
            partial(cooccurrence.fit, X),
            "SciPy, X.T @ X",
            lambda: X.T @ X,
            None,
        ),
    ]:
        yield compare(label, name, call, peer, seconds, target=target)

"""The calls on a fitted model: directly, in a Pipeline and in the recommender."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dppy.finite_dpps import FiniteDPP
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from sklearn.pipeline import make_pipeline

import skdpp
from benchmarks import shops
from benchmarks.data import Split, load, split
from benchmarks.peers import log_likelihoods, proposition_1
from benchmarks.timing import Row, compare, median_seconds
from skdpp import BasketRecommender, LowRankDPP, Order
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion

ALS = "implicit ALS"
COUNTS = 1, 2000
SETTINGS = {"random_state": 0, "n_jobs": 2}  # For fitting; serving is on one thread.


def rows(quick: bool) -> Iterator[Row]:
    for name in ("100 items",) if quick else ("100 items", "Belgian", "200,000 items"):
        data = _plain_data(name)
        als = _fit_als(data.train)
        one, default = (
            data.fit_recommender(BasketRecommender(missing=missing, **SETTINGS))
            for missing in ("one", "any")
        )
        low_rank = LowRankDPP(76 if name == "Belgian" else 30, **SETTINGS)
        for model in one, default, default.estimator_, low_rank.fit(data.train):
            model.set_params(n_jobs=1)
        yield from _list_rows(name, data, one, default, low_rank, als)
        yield from _model_rows(name, default, als, data.train, data.test_labels[0])
        yield from _kernel_rows(name, data, low_rank, one)
    for name in () if quick else shops.SHOPS:
        yield from _shop_rows(name)


def _plain_data(name: str) -> Split:
    if name != "200,000 items":
        return load({"100 items": "feeding"}.get(name, name))
    baskets, truth = make_baskets(
        300_000, n_items=200_000, random_state=0, return_truth=True
    )
    return split([*baskets, *([item] for item in truth.catalogue)])


def _fit_als(X: sparse.csr_matrix) -> Any:
    als = AlternatingLeastSquares(64, iterations=3, num_threads=1, random_state=0)
    als.fit(X, show_progress=False)
    return als


def _label(name: str, count: int) -> str:
    return f"{name}, {count:,} cart{'s' * (count > 1)}"


def _one_at_a_time(call: Any, carts: Any, count: int) -> Any:
    """For one cart, 50 different ones in turn: no single cart is typical."""
    if count > 1:
        return partial(call, carts[:count]), 1
    singles = [carts[row : row + 1] for row in range(50)]
    return lambda: [call(cart) for cart in singles], len(singles)


def _beside(
    call: str, name: str, serve: Any, carts: Any, count: int, *peer: Any
) -> Row:
    """``peer`` is its name, its seconds for ``count`` carts, and the target."""
    run, repeats = _one_at_a_time(serve, carts, count)
    row = compare(call, _label(name, count), run, *peer[:2], target=peer[2])
    row.seconds /= repeats
    return row


def _top_ten_seconds(als: Any, X: sparse.csr_matrix, count: int) -> float:
    users = np.arange(count) if count > 1 else 0
    serve = partial(als.recommend, users, recalculate_user=True)
    run, repeats = _one_at_a_time(serve, X, count)
    return median_seconds(run) / repeats


def _list_rows(
    name: str, data: Split, one: Any, default: Any, low_rank: Any, als: Any
) -> Iterator[Row]:
    X, labels = data.test, data.test_labels
    pipeline = make_pipeline(data.encoder, low_rank)
    for count in COUNTS:
        seconds = _top_ten_seconds(als, X, count)
        for call, serve, carts, target in [
            ('recommend, missing="one"', one.recommend, labels, 3),
            ("recommend", default.recommend, labels, 2),
            ("MixtureDPP.recommend", default.estimator_.recommend, X, 2),
            ("LowRankDPP.recommend", low_rank.recommend, X, 2),
            ("Pipeline.predict", pipeline.predict, labels, 2),
        ]:
            yield _beside(call, name, serve, carts, count, ALS, seconds, target)
        serve, peer = partial(default.complete, k=3), f"{ALS}, 3 times"
        yield _beside("complete, 3", name, serve, labels, count, peer, 3 * seconds, 2)
        yield from _option_rows(name, default, labels, count)


def _option_rows(name: str, model: Any, carts: Any, count: int) -> Iterator[Row]:
    items = model.items_.tolist()
    ruled = model.with_rules(
        candidates=[item for place, item in enumerate(items) if place % 5],
        boost={item: 1 + place % 7 / 6 for place, item in enumerate(items)},
        groups={item: place % 20 for place, item in enumerate(items)},
        max_per_group=2,
    )
    run, repeats = _one_at_a_time(model.recommend, carts, count)
    plain = "plain recommend", median_seconds(run) / repeats
    for call, serve, target in [
        ("recommend, stock, boosts and caps", ruled.recommend, 1 / 1.5),
        ("recommend, diversity", partial(model.recommend, diversity=0.3), None),
    ]:
        yield _beside(call, name, serve, carts, count, *plain, target)


def _shop_rows(name: str) -> Iterator[Row]:
    data = shops.later_orders(name)
    model = BasketRecommender(**SETTINGS).fit(data.train).set_params(n_jobs=1)
    known = [cart for cart in data.carts if cart.customer is not None]
    guests = [Order(cart, time=cart.time) for cart in known]
    train = model.encoder_.transform(data.train)
    als, X = _fit_als(train), model.encoder_.transform(known)
    for count in COUNTS:
        peer = ALS, _top_ten_seconds(als, X, count), 2
        row = _beside("recommend, guest", name, model.recommend, guests, count, *peer)
        yield row
        peer = "a guest's", row.seconds, 1 / 1.5
        yield _beside("recommend, known", name, model.recommend, known, count, *peer)
        yield from _option_rows(name, model, known, count)
    yield from _model_rows(name, model, als, train, known[0])


def _model_rows(
    name: str, model: Any, als: Any, X: sparse.csr_matrix, cart: Any
) -> Iterator[Row]:
    """Related items, and loading up to the first answer."""
    column = int(X.getnnz(axis=0).argmax())
    item, similar = model.items_[column], partial(als.similar_items, column)
    for method in model.substitutes, model.complements:
        yield compare(method.__name__, name, partial(method, item), ALS, similar)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "model.skdpp"), Path(folder, "als.npz")
        model.save(ours)
        als.save(theirs)
        load_als = partial(AlternatingLeastSquares.load, theirs)
        yield compare(
            "load, and the first list",
            name,
            lambda: skdpp.load(ours).recommend([cart]),
            ALS,
            lambda: load_als().recommend(0, X[:1], recalculate_user=True),
        )
        yield compare(
            "load, and the table of substitutes",
            name,
            lambda: skdpp.load(ours).substitutes(item),
            f"{ALS}, every item",
            partial(als.similar_items, np.arange(min(X.shape[1], 500))),
            peer_scale=max(X.shape[1] / 500, 1),
            target=None,
        )


def _kernel_rows(name: str, data: Split, low_rank: Any, one: Any) -> Iterator[Row]:
    """One kernel's probabilities, beside NumPy and DPPy."""
    noise = 1e-6 * np.random.default_rng(0).random(low_rank.components_.T.shape)
    V, X = np.ascontiguousarray(low_rank.components_.T) + noise, data.test
    dual, some = V.T @ V, np.split(X.indices, X.indptr[1:-1])[:5]
    each = median_seconds(lambda: [proposition_1(V, dual, b) for b in some]) / 5
    for count in COUNTS:
        part = X[:count]
        yield compare(
            "LowRankDPP.score_samples",
            _label(name, count),
            partial(low_rank.score_samples, part),
            "NumPy, batched Cholesky",
            partial(log_likelihoods, V, low_rank.diagonal_, 0.0, part),
        )
    for call, run, n_peer_calls in [
        ("LowRankDPP.marginals", partial(low_rank.marginals, X[:100]), 100),
        (
            "decision_function",
            partial(one.decision_function, data.test_labels[:100]),
            100,
        ),
        (
            "evaluate_completion, LowRankDPP",
            partial(evaluate_completion, low_rank, X[:100]),
            X[:100].nnz,
        ),
        ("score", partial(one.score, data.test_labels[:100]), X[:100].nnz),
    ]:
        yield compare(
            call, _label(name, 100), run, "Proposition 1", each * n_peer_calls
        )
    with redirect_stdout(io.StringIO()):  # DPPy prints as it works.
        peer = FiniteDPP("likelihood", L_gram_factor=V.T)
        peer.sample_exact_k_dpp(5)
        bulk = 1000 * median_seconds(partial(peer.sample_exact_k_dpp, 5))
    draw = partial(low_rank.sample, 1000, size=5)
    yield compare("LowRankDPP.sample, 1,000 of size 5", name, draw, "DPPy", bulk)

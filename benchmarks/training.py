"""The learners, beside a PyTorch loop, and on two threads beside one."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from benchmarks.data import Split, load
from benchmarks.peers import TorchDPP
from benchmarks.timing import Row, compare
from skdpp import (
    NCEDPP,
    BasketRecommender,
    ContrastiveDPP,
    LowRankDPP,
    MixtureDPP,
)
from skdpp.metrics import evaluate_completion

EPOCHS = 5  # A fit's set-up is timed too, and shared among this many.


def rows(quick: bool) -> Iterator[Row]:
    torch.set_num_threads(1)
    cases = [("feeding", 30, 512)] + [("Belgian", 76, 2048)] * (not quick)
    for name, rank, batch_size in cases:
        data = load(name)
        yield from _epoch_rows(name, data, rank, batch_size)
        yield from _race_rows(name, data, rank, batch_size)
    if not quick:
        yield from _thread_rows(load("Belgian"))


def _epoch_rows(name: str, data: Split, rank: int, batch_size: int) -> Iterator[Row]:
    settings = {
        "max_iter": EPOCHS,
        "tol": 0,
        "batch_size": batch_size,
    }
    peer = TorchDPP(data.train, rank, 0.01, batch_size, "random")
    label, low_rank = f"{name}, {EPOCHS} epochs", LowRankDPP(rank, **settings)
    base = compare(
        "LowRankDPP.fit",
        label,
        partial(low_rank.fit, data.train),
        "PyTorch",
        lambda: list(peer.steps()),
        target=3,
        peer_scale=EPOCHS,
    )
    yield base
    for model, cost in [
        (ContrastiveDPP(rank, **settings), 1.6),
        (NCEDPP(rank, **settings), 2),
        (MixtureDPP(**settings), None),
    ]:
        fit = partial(model.fit, data.train)
        target = 1 / cost if cost and name == "Belgian" else None
        call = f"{type(model).__name__}.fit"
        yield compare(call, label, fit, "LowRankDPP.fit", base.seconds, target=target)
    for model in low_rank, MixtureDPP(**settings):
        yield compare(
            f"{type(model).__name__}.partial_fit",
            name,
            partial(clone(model).partial_fit, data.train),
            "PyTorch, one low-rank epoch",
            base.peer_seconds / EPOCHS,
            target=2 if model is low_rank else None,
        )


def _race_rows(name: str, data: Split, rank: int, batch_size: int) -> Iterator[Row]:
    """The time to a held-out log-likelihood that both sides can reach.

    The goal is 0.02 below the lower of the two best. The peer gets its best learning
    rate and is checked four times an epoch; ours is a default fit cut short.
    """
    models = [LowRankDPP(rank, random_state=0).fit(data.train)]
    rates = (
        (0.001, 0.003, 0.01, 0.03)
        if name == "feeding"
        else (0.0001, 0.0003, 0.001, 0.003)
    )
    for start in "random", "popularity":
        peers = [TorchDPP(data.train, rank, rate, batch_size, start) for rate in rates]
        curves = [_curve(peer, data, 60 if name == "feeding" else 12) for peer in peers]
        points = [point for curve in curves for point in curve]
        goal = min(models[0].score(data.test), max(score for _, score in points)) - 0.02
        for epochs in range(1, models[0].n_iter_ + 1):
            model = LowRankDPP(rank, max_iter=epochs, random_state=0)
            if model.fit(data.train).score(data.test) >= goal:
                break
        yield compare(
            "LowRankDPP.fit",
            f"{name}, to log-likelihood {goal:.2f}",
            partial(model.fit, data.train),
            f"PyTorch, {start} start",
            min(seconds for seconds, score in points if score >= goal),
            target=10,
        )


def _curve(peer: TorchDPP, data: Split, n_epochs: int) -> list[tuple[float, float]]:
    """Seconds of training, and the held-out log-likelihood by then."""
    every = math.ceil(data.train.shape[0] / peer.batch_size / 4)
    points, seconds = [], 0.0
    for _ in range(n_epochs):
        start = time.perf_counter()
        for step, _ in enumerate(peer.steps(), start=1):
            seconds += time.perf_counter() - start
            if step % every == 0:
                points.append((seconds, peer.score(data.test)))
            start = time.perf_counter()
    return points


def _thread_rows(data: Split) -> Iterator[Row]:
    def beside_one_thread(call: str, model: Any, run: Any) -> Row:
        one, two = (clone(model).set_params(n_jobs=n) for n in (1, 2))
        return compare(
            f"{call}, 2 threads",
            "Belgian",
            run(two),
            "one thread",
            run(one),
            target=1.6,
        )

    for model in LowRankDPP(76), ContrastiveDPP(76), MixtureDPP():
        model.set_params(max_iter=EPOCHS, tol=0, random_state=0)
        yield beside_one_thread(
            f"{type(model).__name__}.fit", model, lambda m: partial(m.fit, data.train)
        )
    yield beside_one_thread(
        "BasketRecommender.fit",
        BasketRecommender(random_state=0),
        lambda m: partial(m.fit, data.train_labels),
    )
    yield beside_one_thread(
        "evaluate_completion",
        LowRankDPP(76, max_iter=EPOCHS, tol=0, random_state=0),
        lambda m: partial(evaluate_completion, m.fit(data.train), data.test),
    )
    search = GridSearchCV(
        LowRankDPP(max_iter=EPOCHS, tol=0), {"alpha": [0.5, 2]}, cv=3, refit=False
    )
    row = beside_one_thread(
        "GridSearchCV.fit", search, lambda m: partial(m.fit, data.train)
    )
    yield replace(row, peer="one process")

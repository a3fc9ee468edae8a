"""Regenerate the accuracy tables: ``python -m benchmarks.accuracy [PART ...]``.

The part "paper" is the paper's Tables 1 and 2.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.data import REGISTRIES, Split, load
from benchmarks.peers import Ease
from benchmarks.report import write_table
from skdpp import NCEDPP, BasketRecommender, ContrastiveDPP, LowRankDPP, MixtureDPP
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.metrics import evaluate_completion, mpr_scorer

Table = Iterator[list[str]]

HEADER = "Model", "MPR", "p@1", "p@5", "p@10", "p@20", "Log-likelihood"
BASELINES = {
    "Popularity": PopularityBaseline(),
    "Co-occurrence": CooccurrenceBaseline(),
    "EASE, best penalty": [Ease(penalty) for penalty in (30, 300, 3000)],
}
LEARNERS = {
    "Low rank": LowRankDPP(),
    "Dynamic": ContrastiveDPP(),
    "Explicit": ContrastiveDPP(negatives="explicit"),
    "90% dynamic, 10% explicit": ContrastiveDPP(
        negatives={"dynamic": 0.9, "explicit": 0.1}
    ),
    "Product": ContrastiveDPP(negatives="product"),
    "NCE": NCEDPP(),
}
VARIANTS = {
    "Low rank, no diagonal": LowRankDPP(diagonal=False),
    "Dynamic, not calibrated": ContrastiveDPP(calibrate=False),
    "Explicit, not calibrated": ContrastiveDPP(negatives="explicit", calibrate=False),
}
ABLATIONS = {
    "Repulsion": LowRankDPP(8),
    "Missions": MixtureDPP(n_components=0),
    "Missions, repulsion (MixtureDPP)": MixtureDPP(),
    "Pair lift": BasketRecommender(LowRankDPP(0), missing="one"),
    "Missions, pair lift": BasketRecommender(MixtureDPP(n_components=0), missing="one"),
    "All three": BasketRecommender(MixtureDPP(), missing="one"),
}
# The paper's Table 1, with its improvements added to its low-rank row, and Table 2.
PAPER = {
    "registries": {
        "low rank": (70.50, 9.96, 25.36, 36.50, 51.22),
        "dynamic": (71.42, 10.63, 26.40, 37.89, 52.60),
        "explicit": (71.18, 10.54, 26.14, 37.63, 52.50),
        "NCE": (71.36, 10.16, 26.03, 37.47, 52.57),
    },
    "Belgian": {
        "low rank": (79.62, 13.23, 21.94, 23.85, 25.64),
        "dynamic": (89.00, 13.18, 21.99, 23.24, 25.33),
        "explicit": (89.02, 12.98, 21.90, 23.28, 25.42),
    },
}
PAPER_SECONDS = {"Low rank": 0.83, "Explicit": 2.69, "Dynamic": 7.13, "NCE": 27.59}


def _splits(data: str) -> list[Split]:
    return [load(name) for name in (REGISTRIES if data == "registries" else [data])]


def _figures(model: Any, data: Split) -> list[float]:
    if isinstance(model, list):  # The best on the test data, which flatters the peer.
        return np.max([_figures(one, data) for one in model], axis=0).tolist()
    if isinstance(model, BasketRecommender):
        return [
            *evaluate_completion(data.fit_recommender(model), data.test_labels).values()
        ]
    figures = [*evaluate_completion(model.fit(data.train), data.test).values()]
    return [*figures, model.score(data.test)] if hasattr(model, "score") else figures


def _mean_and_spread(values: Sequence[float], digits: int = 2) -> str:
    spread = f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{spread}"


def _compare(models: dict[str, Any], data: str, n_seeds: int, **settings: Any) -> Table:
    for name, model in models.items():
        seeded = [model]
        if hasattr(model, "random_state"):
            seeded = [
                clone(model).set_params(random_state=seed, n_jobs=-1, **settings)
                for seed in range(n_seeds)
            ]
        runs = [
            np.mean([_figures(m, one) for one in _splits(data)], axis=0) for m in seeded
        ]
        cells = [_mean_and_spread(column) for column in np.transpose(runs).tolist()]
        yield [name, *cells, ""][: len(HEADER)]


def _table_1(data: str, rank: int, n_seeds: int) -> Table:
    for name, figures in PAPER[data].items():
        yield [f"*Paper: {name}*", *(f"{figure:.2f}" for figure in figures), ""]
    yield from _compare(LEARNERS, data, n_seeds, n_components=rank)
    yield from _compare(VARIANTS, data, n_seeds if rank == 30 else 1, n_components=rank)
    yield from _compare(
        {name: BASELINES[name] for name in ("Popularity", "Co-occurrence")}, data, 1
    )


def _table_2(n_seeds: int) -> Table:
    X = load("feeding").train
    for name, model in LEARNERS.items():
        clone(model).fit(X)  # Compile.
        seconds = []
        for seed in range(n_seeds):
            start = time.perf_counter()
            clone(model).set_params(random_state=seed).fit(X)
            seconds.append(time.perf_counter() - start)
        yield [name, _mean_and_spread(seconds, 3), str(PAPER_SECONDS.get(name, ""))]


def paper(n_seeds: int, save: bool) -> None:
    for data, rank in ("registries", 30), ("Belgian", 76):
        write_table(
            f"paper-{data.lower()}", HEADER, _table_1(data, rank, n_seeds), save=save
        )
    header = "Model", "Seconds", "Seconds in the paper"
    write_table("paper-seconds", header, _table_2(n_seeds), save=save)


def completion(n_seeds: int, save: bool) -> None:
    models = {**BASELINES, "**BasketRecommender**": BasketRecommender(missing="one")}
    rows = (
        [data, *row[:-1]]
        for data in (
            "registries",
            "groceries",
            "Belgian",
            "bakery",
            "market",
            "members",
            "online",
        )
        for row in _compare(models, data, n_seeds)
    )
    write_table("completion", ("Data", *HEADER[:-1]), rows, save=save)


def ablation(n_seeds: int, save: bool) -> None:
    rows = (
        [data, *row]
        for data in ("registries", "Belgian")
        for row in _compare(ABLATIONS, data, min(n_seeds, 3))
    )
    write_table("ablation", ("Data", *HEADER), rows, save=save)


def _gaps(model: Any, data: Split, chunk_size: int) -> list[float]:
    model = clone(model).set_params(random_state=0, n_jobs=-1)
    whole, gaps = mpr_scorer(clone(model).fit(data.train), data.test), []
    for n_passes in range(1, 6):
        for start in range(0, data.train.shape[0], chunk_size):
            model.partial_fit(data.train[start : start + chunk_size])
        if n_passes != 4:
            gaps.append(mpr_scorer(model, data.test) - whole)
    return gaps


def streaming(n_seeds: int, save: bool) -> None:
    models = {name: LEARNERS[name] for name in ("Low rank", "Dynamic", "NCE")}
    rows = (
        [
            data,
            name,
            *map(
                "{:+.2f}".format,
                np.mean([_gaps(model, one, size) for one in _splits(data)], axis=0),
            ),
        ]
        for data, size in (("registries", 1000), ("Belgian", 5000))
        for name, model in {**models, "Mixture": MixtureDPP()}.items()
    )
    header = "Data", "Model", "1 pass", "2 passes", "3 passes", "5 passes"
    write_table("streaming", header, rows, save=save)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, completion, ablation, streaming)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {list(parts)}")
    parser.add_argument("--quick", action="store_true", help="one seed; save nothing")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](1 if options.quick else 5, save=not options.quick)

"""The learners' optimum, their sorted streams, and the mixture's penalty."""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.data import REGISTRIES, load, split
from benchmarks.report import write_table
from skdpp import DPP, LowRankDPP, MixtureDPP
from skdpp.baselines import PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion, mpr_scorer

N_TRAIN, N_TEST, CHUNK_SIZE = 20_000, 3000, 1000
# Items, rank, the scale of the embeddings' entries, and the number of kernels.
KERNELS = (60, 5, 0.2, 3), (100, 10, 0.12, 10), (100, 16, 0.1, 2), (200, 10, 0.09, 5)


def _share_of_gain(n_items: int, rank: int, scale: float, seed: int) -> float:
    embeddings = np.random.default_rng(seed).normal(size=(n_items, rank)) * scale
    draws = DPP.from_embeddings(embeddings).sample(N_TRAIN + N_TEST, random_state=seed)
    X = np.zeros((len(draws), n_items), bool)
    for row, items in zip(X, draws, strict=True):
        row[items] = True
    train, test = X[:N_TRAIN], X[N_TRAIN:]
    model = LowRankDPP(rank, random_state=0).fit(train)
    low, found = (mpr_scorer(m, test) for m in (PopularityBaseline().fit(train), model))
    model.components_, model.diagonal_ = embeddings.T, np.full(n_items, 1e-6)
    return (found - low) / (mpr_scorer(model, test) - low)


def optimum(quick: bool) -> None:
    def rows() -> Iterator[list[str]]:
        for n_items, rank, scale, count in KERNELS:
            seeds = range(1 if quick else count)
            shares = [_share_of_gain(n_items, rank, scale, seed) for seed in seeds]
            figures = (f"{share:.0%}" for share in np.percentile(shares, [0, 50, 100]))
            yield [str(n_items), str(rank), str(len(seeds)), *figures]

    header = "Items", "Rank", "Kernels", "Worst", "Median", "Best"
    write_table("optimum", header, rows(), save=not quick)


def sorted_stream(quick: bool) -> None:
    splits = [load(name) for name in ("apparel", "feeding", "diaper")]
    train = sparse.block_diag([split.train for split in splits], format="csr")
    test = sparse.block_diag([split.test for split in splits], format="csr")
    in_order = np.arange(train.shape[0])

    def streamed(rows: np.ndarray) -> MixtureDPP:
        model = MixtureDPP(random_state=0)
        for start in range(0, len(rows), CHUNK_SIZE):
            model.partial_fit(train[rows[start : start + CHUNK_SIZE]])
        return model

    models = {
        "Popularity": PopularityBaseline().fit(train),
        "One registry after another": streamed(in_order),
        "Shuffled": streamed(np.random.default_rng(0).permutation(in_order)),
        "``fit`` on all": MixtureDPP(random_state=0).fit(train),
    }
    rows = (
        [
            name,
            *map("{:.1f}".format, evaluate_completion(model, test, ks=[10]).values()),
        ]
        for name, model in models.items()
    )
    write_table("sorted-stream", ("Training", "MPR", "p@10"), rows, save=not quick)


def penalty(quick: bool) -> None:
    """Why a mixture's similarity penalty follows the data; no test basket is used."""
    groups = {
        "Seven registries": [load(name).train for name in REGISTRIES],
        "Four small shops": [
            load(name).train for name in ("groceries", "bakery", "market", "members")
        ],
    }
    for size in 1500, 4000, 12_000:
        baskets = make_baskets(size, random_state=0)
        groups[f"{size:,} generated baskets"] = [split(baskets).train]
    values = 0.5, 2, "auto"

    def precision(X: sparse.csr_matrix, value: float | str) -> float:
        is_aside = np.arange(X.shape[0]) % 5 == 4
        model = MixtureDPP(similarity_penalty=value, random_state=0).fit(X[~is_aside])
        return evaluate_completion(model, X[is_aside], ks=[10])["p@10"]

    rows = (
        [name, *(f"{np.mean([precision(X, v) for X in group]):.1f}" for v in values)]
        for name, group in groups.items()
    )
    write_table("penalty", ("Data", *map(str, values)), rows, save=not quick)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (optimum, sorted_stream, penalty)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {list(parts)}")
    parser.add_argument("--quick", action="store_true", help="fewer runs; save nothing")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.quick)

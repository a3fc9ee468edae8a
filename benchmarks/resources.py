"""Start-up time, memory and scale, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.data import load
from benchmarks.timing import median_seconds
from skdpp import LowRankDPP
from skdpp.metrics import evaluate_completion

_PEAK = """
status = open("/proc/self/status").read()
print(f", peak {int(status.split('VmHWM:')[1].split()[0]) / 1e6:.2f} GB")
"""
_TIMED = """
import time, skdpp
from benchmarks.data import load
from skdpp.datasets import make_baskets
skdpp.BasketRecommender().fit([["a", "b"]]).recommend([["a"]])
{set_up}
start = time.perf_counter()
{job}
print(f"{{time.perf_counter() - start:.1f}} s", end="")
"""
_IMPORT = """
import time, sklearn.base
start = time.perf_counter()
import skdpp
print(f"{time.perf_counter() - start:.2f} s")
"""
_FIRST = """
import time
start = time.perf_counter()
import skdpp
imported = time.perf_counter()
baskets = skdpp.datasets.make_baskets(500, n_items=50)
skdpp.BasketRecommender().fit(baskets).recommend(baskets[:1])
end = time.perf_counter()
print(f"{end - imported:.1f} s, after {imported - start:.1f} s of imports")
"""
_GENERATE = "baskets = make_baskets({}, n_items={}, mean_picks={}, random_state=0)"
_FIT_AND_SERVE = (
    "skdpp.BasketRecommender(n_jobs=2).fit(baskets).recommend(baskets[:10_000])"
)


def _python(code: str, **environment: str) -> str:
    env = {**os.environ, **environment}
    return subprocess.check_output(
        [sys.executable, "-c", code], env=env, text=True
    ).strip()


def _job(set_up: str, job: str) -> str:
    return _python(_TIMED.format(set_up=set_up, job=job) + _PEAK)


def rows(quick: bool) -> Iterator[tuple[str, str]]:
    yield "import skdpp, after scikit-learn", _python(_IMPORT)
    with tempfile.TemporaryDirectory() as cache:
        yield (
            "First fit and recommendation, compiling",
            _python(_FIRST, NUMBA_CACHE_DIR=cache),
        )
        yield "The same in a later process", _python(_FIRST, NUMBA_CACHE_DIR=cache)
    if quick:
        return
    belgian = "data = load('Belgian')"
    yield (
        "Belgian: LowRankDPP(76).fit",
        _job(belgian, "skdpp.LowRankDPP(76).fit(data.train)"),
    )
    yield (
        "Belgian: ContrastiveDPP(76).fit",
        _job(belgian, "skdpp.ContrastiveDPP(76).fit(data.train)"),
    )
    yield (
        "Belgian: BasketRecommender.fit",
        _job(belgian, "skdpp.BasketRecommender().fit(data.train_labels)"),
    )
    giant = f"{belgian}; big = [data.encoder.items_[:5000].tolist()]"
    job = "model = skdpp.BasketRecommender().fit(data.train_labels + big)"
    job += "; model.recommend(big); model.score(big)"
    yield (
        "The same with a basket of 5,000 items, then served and scored",
        _job(giant, job),
    )
    for n_baskets, n_items, picks in (
        (70_000, 16_000, 11),
        (700_000, 160_000, 11),
        (5_000_000, 200_000, 6),
    ):
        label = f"{n_baskets:,} generated baskets, {n_items:,} items, 2 threads"
        yield label, _job(_GENERATE.format(n_baskets, n_items, picks), _FIT_AND_SERVE)
    yield from _arithmetic_rates()


def _arithmetic_rates() -> Iterator[tuple[str, str]]:
    """The plain algorithm's arithmetic per second, over that of a large product."""
    data, rank, batch_size, epochs = load("Belgian"), 76, 2048, 10
    single, double = (
        2 * 2000**3 / median_seconds(partial(np.matmul, square, square))
        for square in (np.ones((2000, 2000), dtype) for dtype in ("float32", "float64"))
    )
    yield "Matrix product in float32", f"{single / 1e9:.0f} GFLOP/s"
    yield "Matrix product in float64", f"{double / 1e9:.0f} GFLOP/s"
    (n_baskets, n_items), sizes = data.train.shape, np.diff(data.train.indptr)
    # The least time that the normaliser's products and the baskets' solves could take.
    least = 3 * n_items * rank**2 * (n_baskets / batch_size) / single
    least += 3 * rank * (sizes**2).sum() / double
    model = LowRankDPP(rank, batch_size=batch_size, max_iter=epochs, tol=0)
    share = least * epochs / median_seconds(partial(model.fit, data.train))
    yield "Share of those rates: training at rank 76", f"{share:.0%}"
    model = LowRankDPP(rank, random_state=0).fit(data.train)
    least = 2 * data.test.nnz * n_items * rank / double
    share = least / median_seconds(partial(evaluate_completion, model, data.test))
    yield "The same for evaluation, counting what pruning skips", f"{share:.0%}"

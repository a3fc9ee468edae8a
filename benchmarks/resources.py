"""Start-up time, memory and scale, each in a process of its own."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.release import CHECKOUT, release_folder, run_python

_PEAK = """
status = open("/proc/self/status").read()
print(f", peak {int(status.split('VmHWM:')[1].split()[0]) / 1e6:.2f} GB")
"""
_TIMED = """
import time, skdpp
from benchmarks.data import load
from skdpp.datasets import make_baskets
for warm_up in make_baskets(300), skdpp.datasets.make_orders(300):
    skdpp.BasketRecommender().fit(warm_up).recommend(warm_up[:1])
{set_up}
start = time.perf_counter()
{job}
print(f"{{time.perf_counter() - start:.1f}} s", end="")
"""
_FIRST = """
import time
start = time.perf_counter()
import skdpp
baskets = skdpp.datasets.{}(500, n_items=50, random_state=0)
skdpp.BasketRecommender().fit(baskets).recommend(baskets[:1])
print(time.perf_counter() - start)
"""
_GENERATE = "baskets = make_baskets({}, n_items={}, mean_picks={}, random_state=0)"
_GENERATE_ORDERS = (
    "baskets = skdpp.datasets.make_orders("
    "5_000_000, n_customers=500_000, n_items=20_000, random_state=0)"
)
_FIT_AND_SERVE = (
    "skdpp.BasketRecommender(n_jobs=2).fit(baskets).recommend(baskets[:10_000])"
)


def _job(set_up: str, job: str) -> str:
    return run_python(_TIMED.format(set_up=set_up, job=job) + _PEAK)


def rows(quick: bool) -> Iterator[tuple[str, str]]:
    yield from _first_results(1 if quick else 3)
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
    ):
        label = f"{n_baskets:,} generated baskets, {n_items:,} items, 2 threads"
        yield label, _job(_GENERATE.format(n_baskets, n_items, picks), _FIT_AND_SERVE)
    yield (
        "5,000,000 generated orders, 500,000 customers, 20,000 items, 2 threads",
        _job(_GENERATE_ORDERS, _FIT_AND_SERVE),
    )


def _first_results(n_runs: int) -> Iterator[tuple[str, str]]:
    """From the start of a process, imports included. The versions take turns."""
    jobs = {
        "plain baskets": ("make_baskets", CHECKOUT),
        "plain baskets, skdpp 0.1.0": ("make_baskets", release_folder()),
        "customers and times": ("make_orders", CHECKOUT),
    }
    seconds: dict[str, list[list[float]]] = {name: [] for name in jobs}
    for name, (maker, folder) in list(jobs.items()) * n_runs:
        with tempfile.TemporaryDirectory() as cache:
            run = partial(
                run_python, _FIRST.format(maker), folder, NUMBA_CACHE_DIR=cache
            )
            seconds[name].append([float(run()), float(run())])
    for name, runs in seconds.items():
        first, later = np.median(runs, axis=0)
        yield (
            f"First result, {name}",
            f"{first:.1f} s compiling, {later:.1f} s later on",
        )

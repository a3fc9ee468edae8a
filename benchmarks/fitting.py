"""The recommender's fit, beside release 0.1.0, EASE and a LightGBM ranker."""

import pickle
import tempfile
from collections.abc import Iterator
from copy import deepcopy
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import shops
from benchmarks.data import load
from benchmarks.peers import Ease
from benchmarks.ranker import LightGBMRanker
from benchmarks.release import CHECKOUT, release_folder, run_python
from benchmarks.timing import Row, compare, median_seconds
from skdpp import BasketRecommender

_TIMED_FIT = """
import pickle, time, skdpp
baskets = pickle.loads(open({path!r}, "rb").read())
skdpp.BasketRecommender().fit(baskets[:300])
start = time.perf_counter()
skdpp.BasketRecommender(random_state=0).fit(baskets)
print(time.perf_counter() - start)
"""


def rows(quick: bool) -> Iterator[Row]:
    yield _beside_release("feeding registry", load("feeding").train_labels, 4)
    if quick:
        return
    retail = list(map(list, shops.later_orders("Online Retail").train))
    yield _beside_release("Online Retail, 7,000 orders", retail[:7000], None)
    yield _beside_release("Online Retail, 14,000 orders", retail[:14000], None)
    yield _beside_release("Online Retail", retail, 3)
    belgian = load("Belgian")
    yield _beside_release("Belgian", belgian.train_labels, 1.8)
    for name, target in ("feeding", 2), ("Belgian", 10):
        fit = partial(BasketRecommender(random_state=0).fit, load(name).train_labels)
        ease = partial(Ease().fit, load(name).train)
        yield compare("fit", name, fit, "EASE", ease, target=target)
    for name in shops.SHOPS:
        yield from _shop_rows(name)


def _beside_release(name: str, baskets: list[list[str]], target: float | None) -> Row:
    """Each fit has a process of its own, and the two versions take turns."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baskets")
        path.write_bytes(pickle.dumps(baskets))
        code = _TIMED_FIT.format(path=str(path))
        runs = [
            [float(run_python(code, where)) for where in (CHECKOUT, release_folder())]
            for _ in range(3)
        ]
    ours, theirs = map(median, zip(*runs, strict=True))
    return Row("fit, plain baskets", name, ours, "skdpp 0.1.0", theirs, target, 0)


def _shop_rows(name: str) -> Iterator[Row]:
    orders = shops.later_orders(name).train
    model = BasketRecommender(random_state=0)
    fit, peer = partial(model.fit, orders), partial(LightGBMRanker().fit, orders)
    row = compare("fit, customers and times", name, fit, "LightGBM", peer, target=5)
    yield row
    yesterday = orders[-1].time - timedelta(1)
    today = [order for order in orders if order.time > yesterday]
    model.fit(orders[: -len(today)])
    copies = [deepcopy(model) for _ in range(3)]
    seconds = median_seconds(lambda: copies.pop().partial_fit(today), budget=0)
    yield Row("partial_fit, one day", name, seconds, "a full fit", row.seconds, 10, 0)

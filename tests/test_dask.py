import os
import runpy
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skdpp import BasketEncoder, BasketRecommender, ContrastiveDPP
from skdpp.datasets import make_baskets
from skdpp.metrics import make_precision_at_k_scorer, mpr_scorer

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client(tmp_path):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_search_on_worker_processes_equals_the_local_one(client):
    baskets = make_baskets(300, n_items=36, random_state=0)
    search = GridSearchCV(
        Pipeline(
            [("items", BasketEncoder()), ("dpp", ContrastiveDPP(4, random_state=0))]
        ),
        {"dpp__alpha": [1, 30], "dpp__negative_ratio": [0, 0.5]},
        scoring={
            "mpr": mpr_scorer,
            "p@5": make_precision_at_k_scorer(5),
            "process": lambda estimator, X: os.getpid(),
        },
        refit="mpr",
        cv=2,
        error_score="raise",
    )
    local = clone(search).fit(baskets)
    with joblib.parallel_config(backend="dask"):
        remote = clone(search).fit(baskets)

    workers = set(client.run(os.getpid).values())
    assert os.getpid() not in workers
    for split in "split0", "split1":
        assert set(remote.cv_results_[f"{split}_test_process"]) <= workers
        for key in f"{split}_test_mpr", f"{split}_test_p@5":
            assert_array_equal(remote.cv_results_[key], local.cv_results_[key])
    assert remote.best_params_ == local.best_params_
    assert_array_equal(
        remote.decision_function(baskets), local.decision_function(baskets)
    )


def run_example(name):
    """Each starts a LocalCluster of its own, on the loopback address."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    path = Path(__file__).parents[1] / "examples" / f"plot_dask_{name}.py"
    found = runpy.run_path(str(path), run_name="__main__")
    pyplot.close("all")
    return SimpleNamespace(**found)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_a_dask_frame_gets_the_lists_of_one_machine():
    example = run_example("scoring")
    carts = [order[:2] for order in example.orders[2000:]]
    for cart in carts:
        cart.time = None
    expected = {
        (cart.id, rank, item): score
        for cart, best in zip(carts, example.model.recommend(carts, 3), strict=True)
        for rank, (item, score) in enumerate(best, 1)
    }
    found = example.lists.set_index(["basket", "rank", "item"])["score"]
    assert len(found) == 1500
    assert found.to_dict() == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_partitioned_parquet_gives_the_model_of_a_local_stream():
    example, local = run_example("partitions"), BasketRecommender(random_state=0)
    for _, month in groupby(example.train, lambda order: order.time.month):
        local.partial_fit(list(month))
    assert_allclose(
        example.model.decision_function(example.test),
        local.decision_function(example.test),
    )
    assert example.precisions[-1] > example.precisions[0]

import os

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skdpp import BasketEncoder, ContrastiveDPP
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

"""Threads, forks, and processes that cannot cache or that compile at once."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info

import skdpp
from skdpp.datasets import make_baskets

BASKETS = make_baskets(2000, random_state=0)
FIT_AND_SCORE = """
import skdpp
X = [[1, 0, 1], [0, 1, 1]] * 20
print(skdpp.LowRankDPP(2, random_state=0).fit(X).score(X))
"""


def new_model():
    return skdpp.BasketRecommender(skdpp.MixtureDPP(8), n_jobs=2, random_state=0)


def serve(model, start):
    baskets = BASKETS[start : start + 1 + start % 7 * 100]
    return model.recommend(baskets, exclude=BASKETS[-start]), model.score(
        BASKETS[start:][:20]
    )


def python(code, **environment):
    command, env = [sys.executable, "-c", code], {**os.environ, **environment}
    return subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, text=True, cwd=Path(sys.prefix)
    )


def test_one_model_serves_many_threads():
    model = new_model().fit(BASKETS)
    expected = [serve(model, start) for start in range(64)]
    cold = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(serve, [cold] * 64, range(64))) == expected


def test_concurrent_fits_agree_and_restore_blas():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        models = list(
            pool.map(lambda model: model.fit(BASKETS), [new_model() for _ in range(4)])
        )
    assert all(serve(model, 3) == serve(models[0], 3) for model in models)
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_serves_and_fits():
    model, context = new_model().fit(BASKETS), multiprocessing.get_context("fork")
    expected = serve(model, 6)

    def child():
        assert serve(model, 6) == expected == serve(new_model().fit(BASKETS), 6)

    process = context.Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_processes_compile_at_once_or_with_nowhere_to_write(tmp_path):
    # A file in place of each cache folder stops even root from writing.
    package = shutil.copytree(
        Path(skdpp.__file__).parent,
        tmp_path / "skdpp",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__")
    )
    shared = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [
        python(FIT_AND_SCORE, PYTHONPATH=str(tmp_path), **where)
        for where in (shared, shared, nowhere)
    ]
    printed = [run.communicate()[0] for run in runs]
    printed.append(
        python(FIT_AND_SCORE, PYTHONPATH=str(tmp_path), **shared).communicate()[0]
    )
    assert len(set(printed)) == 1
    assert -2 < float(printed[0]) < 0
    assert list((tmp_path / "cache").rglob("*.nbc"))


def test_import_compiles_nothing_and_loads_no_extra():
    code = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import skdpp
print(len(compiled.buffer), {"matplotlib", "polars", "dask"} & set(sys.modules))
"""
    assert python(code).communicate()[0] == "0 set()\n"

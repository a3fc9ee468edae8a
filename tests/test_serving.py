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
from skdpp.datasets import make_orders

ORDERS = make_orders(2000, n_customers=50, random_state=0)
FIT_AND_SCORE = """
import skdpp
X = [[1, 0, 1], [0, 1, 1]] * 20
print(skdpp.LowRankDPP(2, random_state=0).fit(X).score(X))
"""


def new_model():
    return skdpp.BasketRecommender(skdpp.MixtureDPP(8), n_jobs=2, random_state=0)


def serve(model, start):
    carts = ORDERS[start : start + 1 + start % 7 * 100]
    return (
        model.recommend(carts, exclude=ORDERS[-start]),
        model.with_rules(new_only=True).recommend(carts[-3:], diversity=0.5),
        model.score(ORDERS[start:][:20]),
    )


def python(code, **environment):
    command, env = [sys.executable, "-c", code], {**os.environ, **environment}
    return subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, text=True, cwd=Path(sys.prefix)
    )


def test_one_model_serves_many_threads():
    model = new_model().fit(ORDERS)
    expected = [serve(model, start) for start in range(64)]
    cold = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(serve, [cold] * 64, range(64))) == expected


def test_a_model_is_never_served_half_updated(monkeypatch):
    model = new_model().fit(ORDERS[:500])
    carts = [skdpp.Order(["penne"], customer=name) for name in model.customers_]
    assign, seen = type(model).__setattr__, []

    def assign_and_serve(self, name, value):
        assign(self, name, value)
        if name.endswith("_"):  # Another thread could run at any of these moments.
            seen.append(model.recommend(carts))

    monkeypatch.setattr(type(model), "__setattr__", assign_and_serve)
    before = model.recommend(carts)
    model.partial_fit([["penne", "caviar"]] * 20)
    after = model.recommend(carts)
    assert seen[0] == before != after
    assert all(lists in (before, after) for lists in seen)


def test_concurrent_fits_agree_and_restore_blas():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        models = list(
            pool.map(lambda model: model.fit(ORDERS), [new_model() for _ in range(4)])
        )
    assert all(serve(model, 3) == serve(models[0], 3) for model in models)
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_serves_and_fits():
    model, context = new_model().fit(ORDERS), multiprocessing.get_context("fork")
    expected = serve(model, 6)

    def child():
        assert serve(model, 6) == expected == serve(new_model().fit(ORDERS), 6)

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


def test_the_cache_follows_an_upgrade_and_survives_damage(tmp_path):
    package = shutil.copytree(
        Path(skdpp.__file__).parent,
        tmp_path / "skdpp",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    header = "from skdpp._runtime.compiler import jit, subroutine\n"
    callee = header + "@subroutine\ndef inner():\n    return {}\n"
    (package / "callee.py").write_text(callee.format(1))
    (package / "caller.py").write_text(
        f"{header}from skdpp.callee import inner\n"
        "@jit\ndef outer():\n    return inner()\n"
    )
    code = "from skdpp.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    cache = tmp_path / "cache"

    def value_and_hits():
        run = python(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(cache))
        return run.communicate()[0].split()

    assert value_and_hits() == ["1", "0"]
    (package / "callee.py").write_text(callee.format(22))
    assert value_and_hits() == ["22", "0"]
    for pattern in "*.nbi", "*.nbc":
        (damaged,) = cache.rglob(pattern)
        damaged.write_bytes(b"")
        assert value_and_hits() == ["22", "0"]
    assert value_and_hits() == ["22", "1"]


def test_import_compiles_nothing_and_loads_no_extra():
    code = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import skdpp
print(len(compiled.buffer), {"matplotlib", "polars", "dask"} & set(sys.modules))
"""
    assert python(code).communicate()[0] == "0 set()\n"

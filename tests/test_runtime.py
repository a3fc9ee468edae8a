"""Read-only fitted state, derived tables, and the count of threads."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skdpp._runtime.storage import StoredEstimator, derived
from skdpp._runtime.threads import count_threads


class Summer(StoredEstimator):
    def fit(self, values):
        self.values_, self.pairs_ = values, sparse.csr_matrix(np.diag(values))
        return self

    def on_build(self):
        pass

    @derived
    def _total(self):
        self.on_build()
        return self.values_.sum()


@pytest.mark.parametrize(
    "travel",
    [lambda m: m, copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))],
)
def test_fitted_arrays_are_replaced_and_never_edited(travel):
    model = Summer().fit(np.arange(3.0))
    assert model._total == 3
    model = travel(model)
    pairs = model.pairs_
    for array in model.values_, pairs.data, pairs.indices, pairs.indptr:
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    model.values_ = model.values_ * 2
    assert model._total == 6
    assert "_derived" not in model.__getstate__()


def test_the_owner_of_an_assigned_array_may_still_edit_it():
    values, pairs = np.arange(3.0), sparse.csr_matrix(np.eye(2))
    model = Summer().fit(values)
    model.pairs_ = pairs
    values[:], pairs.data[:] = 7, 7
    assert (model._total, model.pairs_.sum()) == (3, 2)


def test_a_read_only_matrix_can_be_read_in_every_way():
    model = Summer()
    model.pairs_ = sparse.csr_matrix(([1.0, 2, 3], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert (model.pairs_.max(), model.pairs_.count_nonzero()) == (4, 2)
    assert_array_equal((model.pairs_ > 2).toarray(), [[False, True]])


@pytest.mark.parametrize(
    ("part", "values"),
    [("indices", [0, 9]), ("indices", [-1, 0]), ("indptr", [0, 9, 0])],
)
def test_a_matrix_that_points_out_of_bounds_is_refused(part, values):
    pairs = sparse.csr_matrix(np.eye(2))
    getattr(pairs, part)[:] = values
    with pytest.raises(ValueError, match="ind"):
        Summer().pairs_ = pairs
    with pytest.raises(ValueError, match="ind"):
        Summer().__setstate__({"pairs_": pairs, "_format_version": 2})


def test_threads_that_ask_at_once_build_one_table():
    model, builders = Summer().fit(np.arange(3.0)), []
    start = threading.Barrier(8)

    def on_build():
        builders.append(threading.get_ident())
        threading.Event().wait(0.1)

    def ask(_):
        start.wait()
        return model._total

    model.on_build = on_build
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == [3] * 8
    assert len(builders) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_build_does_not_wait_for_it():
    model, parent = Summer().fit(np.arange(3.0)), os.getpid()
    begun, may_end = threading.Event(), threading.Event()
    model.on_build = lambda: os.getpid() == parent and (begun.set(), may_end.wait())
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(int(model._total)), daemon=True
    )
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: model._total)
        begun.wait()
        child.start()
        child.join(30)
        may_end.set()
    assert child.exitcode == 3


def test_threads_are_counted_on_this_machine_under_any_backend():
    class Cluster(joblib.parallel.ThreadingBackend):
        def effective_n_jobs(self, n_jobs):
            return 4000

    with joblib.parallel_config(backend=Cluster(), n_jobs=-1):
        counts = [count_threads(n_jobs) for n_jobs in (None, 3, -1, -4000)]
    assert counts == [1, 3, joblib.cpu_count(), 1]


def test_blas_is_restored_when_the_first_caller_leaves_first():
    code = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from skdpp._runtime.threads import single_threaded_blas
def threads():
    return [lib["num_threads"] for lib in threadpool_info() if lib["user_api"]=="blas"]
before, first, second = threads(), single_threaded_blas(), single_threaded_blas()
with ThreadPoolExecutor(1) as other:
    first.__enter__()
    other.submit(second.__enter__).result()
    first.__exit__(None, None, None)
    assert set(other.submit(threads).result()) <= {1}
    other.submit(second.__exit__, None, None, None).result()
    assert threads() == other.submit(threads).result() == before
"""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)

import _thread
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skdpp import ZonotopeSampler
from skdpp._kernel import batches as _batches
from skdpp._zonotope.diagnostics import autocorrelations, effective_sample_size
from skdpp._zonotope.walk import ZonotopeWalk
from skdpp.sampling import sample_dpp, sample_projection_dpp, select_diverse
from tests.sampling.oracles import (
    assert_follows,
    gaussian,
    hard_matrices,
    incidence,
    volume_law,
)

HARD = hard_matrices()
X = gaussian(4, 12)


@pytest.fixture(scope="module")
def sampler():
    return ZonotopeSampler(random_state=0).fit(X)


@parametrize_with_checks(
    [ZonotopeSampler(), ZonotopeSampler(n_components=2, volume_power=1, n_steps=5)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("name", HARD)
def test_the_walk_from_a_random_start_matches_enumeration(name, power):
    matrix, reference = HARD[name]
    sampler = ZonotopeSampler(volume_power=power, init="random", random_state=0)
    states = sampler.fit(matrix).walk(400_000)
    assert_follows(states[::50], volume_law(reference, power))


@pytest.mark.parametrize("power", [1, 2])
def test_weighted_samples_of_sparse_input_match_enumeration(power):
    weights = np.array([1, 4, 0, 0.5, 2, 1])
    sampler = ZonotopeSampler(volume_power=power, random_state=0)
    sampler.fit(sparse.csc_matrix(incidence(4)), item_weight=weights)
    assert_follows(sampler.sample(8000), volume_law(incidence(4)[1:], power, weights))


def test_weights_apply_after_the_truncation():
    matrix, weights = gaussian(5, 6), np.arange(1.0, 7)
    sampler = ZonotopeSampler(2, random_state=0).fit(matrix, item_weight=weights)
    top = np.linalg.svd(matrix)[2][:2]
    assert_follows(sampler.sample(8000), volume_law(top, 2, weights))


@pytest.mark.parametrize("power", [1, 2])
def test_an_enormous_weight_only_forces_its_column_in(power):
    matrix = HARD["duplicate and zero"][0]
    sampler = ZonotopeSampler(volume_power=power, random_state=0)
    sampler.fit(matrix, item_weight=[1, 1, 1e40, 1, 1, 1e40, 1])
    law = {basis: p for basis, p in volume_law(matrix, power).items() if 2 in basis}
    assert_follows(sampler.sample(4000), law)


@pytest.mark.parametrize(("power", "init"), [(2, "exact"), (2, "random"), (1, "auto")])
def test_the_first_state_already_follows_the_law(power, init):
    matrix = gaussian(2, 5)
    sampler = ZonotopeSampler(volume_power=power, init=init).fit(matrix)
    states = [sampler.walk(1, random_state=seed)[0] for seed in range(1500)]
    assert_follows(states, volume_law(matrix, power))


def test_the_first_draw_follows_the_law_and_takes_no_step(monkeypatch):
    monkeypatch.delattr(ZonotopeWalk, "run")
    matrix = gaussian(2, 5)
    fits = [ZonotopeSampler(random_state=seed).fit(matrix) for seed in range(600)]
    law = volume_law(matrix, 2)
    assert_follows([fit.get_support(indices=True) for fit in fits], law)
    assert_follows([fit.sample()[0] for fit in fits], law)


def test_the_mixing_is_that_of_the_last_fit_whenever_it_is_read():
    sampler = ZonotopeSampler(n_steps=7).fit(X).set_params(n_steps="auto").fit(X)
    copy = pickle.loads(pickle.dumps(sampler)).set_params(n_steps=3)
    assert copy.n_steps_ == sampler.n_steps_ >= 50
    assert copy.effective_sample_size_ == sampler.effective_sample_size_ >= 50
    assert not hasattr(ZonotopeSampler(), "n_steps_")


@pytest.mark.parametrize("value", [0.0, 1.0, np.nan])
def test_damaged_components_are_refused(value):
    sampler = ZonotopeSampler().fit(X)
    sampler.components_ = np.full_like(sampler.components_, value)
    with pytest.raises(ValueError, match="orthonormal"):
        sampler.sample(2)


def test_marginals_of_a_larger_walk_are_the_leverages():
    matrix = gaussian(10, 100)
    sampler = ZonotopeSampler(init="random", random_state=0).fit(matrix)
    p = (np.linalg.pinv(matrix) @ matrix).diagonal()
    np.testing.assert_allclose((sampler.components_**2).sum(axis=0), p)
    frequency = np.bincount(sampler.sample(3000).ravel()) / 3000
    assert np.abs((frequency - p) / np.sqrt(p * (1 - p) / 3000)).max() < 4


@given(
    arrays(
        np.int8,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.integers(-2, 2),
    )
)
def test_the_uniform_walk_accepts_every_move_and_visits_only_bases(matrix):
    assume(matrix.any())
    sampler = ZonotopeSampler(volume_power=1, random_state=0).fit(matrix)
    assert sampler.acceptance_rate_ == 1
    assert sampler.n_components_ == np.linalg.matrix_rank(matrix)
    for basis in np.unique(sampler.walk(50), axis=0):
        assert np.linalg.matrix_rank(matrix[:, basis]) == len(basis)


def test_diagnostics_of_a_chain_that_stays_put_at_a_known_rate():
    rng = np.random.default_rng(0)
    draws = sample_projection_dpp(X.T, n_samples=50_000, random_state=0)
    states = draws[np.cumsum(rng.random(50_000) < 0.25) - 1]
    first = list(autocorrelations(states, range(6)))
    np.testing.assert_allclose(first, 0.75 ** np.arange(6), atol=0.015)
    assert effective_sample_size(states) == pytest.approx(50_000 / 7, rel=0.1)
    assert effective_sample_size(draws) == pytest.approx(50_000, rel=0.05)
    assert effective_sample_size(draws[[0] * 100]) == pytest.approx(1)


def test_fit_reports_on_the_steps_it_took():
    sampler = ZonotopeSampler(n_steps=20_000, random_state=0).fit(X)
    states = sampler.walk(20_000)
    assert sampler.n_iter_ == sampler.n_steps_ == 20_000
    assert np.diff(states, axis=0).any(axis=1).mean() < sampler.acceptance_rate_ < 1
    worth = effective_sample_size(states)
    assert sampler.effective_sample_size_ == pytest.approx(worth, rel=0.3)


def test_default_samples_are_uncorrelated_even_where_the_walk_is_slow():
    matrix = gaussian(10, 200) * np.exp(2 * gaussian(200, seed=1))
    sampler = ZonotopeSampler(random_state=0).fit(matrix)
    (by_rule_of_thumb,) = autocorrelations(sampler.walk(50_000), [70])
    (by_default,) = autocorrelations(sampler.sample(500), [1])
    assert by_default < 0.05 < by_rule_of_thumb


def test_independent_columns_are_all_kept():
    sampler = ZonotopeSampler(random_state=0).fit(X.T)
    assert sampler.support_.all()
    assert sampler.effective_sample_size_ == sampler.n_iter_


def test_fit_on_large_input_keeps_the_exact_draw():
    sampler = ZonotopeSampler(random_state=0).fit(gaussian(700, 1000))
    assert sampler.support_.sum() == 700
    assert sampler.n_iter_ == sampler.effective_sample_size_ == 0
    assert np.isnan(sampler.acceptance_rate_)


def test_a_pipeline_keeps_one_named_column_of_each_kind():
    values = np.repeat(gaussian(30, 3), 2, axis=1) * np.arange(1, 7)
    frame = pd.DataFrame(values, columns=["a1", "a2", "b1", "b2", "c1", "c2"])
    pipeline = make_pipeline(StandardScaler(), ZonotopeSampler(random_state=0))
    kept = pipeline.set_output(transform="pandas").fit_transform(frame)
    assert [name[0] for name in kept] == ["a", "b", "c"]
    assert list(kept) == list(pipeline.get_feature_names_out())


def test_stored_samplers_walk_alike(sampler, tmp_path):
    joblib.dump(sampler, tmp_path / "sampler")
    for copy in (
        pickle.loads(pickle.dumps(sampler)),
        joblib.load(tmp_path / "sampler", mmap_mode="r"),
        skops.io.loads(skops.io.dumps(sampler), trusted=["skdpp.ZonotopeSampler"]),
    ):
        np.testing.assert_array_equal(copy.sample(5), sampler.sample(5))
        np.testing.assert_array_equal(copy.transform(X), sampler.transform(X))


def test_threads_and_batch_lengths_do_not_change_a_walk(sampler, monkeypatch):
    expected = sampler.walk(1000)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(
            list(pool.map(sampler.walk, [1000] * 8)), [expected] * 8
        )
    monkeypatch.setattr(_batches, "_BATCH_WORK", 1)
    np.testing.assert_array_equal(sampler.sample(20), expected[49::50])
    assert not np.array_equal(sampler.walk(1000, random_state=1), expected)


@pytest.mark.parametrize(
    "run",
    [
        lambda n: ZonotopeSampler(n_steps=n).fit(gaussian(10, 1000)),
        lambda n: sample_projection_dpp(gaussian(400, 300), n_samples=n // 100 + 1),
        lambda n: sample_dpp(gaussian(400, 300), size=200, n_samples=n // 100 + 1),
        lambda n: select_diverse(gaussian(100_000, 30), n + 1),
    ],
)
def test_ctrl_c_stops_a_long_run(run, request):
    # A process started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    run(1)  # Compile first.
    timer = threading.Timer(0.5, _thread.interrupt_main)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            run(10**7)
    finally:
        timer.cancel()


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"n_components": 0}, {}, "n_components"),
        ({"n_components": 5}, {}, "above the rank"),
        ({"n_components": 2}, {"X": np.ones((3, 3))}, "above the numerical rank"),
        ({"volume_power": 3}, {}, "volume_power must be 1 or 2"),
        ({"volume_power": 1.5}, {}, "volume_power must be 1 or 2"),
        ({"init": "centre"}, {}, "init must be"),
        ({"init": "exact", "volume_power": 1}, {}, "needs volume_power=2"),
        ({"n_steps": "many"}, {}, "n_steps"),
        ({"n_steps": 10**12}, {}, "GiB"),
        ({}, {"X": np.zeros((2, 3))}, "all zeros"),
        ({}, {"X": [[1, np.nan]]}, "NaN"),
        ({}, {"item_weight": [1, 2]}, "one value per item"),
        ({}, {"item_weight": -np.ones(12)}, "negative"),
        ({}, {"item_weight": np.zeros(12)}, "item_weight are zero"),
        ({"n_components": 2}, {"item_weight": np.eye(12)[0]}, "item_weight are zero"),
    ],
)
def test_a_failed_fit_names_the_cause_and_keeps_the_last(
    parameters, arguments, message
):
    sampler = ZonotopeSampler(random_state=0).fit(X)
    before = sampler.sample(3), sampler.transform(X)
    with pytest.raises(ValueError, match=message):
        sampler.set_params(**parameters).fit(**{"X": X, **arguments})
    np.testing.assert_equal((sampler.sample(3), sampler.transform(X)), before)


@pytest.mark.parametrize("method", ["sample", "walk"])
def test_counts_are_checked(sampler, method):
    assert getattr(sampler, method)(0).shape == (0, 4)
    with pytest.raises(ValueError, match="must be an integer"):
        getattr(sampler, method)(-1)
    with pytest.raises(ValueError, match="GiB"):
        getattr(sampler, method)(10**12)
    with pytest.raises(NotFittedError):
        getattr(ZonotopeSampler(), method)(1)

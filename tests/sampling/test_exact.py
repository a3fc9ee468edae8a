from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from scipy.stats import chisquare

from skdpp.sampling import sample_dpp, sample_projection_dpp
from tests.sampling.oracles import (
    assert_follows,
    ensemble_law,
    gaussian,
    hard_matrices,
    rotation,
    volume_law,
)

HARD = hard_matrices()
MANY = {"n_samples": 20_000, "random_state": 0}
FORMS = {
    "embeddings": lambda rows: {"embeddings": rows},
    "sparse embeddings": lambda rows: {"embeddings": sparse.csc_array(rows)},
    "kernel": lambda rows: {"kernel": rows @ rows.T},
    "float32 kernel": lambda rows: {"kernel": (rows @ rows.T).astype(np.float32)},
    "sparse kernel": lambda rows: {"kernel": sparse.coo_matrix(rows @ rows.T)},
}


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [None, 1, 3])
@pytest.mark.parametrize("n_features", [3, 9])
def test_dpp_with_quality_matches_enumeration(form, size, n_features):
    rows = read_only(gaussian(6, n_features) / 2)
    quality = read_only(np.array([1, 0.2, 3, 0, 1, 2]))
    law = {
        subset: mass * quality[list(subset)].prod()
        for subset, mass in ensemble_law(rows @ rows.T, size).items()
    }
    assert_follows(
        sample_dpp(**FORMS[form](rows), quality=quality, size=size, **MANY), law
    )


@pytest.mark.parametrize("name", HARD)
def test_bases_match_enumeration(name):
    matrix, reference = HARD[name]
    law = volume_law(reference, 2)
    assert_follows(sample_projection_dpp(read_only(matrix.T), **MANY), law)
    assert_follows(sample_projection_dpp(sparse.csr_matrix(matrix.T), **MANY), law)
    assert_follows(sample_dpp(matrix.T, size=len(reference), **MANY), law)


@pytest.mark.parametrize("size", [None, 2])
def test_single_draws_match_enumeration(size):
    rows = gaussian(5, 4) / 2
    draws = [sample_dpp(rows, size=size, random_state=seed)[0] for seed in range(2000)]
    assert_follows(draws, ensemble_law(rows @ rows.T, size))


@pytest.mark.parametrize("n_equal", [1, 3])
def test_single_draws_from_a_larger_kernel_with_equal_eigenvalues(n_equal):
    eigenvalues = np.r_[
        np.full(n_equal, 5.0), 1.0, np.geomspace(0.01, 0.001, 59 - n_equal)
    ]
    vectors = rotation(60)
    kernel = vectors * eigenvalues @ vectors.T
    draws = [sample_dpp(kernel=kernel, size=1, random_state=s)[0] for s in range(1500)]
    assert_follows(draws, ensemble_law(kernel, 1))


@pytest.mark.parametrize("form", ["embeddings", "kernel"])
def test_marginals_of_a_larger_ensemble(form):
    rows = gaussian(150, 60) @ gaussian(60, 70, seed=1) / 50
    kernel = rows @ rows.T
    p = np.linalg.solve(kernel + np.eye(150), kernel).diagonal()
    draws = sample_dpp(**FORMS[form](rows), n_samples=4000, random_state=0)
    frequency = np.bincount(np.concatenate(draws)) / 4000
    assert np.abs((frequency - p) / np.sqrt(p * (1 - p) / 4000)).max() < 4


def test_components_are_the_top_singular_vectors():
    rows = gaussian(7, 5)
    top = np.linalg.svd(rows)[0][:, :2]
    draws = sample_projection_dpp(rows, n_components=2, **MANY)
    assert_follows(draws, volume_law(top.T, 2))


def test_a_few_components_of_a_matrix_too_large_to_be_dense():
    top = gaussian(6, 2) * 10
    rows = sparse.block_diag([top, sparse.eye(30_000)])
    draws = sample_projection_dpp(rows, n_components=2, **MANY)
    assert_follows(draws, volume_law(top.T, 2))
    with pytest.raises(ValueError, match="GiB"):
        sample_projection_dpp(rows)


@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1.0, 1e8, 1e300])
def test_hundreds_of_items_on_any_scale(scale):
    # With eigenvalues 1 and 2, the number of the larger drawn has a closed form.
    kernel = np.diag(np.repeat([scale, 2 * scale], 150))
    draws = np.array(sample_dpp(kernel=kernel, size=200, n_samples=60, random_state=0))
    assert (np.diff(draws, axis=1) > 0).all()
    masses = [comb(150, n) * comb(150, 200 - n) * 2**n for n in range(151)]
    law = np.array([float(Fraction(mass, sum(masses))) for mass in masses])
    mean = law @ np.arange(151)
    error = np.sqrt(law @ (np.arange(151) - mean) ** 2 / 60)
    assert (draws >= 150).sum(axis=1).mean() == pytest.approx(mean, abs=3.5 * error)


def test_eigenvalues_that_span_two_hundred_orders():
    kernel = np.diag(np.geomspace(1e-100, 1e100, 201))
    (draw,) = sample_dpp(kernel=kernel, size=150, random_state=0)
    assert len(draw) == 150
    assert draw[0] > 45
    assert set(range(57, 201)) <= set(draw)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [None, 3])
def test_an_enormous_quality_does_not_hide_the_other_items(form, size):
    rows = gaussian(6, 4)
    law = ensemble_law(rows @ rows.T, size)
    law = {subset: mass for subset, mass in law.items() if 2 in subset}
    quality = [1, 1, 1e60, 1, 1, 1]
    assert_follows(
        sample_dpp(**FORMS[form](rows), quality=quality, size=size, **MANY), law
    )


def test_an_ill_conditioned_kernel_of_half_rank():
    vectors = rotation(200)[:, :100]
    kernel = vectors * np.geomspace(1, 1e-10, 100) @ vectors.T
    draws = np.array(sample_dpp(kernel=kernel, size=100, n_samples=500, random_state=0))
    p = (vectors**2).sum(axis=1)
    frequency = np.bincount(draws.ravel()) / 500
    assert np.abs((frequency - p) / np.sqrt(p * (1 - p) / 500)).max() < 4
    with pytest.raises(
        ValueError, match=r"size=101 is above .* rank of the kernel, 100"
    ):
        sample_dpp(kernel=kernel, size=101)


def test_round_off_may_make_a_kernel_asymmetric_and_indefinite():
    rows = gaussian(7, 3) * [[1], [1], [0], [1], [0], [1], [1]]
    kernel = rows @ rows.T + 1e-9 * gaussian(7, 7, seed=1)
    assert np.linalg.eigvalsh(kernel)[0] < 0
    assert_follows(sample_dpp(kernel=kernel, **MANY), ensemble_law(rows @ rows.T))


def test_quality_does_not_magnify_round_off_into_an_error():
    kernel, quality = np.diag([1, 2, -1e-12]), [3, 1, 1e12]
    draws = sample_dpp(kernel=kernel, quality=quality, **MANY)
    assert_follows(draws, ensemble_law(np.diag([3, 2, 0])))


def test_identity_kernel_gives_uniform_pairs():
    draws = sample_dpp(kernel=np.eye(6), size=2, **MANY)
    pairs, counts = np.unique(draws, axis=0, return_counts=True)
    assert list(map(tuple, pairs.tolist())) == list(combinations(range(6), 2))
    assert chisquare(counts).pvalue > 1e-3


@given(
    arrays(
        np.int8,
        array_shapes(min_dims=2, max_dims=2, min_side=0),
        elements=st.integers(-2, 2),
    )
)
def test_draws_are_always_independent_rows(rows):
    rank = np.linalg.matrix_rank(rows) if rows.size else 0
    bases = sample_projection_dpp(rows, n_samples=5, random_state=0)
    assert bases.shape == (5, rank)
    for draw in [*bases, *sample_dpp(rows, n_samples=5, random_state=0)]:
        chosen = rows[draw].astype(float)
        assert np.linalg.det(chosen @ chosen.T) > 0.5


def test_empty_requests():
    assert sample_dpp(np.eye(3), n_samples=0) == []
    assert sample_dpp(np.eye(3), size=2, n_samples=0) == []
    assert [len(draw) for draw in sample_dpp(np.eye(3), size=0, n_samples=2)] == [0, 0]
    assert len(sample_dpp(kernel=np.zeros((0, 0)))[0]) == 0
    assert sample_projection_dpp(np.eye(3), n_samples=0).shape == (0, 3)


def test_a_seed_gives_the_same_draws_in_any_thread():
    def draw(seed):
        return sample_dpp(gaussian(100, 10), size=5, n_samples=500, random_state=seed)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(draw, [0, 1] * 4))
    np.testing.assert_equal(results, [draw(0), draw(1)] * 4)
    assert not np.array_equal(results[0], results[1])


def malformed():
    matrix = sparse.csr_matrix(np.eye(3))
    matrix.indices[1] = 10**6
    return matrix


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"embeddings": np.eye(2), "kernel": np.eye(2)}, "exactly one"),
        ({"embeddings": [[1, np.nan]]}, "embeddings .* NaN"),
        ({"embeddings": sparse.csr_matrix([[1, np.inf]])}, "embeddings .* infinity"),
        ({"embeddings": [1, 2]}, "embeddings must be a 2-D array"),
        ({"embeddings": [["a"]]}, "embeddings must be a 2-D array"),
        ({"embeddings": np.eye(2) * 1j}, "embeddings must be a 2-D array"),
        ({"embeddings": malformed()}, "malformed"),
        ({"kernel": [[np.nan]]}, "kernel .* NaN"),
        ({"kernel": np.ones((2, 3))}, "square"),
        ({"kernel": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"kernel": [[1, 1.01], [1.01, 1]]}, "semi-definite"),
        ({"kernel": np.diag([1, 0, 0]) + 1, "size": 3}, "rank"),
        (
            {"kernel": [[1, 0, 0], [0, 1, 2], [0, 2, 1]], "quality": [1e9, 1, 1]},
            "semi-definite",
        ),
        ({"kernel": -np.eye(60)}, "semi-definite"),
        ({"kernel": np.ones((3, 3)), "size": 2}, "rank"),
        ({"kernel": np.eye(3), "size": 3, "quality": [1, 0, 1]}, "rank"),
        ({"kernel": np.eye(2), "size": 1.5}, "size"),
        ({"kernel": np.eye(2), "n_samples": -1}, "n_samples"),
        ({"kernel": np.eye(2), "n_samples": 10**12}, "GiB"),
        ({"kernel": 1e9 * np.eye(100), "n_samples": 10**7}, "GiB"),
        ({"kernel": np.eye(2), "quality": [1]}, "quality .* one value per item"),
        ({"kernel": np.eye(2), "quality": [1, -1]}, "quality .* negative"),
        ({"kernel": np.eye(2), "quality": [1, np.nan]}, "quality .* NaN"),
        ({"kernel": np.eye(2), "quality": ["a", "b"]}, "quality .* numbers"),
    ],
)
def test_bad_input_to_sample_dpp(arguments, message):
    with pytest.raises(ValueError, match=message):
        sample_dpp(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"n_components": 2},
            "n_components=2 is above the numerical rank of the data, 1",
        ),
        ({"n_components": 0}, "n_components"),
        ({"n_samples": 10**12}, "GiB"),
    ],
)
def test_bad_input_to_sample_projection_dpp(arguments, message):
    with pytest.raises(ValueError, match=message):
        sample_projection_dpp(np.ones((4, 3)), **arguments)

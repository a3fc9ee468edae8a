"""The rule that turns sample weights into numbers of baskets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.weights import relative_weights
from tests.learners.oracles import learner, random_baskets

X = random_baskets(400, 30, density=0.06)
WEIGHTS = np.random.default_rng(0).lognormal(size=400)


def weigh(X, weights):
    return relative_weights(weights, Baskets.of_matrix(sparse.csr_matrix(X)))


@pytest.mark.parametrize("scale", [1e-30, 0.3, 1000, 1000.5, 1e40])
def test_scale_changes_nothing(scale):
    assert_array_equal(weigh(X, np.full(400, scale)), weigh(X, None))
    assert_allclose(weigh(X, scale * WEIGHTS), weigh(X, WEIGHTS))


def test_a_vanishing_weight_is_a_removed_row():
    grown = np.block([[X, np.zeros((400, 5))], [np.eye(5, 30), np.eye(5)]])
    for weight, rtol in (0, 1e-12), (1e-12, 1e-3):
        weights = weigh(grown, np.append(WEIGHTS, [weight] * 5))
        assert_allclose(weights[:400], weigh(X, WEIGHTS), rtol=rtol)


def test_the_unit_never_jumps():
    units = [
        1 / weigh(X, np.where(np.arange(400) < 100, weight, 1))[-1]
        for weight in np.geomspace(1, 30, 200)
    ]
    assert units[-1] > 10 * units[0]
    assert np.abs(np.diff(np.log(units))).max() < 0.1


def test_counts_of_mostly_unique_baskets_give_the_fit_of_their_rows():
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    assert counts.max() > 20
    merged = learner("mixture").fit(distinct, sample_weight=counts)
    assert_array_equal(merged.qualities_, learner("mixture").fit(X).qualities_)


def test_a_chunk_in_a_wildly_different_unit_is_refused():
    model = learner("low-rank").partial_fit(X)
    with pytest.raises(ValueError, match="same unit"):
        model.partial_fit(X, sample_weight=1e20)

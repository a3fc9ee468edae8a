"""Each source of negatives against its algorithm's exact distribution."""

from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._fit import negatives
from skdpp._fit.data import TrainingSet, WeightedBaskets
from skdpp._fit.item_loops import Penalties
from skdpp._fit.model import Model
from skdpp._fit.start import start_at_kernel
from skdpp._runtime.threads import Workers
from tests.learners import oracles

N_ITEMS = 7
SUBSETS, EYE = oracles.all_subsets(N_ITEMS), np.eye(N_ITEMS, dtype=int)
BASKET = np.array([1, 0, 1, 0, 0, 1, 0])


def as_baskets(X):
    X = sparse.csr_matrix(X)
    return Baskets.of_matrix(X)


def draw(source, basket, model=None, count=30000):
    positives = WeightedBaskets(as_baskets([basket]), np.ones(1))
    drawn = source.draw(positives, count, model, np.random.default_rng(0), Workers())
    assert drawn.weights.sum() == pytest.approx(1)
    return drawn.baskets.to_matrix(N_ITEMS).toarray()


@pytest.fixture(params=["rejection", "exact way out"])
def proposals(request, monkeypatch):
    if request.param != "rejection":
        monkeypatch.setattr(negatives, "MAX_PROPOSALS", 0)


@pytest.fixture
def data():
    X = oracles.random_baskets(60, N_ITEMS, density=0.5)
    return TrainingSet(as_baskets(X), np.arange(60.0) % 4, N_ITEMS)


def test_product_negatives_follow_equation_6():
    frequencies = np.linspace(0.02, 0.97, N_ITEMS)
    law = np.where(SUBSETS, frequencies, 1 - frequencies).prod(axis=1)
    source = negatives.ProductNegatives(frequencies)
    oracles.assert_follows(law, draw(source, BASKET))
    np.testing.assert_allclose(
        source.log_probabilities(as_baskets(SUBSETS)), np.log(law)
    )


@pytest.mark.parametrize("basket", [BASKET, EYE[3], np.ones(N_ITEMS, int)])
def test_dynamic_negatives_follow_algorithm_1(data, proposals, basket):
    fitted, frequencies = (
        oracles.planted(N_ITEMS, 2, spread=0.5),
        data.popularity.frequencies,
    )
    kernel, base = fitted._kernel, data.popularity.base_log_qualities(0)
    logs = kernel.log_diagonal + np.log(kernel.free_gains)[:, None]
    start = start_at_kernel(kernel.traits, logs, np.zeros(1), base, N_ITEMS, 2)
    model = Model(start, data.popularity, Penalties(0, 0, 0))
    model.refresh(Workers())
    law = np.zeros(len(SUBSETS))
    for removed in np.flatnonzero(basket):
        rest = basket - EYE[removed]
        chances = oracles.next_item_probabilities(fitted, rest)
        absent = rest == 0
        law[oracles.subset_numbers(rest + EYE[absent])] += (
            frequencies[removed] * chances[absent]
        )
    oracles.assert_follows(
        law, draw(negatives.DynamicNegatives(frequencies), basket, model)
    )


def test_explicit_negatives_follow_algorithm_3(data, proposals):
    X, frequencies = (
        data.baskets.to_matrix(N_ITEMS).toarray(),
        data.popularity.frequencies,
    )
    apart = 1 - (X.T * data.weights) @ X / data.weights.sum()
    law, absent = np.zeros(len(SUBSETS)), BASKET == 0
    for kept, removed in permutations(np.flatnonzero(BASKET), 2):
        pair = (
            frequencies[kept]
            * frequencies[removed]
            / (frequencies @ BASKET - frequencies[kept])
        )
        swapped = oracles.subset_numbers(BASKET - EYE[removed] + EYE[absent])
        law[swapped] += pair * apart[kept, absent] / apart[kept, absent].sum()
    oracles.assert_follows(
        law, draw(negatives.ExplicitNegatives(data, frequencies), BASKET)
    )


@pytest.mark.parametrize("basket", [0 * BASKET, EYE[0], BASKET, np.ones(N_ITEMS, int)])
def test_a_basket_with_no_possible_swap_stays(basket):
    data = TrainingSet(as_baskets(np.ones((3, N_ITEMS))), np.ones(3), N_ITEMS)
    source = negatives.ExplicitNegatives(data, data.popularity.frequencies)
    assert (draw(source, basket, count=5) == basket).all()

import numpy as np
import pytest

from skdpp._kernel import batches as _batches
from skdpp._kernel import discrete as _discrete
from skdpp._kernel.discrete import draw_independent, draw_index, weight_table
from skdpp._kernel.ensemble import Ensemble
from tests.sampling.oracles import assert_follows, ensemble_law, gaussian, split


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_an_index_is_drawn_by_weight(rng):
    weights = np.array([0, 3, 0, 0, 0.1, 1, 7, 0])
    table = weight_table(weights)
    draws = np.array([[draw_index(table, rng)] for _ in range(10_000)])
    assert_follows(draws, {(item,): weight for item, weight in enumerate(weights)})


def test_independent_items_follow_their_probabilities(rng):
    p = np.array([0.3, 0.0, 1.0, 0.99, 0.02, 0.6, 0.0])
    law = {
        subset: np.where(np.isin(np.arange(7), subset), p, 1 - p).prod()
        for subset in ensemble_law(np.eye(7))
    }
    assert_follows(split(draw_independent(p, 30_000, rng)), law)


@pytest.mark.parametrize(
    ("factors", "diagonal"),
    [
        (gaussian(6, 2), np.linspace(0, 2, 6)),
        (gaussian(6, 3), np.zeros(6)),
        (gaussian(5, 0), np.linspace(0.1, 30, 5)),
        (gaussian(1, 3), np.ones(1)),
        (gaussian(4, 9) / 3, np.full(4, 0.2)),
        (gaussian(5, 2) * [[1], [0], [1], [0], [1]], np.array([0, 0, 1, 1, 0.1])),
        (np.zeros((3, 2)), np.ones(3)),
    ],
)
def test_low_rank_plus_diagonal_matches_enumeration(factors, diagonal, rng):
    law = ensemble_law(factors @ factors.T + np.diag(diagonal))
    assert_follows(
        split(Ensemble.of_factors(factors, diagonal).draw(30_000, None, rng)), law
    )


@pytest.mark.parametrize(("n_items", "rank"), [(0, 0), (0, 3), (4, 0), (4, 2)])
@pytest.mark.parametrize("n_samples", [0, 3])
def test_a_zero_kernel_gives_empty_draws(n_items, rank, n_samples, rng):
    factors = np.zeros((n_items, rank))
    indptr, indices = Ensemble.of_factors(factors).draw(n_samples, None, rng)
    assert indptr.tolist() == [0] * (n_samples + 1)
    assert indices.size == 0


def test_batch_lengths_do_not_change_the_draws(monkeypatch):
    def draw():
        rng = np.random.default_rng(0)
        return Ensemble.of_factors(gaussian(30, 6) / 4, np.full(30, 0.1)).draw(
            50, None, rng
        )

    whole = draw()
    monkeypatch.setattr(_batches, "_BATCH_WORK", 1)
    monkeypatch.setattr(_discrete, "_BATCH_SIZE", 3)
    np.testing.assert_equal(draw(), whole)

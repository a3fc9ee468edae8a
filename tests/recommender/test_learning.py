"""The pair weights, the blend and the network learn what they should."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

from skdpp import LowRankDPP
from skdpp._data.baskets import Baskets
from skdpp._ranking.targets import Terms
from skdpp._signals import pairs
from skdpp._signals.blend import HeldOut, blend_loss
from skdpp._signals.network import Examples, Network, network_loss
from tests.learners.oracles import random_baskets
from tests.recommender.shop import TRAIN, plain, recommender

pytestmark = pytest.mark.filterwarnings("error")


def slopes(function, point, step=1e-6):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    rises = [function(point + move) - function(point - move) for move in moves]
    return np.reshape(rises, point.shape) / (2 * step)


def elastic_net(X, weights):
    """Each column on the others, with a weight's two signs as two bounded unknowns."""
    ridge, on_surplus, on_shortfall = pairs._OF_WEIGHTS
    counts, result = weights @ X, np.zeros((X.shape[1],) * 2)
    chance = np.outer(counts, counts) / weights.sum()
    scatter, noise = X.T * weights @ X - chance, np.sqrt(chance + 1)
    # Only items that stand out from the noise on their own are predictors.
    is_used = (scatter > on_surplus * noise) | (scatter < -on_shortfall * noise)
    np.fill_diagonal(is_used, False)
    for target, used in enumerate(is_used):
        if used.any():
            signs = np.hstack([np.eye(used.sum()), -np.eye(used.sum())])
            gram = signs.T @ scatter[used][:, used] @ signs
            root = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
            costs = np.kron([on_surplus, on_shortfall], noise[used, target])
            pull = np.linalg.solve(root, scatter[used, target] @ signs - costs)
            result[used, target] = signs @ optimize.nnls(root.T, pull)[0]
    return result


@pytest.mark.parametrize("is_weighted", [False, True])
def test_pair_weights_are_an_elastic_net(is_weighted):
    X = random_baskets(600, 9)
    X[:, 1:4] = np.maximum(X[:, 1:4], X[:, :1] * random_baskets(600, 3, 1, 0.5))
    X[:, 5] *= 1 - X[:, 4]
    weights = np.random.default_rng(0).integers(4, size=600) / 2
    weights = weights if is_weighted else np.ones(600)
    expected = elastic_net(X, weights)
    assert expected.min() < -0.2 < 0.2 < expected.max()
    purchases = pairs.Purchases.of(Baskets.of_matrix(sparse.csr_matrix(X)), weights, 9)
    found = pairs.fit_pair_weights(purchases, None).toarray()
    assert_allclose(found, expected, atol=2e-4)
    some = pairs.fit_pair_weights(purchases, None, np.array([1, 5])).toarray()
    assert_allclose(some, found * np.isin(np.arange(9), [1, 5]))


def test_planted_rivals_get_negative_weights():
    rng, salts = np.random.default_rng(0), ["rock salt", "sea salt", "table salt"]
    baskets = [[*order, salts[rng.integers(3)]] for order in TRAIN[:2000]]
    model = recommender().fit(baskets)
    columns = np.flatnonzero(np.isin(model.items_, salts))
    among = model.pair_weights_[columns][:, columns].toarray()
    assert (among[~np.eye(3, dtype=bool)] < -0.5).all()
    assert model.explain(["penne", "sea salt"], "rock salt").factors["sea salt"] < 0.2


@pytest.mark.parametrize("pair_lift", [True, False])
def test_the_lift_finds_a_pair_that_one_dpp_cannot(pair_lift):
    baskets = plain(TRAIN)
    for basket in baskets[::100]:
        basket += ["printer", "cartridge"]
    model = recommender(estimator=LowRankDPP(2), pair_lift=pair_lift).fit(baskets)
    assert (model.predict([["printer"]]) == ["cartridge"]) == pair_lift


@pytest.mark.parametrize("seed", range(3))
def test_the_blends_gradient(seed):
    rng = np.random.default_rng(seed)
    kernel, frequencies, rivalled, weights = rng.uniform(0.01, 0.3, (4, 50))
    lift = rng.normal(scale=0.2, size=50) * rng.integers(2, size=50)
    terms = Terms(kernel, kernel, lift, abs(lift) + 1, lift**2 + 0.1, rivalled)
    held_out = HeldOut(terms, frequencies, rng.integers(9, size=50), weights)
    blend = np.append(rng.normal(size=4), rng.uniform(0.1, 0.9))
    expected = slopes(lambda blend: blend_loss(blend, held_out)[0], blend)
    assert_allclose(blend_loss(blend, held_out)[1], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_networks_loss_and_gradients(seed):
    rng, n_units = np.random.default_rng(seed), len(Network.untrained().outputs)
    features, shape = rng.normal(size=(7, 4, 10)), (7, 10)
    guesses, hits = rng.uniform(0, 0.1, (2, *shape)) * rng.integers(2, size=(2, *shape))
    bases, totals = rng.uniform(0.01, 0.1, shape), rng.uniform(0.5, 1, 7)
    batch = Examples(features, guesses, hits, bases, totals)
    weights, outputs = rng.normal(0, 0.3, (n_units, 4)), rng.normal(0, 0.3, n_units)
    loss, on_weights, on_outputs = network_loss(weights, outputs, batch)

    units = np.einsum("uf,cfs->csu", weights, features)
    logs = units[..., :-1].clip(min=0) @ outputs[:-1] + units[..., -1] * outputs[-1]
    extras = guesses * np.exp(logs)
    losses = totals * np.log1p(extras.sum(1)) - (hits * np.log(bases + extras)).sum(1)
    assert loss == pytest.approx(losses.mean())
    expected = slopes(lambda x: network_loss(x, outputs, batch)[0], weights)
    assert_allclose(on_weights, expected, rtol=1e-6, atol=1e-8)
    expected = slopes(lambda x: network_loss(weights, x, batch)[0], outputs)
    assert_allclose(on_outputs, expected, rtol=1e-6, atol=1e-8)

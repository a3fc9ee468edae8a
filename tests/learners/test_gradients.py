"""Every objective's gradient against finite differences of its value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._fit.data import TrainingSet, WeightedBaskets, entries_by_item
from skdpp._fit.model import Model, Parameters, Penalties
from skdpp._kernel.likelihood import evaluate
from skdpp._runtime.threads import Workers
from tests.learners import oracles

N_ITEMS, RANK = 11, 3


def dense_rows(baskets):
    return baskets.to_matrix(N_ITEMS).toarray()


def set_up(name, n_missions, n_panels):
    rng = np.random.default_rng(0)
    X = oracles.random_baskets(20, N_ITEMS)
    X[0], X[1] = 0, 1  # The second is larger than the padded rank.
    X = sparse.csr_matrix(X)
    baskets = Baskets.of_matrix(X)
    data = TrainingSet(baskets, np.ones(20), N_ITEMS)
    shapes = (
        (N_ITEMS, 8),
        (N_ITEMS, 1),
        (N_ITEMS, n_missions),
        (n_missions, 1),
        (n_missions, 1),
    )
    parameters = Parameters(*(0.5 * rng.standard_normal(shape) for shape in shapes))
    parameters.traits[:, RANK:] = 0
    model = Model(parameters, data.census, Penalties(0.7, 1.3, 0.4), n_panels=n_panels)
    model.refresh(Workers())
    objective = oracles.learner(name)._objective(data, data.census, None)
    positives = WeightedBaskets(baskets.view(slice(0, 12)), rng.uniform(0.05, 0.1, 12))
    return model, positives, *objective(positives, model, rng, Workers())


def value_and_gradients(model, baskets, weigh, anchors=None):
    model.refresh(Workers())
    evidence = evaluate(model.density, baskets, Workers(), posteriors=True, slopes=True)
    weights = weigh(evidence.log_probabilities)
    if anchors is not None:
        weights = weights._replace(anchors=anchors)
    pull = model.pull(entries_by_item(baskets, N_ITEMS), evidence, weights)
    on_items, sums = model.item_gradients(slice(0, N_ITEMS), pull)
    return weights.value + sums[-1], (*on_items, *model.mission_gradients(pull, sums))


@pytest.mark.parametrize(
    ("name", "n_missions", "n_panels"),
    [
        (name, 1, 1)
        for name in ("low-rank", "dynamic", "explicit", "product", "mixed", "nce")
    ]
    + [("mixture", 3, 1), ("mixture", 6, 2)],
)
def test_gradient_matches_finite_differences(name, n_missions, n_panels):
    model, _, baskets, weigh = set_up(name, n_missions, n_panels)
    anchors = np.linspace(-0.05, 0.1, baskets.n_baskets)
    _, gradients = value_and_gradients(model, baskets, weigh, anchors)
    for table, gradient in zip(model.parameters, gradients, strict=True):
        numeric = np.zeros_like(table)
        for cell in np.ndindex(table.shape):
            for sign in 1, -1:
                table[cell] += sign * 1e-5
                value, _ = value_and_gradients(model, baskets, weigh, anchors)
                numeric[cell] += sign * value / 2e-5
                table[cell] -= sign * 1e-5
        assert_allclose(gradient, numeric, atol=1e-8)


def test_without_a_diagonal_the_gradient_is_along_the_sphere():
    model, _, baskets, weigh = set_up("low-rank", 1, 1)
    traits = model.parameters.traits
    free = value_and_gradients(model, baskets, weigh)[1][0]
    model.diagonal = False
    radial = traits * ((free * traits).sum(axis=1) / (traits**2).sum(axis=1))[:, None]
    assert_allclose(
        value_and_gradients(model, baskets, weigh)[1][0], free - radial, atol=1e-12
    )


def dense_log_probabilities(model, baskets):
    traits, roots = model.parameters.traits, np.exp(model.density.log_diagonal / 2)
    kernel = roots * (np.eye(N_ITEMS) + traits @ traits.T) * roots.T
    return oracles.log_probabilities(np.ones(1), kernel[None], dense_rows(baskets))


def test_dynamic_objective_is_appendix_b():
    model, positives, baskets, weigh = set_up("dynamic", 1, 1)
    log_p, weights = dense_log_probabilities(model, baskets), positives.weights
    negative = np.average(log_p[12:], weights=weights[:6])
    expected = weights @ log_p[:12] - weights.sum() * negative / 3
    assert_allclose(weigh(log_p).value, 1.5 * expected)


def test_nce_objective_is_equation_7():
    model, positives, baskets, weigh = set_up("nce", 1, 1)
    log_p, weights, rows = (
        dense_log_probabilities(model, baskets),
        positives.weights,
        dense_rows(baskets),
    )
    frequencies = model._priors[:, 0]
    noise = np.where(rows, frequencies, 1 - frequencies).prod(axis=1)
    is_real = 1 / (1 + 0.5 * noise / np.exp(log_p))
    expected = (
        weights @ np.log(is_real[:12])
        + 0.5 * weights.sum() * np.log(1 - is_real[12:]).mean()
    )
    assert_allclose(weigh(log_p).value, expected * 1.5 / 0.5)

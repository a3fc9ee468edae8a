"""Every objective's gradient against finite differences of its value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._fit.data import TrainingSet, WeightedBaskets, entries_by_item
from skdpp._fit.item_loops import ItemTables, Penalties
from skdpp._fit.model import MissionTables, Model, Parameters
from skdpp._fit.objectives import baskets_of, mean_over_baskets
from skdpp._kernel.likelihood import evaluate
from skdpp._runtime.threads import Workers
from tests.learners import oracles

N_ITEMS, RANK = 11, 3
REJECTED = np.array([[1, 1] + [0] * 9, [0, 1, 1, 1] + [0] * 7])


def dense_rows(baskets):
    return baskets.to_matrix(N_ITEMS).toarray()


def set_up(name, n_missions, n_panels):
    rng = np.random.default_rng(0)
    X = oracles.random_baskets(20, N_ITEMS)
    X[0], X[1] = 0, 1  # The second is larger than the padded rank.
    X = sparse.csr_matrix(X)
    baskets = Baskets.of_matrix(X)
    data = TrainingSet(baskets, np.ones(20), N_ITEMS)
    shapes = (N_ITEMS, 8), N_ITEMS, (N_ITEMS, n_missions)
    parameters = Parameters(
        ItemTables(*(0.5 * rng.standard_normal(shape) for shape in shapes)),
        MissionTables(*0.5 * rng.standard_normal((2, n_missions))),
    )
    parameters.items.traits[:, RANK:] = 0
    model = Model(
        parameters, data.popularity, Penalties(0.7, 1.3, 0.4), n_panels=n_panels
    )
    model.refresh(Workers())
    if name == "squared":
        objective = mean_over_baskets(np.square, lambda log_p: 2 * log_p)
    elif name == "rejected":
        learner = oracles.learner("dynamic").fit(X)
        objective = learner._objective(data, data.popularity, REJECTED)
    else:
        objective = oracles.learner(name)._objective(data, data.popularity, None)
    positives = WeightedBaskets(baskets.view(slice(0, 12)), rng.uniform(0.05, 0.1, 12))
    return model, positives, *objective(positives, model, rng, Workers())


def value_and_gradients(model, baskets, weigh, anchors=None):
    model.refresh(Workers())
    scores = evaluate(model.density, baskets, Workers(), posteriors=True, slopes=True)
    terms = weigh(scores.log_probabilities)
    if anchors is not None:
        terms = terms._replace(anchors=anchors)
    batch = model.batch_terms(entries_by_item(baskets, N_ITEMS), scores, terms)
    on_items, sums = model.item_gradients(slice(0, N_ITEMS), batch)
    return terms.value + sums.value, (*on_items, *model.mission_gradients(batch, sums))


@pytest.mark.parametrize(
    ("name", "n_missions", "n_panels"),
    [
        (name, 1, 1)
        for name in ("low-rank", "dynamic", "explicit", "product", "mixed", "nce")
    ]
    + [("rejected", 1, 1), ("squared", 1, 1)]
    + [("mixture", 3, 1), ("mixture", 6, 2)],
)
def test_gradient_matches_finite_differences(name, n_missions, n_panels):
    model, _, baskets, weigh = set_up(name, n_missions, n_panels)
    anchors = np.linspace(-0.05, 0.1, baskets.n_baskets)
    _, gradients = value_and_gradients(model, baskets, weigh, anchors)
    for table, gradient in zip((*model.items, *model.missions), gradients, strict=True):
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
    traits = model.items.traits
    free = value_and_gradients(model, baskets, weigh)[1][0]
    model.diagonal = False
    radial = traits * ((free * traits).sum(axis=1) / (traits**2).sum(axis=1))[:, None]
    assert_allclose(
        value_and_gradients(model, baskets, weigh)[1][0], free - radial, atol=1e-12
    )


def dense_log_probabilities(model, baskets):
    traits, roots = model.items.traits, np.exp(model.density.log_diagonal / 2)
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
    frequencies = model.priors.frequencies
    noise = np.where(rows, frequencies, 1 - frequencies).prod(axis=1)
    is_real = 1 / (1 + 0.5 * noise / np.exp(log_p))
    expected = (
        weights @ np.log(is_real[:12])
        + 0.5 * weights.sum() * np.log(1 - is_real[12:]).mean()
    )
    assert_allclose(weigh(log_p).value, expected * 1.5 / 0.5)


def test_rejected_sets_are_judged_by_their_similarity_alone():
    model, positives, baskets, weigh = set_up("rejected", 1, 1)
    log_p, traits = dense_log_probabilities(model, baskets), model.items.traits
    kernel = np.eye(N_ITEMS) + traits @ traits.T
    similarity = kernel / np.sqrt(np.outer(kernel.diagonal(), kernel.diagonal()))
    volumes = [np.linalg.det(similarity[row][:, row]) for row in REJECTED > 0]
    weights = positives.weights
    dynamic = np.average(log_p[12:15], weights=weights[:3])
    rejected = np.log(np.add(volumes, 1e-3)).mean()
    expected = 1.25 * weights @ log_p[:12] - weights.sum() * (dynamic + rejected) / 4
    assert_allclose(weigh(log_p).value, expected)


def test_an_objectives_own_baskets_are_checked():
    baskets = baskets_of([[], [2, 0]], N_ITEMS)
    assert dense_rows(baskets)[:, :3].tolist() == [[0, 0, 0], [1, 0, 1]]
    for columns in [N_ITEMS], [-1], [1, 1]:
        with pytest.raises(ValueError, match="holds item"):
            baskets_of([columns], N_ITEMS)

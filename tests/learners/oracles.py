"""The slow, obvious mathematics, from public attributes alone."""

from itertools import product

import numpy as np
from scipy import stats
from sklearn.base import clone

from skdpp import NCEDPP, ContrastiveDPP, LowRankDPP, MixtureDPP

LEARNERS = {
    "low-rank": LowRankDPP(3),
    "no-diagonal": LowRankDPP(3, diagonal=False),
    "dynamic": ContrastiveDPP(3),
    "explicit": ContrastiveDPP(3, negatives="explicit"),
    "product": ContrastiveDPP(3, negatives="product"),
    "mixed": ContrastiveDPP(3, negatives={"dynamic": 0.9, "explicit": 0.1}),
    "nce": NCEDPP(3),
    "mixture": MixtureDPP(6, n_components=3, n_panels=2),
}


def learner(name, **parameters):
    return clone(LEARNERS[name]).set_params(**{"random_state": 0, **parameters})


def all_subsets(n_items):
    """Row r holds the binary digits of r."""
    return np.array(list(product([0, 1], repeat=n_items)))


def subset_numbers(X):
    return X @ 2 ** np.arange(X.shape[1])[::-1]


def dense_kernels(model):
    """The weight and the full kernel of each mission."""
    kernel = model.components_.T @ model.components_ + np.diag(model.diagonal_)
    if not hasattr(model, "qualities_"):
        return np.ones(1), kernel[None]
    roots = np.sqrt(model.qualities_)
    return model.weights_, roots[:, :, None] * kernel * roots[:, None, :]


def log_probabilities(weights, kernels, X):
    priors = np.log(weights) - np.linalg.slogdet(kernels + np.eye(kernels.shape[1]))[1]
    return np.array(
        [
            np.logaddexp.reduce(
                priors + np.linalg.slogdet(kernels[:, row][:, :, row])[1]
            )
            for row in np.asarray(X) > 0
        ]
    )


def enumerate_law(model):
    subsets = all_subsets(model.n_features_in_)
    return subsets, np.exp(log_probabilities(*dense_kernels(model), subsets))


def next_item_probabilities(model, basket):
    absent = np.flatnonzero(basket == 0)
    result = np.zeros(len(basket))
    if len(absent):
        grown = basket + np.eye(len(basket))[absent]
        logs = log_probabilities(*dense_kernels(model), grown)
        result[absent] = np.exp(logs - np.logaddexp.reduce(logs))
    return result


def completion_figures(decide, X, ks):
    """The protocol, one held-out item at a time."""
    figures = []
    for basket in X[X.sum(axis=1) > 1]:
        rows = []
        for item in np.flatnonzero(basket):
            context = basket - np.eye(len(basket))[item]
            scores = decide(context)
            rivals = scores[context == 0]
            places = (
                (rivals > scores[item]).sum()
                + 1
                + np.arange((rivals == scores[item]).sum())
            )
            percentile = (len(rivals) + 1 - places.mean()) / len(rivals)
            rows.append([percentile, *[np.mean(places <= k) for k in ks]])
        figures.append(np.mean(rows, axis=0))
    return 100 * np.mean(figures, axis=0)


def planted(n_items, rank, n_missions=1, seed=0, spread=1.0):
    """A learner with a random kernel in place of a fitted one."""
    rng = np.random.default_rng(seed)
    model = LowRankDPP(rank) if n_missions == 1 else MixtureDPP(n_missions)
    scales = np.exp(spread * rng.standard_normal(n_items))
    model.n_features_in_ = n_items
    model.components_ = (
        rng.standard_normal((rank, n_items)) * scales / np.sqrt(rank + 1)
    )
    model.diagonal_ = rng.uniform(0.05, 0.5, n_items) * scales**2
    if n_missions > 1:
        model.weights_ = rng.dirichlet(np.ones(n_missions))
        model.qualities_ = np.exp(rng.standard_normal((n_missions, n_items)))
    return model


def random_baskets(n_baskets, n_items, seed=0, density=0.3):
    rng = np.random.default_rng(seed)
    frequencies = rng.uniform(0.2, 1.8, n_items) * density
    return (rng.random((n_baskets, n_items)) < frequencies).astype(float)


def assert_follows(law, X):
    """A chi-square test of the rows of ``X``, with rare subsets pooled."""
    observed = np.bincount(subset_numbers(X).astype(int), minlength=len(law))
    assert not observed[law == 0].any()
    expected = len(X) * law / law.sum()
    common = expected >= 5
    pairs = [(observed[common], expected[common])]
    if expected[~common].sum() > 0:
        pairs.append(([observed[~common].sum()], [expected[~common].sum()]))
    observed, expected = map(np.concatenate, zip(*pairs, strict=True))
    if len(observed) > 1:
        assert stats.chisquare(observed, expected).pvalue > 1e-3

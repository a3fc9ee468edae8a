"""Small models of every public class, stored once for each format version.

Every later release must open them. After raising ``FORMAT_VERSION``, add that
version's folder with ``python -m tests.stored``; never rewrite an older one.
"""

import numpy as np

import skdpp
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets

LABELS = [["spaghetti"], ["penne", "caviar"], []]
MATRIX = np.tri(4, 12, -1)


def fit_models():
    baskets = make_baskets(300, n_items=12, n_missions=2, random_state=0)
    encoder = skdpp.BasketEncoder().fit(baskets)
    X, seed = encoder.transform(baskets), {"random_state": 0}
    mixture = skdpp.MixtureDPP(4, n_components=2, n_panels=2, **seed)
    return {
        "BasketEncoder": encoder,
        "BasketRecommender": skdpp.BasketRecommender(mixture, **seed).fit(baskets),
        "ContrastiveDPP": skdpp.ContrastiveDPP(2, **seed).fit(X),
        "CooccurrenceBaseline": CooccurrenceBaseline().fit(X),
        "LowRankDPP": skdpp.LowRankDPP(2, **seed).fit(X),
        "LowRankDPP-stream": skdpp.LowRankDPP(2, **seed).partial_fit(X),
        "MixtureDPP": skdpp.MixtureDPP(4, n_components=2, **seed).fit(X),
        "NCEDPP": skdpp.NCEDPP(2, **seed).fit(X),
        "PopularityBaseline": PopularityBaseline().fit(X),
        "ZonotopeSampler": skdpp.ZonotopeSampler(3, **seed).fit(X),
    }


def answers(model):
    if isinstance(model, skdpp.BasketEncoder):
        return model.transform(LABELS).toarray()
    if isinstance(model, skdpp.ZonotopeSampler):
        return model.transform(MATRIX)
    is_labelled = isinstance(model, skdpp.BasketRecommender)
    return model.decision_function(LABELS if is_labelled else MATRIX)

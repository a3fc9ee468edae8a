"""Small models of every public class, stored once for each format version.

Every later release must open them, and give the answers that were stored beside them.
After raising ``FORMAT_VERSION``, add that version's folder with ``python -m
tests.stored``; never rewrite that of a released format.
"""

import json
from datetime import datetime

import numpy as np

import skdpp
from skdpp import baselines, datasets

LABELS = [["spaghetti"], ["penne", "caviar"], []]
MATRIX = np.tri(4, 12, -1)


def make_orders():
    return datasets.make_orders(
        300, n_customers=20, n_items=12, n_missions=2, random_state=0
    )


def fit_models():
    baskets = datasets.make_baskets(300, n_items=12, n_missions=2, random_state=0)
    encoder, orders = skdpp.BasketEncoder().fit(baskets), make_orders()
    X, seed = encoder.transform(baskets), {"random_state": 0}
    mixture = skdpp.MixtureDPP(4, n_components=2, n_panels=2, **seed)
    shop = skdpp.BasketRecommender(mixture, **seed).fit(orders[:250])
    points = np.random.default_rng(0).random((30, 12))
    return {
        "BasketEncoder": encoder,
        "BasketRecommender": skdpp.BasketRecommender(mixture, **seed).fit(baskets),
        "BasketRecommender-shop": shop.partial_fit(orders[250:]),
        "ContrastiveDPP": skdpp.ContrastiveDPP(2, **seed).fit(X),
        "CooccurrenceBaseline": baselines.CooccurrenceBaseline().fit(X),
        "DPP": skdpp.DPP.from_embeddings(points[:12, :3], diagonal=points[12]),
        "DPP-conditioned": skdpp.DPP.from_kernel(points.T @ points).condition([0], [9]),
        "DPPNystroem": skdpp.DPPNystroem(n_components=4, **seed).fit(points),
        "EASEBaseline": baselines.EASEBaseline().fit(X),
        "HistoryBaseline": baselines.HistoryBaseline().fit(orders),
        "LowRankDPP": skdpp.LowRankDPP(2, **seed).fit(X),
        "LowRankDPP-stream": skdpp.LowRankDPP(2, **seed).partial_fit(X),
        "MixtureDPP": skdpp.MixtureDPP(4, n_components=2, **seed).fit(X),
        "NCEDPP": skdpp.NCEDPP(2, **seed).fit(X),
        "Order": skdpp.Order(["tea"], id=7, customer="Ann", time=datetime(2024, 5, 6)),
        "PopularityBaseline": baselines.PopularityBaseline().fit(X),
        "RuledRecommender": shop.with_rules(exclude=["pesto"], boost={"muesli": 3}),
        "SelectKDiverse": skdpp.SelectKDiverse(k=3).fit(points, np.arange(30) % 2),
        "ZonotopeSampler": skdpp.ZonotopeSampler(3, **seed).fit(X),
    }


def questions(name):
    """Baskets in the form that the model of this name takes."""
    if name in ("BasketRecommender-shop", "HistoryBaseline", "RuledRecommender"):
        customer = next(o.customer for o in make_orders() if o.customer is not None)
        return [*LABELS, *(skdpp.Order(cart, customer=customer) for cart in LABELS)]
    return LABELS if name.startswith("Basket") else MATRIX


def answers(name, model):
    """The model's main output, as an array of numbers."""
    if name == "Order":
        return np.array([len(model), model.id, len(model.customer), model.time.day])
    if name.split("-")[0] == "DPP":
        return np.append(model.marginals(), model.log_prob([[0], [0, 1]]))
    if name == "BasketEncoder":
        return model.transform(LABELS).toarray()
    if hasattr(model, "transform"):
        return model.transform(MATRIX)
    return model.decision_function(questions(name))


def lists(name, model):
    """The items that the model recommends, predicts and adds, as JSON holds them."""
    baskets = questions(name)
    best = model.recommend(baskets, 5)
    found = {
        "recommend": best[0]
        if isinstance(best, tuple)
        else [[item for item, _ in row] for row in best],
        "predict": model.predict(baskets),
    }
    if hasattr(model, "complete"):
        found["complete"] = model.complete(baskets, 4)
    return json.loads(json.dumps(found, default=np.ndarray.tolist))

"""The recommender's formulas, written out densely and slowly."""

from collections import Counter

import numpy as np
from scipy.special import comb, softmax
from scipy.stats import poisson

from skdpp._estimators.learner import frequencies_of
from tests.learners.oracles import dense_kernels


def log_size_factor(cart_size, mean):
    """Sum over the size of the rest: its weight, times the chance of this cut."""
    rests = np.arange(1, 400)
    sizes = cart_size + rests
    chances = poisson.pmf(rests, mean) / ((sizes - 1) * comb(sizes, cart_size))
    return np.log(chances.sum() / mean) + mean


def dpp_probabilities(model, cart):
    """The next item under the DPP alone; ``cart`` holds one column or more."""
    logits, odds = [], []
    for weight, L in zip(*dense_kernels(model.estimator_), strict=True):
        held, across = L[np.ix_(cart, cart)], L[cart]
        log_norm = np.linalg.slogdet(L + np.eye(len(L)))[1]
        logits.append(np.log(weight) + np.linalg.slogdet(held)[1] - log_norm)
        odds.append(L.diagonal() - (across * np.linalg.solve(held, across)).sum(axis=0))
        if model.missing == "any":
            logits[-1] += log_size_factor(len(cart), log_norm)
            odds[-1] /= 1 + model.saturation_ * L.diagonal()
    scores = softmax(logits) @ np.array(odds)
    scores[cart] = 0
    return scores / scores.sum()


def probabilities(model, cart):
    """The same with the pair lift, for a model without customers or times."""
    lifts = model.pair_weights_[cart].toarray().astype(float).sum(axis=0)
    (a, b, s, u), size, gains = model.blend_, len(cart), lifts.clip(min=0)
    losses = model.rivalry_ * (-lifts / frequencies_of(model.estimator_)).clip(0, 1)
    scores = dpp_probabilities(model, cart) * (1 - losses)
    scores += a * gains / size**s + b * gains**2 / size**u
    scores[cart] = 0
    return scores / scores.sum()


def best_under_rules(scores, k, rules, barred=(), chosen=()):
    """Walk down a dict of scores. ``chosen`` items count toward the caps."""
    boost, groups = rules.get("boost", {}), rules.get("groups", {})
    caps, listed = rules.get("max_per_group"), []
    counts = Counter(map(groups.get, chosen))
    boosted = {item: score * boost.get(item, 1) for item, score in scores.items()}
    for item in sorted(boosted, key=boosted.get, reverse=True):
        is_out = item in barred or item in rules.get("exclude", ())
        if is_out or item not in rules.get("candidates", scores):
            continue
        group = groups.get(item)
        counts[group] += 1
        cap = caps.get(group, np.inf) if isinstance(caps, dict) else caps
        if group is None or counts[group] <= cap:
            listed.append((item, boosted[item]))
    return listed[:k]

"""How the recommender's parts are fitted, and updated."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._estimators.learner import Learner, frequencies_of, kernel_of, train_learner
from skdpp._fit.data import TrainingSet
from skdpp._kernel.kernel import Kernel
from skdpp._ranking.ranker import Ranker
from skdpp._ranking.tables import Lift
from skdpp._signals.blend import fit_blend
from skdpp._signals.ledger import Ledger
from skdpp._signals.memory import Memory, Outlook, most_outdated, with_renewed
from skdpp._signals.pairs import Purchases, fit_pair_weights, fit_partners
from skdpp._signals.rehearsal import (
    SHARE_SET_ASIDE,
    Quiz,
    count_earlier,
    quiz_latest,
    rehearse_network,
)
from skdpp._signals.trend import measure_trends, recent_weights

_MAX_SET_ASIDE = 3000
_ROUGH_EPOCHS = 3  # The blend needs only a rough fit, which the final fit carries on.
_SATURATION = 0.2
# Beside customers or times, more missions and epochs add nothing but time, and in a
# large catalogue much of it.
_LARGE_CATALOGUE, _FEW_MISSIONS, _FEW_EPOCHS = 1024, 32, (2, 3)
# The default mixture is held nearer to popularity if it gains less than this, in nats.
_LEAST_GAIN, _CAUTIOUS = 0.02, {"mission_penalty": 0.8, "similarity_penalty": 8.0}


class Settings(NamedTuple):
    missing: str
    pair_lift: bool
    n_jobs: int | None
    has_default_learner: bool


class Parts(NamedTuple):
    learner: Learner
    lift: Lift
    saturation: float | None
    memory: Memory


def make_ranker(
    learner: Learner, lift: Lift | None, saturation: float | None
) -> Ranker:
    frequencies = frequencies_of(learner)
    popularity = Ranker(Kernel.of_independent_items(frequencies))
    lift = lift and lift._replace(frequencies=frequencies)
    return Ranker(kernel_of(learner), lift, popularity, saturation=saturation)


def fit_parts(
    learner: Learner,
    memory: Memory,
    n_items: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Parts:
    """Rehearse on some of ``memory``'s orders, then fit on all of them."""
    ledger, missing, n_jobs = memory.ledger, settings.missing, settings.n_jobs
    if not ledger.weights.all():
        ledger = ledger.take(ledger.weights.nonzero()[0])
    data, outlook = TrainingSet(ledger.baskets, ledger.weights, n_items), None
    has_outlook = memory.clock.is_timed or ledger.has_customers
    held_out: tuple[Baskets, Baskets | None]
    if has_outlook:
        n_earlier = count_earlier(ledger)
        earlier = ledger.first(n_earlier)
        rest = TrainingSet(earlier.baskets, earlier.weights, n_items)
        quiz = quiz_latest(ledger, n_earlier, missing, rng)
        held_out = quiz.carts, quiz.rests
        pair_weights, partners = _fit_links(earlier, n_items, settings, True)
    else:
        rest, baskets = data.split(SHARE_SET_ASIDE, _MAX_SET_ASIDE, rng)
        twice = np.arange(baskets.n_baskets).repeat(2)
        quiz = Quiz.cut(baskets, twice, missing, rng)
        held_out = (baskets, None) if missing == "one" else (quiz.carts, quiz.rests)
        pair_weights, partners = _fit_links(rest, n_items, settings, False)

    epochs: tuple[int, int | None] = _ROUGH_EPOCHS, None
    if has_outlook and settings.has_default_learner and n_items > _LARGE_CATALOGUE:
        learner.set_params(n_mixtures=_FEW_MISSIONS)
        epochs = _FEW_EPOCHS
    train_learner(learner, rest, max_iter=epochs[0])
    saturation = _SATURATION if missing == "any" else None
    ranker = make_ranker(learner, None, saturation)
    lift = Lift(pair_weights, np.zeros(4), frequencies=frequencies_of(learner))
    # Extras can only add, so under them the lift leaves the best items to the network.
    carts, rests = held_out
    lift, gain = fit_blend(ranker, lift, carts, rests, n_jobs, is_linear=has_outlook)
    if settings.has_default_learner and gain < _LEAST_GAIN:
        learner.set_params(**_CAUTIOUS)
    if has_outlook:
        network = rehearse_network(
            ledger,
            n_earlier,
            quiz,
            ranker.with_lift(lift),
            pair_weights,
            partners,
            is_timed=memory.clock.is_timed,
            rng=rng,
            n_jobs=n_jobs,
        )
    del ranker, rest

    first_losses = learner.loss_curve_
    train_learner(learner, data, resumes=True, max_iter=epochs[1])
    learner.loss_curve_ = first_losses + learner.loss_curve_
    learner.n_iter_ = len(learner.loss_curve_)
    everything = ledger if has_outlook else data
    pair_weights, partners = _fit_links(everything, n_items, settings, has_outlook)
    if has_outlook:
        outlook = Outlook(network, measure_trends(ledger, n_items), partners)
    memory = memory._replace(
        outlook=outlook, n_fitted=memory.ledger.n_orders, unseen=np.zeros(n_items)
    )
    return Parts(learner, lift._replace(weights=pair_weights), saturation, memory)


def update_parts(parts: Parts, new: Ledger, n_items: int, settings: Settings) -> Parts:
    """Take in ``new``, which the memory's ledger already holds."""
    memory, learner = parts.memory, copy(parts.learner)
    ledger, outlook = memory.ledger, memory.outlook
    chunk = TrainingSet(new.baskets, new.weights, n_items)
    train_learner(learner, chunk, resumes=True, is_chunk=True)

    unseen = np.bincount(new.items, minlength=n_items).astype(float)
    unseen[: len(memory.unseen)] += memory.unseen
    counts = np.bincount(ledger.items, minlength=n_items)
    items = most_outdated(unseen, counts, len(new.items))
    unseen[items] = 0
    pair_weights, partners = _fit_links(ledger, n_items, settings, bool(outlook), items)
    pair_weights = with_renewed(parts.lift.weights, pair_weights, items, axis=1)
    if outlook:
        partners = with_renewed(outlook.partners, partners, items, axis=0)
        outlook = Outlook(outlook.network, measure_trends(ledger, n_items), partners)
    return parts._replace(
        learner=learner,
        lift=parts.lift._replace(weights=pair_weights),
        memory=memory._replace(outlook=outlook, unseen=unseen),
    )


def _fit_links(
    orders: Ledger | TrainingSet,
    n_items: int,
    settings: Settings,
    has_outlook: bool,
    items: np.ndarray | None = None,
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """The pair weights and the recent partners; either may be empty."""
    weights = partners = sparse.csr_matrix((n_items, n_items), dtype=np.float32)
    if settings.pair_lift:
        purchases = Purchases.of(orders.baskets, orders.weights, n_items)
        weights = fit_pair_weights(purchases, settings.n_jobs, items)
        if has_outlook and isinstance(orders, Ledger):
            recent = purchases.weighted(recent_weights(orders))
            partners = fit_partners(recent, settings.n_jobs, items)
    return weights, partners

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
from skdpp._signals.network import Network
from skdpp._signals.pairs import Purchases, fit_pair_weights, fit_partners
from skdpp._signals.rehearsal import (
    SHARE_SET_ASIDE,
    Quiz,
    count_earlier,
    quiz_latest,
    rehearse_network,
)
from skdpp._signals.trend import measure_trends, recent_weights


class Epochs(NamedTuple):
    rough: int  # The blend needs only a rough fit, which the final fit carries on.
    final: int | None  # None runs until it converges.


_MAX_SET_ASIDE = 3000
_SATURATION = 0.2
_USUAL_EPOCHS = Epochs(3, None)
# Beside customers or times, more missions and epochs add nothing but time, and in a
# large catalogue much of it.
_LARGE_CATALOGUE, _FEW_MISSIONS, _FEW_EPOCHS = 1024, 32, Epochs(2, 3)
# The default mixture is held nearer to popularity if it gains less than this, in nats.
_LEAST_GAIN, _CAUTIOUS = 0.02, {"mission_penalty": 0.8, "similarity_penalty": 8.0}


class Settings(NamedTuple):
    missing: str
    pair_lift: bool
    n_jobs: int | None
    has_default_learner: bool

    @property
    def saturation(self) -> float | None:
        return _SATURATION if self.missing == "any" else None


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
    ledger, epochs, outlook = memory.ledger, _USUAL_EPOCHS, None
    if not ledger.weights.all():
        ledger = ledger.take(ledger.weights.nonzero()[0])
    data = TrainingSet(ledger.baskets, ledger.weights, n_items)
    if memory.clock.is_timed or ledger.has_customers:
        if settings.has_default_learner and n_items > _LARGE_CATALOGUE:
            learner.set_params(n_mixtures=_FEW_MISSIONS)
            epochs = _FEW_EPOCHS
        lift, network = _rehearse_on_latest(
            learner, ledger, n_items, settings, epochs.rough, memory.clock.is_timed, rng
        )
        pair_weights, partners = _fit_links(ledger, n_items, settings, True)
        outlook = Outlook(network, measure_trends(ledger, n_items), partners)
    else:
        lift = _rehearse_at_random(learner, data, settings, epochs.rough, rng)
        pair_weights, _ = _fit_links(data, n_items, settings, False)

    first_losses = learner.loss_curve_
    train_learner(learner, data, resumes=True, max_iter=epochs.final)
    learner.loss_curve_ = first_losses + learner.loss_curve_
    learner.n_iter_ = len(learner.loss_curve_)
    memory = memory._replace(
        outlook=outlook, n_fitted=memory.ledger.n_orders, unseen=np.zeros(n_items)
    )
    lift = lift._replace(weights=pair_weights)
    return Parts(learner, lift, settings.saturation, memory)


def _rehearse_at_random(
    learner: Learner,
    data: TrainingSet,
    settings: Settings,
    n_epochs: int,
    rng: np.random.Generator,
) -> Lift:
    rest, baskets = data.split(SHARE_SET_ASIDE, _MAX_SET_ASIDE, rng)
    pair_weights, _ = _fit_links(rest, data.n_items, settings, False)
    train_learner(learner, rest, max_iter=n_epochs)
    if settings.missing == "one":
        return _blend(learner, pair_weights, baskets, None, settings)[1]
    quiz = Quiz.cut(baskets, np.arange(baskets.n_baskets).repeat(2), "any", rng)
    return _blend(learner, pair_weights, quiz.carts, quiz.rests, settings)[1]


def _rehearse_on_latest(
    learner: Learner,
    ledger: Ledger,
    n_items: int,
    settings: Settings,
    n_epochs: int,
    is_timed: bool,
    rng: np.random.Generator,
) -> tuple[Lift, Network]:
    earlier = ledger.first(count_earlier(ledger))
    quiz = quiz_latest(ledger, earlier.n_orders, settings.missing, rng)
    pair_weights, partners = _fit_links(earlier, n_items, settings, True)
    rest = TrainingSet(earlier.baskets, earlier.weights, n_items)
    train_learner(learner, rest, max_iter=n_epochs)
    # Extras can only add, so under them the lift leaves the best items to the network.
    ranker, lift = _blend(
        learner, pair_weights, quiz.carts, quiz.rests, settings, is_linear=True
    )
    return lift, rehearse_network(
        ledger,
        earlier.n_orders,
        quiz,
        ranker.with_lift(lift),
        pair_weights,
        partners,
        is_timed=is_timed,
        rng=rng,
        n_jobs=settings.n_jobs,
    )


def _blend(
    learner: Learner,
    pair_weights: sparse.csr_matrix,
    carts: Baskets,
    rests: Baskets | None,
    settings: Settings,
    is_linear: bool = False,
) -> tuple[Ranker, Lift]:
    """The learner's ranker, and the lift to add. A weak learner is made cautious."""
    ranker = make_ranker(learner, None, settings.saturation)
    lift = Lift(pair_weights, np.zeros(4), frequencies=frequencies_of(learner))
    n_jobs = settings.n_jobs
    lift, gain = fit_blend(ranker, lift, carts, rests, n_jobs, is_linear=is_linear)
    if settings.has_default_learner and gain < _LEAST_GAIN:
        learner.set_params(**_CAUTIOUS)
    return ranker, lift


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

"""Set orders aside, and learn from them how far to trust each signal.

On the orders that the DPP and the pair weights were fitted to, both would look better
than they are.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.carts import draw_carts
from skdpp._data.ragged import offsets
from skdpp._ranking.ranker import Ranker
from skdpp._signals.adviser import Adviser
from skdpp._signals.history import Histories
from skdpp._signals.ledger import GUEST, Ledger
from skdpp._signals.network import Network, fit_network
from skdpp._signals.shortlist import Visits
from skdpp._signals.trend import measure_trends

SHARE_SET_ASIDE = 0.2
_WINDOW_DAYS, _MIN_WINDOW, _MAX_ERAS = 14.0, 3000, 4
_N_CARTS, _MAX_CARTS_PER_ORDER, _EMPTY_SHARE = 8000, 3, 0.08
_STALE_SHARE, _GUEST_SHARE = 0.5, 0.12


class Quiz(NamedTuple):
    """Carts, and the rests that should be predicted from them."""

    rows: np.ndarray  # The basket that each was cut from.
    carts: Baskets
    rests: Baskets

    @classmethod
    def cut(
        cls, baskets: Baskets, rows: np.ndarray, missing: str, rng: np.random.Generator
    ) -> "Quiz":
        """One cart from each of ``rows`` that has two items or more."""
        rows = rows[baskets.sizes[rows] > 1]
        whole = baskets.take(rows)
        if missing == "any":
            drawn = draw_carts(whole, 0, rng)
            return cls(rows, drawn.carts, drawn.rests)
        gaps = whole.starts[:-1] + rng.integers(whole.sizes)
        carts = Baskets(offsets(whole.sizes - 1), np.delete(whole.items, gaps))
        return cls(rows, carts, Baskets(np.arange(len(rows) + 1), whole.items[gaps]))


def count_earlier(ledger: Ledger) -> int:
    """How many orders come before the latest window."""
    n_latest = ledger.n_orders - ledger.count_before(ledger.now - _WINDOW_DAYS)
    n_latest = min(max(n_latest, _MIN_WINDOW), int(SHARE_SET_ASIDE * ledger.n_orders))
    return ledger.n_orders - n_latest


def quiz_latest(
    ledger: Ledger, n_earlier: int, missing: str, rng: np.random.Generator
) -> Quiz:
    """Carts from the latest orders, in proportion to their weights."""
    weights = ledger.weights[n_earlier:] * (ledger.baskets.sizes[n_earlier:] > 1)
    count = min(_N_CARTS, _MAX_CARTS_PER_ORDER * int(np.count_nonzero(weights)))
    marks = (np.arange(count) + 0.5) * (weights.sum() / max(count, 1))
    rows = n_earlier + np.searchsorted(weights.cumsum(), marks)
    return Quiz.cut(ledger.baskets, rows, missing, rng)


def rehearse_network(
    ledger: Ledger,
    n_earlier: int,
    quiz: Quiz,
    ranker: Ranker,
    pair_weights: sparse.csr_matrix,
    partners: sparse.csr_matrix,
    *,
    is_timed: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Network:
    """Learn the extras that best correct ``ranker`` on the latest orders."""
    latest = np.arange(n_earlier, ledger.n_orders)
    if not len(latest):
        return Network.untrained()
    n_empty = min(len(latest), math.ceil(_EMPTY_SHARE * _N_CARTS))
    if not len(quiz.rows):  # Where orders hold one item, every cart is empty.
        n_empty = min(len(latest), _N_CARTS)
    whole = rng.choice(latest, n_empty, replace=False)
    rows = np.append(quiz.rows, whole)
    carts = Baskets.join([quiz.carts, Baskets.of_sizes(np.zeros(n_empty, np.int64))])
    rests = Baskets.join([quiz.rests, ledger.baskets.take(whole)])

    # The window is cut into eras, each with the trends that were known at its start.
    days = ledger.now - ledger.times[n_earlier]
    n_eras = int(np.clip(round(days / _WINDOW_DAYS), 1, min(_MAX_ERAS, len(latest))))
    firsts = np.array([era[0] for era in np.array_split(latest, n_eras)])
    trends = [measure_trends(ledger.first(first), ranker.n_items) for first in firsts]
    eras, times = np.searchsorted(firsts, rows, side="right") - 1, ledger.times[rows]
    # A model is served both fresh and stale, so half the carts miss their era's orders.
    is_stale = (rng.random(len(rows)) < _STALE_SHARE) & is_timed
    horizons = np.where(is_stale, ledger.times[firsts[eras]], times)
    # Guests will come, even to a shop whose orders all name a customer.
    is_guest = rng.random(len(rows)) < _GUEST_SHARE
    visits = Visits(
        np.where(is_guest, GUEST, ledger.customers[rows]), times, horizons, eras
    )

    histories = Histories.of(ledger, ledger.customers.max() + 1)
    adviser = Adviser(histories, pair_weights, partners, trends, Network.untrained())
    bases = ranker.terms(carts, rests, n_jobs).probability
    return fit_network(adviser.examples(carts, visits, rests, bases, n_jobs), rng)

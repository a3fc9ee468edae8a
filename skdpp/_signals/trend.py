"""What the shop's orders say of each item at one time."""

import numpy as np

from skdpp._signals.ledger import Ledger

# The columns of a table of trends. The first six are the network's to see.
SHARE, DAYS, WEEKS, MONTHS, AGE, LOYALTY, RARITY, RECENT_SHARE = range(8)
N_SEEN, N_COLUMNS = 6, 8

_HALF_LIVES = 2.0, 7.0, 30.0, np.inf
_PAIR_HALF_LIFE, _PAIR_FLOOR = 20.0, 0.05
_SMOOTHING = 0.2  # Purchases added to each item.


def _fading(ledger: Ledger, half_life: float, floor: float = 0.0) -> np.ndarray:
    """The weight of each order. A wholesale order says less of each of its items."""
    ages = (ledger.now - ledger.times).clip(min=0)
    sizes = np.maximum(ledger.baskets.sizes, 1)
    return ledger.weights * (floor + 0.5 ** (ages / half_life)) / np.sqrt(sizes)


def recent_weights(ledger: Ledger) -> np.ndarray:
    """Weights that favour the latest orders, and sum to their effective number."""
    weights = _fading(ledger, _PAIR_HALF_LIFE, _PAIR_FLOOR)
    return weights * (weights.sum() / max(weights @ weights, 1e-300))


def measure_trends(ledger: Ledger, n_items: int) -> np.ndarray:
    """(n_items, N_COLUMNS) of positive numbers, as of the latest order."""
    bought = ledger.baskets.to_matrix(n_items)
    weights = np.array([_fading(ledger, half_life) for half_life in _HALF_LIVES])
    counts = weights @ bought + _SMOOTHING
    days, weeks, months, ever = counts / counts.sum(axis=1, keepdims=True)
    first_times = np.full(n_items, ledger.now)
    np.minimum.at(first_times, ledger.items, ledger.times.repeat(ledger.baskets.sizes))
    by_customer = ledger.customer_counts(n_items)
    buyers = np.bincount(by_customer.indices, minlength=n_items)
    repeats = np.bincount(by_customer.indices, by_customer.data, n_items) - buyers

    table = np.empty((n_items, N_COLUMNS), np.float32)
    table[:, SHARE], table[:, RECENT_SHARE] = ever, weeks
    table[:, DAYS], table[:, WEEKS] = days / months, weeks / months
    table[:, MONTHS] = months / ever
    table[:, AGE] = 1 + ledger.now - first_times
    table[:, LOYALTY] = (repeats + 0.5) / (buyers + 2)
    n_holders = np.bincount(ledger.items, minlength=n_items)
    table[:, RARITY] = np.log((ledger.n_orders + 2) / (n_holders + 1))
    return table


def without_trends(table: np.ndarray) -> np.ndarray:
    """The table for a cart from before the latest order, which must not see them."""
    timeless = table.copy()
    timeless[:, [DAYS, WEEKS, MONTHS]] = 1
    timeless[:, RECENT_SHARE] = table[:, SHARE]
    return timeless

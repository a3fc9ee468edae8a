"""A mixture's view of a cart that is any part of an order, not all of it but one item.

A cart of ``m`` items is cut from an order of ``n`` with a chance of
``1 / ((n - 1) C(n, m))``, and the next item is any one of the ``n - m`` left. With the
rest of a mission's order taken as Poisson of mean ``z = log det(L + I)``, the mission's
weight gains the factor ``m! / z^(m+1) * sum_{n > m} z^n / (n! (n - 1))``.
"""

import numpy as np
from scipy.special import gammaln

from skdpp._kernel.kernel import Kernel

_LARGEST_CART = 2048  # Larger carts are weighed as this one is.


def log_size_factors(kernel: Kernel) -> np.ndarray:
    """(n_sizes, n_missions): the log of that factor, for carts of 0, 1, ... items."""
    means = kernel.normalisers.logs.clip(1e-6, _LARGEST_CART)
    n_sizes = int(min(1.5 * means.max() + 64, _LARGEST_CART))
    sizes = np.arange(2 * n_sizes)[:, None]
    poisson = sizes * np.log(means) - gammaln(sizes + 1)
    terms = poisson - np.log(np.maximum(sizes - 1, 1))
    tails = np.logaddexp.accumulate(terms[::-1])[::-1]
    return tails[1 : n_sizes + 1] - poisson[:n_sizes] - np.log(means)


def saturated_diagonal(kernel: Kernel, saturation: float) -> np.ndarray:
    """Odds, moved part of the way to probabilities.

    Odds say which item is missing when just one is. In a longer rest a likely item
    takes only one of the places, however high its odds.
    """
    divisors = kernel.diagonal * (saturation * kernel.free_gains[:, None])
    divisors += 1
    return np.divide(kernel.diagonal, divisors, out=divisors)

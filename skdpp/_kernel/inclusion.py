"""What follows from knowing that a basket contains some items (Proposition 1).

With ``a = d / (1 + d)``, knowing that ``A`` is in the basket turns ``I + G`` into
``B = I + G + sum_A (1 - a_i) t_i t_i'``, and for each mission

    P(A in basket) = prod(a_A) det(B) / det(I + G)
    P(j in basket | A in basket) = a_j + a_j (1 - a_j) t_j' B^-1 t_j.
"""

import numpy as np

from skdpp._kernel.kernel import Kernel
from skdpp._kernel.normaliser import moments, quadratic_forms
from skdpp._runtime.threads import spans


def given_inclusion(
    kernel: Kernel, basket: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each mission's log-probability given that it contains ``basket``, and its B."""
    absences = 1 / (1 + kernel.diagonal[basket])
    matrices = kernel.normalisers.matrices + moments(kernel.traits[basket], absences)
    if kernel.n_missions == 1:
        return kernel.log_weights, matrices
    log_shares = kernel.log_diagonal[basket] + np.log(absences)
    growth = np.linalg.slogdet(matrices)[1] - kernel.normalisers.log_determinants
    logs = kernel.log_weights + log_shares.sum(axis=0) + growth
    return logs - np.logaddexp.reduce(logs), matrices


def mission_marginals(kernel: Kernel, matrices: np.ndarray | None = None) -> np.ndarray:
    """(n_items, n_missions): P(item in basket | mission), for B = ``matrices``."""
    inverses = kernel.inverses if matrices is None else np.linalg.inv(matrices)
    marginals = np.empty_like(kernel.diagonal)
    for block in kernel.blocks:
        absences = 1 / (1 + kernel.diagonal[block])
        forms = quadratic_forms(kernel.traits[block], inverses)[0]
        marginals[block] = kernel.diagonal[block] * absences * (1 + absences * forms)
    return marginals


def marginals(kernel: Kernel, basket: np.ndarray) -> np.ndarray:
    """P(item in basket | it contains ``basket``)."""
    log_weights, matrices = kernel.log_weights, None
    if len(basket):
        log_weights, matrices = given_inclusion(kernel, basket)
    result = mission_marginals(kernel, matrices) @ np.exp(log_weights)
    result[basket] = 1.0
    return np.minimum(result, 1.0, out=result)


def substitution(kernel: Kernel, item: int, frequencies: np.ndarray) -> np.ndarray:
    """How much each item replaces ``item``, from 0 to about 1.

    Repulsion makes a pair rarer by the mean over the missions of K_ij^2, where K is
    the marginal kernel. That is divided by the geometric mean of their frequencies.
    """
    own = kernel.diagonal[item] / (1 + kernel.diagonal[item]) ** 2
    pulls = (kernel.inverses @ kernel.traits[item]).T * np.sqrt(
        own * np.exp(kernel.log_weights)
    )
    displaced = np.empty(kernel.n_items)
    for block in spans(kernel.n_items, 2**15 // kernel.n_missions):
        diagonal, overlaps = kernel.diagonal[block], kernel.traits[block] @ pulls
        overlaps /= 1 + diagonal
        displaced[block] = np.einsum("jc,jc->j", overlaps * overlaps, diagonal)
    displaced[item] = 0
    return displaced / np.sqrt(frequencies * frequencies[item])

"""Laws by enumeration, and the test of draws against them."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
from scipy.stats import chisquare


def ensemble_law(kernel, size=None):
    """det L_A for every subset A, or for those of one size."""
    n_items = len(kernel)
    return {
        subset: np.linalg.det(kernel[np.ix_(subset, subset)]) if subset else 1.0
        for count in (range(n_items + 1) if size is None else [size])
        for subset in combinations(range(n_items), count)
    }


def volume_law(matrix, power, weights=None):
    """|det A_B| ** power, times the items' weights, for a matrix of full row rank."""
    rank, n_items = matrix.shape
    weights = np.ones(n_items) if weights is None else weights
    return {
        basis: abs(np.linalg.det(matrix[:, basis])) ** power
        * weights[list(basis)].prod()
        for basis in combinations(range(n_items), rank)
    }


def assert_follows(draws, law):
    """No impossible or unsorted subset, and a chi-square test of the others."""
    total = sum(law.values())
    law = {subset: mass / total for subset, mass in law.items() if mass > 1e-12 * total}
    counts = Counter(tuple(draw.tolist()) for draw in draws)
    assert set(counts) <= set(law)
    observed = np.array([counts[subset] for subset in law])
    expected = np.array(list(law.values()))
    expected *= len(draws) / expected.sum()
    # Pool the rarest subsets, until their cell and every other expects five.
    order = np.argsort(expected)
    n_rare = max((expected < 5).sum(), (expected[order].cumsum() < 5).sum() + 1)
    cells = np.r_[0, n_rare : len(law)]
    assert len(cells) > 1
    observed, expected = (
        np.add.reduceat(x[order], cells) for x in (observed, expected)
    )
    assert chisquare(observed, expected).pvalue > 1e-3


def split(draws):
    indptr, indices = draws
    return [indices[start:stop] for start, stop in pairwise(indptr)]


def gaussian(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def rotation(n, seed=0):
    return np.linalg.qr(gaussian(n, n, seed=seed))[0]


def incidence(n_nodes):
    """The oriented incidence matrix of a complete graph; its rank is n_nodes - 1."""
    edges = np.array(list(combinations(range(n_nodes), 2)))
    nodes = np.eye(n_nodes)
    return nodes[:, edges[:, 0]] - nodes[:, edges[:, 1]]


def hard_matrices():
    """Name -> (input, a well-scaled matrix of full row rank with the same law)."""
    plain = gaussian(3, 7)
    repeats = np.c_[plain[:, :4], plain[:, 0], np.zeros(3), -2 * plain[:, 1]]
    uneven = plain * np.geomspace(1, 10, 7)
    return {
        "gaussian": (plain, plain),
        "graph": (incidence(5), incidence(5)[1:]),
        "duplicate and zero": (repeats, repeats),
        "uneven": (uneven, uneven),
        "tiny": (1e-8 * plain, plain),
        "huge": (1e8 * plain, plain),
        "squares overflow": (1e200 * plain, plain),
        "ill-conditioned": (rotation(3) * [1, 1e-4, 1e-8] @ plain, plain),
        "ill-conditioned repeats": (rotation(3) * [1, 1e-4, 1e-8] @ repeats, repeats),
        "tall": (gaussian(20, 3, seed=1) @ plain, plain),
        "tall float32": ((gaussian(20, 3, seed=1) @ plain).astype(np.float32), plain),
        "one row": (plain[:1], plain[:1]),
    }

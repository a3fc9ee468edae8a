"""The normaliser of every mission, in time linear in the catalogue.

With ``a = d / (1 + d)`` and the moment ``G = sum_j a_j t_j t_j'``,

    log det(L + I) = sum_j log(1 + d_j) + log det(I + G).

Tables with a value per item and mission are (n_items, n_missions). The functions
take any block of items. With many missions they work on the upper triangle of each
``t_j t_j'``, so that one large product serves all missions.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np


class NormaliserTerms(NamedTuple):
    """A block of items' part of each mission's normaliser."""

    logs: np.ndarray  # sum log(1 + d)
    moments: np.ndarray  # G_c


class Normalisers(NamedTuple):
    logs: np.ndarray  # log det(L_c + I)
    matrices: np.ndarray  # I + G_c
    log_determinants: np.ndarray  # log det(I + G_c)


@cache
def _triangle(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns of the upper triangle, and each cell's number in it."""
    rows, columns = np.triu_indices(width)
    cells = np.empty((width, width), np.intp)
    cells[rows, columns] = cells[columns, rows] = np.arange(len(rows))
    return rows, columns, cells


def _pair_products(by_trait: np.ndarray) -> np.ndarray:
    rows, columns, _ = _triangle(len(by_trait))
    return by_trait[rows] * by_trait[columns]


def moments(traits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """sum_j weights[j, c] t_j t_j', as (n_missions, K, K)."""
    if weights.shape[1] == 1:
        scaled = traits * np.sqrt(weights)
        return (scaled.T @ scaled)[None]
    packed = _pair_products(traits.T.copy()) @ weights
    return packed.T[:, _triangle(traits.shape[1])[2]]


def quadratic_forms(
    traits: np.ndarray, matrices: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """t_j' B_c t_j for symmetric B_c, and with weights, sum_c weights[j, c] B_c t_j."""
    if len(matrices) == 1:
        products = traits @ matrices[0]
        forms = np.einsum("jk,jk->j", products, traits)[:, None]
        return forms, None if weights is None else np.multiply(
            products, weights, out=products
        )
    rows, columns, cells = _triangle(traits.shape[1])
    by_trait, packed = traits.T.copy(), matrices[:, rows, columns].T
    forms = _pair_products(by_trait).T @ np.where(
        (rows == columns)[:, None], packed, 2 * packed
    )
    if weights is None:
        return forms, None
    blends = (weights @ packed.T.copy()).T.copy()[cells]
    return forms, np.einsum("klj,lj->kj", blends, by_trait).T.copy()


def normaliser_terms(
    traits: np.ndarray, diagonal: np.ndarray, shares: np.ndarray
) -> NormaliserTerms:
    """Also writes ``a`` into ``shares``, which may be ``diagonal`` itself."""
    # log1p is several times slower, and a term below round-off is lost in the sum.
    totals = diagonal + 1
    np.divide(diagonal, totals, out=shares)
    logs = np.ones(len(traits), traits.dtype) @ np.log(totals, out=totals)
    return NormaliserTerms(logs, moments(traits, shares))


def sum_terms(terms: Iterable[NormaliserTerms]) -> Normalisers:
    """The normalisers, from the terms of every block."""
    blocks = iter(terms)
    logs, matrices = (term.astype(np.float64) for term in next(blocks))
    for block_logs, block_moments in blocks:
        logs += block_logs
        matrices += block_moments
    matrices += np.eye(len(matrices[0]))
    log_determinants = np.linalg.slogdet(matrices)[1]
    return Normalisers(logs + log_determinants, matrices, log_determinants)

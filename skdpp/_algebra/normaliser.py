"""The normaliser of every mission, in time linear in the catalogue.

With ``a = d / (1 + d)`` and the moment ``G = sum_j a_j t_j t_j'``,

    log det(L + I) = sum_j log(1 + d_j) + log det(I + G).

Tables with a value per item and mission are (n_items, n_missions). The functions
take any block of items. With many missions they multiply by the items' outer
products, so that one large product serves them all.
"""

import numpy as np


def moments(traits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """sum_j weights[j, c] t_j t_j', as (n_missions, K, K)."""
    width = traits.shape[1]
    if weights.shape[1] == 1:
        scaled = traits * np.sqrt(weights)
        return (scaled.T @ scaled)[None]
    return (weights.T @ _outer_products(traits)).reshape(-1, width, width)


def quadratic_forms(
    traits: np.ndarray, weights: np.ndarray, matrices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """t_j' B_c t_j for each item and mission, and sum_c weights[j, c] B_c t_j."""
    if len(matrices) == 1:
        products = traits @ matrices[0]
        forms = np.einsum("jk,jk->j", products, traits)[:, None]
        products *= weights
        return forms, products
    flat = matrices.reshape(len(matrices), -1)
    blends = (weights @ flat).reshape(len(traits), *matrices.shape[1:])
    return _outer_products(traits) @ flat.T, np.einsum("jkl,jl->jk", blends, traits)


def _outer_products(traits: np.ndarray) -> np.ndarray:
    return np.einsum("jk,jl->jkl", traits, traits).reshape(len(traits), -1)


def normaliser_terms(
    traits: np.ndarray, diagonal: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A block's part of sum log(1 + d) and of ``G``; writes ``a`` into ``shares``."""
    np.add(diagonal, 1, out=shares)
    np.divide(diagonal, shares, out=shares)
    ones = np.ones(len(traits), traits.dtype)
    return ones @ np.log1p(diagonal), moments(traits, shares)


def log_normalisers(
    terms: list[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray]:
    """log det(L_c + I) and (I + G_c)^-1, from the terms of every block."""
    logs, total = np.zeros(terms[0][0].shape), np.zeros(terms[0][1].shape)
    for block_logs, block_moments in terms:
        logs += block_logs
        total += block_moments
    total += np.eye(total.shape[1])
    return logs + np.linalg.slogdet(total)[1], np.linalg.inv(total)

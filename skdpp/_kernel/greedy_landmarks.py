"""Landmarks for a Nystroem approximation: a Cholesky factorisation with chosen pivots.

The residual of a kernel K is R = K - F F', for the factor F of the landmarks so far. A
further landmark p takes |R[p]| ** 2 / R[p, p] from its trace. Rows are proposed in
proportion to R[p, p], as a DPP draws its next item, and those that take most are kept.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Kernel = Callable[[Any, Any], np.ndarray]  # K[rows][:, columns], as a new array.

_PROPOSALS_PER_LANDMARK = 8
# |R[p]| ** 2 is estimated from this many columns, drawn as the proposals are.
_N_JUDGES = 800
# A round shares its kernel calls and matrix products among several landmarks.
_N_ROUNDS = 10
_MAX_LANDMARKS_PER_ROUND = 25
# A residual below this share of a row's diagonal entry is round-off.
_SPANNED = 1e-10
_LEAST_EXPONENT = -100.0  # Arithmetic on numbers that underflow is slow.


def choose_landmarks(
    kernel: Kernel, diagonal: np.ndarray, n_landmarks: int, rng: np.random.Generator
) -> np.ndarray:
    """Distinct rows that leave little trace; past the rank, the first ones unused."""
    factor = np.empty((len(diagonal), n_landmarks))
    residuals, floors = diagonal.copy(), _SPANNED * np.abs(diagonal)
    per_round = min(-(-n_landmarks // _N_ROUNDS), _MAX_LANDMARKS_PER_ROUND)
    chosen: list[int] = []
    while len(chosen) < n_landmarks and (residuals > floors).any():
        judges, chances = _draw_rows(np.where(residuals > floors, residuals, 0), rng)
        proposed = judges[: _PROPOSALS_PER_LANDMARK * per_round]
        known = factor[:, : len(chosen)]
        block = kernel(proposed, judges)
        block -= known[proposed] @ known[judges].T
        among = block[:, : len(proposed)].copy()
        residuals[proposed] = among.diagonal()
        block /= np.sqrt(chances)
        n_wanted = min(per_round, n_landmarks - len(chosen))
        places, lower = _keep_best(among, block @ block.T, floors[proposed], n_wanted)
        if places:
            kept = proposed[places]
            block = kernel(kept, slice(None)) - known[kept] @ known.T
            added = np.linalg.inv(lower) @ block
            factor[:, len(chosen) : len(chosen) + len(kept)] = added.T
            residuals -= np.einsum("ij,ij->j", added, added)
            residuals[kept] = 0
            chosen += kept.tolist()
    unused = np.delete(np.arange(len(diagonal)), chosen)
    return np.array([*chosen, *unused[: n_landmarks - len(chosen)]])


def _draw_rows(
    weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A weighted draw without replacement, in order, and each row's chance in it."""
    rows = np.flatnonzero(weights)
    keys = rng.exponential(size=len(rows)) / weights[rows]
    order = keys.argsort()
    cutoff = keys[order[_N_JUDGES]] if len(rows) > _N_JUDGES else np.inf
    drawn = rows[order[:_N_JUDGES]]
    return drawn, -np.expm1(-cutoff * weights[drawn])


def _keep_best(
    among: np.ndarray, gram: np.ndarray, floors: np.ndarray, n_wanted: int
) -> tuple[list[int], np.ndarray]:
    """Greedy pivots, and their Cholesky factor, given R and R R among the proposals."""
    kept: list[int] = []
    factor, residuals = np.zeros((n_wanted, len(among))), among.diagonal().copy()
    while len(kept) < n_wanted and len(places := (residuals > floors).nonzero()[0]):
        best = places[(gram.diagonal()[places] / residuals[places]).argmax()]
        column = among[best] - factor[:, best] @ factor
        factor[len(kept)] = added = column / np.sqrt(residuals[best])
        # Each proposal's row of R loses its share of the pivot's.
        shares = column / residuals[best]
        change = shares[:, None] * (gram[best] - 0.5 * gram[best, best] * shares)
        gram -= change + change.T
        residuals -= added * added
        residuals[best] = 0
        kept.append(best)
    return kept, factor[: len(kept), kept].T


def gaussian_kernel(points: np.ndarray, gamma: float) -> Kernel:
    """The RBF kernel of dense rows, with each exponent as a single product."""
    points = np.sqrt(2 * gamma) * (points - points.mean(axis=0))
    halves, ones = -0.5 * np.einsum("ij,ij->i", points, points), np.ones(len(points))
    left = np.column_stack([points, halves, ones])
    right = np.column_stack([points, ones, halves])

    def kernel(rows: Any, columns: Any) -> np.ndarray:
        exponents = left[rows] @ right[columns].T
        return np.exp(exponents.clip(_LEAST_EXPONENT, 0, out=exponents), out=exponents)

    return kernel

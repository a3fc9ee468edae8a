"""The one routine that conditions on a basket.

Every kernel is kept as ``L = D^1/2 (I + T T') D^1/2``. The rows ``t_j`` of ``T`` are
the items' *traits*, so for a basket ``A``

    det L_A = prod(d_A) det(I + T_A T_A')
    det L_{A+j} / det L_A = d_j (1 + t_j' M t_j),   M = (I + T_A' T_A)^-1.

The bracket is the *gain* of ``j``: from ``1 + |t_j|^2`` when ``j`` is unlike every
item of the basket, down to 1 when the basket already covers its traits.

`condition` adds one item at a time: with ``w = M t`` and the gain ``g`` of that item,
``M`` becomes ``M - w w' / g``. A basket no larger than the rank keeps the ``w`` and
never forms ``M``; a larger one keeps ``M``. The cost is |A| K min(|A|, K).
"""

import math
from typing import NamedTuple

import numpy as np

from skdpp._runtime.compiler import inline, paste, subroutine
from skdpp._runtime.vectors import add_multiple, aligned_zeros, combine, copy_row, dot


class Workspace(NamedTuple):
    """Room to condition on one basket at a time; a thread needs its own."""

    rows: np.ndarray  # (capacity, K): T_A, until `solve` makes it T_A M.
    factors: np.ndarray  # (K, K): each w, or M.
    couplings: np.ndarray  # (K, K): -w_b . t_a / g_b at [a, b].
    spare: np.ndarray  # (3, K): the rows named below.


_INVERSE_GAINS, _WEIGHTS, _PRODUCT = range(3)
_LARGE_VOLUME = 1e200  # A product of gains passes into its log before it can overflow.


def make_workspace(capacity: int, width: int) -> Workspace:
    """Room for baskets of up to ``capacity`` items, with traits of ``width``."""
    block = aligned_zeros((capacity + 2 * width + 3, width))
    return Workspace(
        block[2 * width + 3 :],
        block[:width],
        block[width : 2 * width],
        block[2 * width : 2 * width + 3],
    )


@paste
def condition(work: Workspace, traits: np.ndarray, basket: np.ndarray) -> float:
    """Condition on ``basket``, and return log det(I + T_A T_A')."""
    for position in range(len(basket)):
        copy_row(work.rows[position], traits[basket[position]])
    return _factorise(work, len(basket))


@inline
def _multiply(
    work: Workspace, size: int, vector: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """out = M vector, for a conditioned basket of ``size`` items."""
    factors, inverse_gains = work.factors, work.spare[_INVERSE_GAINS]
    if size > len(factors):
        combine(out, 0.0, vector, vector, factors)
    else:
        for earlier in range(size):
            weights[earlier] = -dot(factors[earlier], vector) * inverse_gains[earlier]
        combine(out, 1.0, vector, weights, factors[:size])


@subroutine
def _factorise(work: Workspace, size: int) -> float:
    rows, factors, couplings, spare = work
    width = len(factors)
    is_large = size > width
    if is_large:
        for k in range(width):
            for column in range(width):
                factors[k, column] = k == column
    log_volume, volume = 0.0, 1.0
    for position in range(size):
        row = rows[position]
        w = spare[_PRODUCT] if is_large else factors[position]
        weights = couplings[0 if is_large else position]
        _multiply(work, size if is_large else position, row, weights, w)
        gain = 1.0 + max(dot(w, row), 0.0)
        if is_large:
            for k in range(width):
                add_multiple(factors[k], -w[k] / gain, w)
        else:
            spare[_INVERSE_GAINS, position] = 1.0 / gain
        volume *= gain
        if volume > _LARGE_VOLUME:
            log_volume, volume = log_volume + math.log(volume), 1.0
    return log_volume + math.log(volume)


@subroutine
def multiply(work: Workspace, size: int, vector: np.ndarray, out: np.ndarray) -> None:
    """out = M vector"""
    _multiply(work, size, vector, work.spare[_WEIGHTS], out)


@paste
def gain(work: Workspace, size: int, item_traits: np.ndarray) -> float:
    """1 + t' M t"""
    product = work.spare[_PRODUCT]
    multiply(work, size, item_traits, product)
    return 1.0 + max(dot(item_traits, product), 0.0)


@subroutine
def gains(
    work: Workspace, size: int, columns: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> None:
    """`gain` for the items whose traits are ``columns``; ``out`` holds 1 + |t|^2."""
    width = len(work.factors)
    if size > width:
        out[:] = 1.0
    for row in range(min(size, width)):
        combine(spare, 0.0, out, work.factors[row], columns[:width])
        partner = columns[row] if size > width else spare
        factor = 1.0 if size > width else -work.spare[_INVERSE_GAINS, row]
        for item in range(len(out)):
            out[item] += factor * spare[item] * partner[item]


@subroutine
def solve(work: Workspace, size: int) -> None:
    """Replace each row ``t_a`` of the basket by ``z_a = M t_a``.

    ``2 z_a`` is the gradient of the log-determinant. It also gives every
    leave-one-out gain: without ``a``, ``M`` grows by ``z_a z_a' / (1 - t_a . z_a)``.
    """
    rows, factors, couplings, spare = work
    weights, product = spare[_WEIGHTS], spare[_PRODUCT]
    for position in range(size - 1, -1, -1):
        row = rows[position]
        if size > len(factors):
            combine(product, 0.0, row, row, factors)
            copy_row(row, product)
        else:  # Back-substitution costs a quarter of M t.
            for later in range(position + 1, size):
                weights[later - position - 1] = couplings[later, position]
            scale = spare[_INVERSE_GAINS, position]
            combine(row, scale, factors[position], weights, rows[position + 1 : size])

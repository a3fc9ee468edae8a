"""Every in-memory form of labelled baskets, brought to one."""

from collections.abc import Collection, Container, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from skdpp._data.labels import (
    BINARY,
    MATRIX_REMEDY,
    PLAIN_COLLECTIONS,
    as_builtin,
    is_collection,
    is_missing,
    to_frame,
    to_list,
)
from skdpp._data.orders import Order
from skdpp._data.ragged import BLOCK_SIZE
from skdpp._data.tables import baskets_from_array, baskets_from_frame

PLAIN_BASKETS = PLAIN_COLLECTIONS | {Order}

Block = list[Collection[Any]]  # Orders and built-in collections.


def blocks_of(baskets: Any, known: Container[Any] = ()) -> Iterator[Block]:
    """Give the baskets a block at a time, in one pass which keeps none alive.

    A table that holds only ``known`` names is surely a table of labels.
    """
    if type(baskets) is not list:
        baskets = _unpack(baskets, known)
    is_plain = type(baskets) is list and PLAIN_BASKETS.issuperset(map(type, baskets))
    stream = iter(baskets) if is_plain else map(_copy_basket, baskets)
    block = list(islice(stream, BLOCK_SIZE))
    _refuse_nested_matrix(block)
    while block:
        yield block
        block = list(islice(stream, BLOCK_SIZE))


def _unpack(baskets: Any, known: Container[Any]) -> Any:
    """Take the baskets out of a frame, a Series or an array."""
    if sparse.issparse(baskets):
        raise ValueError(f"A sparse matrix has no item labels. {MATRIX_REMEDY}")
    if isinstance(baskets, Mapping):
        raise ValueError("Expected baskets, but got a mapping. Pass its .values().")
    if (frame := to_frame(baskets)) is not None:
        return baskets_from_frame(frame, known)
    if isinstance(baskets, np.ndarray) and baskets.ndim == 2:
        return baskets_from_array(baskets, known)
    if not is_collection(baskets):
        raise ValueError(
            f"Expected baskets, such as [['tea', 'milk'], ['jam']]; got {baskets!r:.60}"
            ". To read a file, use skdpp.datasets.read_baskets."
        )
    return to_list(baskets) if hasattr(baskets, "__array__") else baskets


def _copy_basket(basket: Any) -> Collection[Any]:
    """Copy a basket at once: a generator may refill or exhaust it at its next step."""
    if type(basket) in PLAIN_COLLECTIONS:
        return type(basket)(basket)
    if isinstance(basket, Order):
        return Order.copy(basket)
    basket = as_builtin(basket)
    if isinstance(basket, Mapping):
        raise ValueError(
            f"A basket is a list or set of labels; got the mapping {basket!r:.60}. "
            "If its keys are the items, pass list(basket)."
        )
    if is_collection(basket):
        return to_list(basket)
    if is_missing(basket):
        return ()
    raise ValueError(
        f"Each basket must be a list or set of labels; got {basket!r:.60}. For one "
        "basket, pass [basket]. Split text such as 'tea,milk' into a list first."
    )


def _refuse_nested_matrix(block: Block) -> None:
    """Refuse rows of one width that repeat 0 and 1, and hold nothing else."""
    if (
        all(map(BINARY.issuperset, block))
        and len(set(map(len, block))) == 1
        and any(0 in row for row in block)
        and any(len(set(row)) < len(row) for row in block)
    ):
        raise ValueError(
            f"The baskets seem to be rows of a 0/1 matrix, not labels. {MATRIX_REMEDY} "
            "If 0 and 1 are labels, pass each basket as a set."
        )

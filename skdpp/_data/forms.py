"""Every in-memory form of labelled baskets, brought to one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, compress, count, islice, repeat
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skdpp._data.labels import MATRIX_REMEDY, drop_padding, is_missing
from skdpp._data.ragged import BLOCK_SIZE
from skdpp._data.tables import baskets_from_array, baskets_from_frame, is_frame

PLAIN_BASKETS = frozenset({list, tuple, set, frozenset})
BINARY = frozenset({0, 1})

Block = tuple[np.ndarray, np.ndarray]  # Baskets' sizes, and a number for each entry.


class NumberedBaskets(NamedTuple):
    """Baskets whose labels are replaced by their positions in ``labels``."""

    labels: list[Any]  # In order of first appearance, padding included.
    blocks: list[Block]


def distinct_labels(baskets: Any) -> set[Any]:
    """Give every value in any basket, padding included."""
    labels: set[Any] = set()
    with _hashing():
        for block in _blocks(baskets):
            labels.update(*block)
    return labels


def number_labels(baskets: Any) -> NumberedBaskets:
    """Number the labels in one pass, which keeps no basket alive."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    blocks = []
    with _hashing():
        for block in _blocks(baskets):
            sizes = np.fromiter(map(len, block), np.int64, len(block))
            numbers = map(positions.__getitem__, chain.from_iterable(block))
            blocks.append((sizes, np.fromiter(numbers, np.int32, sizes.sum())))
    return NumberedBaskets(list(positions), blocks)


def look_up_labels(
    baskets: Any, column_of: dict[Any, int]
) -> tuple[list[Block], Collection[Any]]:
    """Replace each label by its column, and give the unknown labels too.

    Padding gets -1. Each unknown label gets a column of its own after the last item.
    """
    unknown: dict[Any, int] = {}
    blocks = []
    with _hashing():
        for block in _blocks(baskets):
            sizes = np.fromiter(map(len, block), np.int64, len(block))
            found = map(column_of.get, chain.from_iterable(block), repeat(-1))
            columns = np.fromiter(found, np.int32, sizes.sum())
            is_other = columns < 0
            if is_other.any():
                others = list(compress(chain.from_iterable(block), is_other.tolist()))
                for label in drop_padding(set(others)):
                    unknown.setdefault(label, len(column_of) + len(unknown))
                columns[is_other] = list(map(unknown.get, others, repeat(-1)))
            blocks.append((sizes, columns))
    return blocks, unknown


@contextmanager
def _hashing() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        if "unhashable" not in str(error):
            raise
        raise ValueError(
            f"An item label must be text, a number or the like ({error}). "
            "Are the baskets nested one level too deep?"
        ) from None


def _blocks(baskets: Any) -> Iterator[list[Collection[Any]]]:
    """Give the baskets as lists of built-in collections, a block at a time."""
    stream = _stream(baskets)
    block = list(islice(stream, BLOCK_SIZE))
    _refuse_nested_matrix(block)
    while block:
        yield block
        block = list(islice(stream, BLOCK_SIZE))


def _stream(baskets: Any) -> Iterator[Collection[Any]]:
    if type(baskets) is not list:
        baskets = _unpack(baskets)
    if type(baskets) is list and PLAIN_BASKETS.issuperset(map(type, baskets)):
        return iter(baskets)
    return map(_copy_basket, baskets)


def _unpack(baskets: Any) -> Any:
    """Take the baskets out of a frame, a Series or an array."""
    if sparse.issparse(baskets):
        raise ValueError(f"A sparse matrix has no item labels. {MATRIX_REMEDY}")
    if isinstance(baskets, Mapping):
        raise ValueError("Expected baskets, but got a mapping. Pass its .values().")
    if is_frame(baskets):
        return baskets_from_frame(baskets)
    if isinstance(baskets, np.ndarray) and baskets.ndim == 2:
        return baskets_from_array(baskets)
    if isinstance(baskets, str | bytes) or not np.iterable(baskets):
        raise ValueError(
            f"Expected baskets, such as [['tea', 'milk'], ['jam']]; got {baskets!r:.60}"
            ". To read a file, use skdpp.datasets.read_baskets."
        )
    return baskets.to_list() if hasattr(baskets, "to_list") else baskets


def _copy_basket(basket: Any) -> Collection[Any]:
    """Copy a basket at once: a generator may refill or exhaust it at its next step."""
    if type(basket) in PLAIN_BASKETS:
        return tuple(basket)
    if isinstance(basket, Mapping):
        raise ValueError(
            f"A basket is a list or set of labels; got the mapping {basket!r:.60}. "
            "If its keys are the items, pass list(basket)."
        )
    if np.iterable(basket) and not isinstance(basket, str | bytes):
        return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)
    if is_missing(basket):
        return ()
    raise ValueError(
        f"Each basket must be a list or set of labels; got {basket!r:.60}. For one "
        "basket, pass [basket]. Split text such as 'tea,milk' into a list first."
    )


def _refuse_nested_matrix(block: list[Collection[Any]]) -> None:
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

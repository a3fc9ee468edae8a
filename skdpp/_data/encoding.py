"""Labelled baskets to columns, with what their orders know."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, compress, count, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._data.forms import PLAIN_BASKETS, Block, blocks_of
from skdpp._data.labels import BINARY, FILLER, as_labels, is_missing, sort_labels
from skdpp._data.orders import Order
from skdpp._data.ragged import offsets, starts_of_runs
from skdpp._data.times import to_day, to_days
from skdpp._data.vocabulary import Vocabulary

_NO_ITEMS = Vocabulary()
_new = tuple.__new__  # Skips a NamedTuple's constructor, a fifth of one cart's time.


class Encoded(NamedTuple):
    """Baskets over a vocabulary. A field that no order has is None."""

    baskets: Baskets  # The known items, sorted.
    n_unknown: np.ndarray  # How many other items each basket held.
    ids: list[Any] | None = None
    customers: list[Any] | None = None  # None for a guest.
    times: np.ndarray | None = None  # Days since 1970; NaN for an order with none.
    is_zoned: bool | None = None

    def take(self, rows: np.ndarray) -> "Encoded":
        """The baskets that these row numbers, this mask or this slice pick."""
        rows = np.arange(self.baskets.n_baskets)[rows]
        ids, customers = (
            labels and _unless_empty([labels[row] for row in rows.tolist()])
            for labels in (self.ids, self.customers)
        )
        taken = Encoded(self.baskets.take(rows), self.n_unknown[rows], ids, customers)
        if self.times is None or np.isnan(self.times[rows]).all():
            return taken
        return taken._replace(times=self.times[rows], is_zoned=self.is_zoned)


class _Entries(NamedTuple):
    """A block's baskets as they came: unsorted, with repeats and padding."""

    sizes: np.ndarray
    columns: np.ndarray  # -1 is padding, and past the catalogue is an unknown item.

    @classmethod
    def of(cls, block: Block, columns: Iterable[int]) -> "_Entries":
        sizes = np.fromiter(map(len, block), np.int64, len(block))
        return cls(sizes, np.fromiter(columns, np.int32, sizes.sum()))


class _Details:
    """The ids, customers and times of the orders that pass."""

    def __init__(self) -> None:
        self._n_baskets = 0
        self._fields: dict[str, list[Any]] = {"_id": [], "_customer": [], "_time": []}

    def note(self, block: Block) -> None:
        kinds = set(map(type, block))
        if Order in kinds:
            if len(kinds) > 1:
                guest = Order()
                block = [basket if type(basket) is Order else guest for basket in block]
            self._pad()
            for name, values in self._fields.items():
                values.extend(map(attrgetter(name), block))
        self._n_baskets += len(block)

    def added_to(self, encoded: Encoded) -> Encoded:
        if not self._fields["_id"]:
            return encoded
        self._pad()
        ids, customers, times = map(_unless_empty, self._fields.values())
        return Encoded(*encoded[:2], ids, customers, *(to_days(times) if times else ()))

    def _pad(self) -> None:
        for values in self._fields.values():
            values.extend(repeat(None, self._n_baskets - len(values)))


def encode(X: Any, vocabulary: Vocabulary, *, refuses_unknown: bool = False) -> Encoded:
    """Read baskets of any form, in one pass. Unknown items are only counted."""
    if type(X) is list and len(X) == 1 and type(X[0]) in PLAIN_BASKETS:
        encoded = _encode_one(X[0], vocabulary)
        if encoded is not None and not (refuses_unknown and encoded.n_unknown[0]):
            return encoded
    others, details = _OtherLabels(vocabulary), _Details()

    def look_up(block: Block) -> _Entries:
        details.note(block)
        labels = chain.from_iterable(block)
        entries = _Entries.of(block, map(vocabulary.positions.get, labels, repeat(-1)))
        is_other = entries.columns < 0
        if is_other.any():
            missed = list(compress(chain.from_iterable(block), is_other.tolist()))
            entries.columns[is_other] = others.columns_of(missed)
        return entries

    with _hashing():
        encoded = _assemble(map(look_up, blocks_of(X, vocabulary)), len(vocabulary))
    if refuses_unknown and others.unknown:
        raise ValueError(
            f"Found {len(others.unknown)} unknown item(s): "
            f"{sort_labels(as_labels(others.unknown))[:5]}. "
            "Pass handle_unknown='ignore' to drop them."
        )
    return details.added_to(encoded)


def sorted_items(X: Any) -> list[Any]:
    """Give every item of the baskets, sorted, without encoding them."""
    values: set[Any] = set()
    names_filler = False
    with _hashing():
        for block in blocks_of(X):
            values.update(*block)
            names_filler = names_filler or (FILLER in values and _names_filler(block))
    return _new_items(_NO_ITEMS, values, names_filler, 1)


def learn_encoding(
    X: Any, vocabulary: Vocabulary | None = None, min_frequency: int = 1
) -> tuple[Vocabulary, Encoded]:
    """Encode baskets in one pass, over a vocabulary that grows by their new items.

    An item is added if ``min_frequency`` of these baskets hold it.
    """
    vocabulary = vocabulary or _NO_ITEMS
    numbers: dict[Any, int] = defaultdict(count().__next__)
    numbered: deque[_Entries] = deque()
    details, names_filler = _Details(), False
    with _hashing():
        for block in blocks_of(X, vocabulary):
            details.note(block)
            labels = chain.from_iterable(block)
            numbered.append(_Entries.of(block, map(numbers.__getitem__, labels)))
            names_filler = names_filler or (FILLER in numbers and _names_filler(block))
    values = frequent = list(numbers)
    if min_frequency > 1:
        counts = np.zeros(len(values), np.int64)
        # bincount would copy the items to 64 bits.
        np.add.at(counts, _assemble(numbered, len(values)).baskets.items, 1)
        frequent = list(compress(values, (counts >= min_frequency).tolist()))
    if new := _new_items(vocabulary, frequent, names_filler, min_frequency):
        vocabulary = Vocabulary([*vocabulary, *new])

    columns = np.fromiter(map(vocabulary.positions.get, values, repeat(-1)), np.int32)
    is_other = columns < 0
    missed = list(compress(values, is_other.tolist()))
    columns[is_other] = _OtherLabels(vocabulary).columns_of(missed)
    released = (numbered.popleft() for _ in range(len(numbered)))
    entries = (_Entries(sizes, columns.take(at)) for sizes, at in released)
    return vocabulary, details.added_to(_assemble(entries, len(vocabulary)))


class _OtherLabels(dict[Any, int]):
    """The column of each value that has no exact match, worked out once."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.unknown: list[Any] = []

    def columns_of(self, values: list[Any]) -> list[int]:
        return list(map(self.__getitem__, values))

    def __missing__(self, value: Any) -> int:
        column = self._vocabulary.find(value)
        if column < 0 and _is_item(value):
            column = len(self._vocabulary) + len(self.unknown)
            self.unknown.append(value)
        self[value] = column
        return column


def _is_item(value: Any) -> bool:
    """Tell an unknown item from padding."""
    if type(value) is str:
        return value != ""
    return as_labels((value,)) not in ([], [FILLER])


def _encode_one(basket: Collection[Any], vocabulary: Vocabulary) -> Encoded | None:
    """Serve one cart, where each call to NumPy costs as much as ten look-ups.

    Gives None where the cart needs more checks.
    """
    try:
        labels = set(basket)
    except TypeError:
        return None
    if labels and labels <= BINARY:
        return None
    positions = vocabulary.positions
    known = [positions[label] for label in labels if label in positions]
    n_unknown = 0
    if len(known) < len(labels):
        for label in labels.difference(positions):
            column = vocabulary.find(label)
            if column < 0:
                n_unknown += _is_item(label)
            else:
                known.append(column)
        known = list(set(known))  # An item may be named in two spellings.
    known.sort()
    counts = np.array((0, len(known), n_unknown), np.int64)
    baskets = _new(Baskets, (counts[:2], np.array(known, np.int32)))
    ids = customers = times = is_zoned = None
    if type(basket) is Order:
        ids = None if basket._id is None else [basket._id]
        customers = None if basket._customer is None else [basket._customer]
        if time := basket._time:
            times, is_zoned = np.array((to_day(time),)), time.tzinfo is not None
    return _new(Encoded, (baskets, counts[2:], ids, customers, times, is_zoned))


def _names_filler(block: Block) -> bool:
    """Tell whether a basket holds -1 before its end, which makes -1 an id."""
    filler = {FILLER}  # Hashing spares a comparison with pandas.NA.
    for basket in block:
        if filler.isdisjoint(basket):
            continue
        if not isinstance(basket, list | tuple):
            return True
        first = [value in filler for value in basket].index(True)
        if not all(map(is_missing, set(basket[first:]) - filler)):
            return True
    return False


def _new_items(
    vocabulary: Vocabulary,
    values: Collection[Any],
    names_filler: bool,
    min_frequency: int,
) -> list[Any]:
    new = vocabulary.unknown(values)
    if not names_filler and FILLER in new:
        has_negative_ids = any(
            type(x) is int and x < FILLER for x in (*vocabulary, *new)
        )
        new = [label for label in new if has_negative_ids or label != FILLER]
    if not (new or vocabulary):
        raise ValueError(
            f"No item is in min_frequency={min_frequency} or more baskets. "
            "Are the baskets empty, or is their generator already used up?"
        )
    return sort_labels(new)


def _assemble(blocks: Iterable[_Entries], n_items: int) -> Encoded:
    """Sort each basket's columns, drop repeats, and count the unknown ones apart."""
    no_rows = np.empty(0, dtype=np.int64)
    sizes, items, n_unknown = [no_rows], [no_rows.astype(np.int32)], [no_rows]
    for block_sizes, columns in blocks:
        n_bits = int(columns.max(initial=0)).bit_length()
        n_baskets = len(block_sizes)
        # One sort of (row, column) keys orders every basket. Padding stays -1.
        key_type: Any = np.int32 if n_baskets << n_bits < 2**31 else np.int64
        keys = np.repeat(np.arange(n_baskets, dtype=key_type) << n_bits, block_sizes)
        keys |= columns
        keys.sort()
        keys = keys[starts_of_runs(keys) & (keys >= 0)]
        rows, held = keys >> n_bits, keys & (2**n_bits - 1)
        known = held < n_items
        items.append(held[known].astype(np.int32, copy=False))
        n_unknown.append(np.bincount(rows[~known], minlength=n_baskets))
        sizes.append(np.bincount(rows, minlength=n_baskets) - n_unknown[-1])
    baskets = Baskets(offsets(np.concatenate(sizes)), np.concatenate(items))
    return Encoded(baskets, np.concatenate(n_unknown))


def _unless_empty(values: list[Any]) -> list[Any] | None:
    return None if values.count(None) == len(values) else values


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

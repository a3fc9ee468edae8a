"""Item labels to columns, and back."""

from collections.abc import Collection, Iterable
from itertools import repeat
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skdpp._data.forms import (
    BINARY,
    PLAIN_BASKETS,
    Block,
    NumberedBaskets,
    distinct_labels,
    look_up_labels,
    number_labels,
)
from skdpp._data.labels import drop_padding, sort_labels
from skdpp._data.matrices import check_sparse_structure
from skdpp._data.parameters import check_integer
from skdpp._data.ragged import object_array, offsets, starts_of_runs, to_lists
from skdpp._runtime.storage import StoredEstimator, derived

Encoded = tuple[np.ndarray, np.ndarray, np.ndarray]


class BasketEncoder(TransformerMixin, StoredEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn baskets of item labels into a sparse matrix, and back.

    Baskets may come as a list, generator or Series of lists, sets or tuples; as a
    2-D array or data frame of labels; or as a one-hot data frame, whose column names
    are the items. None, NaN and ``pandas.NA`` are padding, and an item repeated in a
    basket counts once. Labels that are equal in Python are one item: 7 and 7.0 are,
    7 and "7" are not.

    Parameters
    ----------
    min_frequency : int, default=1
        An item gets a column if at least this many training baskets hold it.
    handle_unknown : {"ignore", "error"}, default="ignore"
        Whether `transform` drops a label that has no column, or raises an error.
        `fit_transform` always drops the items that are too rare.

    Attributes
    ----------
    items_ : ndarray of shape (n_items,), dtype=object
        The label of each column, sorted, with numbers before text.

    See Also
    --------
    skdpp.datasets.read_baskets : Read baskets from a file.
    skdpp.datasets.group_baskets : Make baskets from a frame with one item a row.

    Examples
    --------
    >>> from skdpp import BasketEncoder
    >>> encoder = BasketEncoder().fit([["tea", "milk"], ["jam", "tea"]])
    >>> encoder.items_
    array(['jam', 'milk', 'tea'], dtype=object)
    >>> X = encoder.transform([{"tea", "jam"}, ["milk", "caviar"]])
    >>> X.toarray()
    array([[1., 0., 1.],
           [0., 1., 0.]], dtype=float32)
    >>> encoder.inverse_transform(X)
    [['jam', 'tea'], ['milk']]
    """

    __module__ = "skdpp"

    def __init__(self, min_frequency: int = 1, handle_unknown: str = "ignore") -> None:
        self.min_frequency = min_frequency
        self.handle_unknown = handle_unknown

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the items.

        Parameters
        ----------
        X : iterable of baskets, 2-D array or data frame
            The training baskets.
        y : None
            Ignored.

        Returns
        -------
        self : BasketEncoder
            The fitted encoder.
        """
        self._check_parameters()
        if self.min_frequency == 1:  # Nothing needs counting.
            self._set_items(sort_labels(distinct_labels(X)))
        else:
            self._set_items(_frequent_items(number_labels(X), self.min_frequency))
        return self

    def fit_transform(self, X: Any, y: None = None) -> sparse.csr_matrix:
        """Learn the items and encode the baskets, in one pass over ``X``.

        Parameters
        ----------
        X : iterable of baskets, 2-D array or data frame
            The training baskets.
        y : None
            Ignored.

        Returns
        -------
        matrix : CSR matrix of shape (n_baskets, n_items)
            1 where a basket holds an item.
        """
        self._check_parameters()
        numbered = number_labels(X)
        with self._all_or_nothing():
            self._set_items(_frequent_items(numbered, self.min_frequency))
            found = map(self._columns.get, numbered.labels, repeat(-1))
            columns = np.fromiter(found, np.int32, len(numbered.labels))
            blocks = ((sizes, columns.take(at)) for sizes, at in numbered.blocks)
            return self._to_matrix(_to_rows(blocks, len(self.items_)))

    def transform(self, X: Any) -> sparse.csr_matrix:
        """Encode baskets.

        Parameters
        ----------
        X : iterable of baskets, 2-D array or data frame
            The baskets.

        Returns
        -------
        matrix : CSR matrix of shape (n_baskets, n_items)
            1 where a basket holds an item.
        """
        return self._to_matrix(self._encode(X))

    def inverse_transform(self, X: Any) -> list[list[Any]]:
        """Give the labels of each row's items.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the item is present.

        Returns
        -------
        baskets : list of lists
            The labels, in the order of ``items_``.
        """
        check_is_fitted(self)
        if sparse.issparse(X):
            X = check_sparse_structure(X, "X")
        X = check_array(
            X, accept_sparse="csr", ensure_min_samples=0, ensure_non_negative=True
        )
        if X.shape[1] != len(self.items_):
            raise ValueError(
                f"X has {X.shape[1]} columns, but there are {len(self.items_)} items."
            )
        X = sparse.csr_matrix(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return to_lists(X.indptr, X.indices, self.items_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Give the name of each column: its label, as text.

        Where two labels read alike, as 1 and "1" do, every name is a ``repr``.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (n_items,), dtype=object
            Distinct strings.
        """
        check_is_fitted(self)
        names = list(map(str, self.items_))
        if len(set(names)) < len(names):
            names = list(map(repr, self.items_))
        return object_array(names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @derived
    def _columns(self) -> dict[Any, int]:
        """The column of each label."""
        check_is_fitted(self)
        return dict(zip(self.items_.tolist(), range(len(self.items_)), strict=True))

    def _encode(self, baskets: Any) -> Encoded:
        """Give CSR ``indptr`` and ``indices``, and each basket's count of unknowns."""
        column_of = self._columns
        labels = _lone_basket(baskets)
        if labels is None:
            blocks, unknown = look_up_labels(baskets, column_of)
            self._check_unknown(unknown)
            return _to_rows(blocks, len(column_of))

        # Serving one basket: each call to NumPy costs as much as ten look-ups.
        known = [column_of[label] for label in labels if label in column_of]
        known.sort()
        unknown = ()
        if len(known) < len(labels):
            unknown = drop_padding(labels.difference(column_of))
            self._check_unknown(unknown)
        return (
            np.array((0, len(known)), np.int64),
            np.array(known, np.int32),
            np.array((len(unknown),), np.int64),
        )

    def _check_parameters(self) -> None:
        check_integer("min_frequency", self.min_frequency, 1)
        if self.handle_unknown not in ("ignore", "error"):
            raise ValueError(
                "handle_unknown must be 'ignore' or 'error'; "
                f"got {self.handle_unknown!r}."
            )

    def _check_unknown(self, unknown: Collection[Any]) -> None:
        if unknown and self.handle_unknown == "error":
            raise ValueError(
                f"Found {len(unknown)} unknown item(s): {sort_labels(unknown)[:5]}. "
                "Pass handle_unknown='ignore' to drop them."
            )

    def _set_items(self, items: list[Any]) -> None:
        if not items:
            raise ValueError(
                f"No item is in min_frequency={self.min_frequency} or more baskets. "
                "Are the baskets empty, or is their generator already used up?"
            )
        with self._all_or_nothing():
            self.items_ = object_array(items)

    def _to_matrix(self, encoded: Encoded) -> sparse.csr_matrix:
        indptr, indices, _ = encoded
        ones = np.ones(len(indices), dtype=np.float32)
        shape = (len(indptr) - 1, len(self.items_))
        return sparse.csr_matrix((ones, indices, indptr), shape)


def _lone_basket(baskets: Any) -> set[Any] | None:
    """Give the labels of a list's only basket, or None where it needs more checks."""
    if (
        type(baskets) is list
        and len(baskets) == 1
        and type(baskets[0]) in PLAIN_BASKETS
    ):
        try:
            labels = set(baskets[0])
        except TypeError:
            return None
        if not labels or not labels <= BINARY:
            return labels
    return None


def _frequent_items(numbered: NumberedBaskets, min_frequency: int) -> list[Any]:
    """Give the sorted labels that ``min_frequency`` baskets or more hold."""
    labels = numbered.labels
    if min_frequency > 1:
        _, held, _ = _to_rows(numbered.blocks, len(labels))
        counts = np.zeros(len(labels), dtype=np.int64)
        np.add.at(counts, held, 1)  # bincount would copy ``held`` to 64 bits.
        labels = object_array(labels)[counts >= min_frequency].tolist()
    return sort_labels(labels)


def _to_rows(blocks: Iterable[Block], n_items: int) -> Encoded:
    """Sort each basket's columns, drop repeats, and count the unknown ones apart."""
    no_rows = np.empty(0, dtype=np.int64)
    sizes, indices, n_unknown = [no_rows], [no_rows.astype(np.int32)], [no_rows]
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
        indices.append(held[known].astype(np.int32, copy=False))
        n_unknown.append(np.bincount(rows[~known], minlength=n_baskets))
        sizes.append(np.bincount(rows, minlength=n_baskets) - n_unknown[-1])
    return (
        offsets(np.concatenate(sizes)),
        np.concatenate(indices),
        np.concatenate(n_unknown),
    )

"""Item labels to columns, and back."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skdpp._data.baskets import Baskets
from skdpp._data.encoding import encode, learn_encoding, sorted_items
from skdpp._data.matrices import check_sparse_structure
from skdpp._data.parameters import check_flag, check_integer, check_result_size
from skdpp._data.ragged import object_array, to_lists
from skdpp._data.vocabulary import Vocabulary
from skdpp._runtime.storage import StoredEstimator, derived


class BasketEncoder(TransformerMixin, StoredEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn baskets of item labels into a sparse matrix, and back.

    Baskets may come as a list, generator or Series of lists, sets or tuples; as a
    2-D array or data frame of labels; or as a one-hot data frame, whose column names
    are the items. None, NaN, "" and -1 at the end of a row are padding, and an item
    repeated in a basket counts once. `fit` keeps 7 and "7" apart, but either finds the
    other if only one is known. See :doc:`/baskets`.

    Parameters
    ----------
    min_frequency : int, default=1
        An item gets a column if at least this many training baskets hold it.
    handle_unknown : {"ignore", "error"}, default="ignore"
        Whether `transform` drops a label that has no column, or raises an error.
        `fit_transform` always drops the items that are too rare.
    sparse_output : bool, default=True
        Whether to give a CSR matrix. False gives an array, or the data frame that
        `set_output` asks for.

    Attributes
    ----------
    items_ : ndarray of shape (n_items,), dtype=object
        The label of each column. `fit` sorts them, with numbers before text.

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
    >>> encoder.set_params(sparse_output=False).set_output(transform="pandas")
    BasketEncoder(sparse_output=False)
    >>> encoder.transform([["tea", "jam"]])
       jam  milk  tea
    0  1.0   0.0  1.0
    """

    __module__ = "skdpp"

    def __init__(
        self,
        min_frequency: int = 1,
        handle_unknown: str = "ignore",
        *,
        sparse_output: bool = True,
    ) -> None:
        self.min_frequency = min_frequency
        self.handle_unknown = handle_unknown
        self.sparse_output = sparse_output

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
            self.items_ = object_array(sorted_items(X))
        else:
            self.items_ = learn_encoding(X, None, self.min_frequency)[0].labels
        return self

    def fit_transform(self, X: Any, y: None = None) -> Any:
        """Learn the items and encode the baskets, in one pass over ``X``.

        Parameters
        ----------
        X : iterable of baskets, 2-D array or data frame
            The training baskets.
        y : None
            Ignored.

        Returns
        -------
        matrix : CSR matrix, array or data frame of shape (n_baskets, n_items)
            1 where a basket holds an item.
        """
        self._check_parameters()
        vocabulary, encoded = learn_encoding(X, None, self.min_frequency)
        with self._all_or_nothing():
            self.items_ = vocabulary.labels
            return self._to_output(encoded.baskets, X)

    def transform(self, X: Any) -> Any:
        """Encode baskets.

        Parameters
        ----------
        X : iterable of baskets, 2-D array or data frame
            The baskets.

        Returns
        -------
        matrix : CSR matrix, array or data frame of shape (n_baskets, n_items)
            1 where a basket holds an item.
        """
        is_strict = self.handle_unknown == "error"
        encoded = encode(X, self._vocabulary, refuses_unknown=is_strict)
        return self._to_output(encoded.baskets, X)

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

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the data frame that ``sparse_output=False`` gives.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            The library, or "default" for an array. None changes nothing.

        Returns
        -------
        self : BasketEncoder
            The encoder.
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` keeps it.
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @derived
    def _vocabulary(self) -> Vocabulary:
        check_is_fitted(self)
        return Vocabulary(self.items_)

    def _encode(self, baskets: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        is_strict = self.handle_unknown == "error"
        encoded = encode(baskets, self._vocabulary, refuses_unknown=is_strict)
        return *encoded.baskets, encoded.n_unknown

    def _upgrade_format_1(self, state: dict[str, Any]) -> None:
        state["sparse_output"] = True

    def _check_parameters(self) -> None:
        check_flag("sparse_output", self.sparse_output)
        check_integer("min_frequency", self.min_frequency, 1)
        if self.handle_unknown not in ("ignore", "error"):
            raise ValueError(
                "handle_unknown must be 'ignore' or 'error'; "
                f"got {self.handle_unknown!r}."
            )

    def _to_output(self, baskets: Baskets, X: Any) -> Any:
        matrix = baskets.to_matrix(len(self.items_), np.float32)
        container = getattr(self, "_sklearn_output_config", {}).get("transform")
        if self.sparse_output:
            if container not in (None, "default"):
                raise ValueError(f"A {container} frame needs sparse_output=False.")
            return matrix
        check_result_size(matrix.shape, "Pass sparse_output=True.", itemsize=4)
        framer = _Framer(self).set_output(transform=container)
        return framer.transform(X, matrix.toarray())


class _Framer(TransformerMixin):
    """Frames dense output alone, so that sparse output ignores a global setting."""

    def __init__(self, encoder: BasketEncoder) -> None:
        self.get_feature_names_out = encoder.get_feature_names_out

    def transform(self, X: Any, table: np.ndarray) -> Any:
        return table

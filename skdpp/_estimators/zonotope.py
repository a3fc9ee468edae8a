"""The zonotope walk as a feature selector."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skdpp._data.matrices import check_sparse_structure
from skdpp._data.parameters import check_integer, make_rng
from skdpp._kernel.checks import check_factors, check_item_weights
from skdpp._kernel.discrete import check_draws
from skdpp._kernel.projection import draw_projection
from skdpp._kernel.spectrum import factor_spectrum, leading_eigenvectors
from skdpp._runtime.storage import StoredEstimator, derived
from skdpp._zonotope.diagnostics import Mixing, measure_mixing
from skdpp._zonotope.simplex import TOUCHING
from skdpp._zonotope.walk import ZonotopeWalk, mixing_steps, step_work

# The walk that measures the mixing: its first and its greatest length, in units of
# `mixing_steps`, and its most multiply-adds, which take a fraction of a second.
_FIRST_LENGTH, _GREATEST_LENGTH, _DIAGNOSTIC_WORK = 10, 320, 3_000_000_000
_INITS = "auto", "exact", "random"


class ZonotopeSampler(SelectorMixin, StoredEstimator):
    """Select diverse columns by a hit-and-run walk on the tiles of a zonotope.

    The columns of ``X`` are the items. Their sums with weights from 0 to 1 fill a
    zonotope, which is tiled by one parallelotope for each basis among them. A random
    walk inside it visits each basis B with probability proportional to
    ``volume(B) ** volume_power * prod(item_weight[B])``.

    Parameters
    ----------
    n_components : int, default=None
        The number of columns to select. Volumes are measured in the span of this many
        top singular vectors of ``X``. None takes the numerical rank, which selects
        every column if they are linearly independent.
    volume_power : {1, 2}, default=2
        2 gives the projection DPP. 1 gives the walk that accepts every move; it repels
        less, and has no exact sampler.
    init : {"auto", "exact", "random"}, default="auto"
        Where each chain starts. "exact" is a draw from the DPP, which needs no burn-in
        but only suits ``volume_power=2``. "random" is a random sum of the columns,
        followed by ``5 * max(50, 7 * n_components)`` steps of burn-in. "auto" is
        "exact" where possible.
    n_steps : int or "auto", default="auto"
        The steps taken for each subset. "auto" is four times the autocorrelation time,
        and at least ``max(50, 7 * n_components)``. That time is measured by a walk of
        up to about a second. An exact start needs no steps, so with "auto" that walk is
        put off until a second subset, or an attribute that describes it, is asked for.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same subsets on every call.

    Attributes
    ----------
    support_ : ndarray of shape (n_features_in_,)
        True for the selected columns.
    components_ : ndarray of shape (n_components_, n_features_in_)
        Orthonormal rows whose columns, weighted, generate the zonotope. The marginal
        kernel of the DPP is ``components_.T @ components_``.
    n_components_ : int
        The number of columns in each subset.
    n_steps_ : int
        The steps between the subsets of :meth:`sample`.
    n_iter_ : int
        The steps of the walk that measured the mixing, after any burn-in.
    acceptance_rate_ : float
        The share of those steps that moved; NaN if there were none.
    effective_sample_size_ : float
        How many independent subsets those steps were worth. Trust it from about 50;
        shorter walks overstate it.
    n_features_in_ : int
        The number of columns seen in :meth:`fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were all strings.

    See Also
    --------
    skdpp.sampling.sample_projection_dpp : Exact draws from the same DPP, much faster.

    Examples
    --------
    Columns 0 and 1 are parallel, so they are never selected together.

    >>> import numpy as np
    >>> from skdpp import ZonotopeSampler
    >>> X = np.array([[1, 2, 0], [0, 0, 1], [1, 2, 1]])
    >>> sampler = ZonotopeSampler(random_state=0).fit(X)
    >>> sampler.transform(X).shape
    (3, 2)
    >>> np.unique(sampler.sample(100), axis=0)
    array([[0, 2],
           [1, 2]])
    """

    __module__ = "skdpp"

    n_steps_: int

    def __init__(
        self,
        n_components: int | None = None,
        *,
        volume_power: int = 2,
        init: str = "auto",
        n_steps: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.volume_power = volume_power
        self.init = init
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, item_weight: Any = None) -> Self:
        """Select the columns of one random tile of the zonotope of ``X``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            One column per item. It is neither centred nor scaled.
        y : None
            Ignored.
        item_weight : array-like of shape (n_features,), default=None
            A factor >= 0 on the probability of every subset that holds the column.

        Returns
        -------
        self : ZonotopeSampler
            The fitted sampler.
        """
        self._check_parameters()
        rng = make_rng(self.random_state)
        with self._all_or_nothing():
            vectors = self._whiten(X, item_weight)
            self.components_, self.n_components_ = vectors.T, vectors.shape[1]
            self._volume_power = int(self.volume_power)
            self._starts_exactly = self._volume_power == 2 and self.init != "random"
            for name in Mixing._fields:
                self.__dict__.pop(name, None)
            if self._starts_exactly and self.n_steps == "auto":
                subset = draw_projection(vectors, 1, rng)[0]
                self._mixing_seed = int(rng.integers(2**63))
            else:
                subset, mixing = self._walk_and_measure(self.n_steps, rng)
                self.__dict__.update(mixing._asdict())
            self.support_ = np.isin(np.arange(len(vectors)), subset)
        return self

    if not TYPE_CHECKING:  # It would hide every misspelt attribute.

        def __getattr__(self, name: str) -> Any:
            """Measure the mixing when it is first asked for, if `fit` did not."""
            if name in Mixing._fields and "_mixing_seed" in vars(self):
                return getattr(self._mixing, name)
            return super().__getattribute__(name)

    @derived
    def _mixing(self) -> Mixing:
        return self._walk_and_measure("auto", make_rng(self._mixing_seed))[1]

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> np.ndarray:
        """Draw nearly independent subsets, ``n_steps_`` apart on a new chain.

        Parameters
        ----------
        n_samples : int, default=1
            The number of subsets.
        random_state : int, RandomState or Generator, default=None
            None uses the sampler's own ``random_state``.

        Returns
        -------
        subsets : ndarray of shape (n_samples, n_components_)
            Column numbers, rising along each row.
        """
        n_samples = self._check_count("n_samples", n_samples)
        walk = start_walk(self, random_state)
        if n_samples == 1 and self._starts_exactly and self.n_steps == "auto":
            return walk.subset[None]
        return walk.run(n_samples, check_integer("n_steps_", self.n_steps_, 1))

    def walk(self, n_steps: int, *, random_state: Any = None) -> np.ndarray:
        """Give every state of a new chain, after any burn-in.

        Parameters
        ----------
        n_steps : int
            The number of steps.
        random_state : int, RandomState or Generator, default=None
            None uses the sampler's own ``random_state``.

        Returns
        -------
        states : ndarray of shape (n_steps, n_components_)
            Column numbers, rising along each row. Neighbouring rows are correlated.
        """
        n_steps = self._check_count("n_steps", n_steps)
        return start_walk(self, random_state).run(n_steps)

    def _check_parameters(self) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1)
        if not (isinstance(self.n_steps, str) and self.n_steps == "auto"):
            check_integer("n_steps, unless 'auto',", self.n_steps, 1)
        if not np.isscalar(self.volume_power) or self.volume_power not in (1, 2):
            raise ValueError(f"volume_power must be 1 or 2; got {self.volume_power!r}.")
        if not isinstance(self.init, str) or self.init not in _INITS:
            raise ValueError(
                f"init must be 'auto', 'exact' or 'random'; got {self.init!r}."
            )
        if self.init == "exact" and self.volume_power == 1:
            raise ValueError(
                "init='exact' needs volume_power=2, the only law with an exact "
                "sampler. Use init='random'."
            )

    def _whiten(self, X: Any, item_weight: Any) -> np.ndarray:
        """(n_items, rank) orthonormal columns: the same law, and the fastest mixing."""
        if sparse.issparse(X):
            X = check_sparse_structure(X, "X")
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32))
        X, precision = check_factors("X", X)
        n_items = X.shape[1]
        if item_weight is not None:
            item_weight = check_item_weights("item_weight", item_weight, n_items)
        if self.n_components is not None and self.n_components > min(X.shape):
            raise ValueError(
                f"n_components={self.n_components} is above the rank of X, which has "
                f"n_samples={X.shape[0]} and n_features={n_items}."
            )
        vectors = leading_eigenvectors(X.T, self.n_components, precision)
        if not vectors.size:
            raise ValueError("X is all zeros, so there is no column to select.")
        if item_weight is None:
            return vectors
        # Weights would magnify the round-off in a zero column into a direction.
        is_zero = np.linalg.norm(vectors, axis=1) < TOUCHING
        scales = np.where(is_zero, 0, item_weight ** (1 / self.volume_power))
        weighted = factor_spectrum(vectors, scales=scales).basis()
        if weighted.shape[1] < (self.n_components or 1):
            raise ValueError(
                "Too many entries of item_weight are zero: the other "
                f"columns have rank {weighted.shape[1]}."
            )
        return weighted

    def _walk_and_measure(
        self, n_steps: int | str, rng: np.random.Generator
    ) -> tuple[np.ndarray, Mixing]:
        """A subset from a new chain, and how well that chain mixes."""
        rank, n_items = self.components_.shape
        if n_steps == "auto":
            affordable = _DIAGNOSTIC_WORK // step_work(n_items, rank)
            n_first = min(_FIRST_LENGTH * mixing_steps(rank), affordable)
            n_most = min(_GREATEST_LENGTH * mixing_steps(rank), affordable)
        else:
            n_first = n_most = int(n_steps)
        walk = _new_walk(self, rng)
        states = walk.run(n_first)
        subset = walk.subset  # Now: stopping by what the walk has seen would bias it.
        mixing = measure_mixing(walk, states, n_most)
        return subset, mixing if n_steps == "auto" else mixing._replace(
            n_steps_=n_first
        )

    def _check_count(self, name: str, n_subsets: int) -> int:
        check_is_fitted(self)
        n_subsets = check_integer(name, n_subsets, 0)
        check_draws(n_subsets, self.n_components_)
        return n_subsets

    def _upgrade_format_1(self, state: dict[str, Any]) -> None:
        if "_law" in state:
            state["_volume_power"], state["_starts_exactly"] = state.pop("_law")

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def start_walk(sampler: ZonotopeSampler, random_state: Any) -> ZonotopeWalk:
    """A chain of its own for each call, so that threads share nothing."""
    rng = make_rng(sampler.random_state if random_state is None else random_state)
    return _new_walk(sampler, make_rng(rng))  # Derived, so as not to repeat `fit`.


def _new_walk(sampler: ZonotopeSampler, rng: np.random.Generator) -> ZonotopeWalk:
    vectors = sampler.components_.T
    return ZonotopeWalk(vectors, sampler._volume_power, sampler._starts_exactly, rng)

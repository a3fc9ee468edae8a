"""The public DPP: checks, conditions, and calls into its `Ensemble`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NoReturn, Self

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._data.parameters import check_integer, check_result_size, make_rng
from skdpp._kernel.checks import (
    check_factors,
    check_item_weights,
    check_items,
    check_kernel,
    check_subsets,
)
from skdpp._kernel.decompositions import to_dense
from skdpp._kernel.discrete import check_draws, unite
from skdpp._kernel.ensemble import Ensemble
from skdpp._kernel.greedy import select_greedily
from skdpp._kernel.kernel import Kernel

# What a list spends on each array besides its entries, in units of one entry.
_ARRAY_OVERHEAD = 16


class DPP:
    """A determinantal point process: a distribution over subsets of ``range(n_items)``.

    Make one with :meth:`from_embeddings`, :meth:`from_kernel` or
    :meth:`from_marginal_kernel`. It copies its input and decomposes it once. It never
    changes, so threads may share it. A pickle holds only the input and the conditions.

    See Also
    --------
    skdpp.sampling.sample_dpp : Draw once, without keeping the decomposition.

    Examples
    --------
    Items 0 and 1 are alike, so no draw holds both.

    >>> import numpy as np
    >>> from skdpp import DPP
    >>> dpp = DPP.from_embeddings([[1, 0], [1, 0], [0, 1]])
    >>> np.exp(dpp.log_prob([[0, 2], [0, 1]])).round(3)
    array([0.167, 0.   ])
    >>> dpp.condition(include=[0]).marginals()
    array([1. , 0. , 0.5])
    """

    __module__ = "skdpp"

    _arguments: dict[str, Any]  # The constructor's, by name.
    _whole: Ensemble
    _include: np.ndarray
    _exclude: np.ndarray
    _rest: np.ndarray  # The items that no condition names,
    _ensemble: Ensemble  # and their law.

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError(
            "Use DPP.from_embeddings, DPP.from_kernel or DPP.from_marginal_kernel."
        )

    @classmethod
    def from_embeddings(
        cls, embeddings: Any, *, quality: Any = None, diagonal: Any = None
    ) -> Self:
        """Make the DPP of ``L = embeddings @ embeddings.T + diag(diagonal)``.

        A subset A has probability proportional to ``det(L[A, A]) * prod(quality[A])``.
        No method forms L, so time and memory are linear in the number of items.

        Parameters
        ----------
        embeddings : array-like or sparse of shape (n_items, n_features)
            One row per item. Longer rows are drawn more often.
        quality : array-like of shape (n_items,), default=None
            A factor >= 0 on the probability of every subset that holds the item.
        diagonal : array-like of shape (n_items,), default=None
            A part >= 0 of each item that it shares with no other. With it, draws may
            hold more items than ``n_features``.

        Returns
        -------
        dpp : DPP
            The distribution.

        Examples
        --------
        >>> from skdpp import DPP
        >>> DPP.from_embeddings([[1], [1]], diagonal=[1, 1]).marginals()
        array([0.625, 0.625])
        """
        return cls._of(embeddings=embeddings, quality=quality, diagonal=diagonal)

    @classmethod
    def from_kernel(cls, L: Any, *, quality: Any = None) -> Self:
        """Make the DPP of a likelihood kernel: an L-ensemble.

        A subset A has probability proportional to ``det(L[A, A]) * prod(quality[A])``.

        Parameters
        ----------
        L : array-like or sparse of shape (n_items, n_items)
            Symmetric and positive semi-definite, up to round-off.
        quality : array-like of shape (n_items,), default=None
            A factor >= 0 on the probability of every subset that holds the item.

        Returns
        -------
        dpp : DPP
            The distribution.

        Examples
        --------
        >>> from skdpp import DPP
        >>> DPP.from_kernel([[2, 1], [1, 2]]).marginals()
        array([0.625, 0.625])
        """
        return cls._of(kernel=L, quality=quality)

    @classmethod
    def from_marginal_kernel(cls, K: Any) -> Self:
        """Make the DPP whose draws contain a subset A with probability det(K[A, A]).

        Parameters
        ----------
        K : array-like or sparse of shape (n_items, n_items)
            Symmetric, with eigenvalues from 0 to 1, both included. One that is within
            round-off of either end counts as that end.

        Returns
        -------
        dpp : DPP
            The distribution.

        Examples
        --------
        A projection always draws as many items as its rank.

        >>> from skdpp import DPP
        >>> dpp = DPP.from_marginal_kernel([[0.5, 0.5], [0.5, 0.5]])
        >>> {len(subset) for subset in dpp.sample(100)}
        {1}
        """
        return cls._of(marginal_kernel=K)

    @property
    def n_items(self) -> int:
        """The number of items."""
        return self._whole.n_items

    @property
    def expected_size(self) -> float:
        """The mean number of items in a draw."""
        return len(self._include) + self._ensemble.expected_size

    def sample(
        self, n_samples: int = 1, *, size: int | None = None, random_state: Any = None
    ) -> list[np.ndarray]:
        """Draw subsets, exactly and independently.

        Parameters
        ----------
        n_samples : int, default=1
            The number of draws.
        size : int, default=None
            The number of items in every draw (a k-DPP), the included ones among them.
        random_state : int, RandomState or Generator, default=None
            Pass an int for the same draws on every call.

        Returns
        -------
        subsets : list of ndarray
            ``n_samples`` arrays of item numbers, each in rising order.

        Examples
        --------
        >>> from skdpp import DPP
        >>> DPP.from_embeddings([[1, 0], [0, 0], [0, 1]]).sample(2, size=2)
        [array([0, 2]), array([0, 2])]
        """
        n_samples = _check_n_samples(n_samples)
        drawn = draw_subsets(self, n_samples, size, make_rng(random_state))
        return _as_list(drawn, size)

    def log_prob(self, subsets: Any, *, fixed_size: bool = False) -> np.ndarray:
        """Give the log-probability that a draw is exactly each subset.

        Parameters
        ----------
        subsets : iterable of array-like of int
            Each holds distinct item numbers, in any order, and may be empty.
        fixed_size : bool, default=False
            Whether to give the probability among the draws of the subset's own size.

        Returns
        -------
        log_probabilities : ndarray of shape (n_subsets,)
            -inf for an impossible subset.

        Examples
        --------
        >>> import numpy as np
        >>> from skdpp import DPP
        >>> dpp = DPP.from_kernel([[2, 1], [1, 2]])
        >>> np.exp(dpp.log_prob([[], [0], [0, 1]]))
        array([0.125, 0.25 , 0.375])
        >>> np.exp(dpp.log_prob([[], [0], [0, 1]], fixed_size=True))
        array([1. , 0.5, 1. ])
        """
        subsets, ensemble = check_subsets(subsets, self.n_items), self._ensemble
        logs, sizes = np.full(subsets.n_baskets, -np.inf), subsets.sizes
        for size in np.unique(sizes)[::-1].tolist():  # One size table serves them all.
            n_others = size - len(self._include)
            if not ensemble.min_size <= n_others <= ensemble.max_size:
                continue
            rows = (sizes == size).nonzero()[0]
            items = subsets.items[subsets.starts[rows, None] + np.arange(size)]
            if len(self._rest) < self.n_items:
                is_other = ~np.isin(items, self._include)
                is_met = is_other.sum(axis=1) == n_others
                is_met &= ~np.isin(items, self._exclude).any(axis=1)
                rows, others = rows[is_met], items[is_met][is_other[is_met]]
                items = self._rest.searchsorted(others).reshape(len(rows), n_others)
            log_total = ensemble.log_normaliser(n_others if fixed_size else None)
            logs[rows] = ensemble.factors.log_volumes(items) - log_total
        return np.minimum(logs, 0.0)

    def marginals(self, size: int | None = None) -> np.ndarray:
        """Give each item's probability of being drawn.

        Parameters
        ----------
        size : int, default=None
            Count only the draws with this many items, the included ones among them.

        Returns
        -------
        probabilities : ndarray of shape (n_items,)
            They sum to ``size``, or to :attr:`expected_size`.

        Examples
        --------
        >>> from skdpp import DPP
        >>> DPP.from_kernel([[1, 0], [0, 3]]).marginals(size=1)
        array([0.25, 0.75])
        """
        n_others = _check_size("size", size, self._ensemble, len(self._include))
        probabilities = np.zeros(self.n_items)
        probabilities[self._include] = 1.0
        probabilities[self._rest] = self._ensemble.marginals(n_others)
        return probabilities

    def condition(
        self, include: Iterable[int] = (), exclude: Iterable[int] = ()
    ) -> Self:
        """Give the DPP of the draws that hold some items and lack others.

        A condition of probability 0 is a ``ValueError``.

        Parameters
        ----------
        include : collection of int, default=()
            Items that every draw holds.
        exclude : collection of int, default=()
            Items that no draw holds.

        Returns
        -------
        dpp : DPP
            Over the same items, and under any earlier conditions too.

        Examples
        --------
        >>> from skdpp import DPP
        >>> dpp = DPP.from_embeddings([[1, 0], [1, 1], [0, 1]])
        >>> dpp.condition(include=[2], exclude=[1]).sample(size=2)
        [array([0, 2])]
        """
        dpp = object.__new__(type(self))
        dpp._assemble(
            self._arguments,
            self._whole,
            np.r_[self._include, check_items("include", include, self.n_items)],
            np.r_[self._exclude, check_items("exclude", exclude, self.n_items)],
        )
        return dpp

    def greedy(self, k: int) -> np.ndarray:
        """Build a likely subset, by adding the item that raises its probability most.

        Finding the likeliest subset is NP-hard, so this is an approximation.

        Parameters
        ----------
        k : int
            The number of items, the included ones among them. Draws of that size must
            be possible.

        Returns
        -------
        subset : ndarray of shape (k,)
            The included items, then the others in the order of choice.

        Examples
        --------
        >>> from skdpp import DPP
        >>> DPP.from_embeddings([[2, 0], [3, 0], [0, 1]]).greedy(2)
        array([1, 2])
        """
        k = check_integer("k", k, 0)
        chosen, dpp = self._include.copy(), self
        if _check_size("k", k, self._ensemble, len(chosen)):
            chosen = np.r_[chosen, self._pick_from_input(k - len(chosen))]
        # Picks stop at round-off, or once they span a marginal kernel's certain
        # directions. The factors given those picks show what is left.
        while len(chosen) < k:
            if len(chosen) > len(dpp._include):
                dpp = self.condition(chosen)
            _check_size("k", k, dpp._ensemble, len(chosen))
            factors = dpp._ensemble.factors
            rows = factors.certain if dpp._ensemble.min_size else factors.rows
            diagonal = dpp._ensemble.diagonal
            picks = _pick(rows, k - len(chosen), diagonal=diagonal)
            chosen = np.r_[chosen, dpp._rest[picks]]
        return chosen

    def _pick_from_input(self, n_picks: int) -> np.ndarray:
        """Greedy picks that need no eigenvectors, and that keep the input's ties."""
        arguments = self._arguments
        if "marginal_kernel" in arguments:
            return np.zeros(0, np.int64)
        name = "kernel" if "kernel" in arguments else "embeddings"
        matrix = check_factors(name, arguments[name])[0]
        with np.errstate(divide="ignore"):
            merits = np.log(np.asarray(arguments.get("quality", 1), np.float64))
        return _pick(
            to_dense(matrix) if name == "kernel" else matrix,
            n_picks,
            form="kernel" if name == "kernel" else "rows",
            diagonal=arguments.get("diagonal"),
            merits=merits,
            given=self._include,
            excluded=np.isin(np.arange(self.n_items), self._exclude),
        )

    @classmethod
    def _of(cls, **arguments: Any) -> Self:
        copies = {
            name: value.copy() if sparse.issparse(value) else np.array(value)
            for name, value in arguments.items()
            if value is not None or name not in ("quality", "diagonal")
        }
        dpp = object.__new__(cls)
        dpp.__setstate__({"arguments": copies, "include": (), "exclude": ()})
        return dpp

    def _assemble(
        self, arguments: dict[str, Any], whole: Ensemble, include: Any, exclude: Any
    ) -> None:
        """Conditions always start from the whole, so that errors do not pile up."""
        include = np.unique(check_items("include", include, whole.n_items))
        exclude = np.unique(check_items("exclude", exclude, whole.n_items))
        rest, ensemble = np.arange(whole.n_items), whole
        if len(include) or len(exclude):
            if len(both := np.intersect1d(include, exclude)):
                raise ValueError(f"Item {both[0]} is both included and excluded.")
            rest, given = np.delete(rest, np.r_[include, exclude]), None
            if len(include) <= whole.max_size:
                given = whole.given(include, exclude)
            if given is None:
                raise ValueError(
                    f"The condition has probability 0: no draw holds {include} and "
                    f"lacks {exclude}."
                )
            ensemble = given
        self.__dict__.update(
            _arguments=arguments,
            _whole=whole,
            _include=include,
            _exclude=exclude,
            _rest=rest,
            _ensemble=ensemble,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            "arguments": self._arguments,
            "include": self._include,
            "exclude": self._exclude,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        whole = _decompose(**state["arguments"])
        self._assemble(state["arguments"], whole, state["include"], state["exclude"])

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A DPP cannot be changed. Make a new one.")

    def __repr__(self) -> str:
        conditions = f", {len(self._include)} included, {len(self._exclude)} excluded"
        is_whole = self._ensemble is self._whole
        return f"<DPP of {self.n_items} items{'' if is_whole else conditions}>"


def dpp_of_mission(kernel: Kernel, mission: int) -> DPP:
    """The DPP of one mission of a fitted kernel, in its low-rank form."""
    diagonal = kernel.diagonal[:, mission]
    embeddings = kernel.used_traits * np.sqrt(diagonal)[:, None]
    return DPP.from_embeddings(embeddings, diagonal=diagonal)


def draw_subsets(
    dpp: DPP, n_samples: int, size: int | None, rng: np.random.Generator
) -> Baskets:
    """`DPP.sample`, before the draws are split into a list."""
    ensemble, include = dpp._ensemble, dpp._include
    n_others = _check_size("size", size, ensemble, len(include))
    check_draws(n_samples, len(include))
    drawn = ensemble.draw(n_samples, n_others, rng)
    if ensemble is dpp._whole:
        return drawn
    others = Baskets(drawn.starts, dpp._rest[drawn.items].astype(np.int32))
    starts = len(include) * np.arange(n_samples + 1)
    return unite(others, Baskets(starts, np.tile(include.astype(np.int32), n_samples)))


def sample_once(
    arguments: dict[str, Any], n_samples: int, size: int | None, random_state: Any
) -> list[np.ndarray]:
    """`DPP.sample` with no copy of the input, and only the eigenvectors it needs."""
    n_samples, rng = _check_n_samples(n_samples), make_rng(random_state)
    ensemble = _decompose(**arguments)
    size = _check_size("size", size, ensemble, 0)
    return _as_list(ensemble.draw(n_samples, size, rng, is_last=True), size)


def _decompose(quality: Any = None, diagonal: Any = None, **given: Any) -> Ensemble:
    """``given`` is one of embeddings, kernel and marginal_kernel."""
    ((form, matrix),) = given.items()
    matrix, precision = (
        check_factors(form, matrix) if form == "embeddings" else check_kernel(matrix)
    )
    if form == "marginal_kernel":
        return Ensemble.of_marginal_kernel(matrix, precision)
    scales = None
    if diagonal is not None:
        diagonal = check_item_weights("diagonal", diagonal, matrix.shape[0])
    if quality is not None:
        quality = check_item_weights("quality", quality, matrix.shape[0])
        scales = np.sqrt(quality)
        if diagonal is not None:
            with np.errstate(over="ignore"):
                diagonal = diagonal * quality
            check_item_weights("diagonal times quality", diagonal, len(diagonal))
    if form == "kernel":
        return Ensemble.of_kernel(matrix, scales, precision)
    return Ensemble.of_factors(matrix, diagonal, scales=scales, precision=precision)


def _check_n_samples(n_samples: Any) -> int:
    n_samples = check_integer("n_samples", n_samples, 0)
    check_result_size((n_samples, _ARRAY_OVERHEAD), "Lower n_samples.")
    return n_samples


def _check_size(
    name: str, size: Any, ensemble: Ensemble, n_included: int
) -> int | None:
    """The number of items besides the included ones, if such draws exist."""
    if size is None:
        return None
    size = check_integer(name, size, 0)
    if size > (most := n_included + ensemble.max_size):
        raise ValueError(
            f"{name}={size} is above the numerical rank of the kernel, {most}: every "
            "subset so large has probability 0."
        )
    if size < (least := n_included + ensemble.min_size):
        raise ValueError(
            f"{name}={size} is too small: every draw holds at least {least} items, "
            "counting the included ones and the marginal kernel's eigenvalues of 1."
        )
    return size - n_included


def _pick(matrix: Any, n_picks: int, **options: Any) -> np.ndarray:
    picks = select_greedily(
        matrix, n_picks, normalises=False, restarts=False, **options
    ).items
    return picks[picks >= 0]


def _as_list(drawn: Baskets, size: int | None) -> list[np.ndarray]:
    items = drawn.items.astype(np.int64)
    if size is not None:
        return list(items.reshape(drawn.n_baskets, size))
    return [items[start:stop] for start, stop in pairwise(drawn.starts.tolist())]

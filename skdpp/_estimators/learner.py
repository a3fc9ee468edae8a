"""What every learner does: check, fit, and keep the result."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skdpp._data.matrices import check_baskets
from skdpp._data.parameters import (
    HUGE,
    check_flag,
    check_integer,
    check_n_jobs,
    check_real,
    check_result_size,
    make_rng,
)
from skdpp._data.weights import relative_weights, unit_of_weight
from skdpp._estimators.density import BasketDensity
from skdpp._fit import fitting
from skdpp._fit.data import TrainingSet
from skdpp._fit.objectives import Objective, maximum_likelihood
from skdpp._fit.popularity import Popularity
from skdpp._fit.schedules import Settings
from skdpp._fit.state import FitState, memory_of_format_1, stored_popularity
from skdpp._kernel.kernel import Kernel
from skdpp._runtime.storage import derived

_MOMENT_COPIES = 8  # Of every mission's K by K matrix, held at once during a step.


class Learner(BasketDensity):
    """A DPP learned from baskets. A subclass picks the objective or the missions."""

    _weight_unit = 1.0

    def __init__(
        self,
        n_components: int = 30,
        *,
        alpha: float = 1.0,
        similarity_penalty: float | str = 0.5,
        diagonal: bool = True,
        n_init: int = 1,
        max_iter: int = 100,
        tol: float = 2e-5,
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.similarity_penalty = similarity_penalty
        self.diagonal = diagonal
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn the kernel. A fit that fails leaves the earlier one in place.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each basket counts beside the others; their scale does not matter.

        Returns
        -------
        self : object
            The fitted learner.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> X = [[1, 0, 1], [0, 1, 1]] * 50
        >>> LowRankDPP(random_state=0).fit(X, sample_weight=[7, 3] * 50).converged_
        True
        """
        return self._learn(X, sample_weight, is_chunk=False)

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Make one pass over a chunk of baskets, in memory that does not grow.

        It continues from `fit` or from the chunks before, which may be in any order.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            The chunk. Every chunk has the same columns.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            As in `fit`; all chunks share the unit that the first one sets.

        Returns
        -------
        self : object
            The updated learner.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> model = LowRankDPP(random_state=0)
        >>> for chunk in [[1, 0, 1]] * 50, [[0, 1, 1]] * 50:
        ...     model = model.partial_fit(chunk)
        >>> model.n_iter_
        2
        """
        return self._learn(X, sample_weight, is_chunk=True)

    @derived
    def _frequencies(self) -> np.ndarray:
        return stored_popularity(self._memory, self._kernel.n_items).frequencies

    def _objective(
        self, data: TrainingSet, popularity: Popularity, X_negative: Any
    ) -> Objective:
        return maximum_likelihood

    def _learn(
        self, X: Any, sample_weight: Any, *, is_chunk: bool, X_negative: Any = None
    ) -> Self:
        check_flag("warm_start", self.warm_start)
        resumes = hasattr(self, "components_") and (is_chunk or self.warm_start)
        with self._all_or_nothing():
            baskets = check_baskets(self, X, reset=not resumes)
            if not (resumes and is_chunk):  # A stream's chunks share one unit.
                self._weight_unit = unit_of_weight(sample_weight, baskets)
            weights = relative_weights(sample_weight, baskets, self._weight_unit)
            data = TrainingSet(baskets, weights, self.n_features_in_)
            del baskets
            train_learner(
                self, data, resumes=resumes, is_chunk=is_chunk, X_negative=X_negative
            )
        return self

    def _settings(self, data: TrainingSet, resumes: bool) -> Settings:
        """The checked parameters."""
        check_flag("diagonal", self.diagonal)
        check_n_jobs(self.n_jobs)
        if not isinstance(self.verbose, bool | np.bool_):
            check_integer("verbose", self.verbose, 0)
        rank = check_integer("n_components", self.n_components, int(not self.diagonal))
        if resumes and len(self.components_) != rank:
            raise ValueError(
                f"n_components={rank}, but the fit to be continued has "
                f"{len(self.components_)}. Call fit with warm_start=False."
            )
        return Settings(
            rank=min(rank, data.n_items),
            n_missions=1,
            n_panels=1,
            alpha=check_real("alpha", self.alpha, 0, HUGE),
            similarity_penalty=_real_unless_auto(
                "similarity_penalty", self.similarity_penalty, 0
            ),
            mission_penalty=0.0,
            diagonal=bool(self.diagonal),
            n_init=check_integer("n_init", self.n_init, 1),
            max_iter=check_integer("max_iter", self.max_iter, 1),
            tol=check_real("tol", self.tol, 0, HUGE),
            batch_size=count_unless_auto("batch_size", self.batch_size),
            learning_rate=_real_unless_auto("learning_rate", self.learning_rate, 1e-12),
            n_jobs=self.n_jobs,
            verbose=bool(self.verbose),
        )

    def _fit_state(self) -> FitState:
        return FitState.restore(
            self._kernel, self._memory, self.loss_curve_, self.converged_
        )

    def _keep(self, state: FitState, settings: Settings) -> None:
        """Write a fit into the attributes."""
        traits = state.traits[:, : self.n_components].astype(np.float64)
        free_gains = 1 + np.einsum("jk,jk->j", traits, traits)
        diagonal = self._shared_qualities(state) / free_gains
        components = np.zeros((self.n_components, len(traits)))
        components[: traits.shape[1]] = traits.T * np.sqrt(diagonal)
        self.components_, self.diagonal_ = components, diagonal
        self.loss_curve_: list[float] = state.losses
        self.converged_: bool = state.converged
        self.n_iter_, self.n_features_in_ = len(state.losses), len(traits)
        self._memory: dict[str, Any] = state.memory()

    def _shared_qualities(self, state: FitState) -> np.ndarray | float:
        """The diagonal of the kernel that ``components_`` and ``diagonal_`` make."""
        return np.exp(state.log_qualities[:, 0], dtype=np.float64)

    def _make_kernel(self) -> Kernel:
        return Kernel.of_factors(self.components_, self.diagonal_)

    def _upgrade_format_1(self, state: dict[str, Any]) -> None:
        state["n_init"] = 1
        if "_census" in state:
            census, stream = state.pop("_census"), state.pop("_stream")
            state["_memory"] = memory_of_format_1(census, stream)


def count_unless_auto(name: str, value: Any) -> int | None:
    if value == "auto":
        return None
    return check_integer(f'{name}, unless "auto",', value, 1)


def _real_unless_auto(name: str, value: Any, least: float) -> float | None:
    if value == "auto":
        return None
    return check_real(f'{name}, unless "auto",', value, least, HUGE)


def train_learner(
    learner: Learner,
    data: TrainingSet,
    *,
    resumes: bool = False,
    is_chunk: bool = False,
    max_iter: int | None = None,
    X_negative: Any = None,
) -> None:
    """Fit ``learner`` on baskets that are already checked and weighed.

    A fit that ``resumes`` may have more items than the one before. ``max_iter`` cuts a
    fit short, with no warning.
    """
    settings = learner._settings(data, resumes)
    remedy = "Lower n_components or n_mixtures, or drop items with min_frequency."
    widest = max(learner.n_components, settings.n_missions)
    check_result_size((data.n_items, widest), remedy)
    check_result_size((_MOMENT_COPIES * settings.n_missions, settings.rank**2), remedy)
    if max_iter:
        settings = settings._replace(max_iter=min(max_iter, settings.max_iter))
    if resumes and data.n_items < learner.n_features_in_:
        raise ValueError("The fit to be continued has more items than these baskets.")

    state = (fitting.fit_chunk if is_chunk else fitting.fit)(
        settings,
        partial(learner._objective, X_negative=X_negative),
        data,
        learner._fit_state() if resumes else None,
        seed=int(make_rng(learner.random_state).integers(2**63)),
    )
    learner._keep(state, settings)
    if settings.tol and not (state.converged or is_chunk or max_iter):
        warnings.warn(
            f"{type(learner).__name__} did not converge in max_iter="
            f"{settings.max_iter} epochs. Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=4,
        )


def kernel_of(learner: Learner) -> Kernel:
    """The fitted kernel: the same object until the learner changes."""
    return learner._kernel


def frequencies_of(learner: Learner) -> np.ndarray:
    """The smoothed share of the training baskets that hold each item."""
    return learner._frequencies

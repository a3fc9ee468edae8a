"""How every learner is fitted: checks, a start, the trainer, and the result."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skdpp._data.matrices import check_baskets, check_weights, weight_unit
from skdpp._data.parameters import (
    HUGE,
    check_flag,
    check_integer,
    check_n_jobs,
    check_real,
    check_result_size,
    make_rng,
)
from skdpp._estimators.density import BasketDensity
from skdpp._fit.adam import Adam
from skdpp._fit.data import Census, TrainingSet
from skdpp._fit.model import Model, Parameters, Penalties
from skdpp._fit.objectives import Objective, maximum_likelihood
from skdpp._fit.start import parameters_of, seed_traits, start_at_popularity
from skdpp._fit.trainer import Schedule, train
from skdpp._kernel.kernel import Kernel
from skdpp._runtime.storage import derived


class Learner(BasketDensity):
    """A DPP learned from baskets. A subclass picks the objective or the missions."""

    _weight_unit = 1.0

    def __init__(
        self,
        n_components: int = 30,
        *,
        alpha: float = 1.0,
        similarity_penalty: float = 0.5,
        diagonal: bool = True,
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
            Whole numbers count as repeats. Other weights are relative: they are scaled
            to add up to their effective sample size.

        Returns
        -------
        self : object
            The fitted learner.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> X = [[1, 0, 1], [0, 1, 1]]
        >>> LowRankDPP(random_state=0).fit(X, sample_weight=[70, 30]).converged_
        True
        """
        return self._learn(X, sample_weight, is_chunk=False)

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Make one pass over a chunk of baskets, in memory that does not grow.

        Chunks should be in random order; a few passes over them then match `fit`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            The chunk. Every chunk has the same columns.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            As in `fit`; the first chunk sets the scale for all.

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
        return Census(*self._census).frequencies

    def _objective(
        self, data: TrainingSet, census: Census, X_negative: Any
    ) -> Objective:
        return maximum_likelihood

    def _missions(self, data: TrainingSet, resumes: bool) -> tuple[int, int]:
        """The numbers of missions and of panels."""
        return 1, 1

    def _penalties(self) -> Penalties:
        return Penalties(
            check_real("alpha", self.alpha, 0, HUGE),
            check_real("similarity_penalty", self.similarity_penalty, 0, HUGE),
            0.0,
        )

    def _learn(
        self, X: Any, sample_weight: Any, *, is_chunk: bool, X_negative: Any = None
    ) -> Self:
        check_flag("warm_start", self.warm_start)
        resumes = hasattr(self, "components_") and (is_chunk or self.warm_start)
        with self._all_or_nothing():
            baskets = check_baskets(self, X, reset=not resumes)
            weights = check_weights(sample_weight, baskets.n_baskets)
            if not (resumes and is_chunk):  # A stream's chunks share one unit.
                self._weight_unit = weight_unit(weights)
            data = TrainingSet(
                baskets, weights / self._weight_unit, self.n_features_in_
            )
            del baskets
            self._train(data, resumes=resumes, is_chunk=is_chunk, X_negative=X_negative)
        return self

    def _train(
        self,
        data: TrainingSet,
        *,
        resumes: bool = False,
        is_chunk: bool = False,
        X_negative: Any = None,
        max_iter: int | None = None,
    ) -> None:
        self._check_parameters()
        self.n_features_in_ = data.n_items
        census, stream = data.census, {}
        if resumes and is_chunk:
            census, stream = census.merged(Census(*self._census)), self._stream
        n_steps = stream.get("n_steps", 0)
        # Each chunk gets fresh numbers, even from a fixed seed.
        seed = make_rng(self.random_state).integers(2**63)
        rng = np.random.default_rng([seed, n_steps])
        objective = self._objective(data, census, X_negative)
        penalties = self._penalties()
        n_missions, n_panels = self._missions(data, resumes)
        rank = min(self.n_components, data.n_items)
        parameters = self._start(data, rank, n_missions, resumes, rng)
        seed_traits(parameters.traits, rank, census, self.diagonal, rng)
        model = Model(
            parameters, census, penalties, diagonal=self.diagonal, n_panels=n_panels
        )
        # A row's step has the same length at any rank. It is less for a chunk unlike
        # the rest of its stream, which the traits would explain as repulsion.
        trait_rate = 1 / math.sqrt(max(rank, 1)) / census.surprise(data.census)
        adam = Adam(model, trait_rate, stream.get("moments"), n_steps)
        schedule = self._schedule(model, data, census, resumes, is_chunk)
        if max_iter:
            schedule = schedule._replace(max_iter=min(max_iter, schedule.max_iter))
        losses, self.converged_ = train(
            model, objective, data, adam, schedule, rng, self.n_jobs, self.verbose
        )

        self._set_kernel(model)
        self.loss_curve_: list[float] = (self.loss_curve_ if stream else []) + losses
        self.n_iter_ = len(self.loss_curve_)
        self._census: tuple[Any, ...] = tuple(census)
        self._stream: dict[str, Any] = (
            {"moments": adam.moments, "n_steps": adam.n_steps} if is_chunk else {}
        )
        if not (self.converged_ or is_chunk or max_iter) and self.tol:
            warnings.warn(
                f"{type(self).__name__} did not converge in max_iter={self.max_iter} "
                "epochs. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _check_parameters(self) -> None:
        check_flag("diagonal", self.diagonal)
        check_integer("n_components", self.n_components, 0 if self.diagonal else 1)
        check_integer("max_iter", self.max_iter, 1)
        check_real("tol", self.tol, 0, HUGE)
        check_n_jobs(self.n_jobs)
        if not isinstance(self.verbose, bool | np.bool_):
            check_integer("verbose", self.verbose, 0)
        if self.batch_size != "auto":
            check_integer('batch_size, unless "auto",', self.batch_size, 1)
        if self.learning_rate != "auto":
            check_real('learning_rate, unless "auto",', self.learning_rate, 1e-12, HUGE)

    def _start(
        self,
        data: TrainingSet,
        rank: int,
        n_missions: int,
        resumes: bool,
        rng: np.random.Generator,
    ) -> Parameters:
        remedy = "Lower n_components or n_mixtures, or drop items with min_frequency."
        check_result_size((data.n_items, max(self.n_components, n_missions)), remedy)
        check_result_size((8 * n_missions, rank**2), remedy)
        if not resumes:
            return start_at_popularity(data, rank, n_missions, rng)
        if len(self.components_) != self.n_components:
            raise ValueError(
                f"n_components={self.n_components}, but the fit to be continued has "
                f"{len(self.components_)}. Call fit with warm_start=False."
            )
        # Measured from the old counts, qualities follow the new counts at once.
        base = Census(*self._census).base_log_qualities(self.alpha)
        return parameters_of(self._kernel, base)

    def _schedule(
        self,
        model: Model,
        data: TrainingSet,
        census: Census,
        resumes: bool,
        is_chunk: bool,
    ) -> Schedule:
        rate, n_baskets = self.learning_rate, data.census.n_baskets
        if isinstance(rate, str):
            # In a large catalogue an item is in few batches; each must move it further.
            rate = min(0.12 * max(data.n_items / 100, 1) ** 0.14, 0.3)
        if isinstance(self.batch_size, str):
            # A step visits the whole catalogue, so a batch should cost about as much.
            batch_cost = 2 if model.n_missions == 1 else 3
            n_batches = len(data.baskets.items) // max(batch_cost * data.n_items, 8192)
            n_batches = max(
                n_batches, min(math.ceil(n_baskets / 64), 16) if is_chunk else 16
            )
        else:
            n_batches = math.ceil(data.baskets.n_baskets / self.batch_size)
        if is_chunk:
            # Steps shrink as the stream grows, as those of a running mean do.
            rate *= min(math.sqrt(n_baskets / n_batches) / 2.5, 5)
            return Schedule(n_batches, rate / (1 + census.n_baskets / 1500), 1, 0.0)
        if resumes and self.converged_:
            rate /= 3
        return Schedule(n_batches, rate, self.max_iter, self.tol)

    def _set_kernel(self, model: Model) -> None:
        self._set_factors(
            model, np.exp(model.density.log_diagonal[:, 0], dtype=np.float64)
        )

    def _set_factors(self, model: Model, diagonal: np.ndarray) -> None:
        traits = model.parameters.traits[:, : self.n_components]
        components = np.zeros((self.n_components, model.n_items))
        components[: traits.shape[1]] = traits.T * np.sqrt(diagonal)
        self.components_, self.diagonal_ = components, diagonal

    def _make_kernel(self) -> Kernel:
        return Kernel.of_factors(self.components_, self.diagonal_)


def train_learner(
    learner: Learner,
    data: TrainingSet,
    *,
    resumes: bool = False,
    is_chunk: bool = False,
    max_iter: int | None = None,
) -> None:
    """Fit ``learner`` on baskets that are already checked."""
    learner._train(data, resumes=resumes, is_chunk=is_chunk, max_iter=max_iter)


def kernel_of(learner: Learner) -> Kernel:
    """The fitted kernel: the same object until the learner changes."""
    return learner._kernel


def frequencies_of(learner: Learner) -> np.ndarray:
    """The smoothed share of the training baskets that hold each item."""
    return learner._frequencies

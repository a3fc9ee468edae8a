"""A mixture of DPPs that share one similarity."""

import math
from typing import Any

import numpy as np

from skdpp._data.parameters import HUGE, check_integer, check_real
from skdpp._estimators.learner import Learner, count_unless_auto
from skdpp._estimators.shared_docs import with_shared_docs
from skdpp._fit.data import TrainingSet
from skdpp._fit.schedules import Settings
from skdpp._fit.state import FitState
from skdpp._kernel.dpp import DPP, dpp_of_mission
from skdpp._kernel.inclusion import mission_marginals
from skdpp._kernel.kernel import Kernel
from skdpp._runtime.vectors import padded

_MAX_PANELS = 32
# A step costs items times missions. These pairs of them are joined by a curve on which
# that product never falls, so that a smaller catalogue never takes longer.
_CATALOGUE_SIZES, _MISSION_BUDGETS = (2**12, 2**13, 2**15, 2**16), (256, 128, 128, 64)
# A panel has about sqrt(n_baskets / 16) missions, and at least 32.
_BASKETS_PER_SQUARED_MISSION, _MIN_PANEL_SIZE = 16, 32


def mission_merits(marginals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``p log(p / usual p)``, for ``marginals`` of shape (n_missions, n_items)."""
    # Where missions do not differ, the small term orders items by frequency.
    return marginals * (np.log(marginals / (weights @ marginals)) + 1e-9)


@with_shared_docs
class MixtureDPP(Learner):
    """A mixture of DPPs, which learns both what goes together and what does not.

    A shopper draws a *mission* ``c``, then a basket from the DPP with kernel
    ``Q_c S Q_c``. Each mission has its own item qualities ``diag(Q_c)^2``, so its items
    attract each other. All share one similarity ``S = V V' + diag(d)`` with a unit
    diagonal, so substitutes repel in every mission.

    Parameters
    ----------
    n_mixtures : int or "auto", default="auto"
        The number of missions. "auto" follows the size of the data, up to 256.
    n_components : int, default=8
        The rank of ``V``. With 0, nothing repels.
    n_panels : int or "auto", default="auto"
        The missions are learned as this many equal mixtures, each from its own start,
        and then pooled. That predicts better than one large mixture, but a mission
        may appear once in each panel. "auto" is 1 if ``n_mixtures`` is a number.
    mission_penalty : float, default=0.4
        The penalty on each squared log-ratio of an item's quality in a mission to its
        usual quality. Higher values make missions more alike.
    $alpha
    similarity_penalty : float or "auto", default="auto"
        $similarity_penalty
    $kernel_parameters
    tol : float, default=1e-2
        $tol
    $training_parameters

    Attributes
    ----------
    weights_ : ndarray of shape (n_mixtures,)
        The probability of each mission.
    qualities_ : ndarray of shape (n_mixtures, n_items)
        The diagonal of each mission's kernel.
    n_mixtures_ : int
        The number of missions.
    n_panels_ : int
        The number of panels; each is a run of consecutive missions.
    $kernel_attributes
    $training_attributes

    Examples
    --------
    >>> from skdpp import MixtureDPP
    >>> #    pasta, sauce, tea, milk
    >>> X = [[1, 1, 0, 0]] * 300 + [[0, 0, 1, 1]] * 700
    >>> model = MixtureDPP(2, random_state=0).fit(X)
    >>> model.predict([[1, 0, 0, 0]])
    array([1])
    >>> sorted(model.weights_.round(1).tolist())
    [0.3, 0.7]
    """

    __module__ = "skdpp"

    def __init__(
        self,
        n_mixtures: int | str = "auto",
        *,
        n_components: int = 8,
        n_panels: int | str = "auto",
        mission_penalty: float = 0.4,
        alpha: float = 1.0,
        similarity_penalty: float | str = "auto",
        diagonal: bool = True,
        n_init: int = 1,
        max_iter: int = 100,
        tol: float = 1e-2,
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_components,
            alpha=alpha,
            similarity_penalty=similarity_penalty,
            diagonal=diagonal,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            batch_size=batch_size,
            learning_rate=learning_rate,
            warm_start=warm_start,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_mixtures = n_mixtures
        self.n_panels = n_panels
        self.mission_penalty = mission_penalty

    def mission_probabilities(self, X: Any) -> np.ndarray:
        """Give the probability that each mission drew each basket.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.

        Returns
        -------
        probabilities : ndarray of shape (n_baskets, n_mixtures)
            Rows sum to 1.

        Examples
        --------
        >>> from skdpp import MixtureDPP
        >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 200
        >>> model = MixtureDPP(2, random_state=0).fit(X)
        >>> float(model.mission_probabilities([[1, 1, 0, 0]]).max().round(2))
        1.0
        """
        return self._evaluate(X, posteriors=True).posteriors

    def mission_marginals(self) -> np.ndarray:
        """Give the probability that a basket of each mission holds each item.

        Returns
        -------
        probabilities : ndarray of shape (n_mixtures, n_items)
            Their mean under ``weights_`` is `marginals`.

        Examples
        --------
        >>> from skdpp import MixtureDPP
        >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 200
        >>> model = MixtureDPP(2, random_state=0).fit(X)
        >>> sorted(model.mission_marginals().round().tolist())
        [[0.0, 0.0, 1.0, 1.0], [1.0, 1.0, 0.0, 0.0]]
        """
        return mission_marginals(self._kernel).T

    def mission_dpp(self, c: int) -> DPP:
        """Give the distribution of one mission's baskets.

        Parameters
        ----------
        c : int
            The mission, from 0 to ``n_mixtures_ - 1``.

        Returns
        -------
        dpp : DPP
            Over the columns. The mixture is the mean of these under ``weights_``.

        Examples
        --------
        >>> from skdpp import MixtureDPP
        >>> X = [[1, 1, 0, 0]] * 300 + [[0, 0, 1, 1]] * 700
        >>> model = MixtureDPP(2, random_state=0).fit(X)
        >>> model.mission_dpp(model.weights_.argmax()).marginals().round()
        array([0., 0., 1., 1.])
        """
        kernel = self._kernel
        if check_integer("c", c, 0) >= kernel.n_missions:
            raise ValueError(
                f"c must be a mission from 0 to {kernel.n_missions - 1}; got {c}."
            )
        return dpp_of_mission(kernel, c)

    def mission_items(self, k: int = 10) -> np.ndarray:
        """Give the items that most mark out each mission.

        Items are ordered by ``p log(p / usual p)``, so one that is in every basket
        anyway does not lead every list.

        Parameters
        ----------
        k : int, default=10
            The length of each list, unless there are fewer items.

        Returns
        -------
        indices : ndarray of shape (n_mixtures, k)
            Columns, the most telling first.

        Examples
        --------
        >>> from skdpp import MixtureDPP
        >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 200
        >>> model = MixtureDPP(2, random_state=0).fit(X)
        >>> sorted(map(sorted, model.mission_items(2).tolist()))
        [[0, 1], [2, 3]]
        """
        k = check_integer("k", k, 1)
        merits = mission_merits(self.mission_marginals(), self.weights_)
        best = np.argpartition(-merits, min(k, len(merits.T)) - 1)[:, :k]
        order = np.argsort(-np.take_along_axis(merits, best, axis=1), kind="stable")
        return np.take_along_axis(best, order, axis=1)

    def _settings(self, data: TrainingSet, resumes: bool) -> Settings:
        n_missions = count_unless_auto("n_mixtures", self.n_mixtures)
        n_panels = count_unless_auto("n_panels", self.n_panels)
        if resumes:
            fitted = self._kernel.n_missions, self.n_panels_
            if (n_missions or fitted[0], n_panels or fitted[1]) != fitted:
                raise ValueError(
                    f"The fit to be continued has n_mixtures={self.n_mixtures_} and "
                    f"n_panels={self.n_panels_}. Call fit with warm_start=False."
                )
            n_missions, n_panels = fitted
        elif n_missions is None:
            n_missions, n_panels = _choose_missions(data, n_panels)
        n_panels = n_panels or 1
        if n_missions % n_panels or n_panels > _MAX_PANELS:
            raise ValueError(
                f"n_panels must divide n_mixtures={n_missions} and be at most "
                f"{_MAX_PANELS}; got {n_panels}."
            )
        settings = super()._settings(data, resumes)
        penalty = check_real("mission_penalty", self.mission_penalty, 0, HUGE)
        return settings._replace(
            n_missions=n_missions, n_panels=n_panels, mission_penalty=penalty
        )

    def _keep(self, state: FitState, settings: Settings) -> None:
        super()._keep(state, settings)
        qualities = np.exp(state.log_qualities).T.astype(np.float64)
        qualities.flags.writeable = False  # Or assigning it would copy it.
        self.qualities_ = qualities
        self.weights_ = np.exp(state.log_weights)
        self.n_mixtures_: int = settings.n_missions
        self.n_panels_: int = settings.n_panels

    def _shared_qualities(self, state: FitState) -> float:
        return 1.0

    def _make_kernel(self) -> Kernel:
        return Kernel.of_factors(
            self.components_, self.diagonal_, self.qualities_, self.weights_
        )


def _choose_missions(data: TrainingSet, n_panels: int | None) -> tuple[int, int]:
    """The missions that the catalogue allows, in panels that the data supports."""
    curve = np.log2(_CATALOGUE_SIZES), np.log2(_MISSION_BUDGETS)
    budget = round(2 ** np.interp(math.log2(data.n_items), *curve))
    squared = max(data.popularity.sample_size, 1) / _BASKETS_PER_SQUARED_MISSION
    panel_size = max(2 ** round(math.log2(squared) / 2), _MIN_PANEL_SIZE)
    n_panels = n_panels or max(round(budget / panel_size), 1)
    return n_panels * padded(budget // n_panels), n_panels

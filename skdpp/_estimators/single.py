"""The paper's three learners: one kernel, and an objective each."""

from collections.abc import Mapping
from typing import Any, Self

from skdpp._data.baskets import Baskets
from skdpp._data.matrices import check_baskets
from skdpp._data.parameters import HUGE, check_flag, check_real
from skdpp._estimators.learner import Learner
from skdpp._estimators.shared_docs import with_shared_docs
from skdpp._fit.data import TrainingSet
from skdpp._fit.negatives import (
    DynamicNegatives,
    ExplicitNegatives,
    GivenNegatives,
    Negatives,
    ProductNegatives,
)
from skdpp._fit.objectives import (
    ContrastiveEstimation,
    NoiseContrastiveEstimation,
    Objective,
    WithRejectedSets,
    maximum_likelihood,
)
from skdpp._fit.popularity import Popularity

_KINDS = "dynamic", "explicit", "product"
_MAX_RATIO = 100


@with_shared_docs
class LowRankDPP(Learner):
    """A determinantal point process learned by maximum likelihood.

    A basket ``A`` has probability ``det(L_A) / det(L + I)``, with
    ``L = V V' + diag(d)``. One DPP learns how popular items are and which replace each
    other. It cannot learn which go together: for that, see :class:`MixtureDPP`.

    Parameters
    ----------
    n_components : int, default=30
        The rank of ``V``. With 0, items are independent.
    $alpha
    similarity_penalty : float or "auto", default=0.5
        $similarity_penalty
    $kernel_parameters
    tol : float, default=2e-5
        $tol
    $training_parameters

    Attributes
    ----------
    $kernel_attributes
    $training_attributes

    Examples
    --------
    Tea and coffee replace each other, so after tea comes milk:

    >>> from skdpp import LowRankDPP
    >>> #    tea, coffee, milk
    >>> X = [[1, 0, 1], [0, 1, 0], [0, 1, 0], [1, 0, 0]] * 50
    >>> LowRankDPP(random_state=0).fit(X).predict([[1, 0, 0]])
    array([2])
    """

    __module__ = "skdpp"


@with_shared_docs
class ContrastiveDPP(Learner):
    """A DPP learned from baskets and from negatives: baskets that should be unlikely.

    It maximises ``mean log P(basket) - negative_weight * mean log P(negative)``, the
    contrastive estimation of Mariet, Gartrell and Sra.

    Parameters
    ----------
    n_components : int, default=30
        The rank of ``V`` in ``L = V V' + diag(d)``.
    negatives : {"dynamic", "explicit", "product"} or dict, default="dynamic"
        Where negatives come from, or shares such as
        ``{"dynamic": 0.9, "explicit": 0.1}``.

        - "dynamic": a basket with one item swapped for the model's own choice.
        - "explicit": ``X_negative`` if `fit` gets it, or else a basket with one item
          swapped for one that is rarely seen with the others.
        - "product": independent items, each at its own frequency.
    negative_ratio : float, default=0.5
        Negatives per basket, at most 100. With 0 this is :class:`LowRankDPP`.
    negative_weight : float or "auto", default="auto"
        From 0 to 1; "auto" is ``ratio / (1 + ratio)``. 1 is the paper's equation 4, in
        which the normaliser cancels and the likelihood drifts.
    calibrate : bool, default=True
        Whether negatives shape only the similarity of items, so that each item keeps
        its observed frequency. If False they shift qualities too, as in the paper.
    $alpha
    similarity_penalty : float or "auto", default=0.5
        $similarity_penalty
    $kernel_parameters
    tol : float, default=2e-5
        $tol
    $training_parameters

    Attributes
    ----------
    $kernel_attributes
    $training_attributes

    Examples
    --------
    Feedback says that items 0 and 1 do not belong together:

    >>> from skdpp import ContrastiveDPP
    >>> X = [[1, 1, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]] * 50
    >>> model = ContrastiveDPP(negatives="explicit", random_state=0)
    >>> model.fit(X, X_negative=[[1, 1, 0]]).predict([[1, 0, 0]])
    array([2])
    """

    __module__ = "skdpp"

    def __init__(
        self,
        n_components: int = 30,
        *,
        negatives: str | Mapping[str, float] = "dynamic",
        negative_ratio: float = 0.5,
        negative_weight: float | str = "auto",
        calibrate: bool = True,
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
        self.negatives = negatives
        self.negative_ratio = negative_ratio
        self.negative_weight = negative_weight
        self.calibrate = calibrate

    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, X_negative: Any = None
    ) -> Self:
        """Learn the kernel. A fit that fails leaves the earlier one in place.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            A positive entry means that the basket holds the item.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each basket counts beside the others; their scale does not matter.
        X_negative : {array-like, sparse matrix} of shape (n, n_items), default=None
            Your own negatives: sets of two items or more that do not belong together.
            They take the "explicit" share, or half of all negatives if ``negatives``
            has no such share. For a Pipeline to encode them, give it
            ``transform_input=["X_negative"]``.

        Returns
        -------
        self : ContrastiveDPP
            The fitted learner.

        Examples
        --------
        >>> import sklearn
        >>> from sklearn.pipeline import make_pipeline
        >>> from skdpp import BasketEncoder, ContrastiveDPP
        >>> baskets = [["tea", "jam"], ["tea", "milk"], ["jam"], ["jam", "milk"]] * 50
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     dpp = ContrastiveDPP(random_state=0).set_fit_request(X_negative=True)
        ...     steps = BasketEncoder(), dpp
        ...     pipe = make_pipeline(*steps, transform_input=["X_negative"])
        ...     pipe = pipe.fit(baskets, X_negative=[["tea", "jam"]])
        >>> pipe[0].items_[pipe.predict([["tea"]])]
        array(['milk'], dtype=object)
        """
        return self._learn(X, sample_weight, is_chunk=False, X_negative=X_negative)

    def partial_fit(
        self, X: Any, y: None = None, sample_weight: Any = None, X_negative: Any = None
    ) -> Self:
        """Make one pass over a chunk of baskets, in memory that does not grow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_baskets, n_items)
            The chunk. Every chunk has the same columns.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_baskets,), default=None
            How much each basket counts beside the others; their scale does not matter.
        X_negative : {array-like, sparse matrix} of shape (n, n_items), default=None
            Your own negatives for this pass, as in `fit`.

        Returns
        -------
        self : ContrastiveDPP
            The updated learner.

        Examples
        --------
        >>> from skdpp import ContrastiveDPP
        >>> model = ContrastiveDPP(random_state=0)
        >>> model.partial_fit([[1, 0, 1]] * 50, X_negative=[[1, 1, 0]]).n_iter_
        1
        """
        return self._learn(X, sample_weight, is_chunk=True, X_negative=X_negative)

    def _objective(
        self, data: TrainingSet, popularity: Popularity, X_negative: Any
    ) -> Objective:
        ratio = check_real("negative_ratio", self.negative_ratio, 0, _MAX_RATIO)
        check_flag("calibrate", self.calibrate)
        weight = ratio / (1 + ratio)
        if self.negative_weight != "auto":
            weight = check_real(
                'negative_weight, unless "auto",', self.negative_weight, 0, 1
            )
        shares, frequencies = self._shares(), popularity.frequencies
        independent = ProductNegatives(frequencies)
        sources: dict[str, Negatives] = {
            "dynamic": DynamicNegatives(frequencies),
            "product": independent,
        }
        rejected = None if X_negative is None else self._check_negatives(X_negative)
        if rejected is not None:
            sources["explicit"] = GivenNegatives(rejected)
            shares.setdefault("explicit", sum(shares.values()))
        elif "explicit" in shares:
            sources["explicit"] = ExplicitNegatives(data, frequencies)
        if not ratio or not weight:
            return maximum_likelihood

        def contrast(ratio: float, weight: float) -> Objective:
            total = sum(shares.values())
            mix = [(sources[kind], shares[kind] / total) for kind in sorted(shares)]
            return ContrastiveEstimation(
                mix, ratio, weight, independent, self.calibrate
            )

        if rejected is None or not self.calibrate:
            return contrast(ratio, weight)
        # The user's sets leave the contrast, and each part keeps its force.
        share = shares["explicit"] / sum(shares.values())
        del shares["explicit"]
        force, left = weight * (1 + ratio), ratio * (1 - share)
        rest: Objective = maximum_likelihood
        if shares:
            rest = contrast(left, force * (1 - share) / (1 + left))
        return WithRejectedSets(rest, rejected, ratio * share, force * share)

    def _shares(self) -> dict[str, float]:
        given = (
            {self.negatives: 1.0} if isinstance(self.negatives, str) else self.negatives
        )
        if isinstance(given, Mapping) and set(given) <= set(_KINDS):
            shares = {
                kind: check_real(f"negatives[{kind!r}]", share, 0, HUGE)
                for kind, share in given.items()
            }
            if any(shares.values()):
                return {kind: share for kind, share in shares.items() if share}
        raise ValueError(
            f"negatives must be one of {_KINDS}, or a dict from those to shares that "
            f"are not all 0; got {self.negatives!r}."
        )

    def _check_negatives(self, X_negative: Any) -> Baskets:
        try:
            baskets = check_baskets(self, X_negative, name="X_negative")
        except ValueError as error:
            raise ValueError(
                f"{error}\nX_negative needs the columns of X. A Pipeline encodes it "
                'only with transform_input=["X_negative"]; see ContrastiveDPP.fit.'
            ) from None
        short = (baskets.sizes < 2).nonzero()[0]
        if self.calibrate and len(short):
            raise ValueError(
                f"Row {short[0]} of X_negative holds fewer than two items, so it names "
                "no items to keep apart. Is one of its labels unknown to the encoder?"
            )
        if not len(baskets.items):
            raise ValueError("X_negative holds no item; are its labels all unknown?")
        return baskets.take(baskets.sizes.nonzero()[0])


@with_shared_docs
class NCEDPP(Learner):
    """A DPP learned by noise-contrastive estimation.

    It learns to tell the baskets from draws of independent items.

    Parameters
    ----------
    n_components : int, default=30
        The rank of ``V`` in ``L = V V' + diag(d)``.
    negative_ratio : float, default=0.5
        Noise baskets per basket, at most 100. With 0 this is :class:`LowRankDPP`.
    $alpha
    similarity_penalty : float or "auto", default=0.5
        $similarity_penalty
    $kernel_parameters
    tol : float, default=2e-5
        $tol
    $training_parameters

    Attributes
    ----------
    $kernel_attributes
    $training_attributes

    Examples
    --------
    >>> from skdpp import NCEDPP
    >>> X = [[1, 0, 1], [0, 1, 0], [0, 1, 0], [1, 0, 0]] * 50
    >>> NCEDPP(random_state=0).fit(X).predict([[1, 0, 0]])
    array([2])
    """

    __module__ = "skdpp"

    def __init__(
        self,
        n_components: int = 30,
        *,
        negative_ratio: float = 0.5,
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
        self.negative_ratio = negative_ratio

    def _objective(
        self, data: TrainingSet, popularity: Popularity, X_negative: Any
    ) -> Objective:
        ratio = check_real("negative_ratio", self.negative_ratio, 0, _MAX_RATIO)
        if not ratio:
            return maximum_likelihood
        return NoiseContrastiveEstimation(
            ProductNegatives(popularity.frequencies), ratio
        )

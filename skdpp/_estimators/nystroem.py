"""A kernel's feature map, from landmarks that cover the data."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from skdpp._data.parameters import (
    check_integer,
    check_n_jobs,
    check_real,
    check_result_size,
    make_rng,
)
from skdpp._kernel.checks import check_finite
from skdpp._kernel.decompositions import to_dense
from skdpp._kernel.greedy_landmarks import Kernel, choose_landmarks, gaussian_kernel
from skdpp._runtime.storage import StoredEstimator
from skdpp._runtime.threads import spans

# Each method chooses among this many random rows, or this many for each landmark.
_POOL_ROWS = {"greedy": 4000, "dpp": 1000}
_POOL_ROWS_PER_LANDMARK = {"greedy": 10, "dpp": 3}
_LEAST_VALUES = {"gamma": 0, "coef0": -np.inf, "degree": 1}
_UNIT_DIAGONAL = "rbf", "laplacian", "chi2"
# This share of the diagonal, added, lets a kernel of any rank give enough landmarks.
_RIDGE = 1e-6
_SMALLEST_SINGULAR_VALUE = 1e-12


class DPPNystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StoredEstimator):
    """Approximate a kernel's feature map from landmarks that repel each other.

    It takes the place of :class:`~sklearn.kernel_approximation.Nystroem`, whose
    uniform landmarks crowd dense regions and miss sparse ones. See :ref:`landmarks`.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        A metric of :func:`~sklearn.metrics.pairwise.pairwise_kernels`. With
        "precomputed", ``X`` holds the kernel's values with the training rows.
    gamma, coef0, degree : float, default=None
        Parameters of the named kernels that have them. None is the kernel's default.
    kernel_params : dict, default=None
        Further keyword arguments of the kernel.
    n_components : int, default=100
        The number of landmarks, and of features made.
    method : {"greedy", "dpp"}, default="greedy"
        "greedy" keeps the rows that lower the approximation's error most, and is the
        more accurate. "dpp" is an exact draw from the kernel's fixed-size
        :class:`DPP`, and needs a positive semi-definite kernel. Both choose within a
        random part of a large ``X``.
    random_state : int, RandomState or Generator, default=None
        The seed of either method.
    n_jobs : int, default=None
        The number of jobs that compute the kernel in ``transform``.

    Attributes
    ----------
    components_ : ndarray or sparse of shape (n_components, n_features)
        The landmarks.
    component_indices_ : ndarray of shape (n_components,)
        Their rows in the training data.
    normalization_ : ndarray of shape (n_components, n_components)
        The inverse square root of the kernel among the landmarks.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were strings.

    Examples
    --------
    >>> from skdpp import DPPNystroem
    >>> X = [[0.0]] * 98 + [[5.0], [9.0]]
    >>> model = DPPNystroem(n_components=3, random_state=0).fit(X)
    >>> sorted(model.components_.ravel().tolist())
    [0.0, 5.0, 9.0]
    >>> model.transform(X).shape
    (100, 3)
    """

    __module__ = "skdpp"

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | None = None,
        coef0: float | None = None,
        degree: float | None = None,
        kernel_params: dict[str, Any] | None = None,
        n_components: int = 100,
        method: str = "greedy",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.coef0 = coef0
        self.degree = degree
        self.kernel_params = kernel_params
        self.n_components = n_components
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> "DPPNystroem":
        """Choose landmarks among the rows of ``X``. ``y`` is ignored."""
        self._check_parameters()
        with self._all_or_nothing():
            X = self._read(X, reset=True)
            if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
                raise ValueError(f"A precomputed kernel must be square; got {X.shape}.")
            if self.n_components > X.shape[0]:
                warnings.warn(
                    f"n_components > n_samples: all {X.shape[0]} rows are landmarks.",
                    stacklevel=2,
                )
            indices = self._choose(X, min(self.n_components, X.shape[0]))
            landmarks = X[indices]
            among = self._kernel(landmarks, landmarks, indices)
            left, singular_values, right = np.linalg.svd(among, hermitian=True)
            roots = np.sqrt(np.maximum(singular_values, _SMALLEST_SINGULAR_VALUE))
            self.normalization_ = left / roots @ right
            self.components_, self.component_indices_ = landmarks, indices
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Features, (n_samples, n_components), whose products are near the kernel."""
        check_is_fitted(self)
        X = self._read(X, reset=False)
        landmarks = self.components_.copy()  # Some kernels refuse a read-only array.
        values = self._kernel(X, landmarks, self.component_indices_, self.n_jobs)
        return values @ self.normalization_.T.astype(values.dtype)

    @property
    def _n_features_out(self) -> int:
        return len(self.component_indices_)

    def _check_parameters(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_n_jobs(self.n_jobs)
        if self.method not in tuple(_POOL_ROWS):
            raise ValueError(f"method must be 'greedy' or 'dpp'; got {self.method!r}.")
        if not isinstance(self.kernel_params, dict | None):
            raise ValueError(
                f"kernel_params must be a dict; got {self.kernel_params!r}."
            )
        names = sorted(kernel_metrics())
        if not callable(self.kernel) and self.kernel not in [*names, "precomputed"]:
            raise ValueError(
                f"kernel must be a callable, 'precomputed' or one of {names}; got "
                f"{self.kernel!r}."
            )
        for name, minimum in _LEAST_VALUES.items():
            if getattr(self, name) is not None:
                check_real(name, getattr(self, name), minimum, np.finfo(float).max)
                if self.kernel not in names:
                    raise ValueError(
                        f"{name} is not for a callable or precomputed kernel."
                    )

    def _kernel_parameters(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in _LEAST_VALUES}
        chosen = {name: value for name, value in named.items() if value is not None}
        return (self.kernel_params or {}) | chosen

    def _read(self, X: Any, reset: bool) -> Any:
        floats = np.float64, np.float32
        return validate_data(self, X, accept_sparse="csr", dtype=floats, reset=reset)

    def _kernel(
        self, X: Any, Y: Any, y_indices: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """The kernel between ``X`` and ``Y``, the training rows ``y_indices``."""
        if self.kernel == "precomputed":
            return to_dense(X[:, y_indices])
        parameters = self._kernel_parameters()
        return pairwise_kernels(
            X, Y, self.kernel, filter_params=True, n_jobs=n_jobs, **parameters
        )

    def _choose(self, X: Any, n_landmarks: int) -> np.ndarray:
        rng, n_rows = make_rng(self.random_state), X.shape[0]
        wanted = _POOL_ROWS_PER_LANDMARK[self.method] * n_landmarks
        n_pooled = min(max(_POOL_ROWS[self.method], wanted), n_rows)
        n_kept = n_pooled if self.method == "dpp" else n_landmarks
        check_result_size((n_kept, n_pooled), "Lower n_components.")
        indices = rng.choice(n_rows, n_pooled, replace=False)
        if n_landmarks == n_rows:
            return indices
        pool = X[indices].astype(np.float64, copy=False)

        def any_kernel(rows: Any, columns: Any) -> np.ndarray:
            values = self._kernel(pool[rows], pool[columns], indices[columns])
            check_finite("The kernel", values)
            return values

        kernel: Kernel = any_kernel
        if self.method == "dpp":
            return indices[_draw(kernel(slice(None), slice(None)), n_landmarks, rng)]
        if self.kernel in _UNIT_DIAGONAL:
            diagonal = np.ones(n_pooled)
        else:
            blocks = [kernel(part, part).diagonal() for part in spans(n_pooled, 128)]
            diagonal = np.concatenate(blocks)
        if self.kernel == "rbf" and isinstance(pool, np.ndarray):
            gamma = self._kernel_parameters().get("gamma")
            kernel = gaussian_kernel(pool, 1 / X.shape[1] if gamma is None else gamma)
        return indices[choose_landmarks(kernel, diagonal, n_landmarks, rng)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _draw(kernel: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    from skdpp._kernel.dpp import DPP

    kernel = kernel + _RIDGE * (kernel.diagonal().mean() or 1.0) * np.eye(len(kernel))
    return DPP.from_kernel(kernel).sample(size=size, random_state=rng)[0]

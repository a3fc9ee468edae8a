"""Finding the model, and the names of its items, inside whatever wraps it."""

from typing import Any, TypeVar

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skdpp._estimators.recommender import BasketRecommender

Model = TypeVar("Model")

_SWITCHED_OFF = (None, "passthrough")


def unwrap(estimator: Any) -> list[Any]:
    """Give the steps inside searches and pipelines; the last one predicts."""
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if step not in _SWITCHED_OFF]
        return [inner for step in steps for inner in unwrap(step)]
    if hasattr(estimator, "refit"):
        check_is_fitted(
            estimator,
            "best_estimator_",
            msg="This %(name)s has no best_estimator_. Fit it, with refit enabled.",
        )
        return unwrap(estimator.best_estimator_)
    return [estimator]


def _steps_to_model(estimator: Any) -> list[Any]:
    """As `unwrap`, with a recommender opened into its encoder and its DPP."""
    *steps, last = unwrap(estimator)
    if not isinstance(last, BasketRecommender):
        return [*steps, last]
    check_is_fitted(last)
    return [*steps, last.encoder_, last.estimator_]


def find_model(estimator: Any, kind: type[Model], wanted: str) -> Model:
    """Give the fitted model inside ``estimator``, which must be of this ``kind``."""
    model = _steps_to_model(estimator)[-1]
    if not isinstance(model, kind):
        raise ValueError(f"This display needs {wanted}; got {type(model).__name__}.")
    check_is_fitted(model)
    return model


def find_item_names(estimator: Any, item_names: Any = None) -> np.ndarray:
    """Name the model's columns: as given, by its encoder or frame, or by number."""
    *transformers, model = _steps_to_model(estimator)
    n_items = model.n_features_in_
    if item_names is None:
        item_names = getattr(model, "feature_names_in_", None)
    if item_names is None:
        for step in transformers:
            rename = getattr(step, "get_feature_names_out", None)
            item_names = rename(item_names) if rename else None
    if item_names is None:
        item_names = range(n_items)
    if isinstance(item_names, str) or not np.iterable(item_names):
        raise ValueError(f"item_names must be a list of names; got {item_names!r}.")
    names = np.array([str(name) for name in item_names], dtype=object)
    if len(names) != n_items:
        raise ValueError(
            f"item_names has {len(names)} names, but the model has {n_items} items."
        )
    return names

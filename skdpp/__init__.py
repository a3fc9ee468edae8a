"""Determinantal point processes for scikit-learn."""

from importlib import import_module
from typing import Any

_HOMES = {
    "DPP": "_kernel.dpp",
    "NCEDPP": "_estimators.single",
    "BasketEncoder": "_estimators.encoder",
    "BasketRecommender": "_estimators.recommender",
    "ContrastiveDPP": "_estimators.single",
    "DPPNystroem": "_estimators.nystroem",
    "LowRankDPP": "_estimators.single",
    "MixtureDPP": "_estimators.mixture",
    "Order": "_data.orders",
    "RuledRecommender": "_estimators.rules",
    "SelectKDiverse": "_estimators.select_k",
    "ZonotopeSampler": "_estimators.zonotope",
    "load": "_runtime.model_file",
}
_MODULES = "baselines", "datasets", "metrics", "model_selection", "plot", "sampling"

__all__ = [*_HOMES, *_MODULES]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"skdpp.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"skdpp.{name}")
    raise AttributeError(f"module 'skdpp' has no attribute {name!r}")

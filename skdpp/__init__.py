"""Determinantal point processes for scikit-learn."""

from skdpp._estimators.zonotope import ZonotopeSampler
from skdpp._input.encoder import BasketEncoder

__all__ = ["BasketEncoder", "ZonotopeSampler"]
__version__ = "0.1.0"

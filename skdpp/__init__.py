"""Determinantal point processes for scikit-learn."""

from skdpp._input.encoder import BasketEncoder

__all__ = ["BasketEncoder"]
__version__ = "0.1.0"

"""Pictures of fitted models, as displays in scikit-learn's manner.

``from_estimator`` computes and draws; ``plot`` draws again, on any axes. Drawing needs
matplotlib, which comes with the ``plot`` extra.
"""

from skdpp.plot._learning_curve import LearningCurveDisplay
from skdpp.plot._missions import MissionsDisplay
from skdpp.plot._precision import PrecisionAtKDisplay
from skdpp.plot._similarity import ItemSimilarityDisplay
from skdpp.plot._walk import WalkDiagnosticsDisplay
from skdpp.plot._zonotope import ZonotopeDisplay

__all__ = [
    "ItemSimilarityDisplay",
    "LearningCurveDisplay",
    "MissionsDisplay",
    "PrecisionAtKDisplay",
    "WalkDiagnosticsDisplay",
    "ZonotopeDisplay",
]

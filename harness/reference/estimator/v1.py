"""`tf.compat.v1.estimator`: every name of `tf.estimator`, with those that differ replaced."""

from harness.reference.estimator import *  # noqa: F403
from harness.reference.estimator.canned.estimators_v1 import (  # noqa: F401
    BaselineClassifier,
    BaselineEstimator,
    BaselineRegressor,
    DNNClassifier,
    DNNEstimator,
    DNNLinearCombinedClassifier,
    DNNLinearCombinedEstimator,
    DNNLinearCombinedRegressor,
    DNNRegressor,
    LinearClassifier,
    LinearEstimator,
    LinearRegressor,
)

# Every name above is public, so a new one takes one line.
__all__ = sorted(name for name in dir() if not name.startswith("_"))

"""What `keras.estimator.model_to_estimator` of Keras 2 calls."""

from typing import Any

from harness.reference import keras_conversion
from harness.reference.estimator import Estimator
from harness.reference.keras_conversion import v1

__all__ = ["model_to_estimator"]


def model_to_estimator(*args: Any, use_v2_estimator: bool = False, **kwargs: Any) -> Estimator:
    """Return a Keras model as an Estimator of the v1 or v2 API."""
    if use_v2_estimator:
        return keras_conversion.model_to_estimator(*args, **kwargs)
    return v1.model_to_estimator(*args, **kwargs)

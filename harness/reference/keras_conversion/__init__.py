"""`tf.keras.estimator`: an Estimator from a compiled model of Keras 2 or Keras 3."""

from harness.reference.keras_conversion import v1 as v1
from harness.reference.keras_conversion._conversion import model_to_estimator

__all__ = ["model_to_estimator"]

"""`tf.compat.v1.keras.estimator`."""

from harness.reference.keras_conversion._conversion import model_to_estimator

__all__ = ["model_to_estimator"]

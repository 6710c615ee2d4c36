"""The spec that heads and libraries return for a TPUEstimator, under its name in `model_fn`."""

from harness.reference.estimator.tpu import TPUEstimatorSpec as _TPUEstimatorSpec

__all__ = ["_TPUEstimatorSpec"]

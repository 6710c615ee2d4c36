"""`tf.compat.v1.estimator.tpu`, for programs that run with `use_tpu=False`. A real TPU is refused."""

from harness.reference.estimator.tpu import experimental
from harness.reference.estimator.tpu._config import InputPipelineConfig, RunConfig, TPUConfig
from harness.reference.estimator.tpu._estimator import TPUEstimator
from harness.reference.estimator.tpu._spec import TPUEstimatorSpec

__all__ = ["InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec", "experimental"]

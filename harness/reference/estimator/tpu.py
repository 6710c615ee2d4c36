"""`tf.compat.v1.estimator.tpu`, all of which is refused."""

from types import SimpleNamespace

from harness.reference.estimator._refusals import for_tpu

InputPipelineConfig = for_tpu("InputPipelineConfig")
RunConfig = for_tpu("RunConfig")
TPUConfig = for_tpu("TPUConfig")
TPUEstimator = for_tpu("TPUEstimator")
TPUEstimatorSpec = for_tpu("TPUEstimatorSpec")
experimental = SimpleNamespace(EmbeddingConfigSpec=for_tpu("experimental.EmbeddingConfigSpec"))

__all__ = ["InputPipelineConfig", "RunConfig", "TPUConfig", "TPUEstimator", "TPUEstimatorSpec", "experimental"]

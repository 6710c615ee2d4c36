"""What programs take from `tpu.tpu_estimator`, beside its public classes."""

from harness.reference._unsupported import unsupported
from harness.reference.estimator.tpu._estimator import ExportSavedModelApiVersion

__all__ = [
    "BatchConfig",
    "ExportSavedModelApiVersion",
    "export_estimator_savedmodel",
    "inference_on_tpu",
    "model_fn_inference_on_tpu",
]

_REMEDY = "Export the model for a CPU or a GPU, with export_saved_model."
BatchConfig = unsupported("tpu_estimator.BatchConfig", _REMEDY)
export_estimator_savedmodel = unsupported("tpu_estimator.export_estimator_savedmodel", _REMEDY)
inference_on_tpu = unsupported("tpu_estimator.inference_on_tpu", _REMEDY)
model_fn_inference_on_tpu = unsupported("tpu_estimator.model_fn_inference_on_tpu", _REMEDY)

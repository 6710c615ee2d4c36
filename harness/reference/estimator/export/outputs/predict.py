"""Any named tensors, from any inputs."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.base import ExportOutput, named_tensors


class PredictOutput(ExportOutput):
    def __init__(self, outputs: Any) -> None:
        self._outputs = named_tensors(outputs, "output")

    @property
    def outputs(self) -> dict[str, tf.Tensor]:
        return self._outputs

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return tf.compat.v1.saved_model.predict_signature_def(receiver_tensors, self.outputs)

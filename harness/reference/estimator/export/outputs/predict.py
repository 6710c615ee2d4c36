"""Any named tensors, from any inputs."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat.types import AnyTensor, Tensors
from harness.reference.estimator.export.outputs.base import ExportOutput, SignatureDef, named_outputs


class PredictOutput(ExportOutput):
    """The outputs for TF Serving's Predict call, which takes any inputs.

    Args:
        outputs: A dict of dense tensors, or one tensor, which is named `output`.

    Raises:
        ValueError: A value is not a dense tensor, or a key is neither a string nor a tuple of them.
    """

    def __init__(self, outputs: Tensors) -> None:
        self._outputs = named_outputs(outputs, "output")

    @property
    def outputs(self) -> dict[str, tf.Tensor]:
        """The tensors, by their names in the signature."""
        return self._outputs

    def as_signature_def(self, receiver_tensors: Mapping[str, AnyTensor]) -> SignatureDef:
        return tf.compat.v1.saved_model.predict_signature_def(receiver_tensors, self.outputs)

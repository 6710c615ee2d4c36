"""A number, from serialized examples."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat.types import AnyTensor
from harness.reference.estimator.export.outputs.base import (
    ExportOutput,
    SignatureDef,
    is_float_tensor,
    serialized_examples,
)


class RegressionOutput(ExportOutput):
    """The output for TF Serving's Regress call, whose one input is serialized `tf.Example`s.

    Args:
        value: A float tensor with the prediction for each example.

    Raises:
        ValueError: `value` is not a float tensor.
    """

    def __init__(self, value: tf.Tensor) -> None:
        if not is_float_tensor(value):
            raise ValueError(f"A RegressionOutput was given {value!r}. Cast it to a float tensor.")
        self._value = value

    @property
    def value(self) -> tf.Tensor:
        """The prediction for each example."""
        return self._value

    def as_signature_def(self, receiver_tensors: Mapping[str, AnyTensor]) -> SignatureDef:
        return tf.compat.v1.saved_model.regression_signature_def(serialized_examples(receiver_tensors), self.value)

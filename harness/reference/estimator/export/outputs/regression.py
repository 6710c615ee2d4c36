"""A number, from serialized examples."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.base import ExportOutput, is_float_tensor, serialized_examples


class RegressionOutput(ExportOutput):
    def __init__(self, value: tf.Tensor) -> None:
        if not is_float_tensor(value):
            raise ValueError(f"A RegressionOutput was given {value!r}. Cast it to a float tensor.")
        self._value = value

    @property
    def value(self) -> tf.Tensor:
        return self._value

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return tf.compat.v1.saved_model.regression_signature_def(serialized_examples(receiver_tensors), self.value)

"""The loss, predictions and metrics of a train or eval graph, each under a prefix."""

from collections.abc import Mapping
from typing import ClassVar

import tensorflow as tf

from harness.compat.types import AnyTensor, Tensors
from harness.reference.estimator._types import Metric
from harness.reference.estimator.export.outputs.base import (
    ExportOutput,
    SignatureDef,
    as_dict,
    named_outputs,
    output_name,
)
from harness.reference.estimator.metrics.ops import as_pair


class SupervisedOutput(ExportOutput):
    """What TrainOutput and EvalOutput share. They differ only in the method that their signature names."""

    _METHOD_NAME: ClassVar[str]

    def __init__(
        self,
        loss: Tensors | None = None,
        predictions: Tensors | None = None,
        metrics: Metric | Mapping[str, Metric] | None = None,
    ) -> None:
        self.loss = _prefixed_outputs("loss", loss)
        self.predictions = _prefixed_outputs("predictions", predictions)
        self.metrics = _metric_outputs(metrics)

    def as_signature_def(self, receiver_tensors: Mapping[str, AnyTensor]) -> SignatureDef:
        outputs: dict[str, tf.Tensor] = {}
        for group in (self.loss, self.predictions, self.metrics):
            outputs.update(group or {})
        signature = tf.compat.v1.saved_model.predict_signature_def(receiver_tensors, outputs)
        signature.method_name = self._METHOD_NAME
        return signature


class TrainOutput(SupervisedOutput):
    """The outputs of an exported train graph. Each argument becomes an attribute: a dict by output name, or None.

    Args:
        loss: A tensor, or a dict of them. Their names start with `loss`.
        predictions: A tensor, or a dict of them. Their names start with `predictions`.
        metrics: A metric, or a dict of them. Each gives `metrics/NAME/value` and `metrics/NAME/update_op`.

    Raises:
        ValueError: An output is not a dense tensor, or a key is neither a string nor a tuple of them.
    """

    _METHOD_NAME = "tensorflow/supervised/training"


class EvalOutput(SupervisedOutput):
    """The outputs of an exported eval graph. The arguments and errors are those of TrainOutput."""

    _METHOD_NAME = "tensorflow/supervised/eval"


def _with_prefix(prefix: str, name: str) -> str:
    if name.startswith(prefix):
        return name
    return f"{prefix}/{name}"


def _prefixed_outputs(prefix: str, outputs: Tensors | None) -> dict[str, tf.Tensor] | None:
    if outputs is None:
        return None
    return {_with_prefix(prefix, name): tensor for name, tensor in named_outputs(outputs, prefix).items()}


def _metric_outputs(metrics: Metric | Mapping[str, Metric] | None) -> dict[str, tf.Tensor] | None:
    if metrics is None:
        return None
    outputs = {}
    for key, metric in as_dict(metrics, "metrics").items():
        name = _with_prefix("metrics", output_name(key))
        value, update = as_pair(name, metric)
        update_can_run = tf.is_tensor(update) or isinstance(update, tf.Operation)
        if not isinstance(value, tf.Tensor) or not update_can_run:
            raise ValueError(f"{name} is ({value!r}, {update!r}). Give a tensor, and the op or tensor that updates it.")
        if not isinstance(update, tf.Tensor):  # A signature can name only tensors.
            with tf.control_dependencies([update]):
                update = tf.constant([], name="metric_op_wrapper")
        outputs[f"{name}/value"] = value
        outputs[f"{name}/update_op"] = update
    return outputs

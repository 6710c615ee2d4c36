"""The loss, predictions and metrics of a train or eval graph, each under a prefix."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf

from harness.reference.estimator.export.outputs.base import ExportOutput, key_of, named_tensors
from harness.reference.estimator.metrics.ops import as_pair

_Tensors = dict[str, tf.Tensor]


class _SupervisedOutput(ExportOutput):
    _METHOD: ClassVar[str]

    def __init__(self, loss: Any = None, predictions: Any = None, metrics: Any = None) -> None:
        self.loss = None if loss is None else _under("loss", loss)
        self.predictions = None if predictions is None else _under("predictions", predictions)
        self.metrics = None if metrics is None else _metric_tensors(metrics)

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        outputs = {**(self.loss or {}), **(self.predictions or {}), **(self.metrics or {})}
        signature = tf.compat.v1.saved_model.predict_signature_def(receiver_tensors, outputs)
        signature.method_name = self._METHOD
        return signature


class TrainOutput(_SupervisedOutput):
    _METHOD = "tensorflow/supervised/training"


class EvalOutput(_SupervisedOutput):
    _METHOD = "tensorflow/supervised/eval"


def _prefixed(prefix: str, key: str) -> str:
    return key if key.startswith(prefix) else f"{prefix}/{key}"


def _under(prefix: str, outputs: Any) -> _Tensors:
    return {_prefixed(prefix, key): tensor for key, tensor in named_tensors(outputs, prefix).items()}


def _metric_tensors(metrics: Any) -> _Tensors:
    tensors: _Tensors = {}
    for key, metric in (metrics if isinstance(metrics, dict) else {"metrics": metrics}).items():
        name = _prefixed("metrics", key_of(key))
        value, update = as_pair(name, metric)
        if not isinstance(value, tf.Tensor) or not (tf.is_tensor(update) or isinstance(update, tf.Operation)):
            raise ValueError(f"{name} is ({value!r}, {update!r}). Give a tensor, and the op or tensor that updates it.")
        if not isinstance(update, tf.Tensor):  # A signature can name only tensors.
            with tf.control_dependencies([update]):
                update = tf.constant([], name="metric_op_wrapper")
        tensors |= {f"{name}/value": value, f"{name}/update_op": update}
    return tensors

"""A head's spec, with its metrics still to be made."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Metric
from harness.reference.estimator.export import ExportOutput


class TPUEstimatorSpec(NamedTuple):
    """The fields of an EstimatorSpec that a head fills, with a function and its tensors for the metrics."""

    mode: str
    predictions: Tensors
    loss: tf.Tensor | None = None
    train_op: tf.Operation | None = None
    eval_metrics: tuple[Callable[..., Mapping[str, Metric]], dict[str, tf.Tensor]] | None = None
    export_outputs: Mapping[str, ExportOutput] | None = None

    def as_estimator_spec(self) -> EstimatorSpec:
        """Make the metrics, and return the whole spec."""
        metrics = None
        if self.eval_metrics:
            metric_fn, tensors = self.eval_metrics
            metrics = metric_fn(**tensors)
        return EstimatorSpec(self.mode, self.predictions, self.loss, self.train_op, metrics, self.export_outputs)

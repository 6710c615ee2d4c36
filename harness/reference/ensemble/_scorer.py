"""What the head and the user's `metric_fn` make of a subnetwork's or an ensemble's logits."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, Tensors
from harness.reference._arguments import call_with, check_parameters
from harness.reference._unsupported import refuse
from harness.reference.ensemble._divergence import nan_if, usable_logits
from harness.reference.ensemble._summaries import Summary, taking_summaries
from harness.reference.estimator import EstimatorSpec, Head, ModeKeys
from harness.reference.estimator.metrics.ops import as_pair, mean_of

MetricFn: TypeAlias = Callable[..., Mapping[str, Nest]]
"""A function of any of `features`, `labels` and `predictions` that gives Keras metrics or (value, update) pairs."""


class Metrics(dict[str, tuple[tf.Tensor, tf.Operation]]):
    """(value, update) pairs by name."""

    def eval_metrics_ops(self) -> dict[str, tuple[tf.Tensor, tf.Operation]]:
        """Return them as a plain dict. This is adanet's way to ask for them."""
        return dict(self)


class Scorer:
    """A head, and the user's `metric_fn` if there is one."""

    def __init__(self, head: Head, metric_fn: MetricFn | None, use_tpu: bool = False) -> None:
        if use_tpu:
            refuse("Building ensembles for a TPU", "Leave out use_tpu.")
        if metric_fn:
            check_parameters(metric_fn, "The metric_fn", optional=["features", "labels", "predictions"])
        self.head = head
        self._metric_fn = metric_fn

    def score(
        self, features: Tensors, labels: Tensors | None, mode: str, logits: Tensors, summary: Summary
    ) -> tuple[EstimatorSpec, Metrics]:
        """Return the head's spec for `logits`, and in evaluation every metric of them, with `loss`.

        The loss and the metrics of logits that have diverged are NaN.
        """
        if mode == ModeKeys.EVAL:
            logits, has_diverged = usable_logits(logits)
        with taking_summaries():
            spec = self.head.create_estimator_spec(
                features=features, labels=labels, mode=mode, logits=logits, train_op_fn=lambda _: tf.no_op()
            )
        if mode == ModeKeys.TRAIN:
            with summary.current_scope():
                summary.scalar("loss", spec.loss)
        if mode != ModeKeys.EVAL:
            return spec, Metrics()
        user_metrics = {}
        if self._metric_fn:
            returned = call_with(self._metric_fn, features=features, labels=labels, predictions=spec.predictions)
            user_metrics = {name: as_pair(name, metric) for name, metric in returned.items()}
        spec = spec._replace(loss=nan_if(has_diverged, spec.loss), predictions=nan_if(has_diverged, spec.predictions))
        mean_loss, update_loss = mean_of(spec.loss)
        metrics = {**spec.eval_metric_ops, "loss": (mean_loss, update_loss), **user_metrics}
        has_nan_loss = tf.math.is_nan(mean_loss)
        return spec, Metrics({name: (nan_if(has_nan_loss, value), update) for name, (value, update) in metrics.items()})

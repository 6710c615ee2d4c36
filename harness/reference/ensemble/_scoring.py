"""What the head and the user's `metric_fn` make of a subnetwork's or an ensemble's logits."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.reference._arguments import call_with, check_parameters
from harness.reference._unsupported import refuse
from harness.reference.ensemble._summaries import taking_summaries
from harness.reference.estimator import EstimatorSpec, ModeKeys
from harness.reference.estimator.metrics.ops import as_pair, mean_of


class Metrics(dict[str, Any]):
    """(value, update) pairs by name."""

    def eval_metrics_ops(self) -> dict[str, Any]:
        """adanet's way to ask for them."""
        return dict(self)


class Scorer:
    def __init__(self, head: Any, metric_fn: Callable[..., Any] | None, use_tpu: bool = False) -> None:
        if use_tpu:
            refuse("Building ensembles for a TPU", "Leave out use_tpu.")
        if metric_fn:
            check_parameters(metric_fn, "The metric_fn", optional=["features", "labels", "predictions"])
        self.head, self._metric_fn = head, metric_fn

    def score(self, features: Any, labels: Any, mode: str, logits: Any, summary: Any) -> tuple[EstimatorSpec, Metrics]:
        with taking_summaries():
            spec = self.head.create_estimator_spec(
                features=features, labels=labels, mode=mode, logits=logits, train_op_fn=lambda _: tf.no_op()
            )
        if mode == ModeKeys.TRAIN:
            with summary.current_scope():
                summary.scalar("loss", spec.loss)
        if mode != ModeKeys.EVAL:
            return spec, Metrics()
        own = (
            call_with(self._metric_fn, features=features, labels=labels, predictions=spec.predictions)
            if self._metric_fn
            else {}
        )
        added = {name: as_pair(name, metric) for name, metric in own.items()}
        return spec, Metrics({**spec.eval_metric_ops, "loss": mean_of(spec.loss), **added})

"""One subnetwork, built for a mode."""

from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.compat.types import Saveable, Tensors
from harness.reference._arguments import parameter_names
from harness.reference.ensemble._component_scope import ComponentScope, as_train_op_spec
from harness.reference.ensemble._ensembler import Ensemble
from harness.reference.ensemble._scorer import MetricFn, Metrics, Scorer
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Builder, Subnetwork, TrainOpSpec
from harness.reference.estimator import Head, ModeKeys, RunConfig


@dataclass
class SubnetworkSpec:
    """A subnetwork in a graph. What its mode has no use for is None.

    Attributes:
        step: The count of the steps that it has trained.
        step_tensor: The read of that count which its builder was given.
    """

    name: str
    subnetwork: Subnetwork
    builder: Builder
    step: tf.Variable
    variables: list[Saveable] = field(default_factory=list)
    predictions: Tensors = None
    loss: tf.Tensor | None = None
    train_op: TrainOpSpec | None = None
    eval_metrics: Metrics = field(default_factory=Metrics)
    step_tensor: tf.Tensor | None = None


class SubnetworkManager:
    """Builds subnetworks under one head.

    Args:
        head: What turns a subnetwork's logits into a loss, predictions and metrics.
        metric_fn: A function of any of `features`, `labels` and `predictions` that gives more metrics by name.
        use_tpu: Must be False.

    Raises:
        ValueError: `metric_fn` has another parameter.
        NotImplementedError: `use_tpu` is set.
    """

    def __init__(self, head: Head, metric_fn: MetricFn | None = None, use_tpu: bool = False) -> None:
        self._scorer = Scorer(head, metric_fn, use_tpu)

    def build_subnetwork_spec(
        self,
        name: str,
        subnetwork_builder: Builder,
        summary: Summary,
        features: Tensors,
        mode: str,
        labels: Tensors | None = None,
        previous_ensemble: Ensemble | None = None,
        config: RunConfig | None = None,
        *,
        logits_only: bool = False,
    ) -> SubnetworkSpec:
        """Build one subnetwork in the current graph.

        Args:
            name: Its name, which its variables' names include.
            subnetwork_builder: What builds it and its train op.
            summary: Where its summaries go.
            features: The batch's features.
            mode: One of `ModeKeys`.
            labels: The batch's labels, which prediction has none of.
            previous_ensemble: The winner of the earlier rounds.
            config: The search's RunConfig. A builder that asks gets a copy, with a `model_dir` of its own.
            logits_only: Leave out the loss, predictions, metrics and train op, as for a frozen member.

        Raises:
            ValueError: The builder returns no Subnetwork, or one whose logits do not fit the head.
        """
        with tf.compat.v1.variable_scope(f"subnetwork_{name}"):
            scope = ComponentScope(summary)
            offered: dict[str, Any] = {"labels": labels, "config": _config_for(name, config)}
            wanted = parameter_names(subnetwork_builder.build_subnetwork)
            optional = {key: value for key, value in offered.items() if key in wanted}
            with scope.user_code():
                subnetwork = subnetwork_builder.build_subnetwork(
                    features=features,
                    logits_dimension=self._scorer.head.logits_dimension,
                    training=mode == ModeKeys.TRAIN,
                    iteration_step=scope.step_tensor,
                    summary=summary,
                    previous_ensemble=previous_ensemble,
                    **optional,
                )
            self._require_fitting_logits(subnetwork, subnetwork_builder)

            spec = SubnetworkSpec(name, subnetwork, subnetwork_builder, scope.step, step_tensor=scope.step_tensor)
            if not logits_only:
                scored, spec.eval_metrics = self._scorer.score(features, labels, mode, subnetwork.logits, summary)
                spec.predictions = scored.predictions
                spec.loss = scored.loss
            if not logits_only and mode == ModeKeys.TRAIN:
                with scope.user_code():
                    train_op = subnetwork_builder.build_subnetwork_train_op(
                        subnetwork=subnetwork,
                        loss=spec.loss,
                        var_list=list(scope.trainable),
                        labels=labels,
                        iteration_step=scope.step_tensor,
                        summary=summary,
                        previous_ensemble=previous_ensemble,
                    )
                spec.train_op = as_train_op_spec(train_op)
            spec.variables = scope.finish()
        return spec

    def _require_fitting_logits(self, subnetwork: Subnetwork, builder: Builder) -> None:
        if not hasattr(subnetwork, "logits"):
            raise ValueError(
                f"The builder {builder.name!r} returned a {type(subnetwork).__name__}. Return a Subnetwork."
            )
        width = sum(logits.shape[-1] or 0 for logits in tf.nest.flatten(subnetwork.logits))
        wanted = self._scorer.head.logits_dimension
        if width not in (0, wanted):
            raise ValueError(
                f"The builder {builder.name!r} gives {width} logits, and the head takes {wanted}. Use that many."
            )


def _config_for(name: str, search_config: RunConfig | None) -> RunConfig:
    """Return the config that a builder is given, whose folder is the subnetwork's own."""
    if search_config is None:
        return RunConfig()
    return search_config.replace(model_dir=tf.io.gfile.join(search_config.model_dir, "assets", name))

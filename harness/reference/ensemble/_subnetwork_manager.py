"""Building one subnetwork for a mode."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.reference._arguments import parameter_names
from harness.reference.ensemble._own_state import OwnState, as_train_op_spec
from harness.reference.ensemble._scoring import Metrics, Scorer
from harness.reference.ensemble.subnetwork import Subnetwork, TrainOpSpec
from harness.reference.estimator import ModeKeys, RunConfig


@dataclass
class SubnetworkSpec:
    name: str
    subnetwork: Subnetwork
    builder: Any
    step: tf.Variable
    variables: list[Any] = field(default_factory=list)
    predictions: Any = None
    loss: tf.Tensor | None = None
    train_op: TrainOpSpec | None = None
    eval_metrics: Metrics = field(default_factory=Metrics)


class SubnetworkManager:
    def __init__(self, head: Any, metric_fn: Callable[..., Any] | None = None, use_tpu: bool = False) -> None:
        self._scorer = Scorer(head, metric_fn, use_tpu)

    def build_subnetwork_spec(
        self,
        name: str,
        subnetwork_builder: Any,
        summary: Any,
        features: Any,
        mode: str,
        labels: Any = None,
        previous_ensemble: Any = None,
        config: RunConfig | None = None,
        *,
        logits_only: bool = False,
    ) -> SubnetworkSpec:
        """`logits_only` is for a frozen member, which needs no loss, metrics or train op of its own."""
        with tf.compat.v1.variable_scope(f"subnetwork_{name}"):
            state = OwnState(summary)
            shared = {"iteration_step": state.step_tensor, "summary": summary, "previous_ensemble": previous_ensemble}
            config = (
                config.replace(model_dir=tf.io.gfile.join(config.model_dir, "assets", name)) if config else RunConfig()
            )
            wanted = parameter_names(subnetwork_builder.build_subnetwork)
            optional = {key: value for key, value in (("labels", labels), ("config", config)) if key in wanted}
            with state.user_code():
                subnetwork = subnetwork_builder.build_subnetwork(
                    features=features,
                    logits_dimension=self._scorer.head.logits_dimension,
                    training=mode == ModeKeys.TRAIN,
                    **shared,
                    **optional,
                )
            self._check(subnetwork, subnetwork_builder)
            spec = SubnetworkSpec(name, subnetwork, subnetwork_builder, state.step)
            if not logits_only:
                scored, spec.eval_metrics = self._scorer.score(features, labels, mode, subnetwork.logits, summary)
                spec.predictions, spec.loss = scored.predictions, scored.loss
            if not logits_only and mode == ModeKeys.TRAIN:
                with state.user_code():
                    spec.train_op = as_train_op_spec(
                        subnetwork_builder.build_subnetwork_train_op(
                            subnetwork=subnetwork,
                            loss=spec.loss,
                            var_list=list(state.trainable),
                            labels=labels,
                            **shared,
                        )
                    )
            spec.variables = state.finish()
        return spec

    def _check(self, subnetwork: Any, builder: Any) -> None:
        if not hasattr(subnetwork, "logits"):
            raise ValueError(
                f"The builder {builder.name!r} returned a {type(subnetwork).__name__}. Return a Subnetwork."
            )
        width = sum(each.shape[-1] or 0 for each in tf.nest.flatten(subnetwork.logits))
        wanted = self._scorer.head.logits_dimension
        if width not in (0, wanted):
            raise ValueError(
                f"The builder {builder.name!r} gives {width} logits, and the head takes {wanted}. Use that many."
            )

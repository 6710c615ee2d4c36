"""Building one ensemble for a mode."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.reference.ensemble._architecture import Architecture
from harness.reference.ensemble._complexity import ComplexityRegularized
from harness.reference.ensemble._ensembler import by_head, head_suffix
from harness.reference.ensemble._own_state import OwnState, as_train_op_spec
from harness.reference.ensemble._scoring import Metrics, Scorer
from harness.reference.ensemble._strategies import Candidate
from harness.reference.ensemble.subnetwork import TrainOpSpec
from harness.reference.estimator import ModeKeys
from harness.reference.estimator.export import PredictOutput


@dataclass
class EnsembleSpec:
    name: str
    ensemble: Any
    architecture: Architecture
    subnetwork_builders: list[Any]
    subnetwork_specs: list[Any]
    step: tf.Variable
    variables: list[Any] = field(default_factory=list)
    predictions: Any = None
    loss: tf.Tensor | None = None
    adanet_loss: tf.Tensor | None = None
    train_op: TrainOpSpec | None = None
    eval_metrics: Metrics = field(default_factory=Metrics)
    export_outputs: dict[str, Any] | None = None


class EnsembleBuilder:
    def __init__(
        self,
        head: Any,
        metric_fn: Callable[..., Any] | None = None,
        use_tpu: bool = False,
        export_subnetwork_logits: bool = False,
        export_subnetwork_last_layer: bool = False,
    ) -> None:
        self._scorer = Scorer(head, metric_fn, use_tpu)
        self._exported_parts = ["logits"] * export_subnetwork_logits + ["last_layer"] * export_subnetwork_last_layer

    def build_ensemble_spec(
        self,
        name: str,
        candidate: Candidate,
        ensembler: Any,
        subnetwork_specs: Sequence[Any],
        summary: Any,
        features: Any,
        mode: str,
        iteration_number: int,
        labels: Any = None,
        my_ensemble_index: int | None = None,
        previous_ensemble_spec: Any = None,
        previous_iteration_checkpoint: Any = None,
        *,
        logits_only: bool = False,
    ) -> EnsembleSpec:
        """`subnetwork_specs` are all of this round's. `logits_only` is for a frozen ensemble, scored if need be."""
        previous = previous_ensemble_spec
        kept, new = _kept_places(candidate, previous), _new_members(candidate, subnetwork_specs)
        members = [
            *(previous.architecture.subnetworks[i] for i in kept),
            *((iteration_number, each.builder.name) for each in new),
        ]
        indices = list(previous.architecture.replay_indices if previous else ())
        indices += [] if my_ensemble_index is None else [my_ensemble_index]
        architecture = Architecture(candidate.name, ensembler.name, tuple(members), indices)
        with tf.compat.v1.variable_scope(f"ensemble_{name}"):
            state = OwnState(summary)
            shared = {"labels": labels, "iteration_step": state.step_tensor, "summary": summary}
            previous_ensemble = previous.ensemble if previous else None
            with state.user_code():
                ensemble = ensembler.build_ensemble(
                    subnetworks=[each.subnetwork for each in new],
                    previous_ensemble_subnetworks=[previous.ensemble.subnetworks[i] for i in kept],
                    features=features,
                    logits_dimension=self._scorer.head.logits_dimension,
                    training=mode == ModeKeys.TRAIN,
                    previous_ensemble=previous_ensemble,
                    previous_iteration_checkpoint=previous_iteration_checkpoint,
                    **shared,
                )
            builders = [*(previous.subnetwork_builders[i] for i in kept), *candidate.subnetwork_builders]
            specs = [*(previous.subnetwork_specs[i] for i in kept), *new]
            spec = EnsembleSpec(name, ensemble, architecture, builders, specs, state.step)
            if not logits_only:
                self._score(spec, subnetwork_specs, summary, features, labels, mode)
            if not logits_only and mode == ModeKeys.TRAIN:
                with tf.compat.v1.variable_scope("train_mixture_weights"), state.user_code():
                    arguments = {"loss": spec.adanet_loss, "var_list": list(state.trainable), **shared}
                    spec.train_op = _train_op(candidate, ensembler, ensemble, previous_ensemble, arguments)
            spec.variables = state.finish()
        return spec

    def _score(
        self, spec: EnsembleSpec, subnetwork_specs: Sequence[Any], summary: Any, features: Any, labels: Any, mode: str
    ) -> None:
        """Fill in the losses, predictions, metrics and export outputs."""
        scored, spec.eval_metrics = self._scorer.score(features, labels, mode, spec.ensemble.logits, summary)
        spec.loss = spec.adanet_loss = scored.loss
        if scored.loss is not None and isinstance(spec.ensemble, ComplexityRegularized):
            spec.adanet_loss = scored.loss + spec.ensemble.complexity_regularization
        extra = getattr(spec.ensemble, "predictions", None) or {}
        spec.predictions = {**scored.predictions, **extra} if extra else scored.predictions
        if mode == ModeKeys.EVAL:
            spec.eval_metrics["architecture/adanet/ensembles"] = (
                tf.constant(spec.architecture._as_summary()),
                tf.no_op(),
            )
        if scored.export_outputs:
            own = {key: PredictOutput(value) for key, value in extra.items()}
            spec.export_outputs = {**scored.export_outputs, **self._subnetwork_outputs(subnetwork_specs), **own}

    def _subnetwork_outputs(self, subnetwork_specs: Sequence[Any]) -> dict[str, PredictOutput]:
        """A signature for each exported part and each head, with a tensor for each builder."""
        signatures: dict[str, dict[str, tf.Tensor]] = {}
        for part in self._exported_parts:
            for each in subnetwork_specs:
                for head, tensor in by_head(getattr(each.subnetwork, part)).items():
                    if tensor is not None:
                        signatures.setdefault(f"subnetwork_{part}{head_suffix(head)}", {})[each.builder.name] = tensor
        return {name: PredictOutput(tensors) for name, tensors in signatures.items()}


def _kept_places(candidate: Candidate, previous: Any) -> list[int]:
    """The places, in the previous ensemble, of the members that stay."""
    if not previous:
        return []
    allowed = range(len(previous.ensemble.subnetworks))
    if len(candidate.subnetwork_builders) == 1 and (
        prune := _old_hook(candidate, "prune_previous_ensemble", "a Strategy")
    ):
        allowed = prune(previous.ensemble)
    listed = candidate.previous_ensemble_subnetwork_builders
    return [
        place for place, builder in enumerate(previous.subnetwork_builders) if place in allowed and builder in listed
    ]


def _new_members(candidate: Candidate, subnetwork_specs: Sequence[Any]) -> list[Any]:
    by_name = {spec.builder.name: spec for spec in subnetwork_specs}
    if unknown := [builder.name for builder in candidate.subnetwork_builders if builder.name not in by_name]:
        raise ValueError(f"The candidate {candidate.name!r} takes {unknown}, and this round has only {list(by_name)}.")
    return [by_name[builder.name] for builder in candidate.subnetwork_builders]


def _train_op(
    candidate: Candidate, ensembler: Any, ensemble: Any, previous_ensemble: Any, arguments: dict[str, Any]
) -> TrainOpSpec:
    if build := _old_hook(candidate, "build_mixture_weights_train_op", "the Ensembler"):
        return as_train_op_spec(build(logits=ensemble.logits, **arguments))
    return as_train_op_spec(
        ensembler.build_train_op(ensemble=ensemble, previous_ensemble=previous_ensemble, **arguments)
    )


def _old_hook(candidate: Candidate, name: str, successor: str) -> Any:
    hook = getattr(candidate.subnetwork_builders[0], name, None) if candidate.subnetwork_builders else None
    if not callable(hook):
        return None
    message = f"A Builder's {name} is deprecated. Move that work to {successor}."
    warnings.warn(message, DeprecationWarning, stacklevel=1)
    tf.compat.v1.logging.log_first_n(tf.compat.v1.logging.WARN, message, 1)  # Python hides that warning by default.
    return hook

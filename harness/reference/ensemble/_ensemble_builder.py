"""One ensemble, built for a mode."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.compat.types import Saveable, Tensors
from harness.reference.ensemble._architecture import Architecture
from harness.reference.ensemble._complexity_regularized import ComplexityRegularized
from harness.reference.ensemble._component_scope import ComponentScope, as_train_op_spec
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._heads import by_head, head_suffix
from harness.reference.ensemble._scorer import MetricFn, Metrics, Scorer
from harness.reference.ensemble._strategies import Candidate
from harness.reference.ensemble._subnetwork_manager import SubnetworkSpec
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Builder, Subnetwork, TrainOpSpec
from harness.reference.estimator import Head, ModeKeys
from harness.reference.estimator.export import ExportOutput, PredictOutput


@dataclass
class EnsembleSpec:
    """An ensemble in a graph. What its mode has no use for is None or empty.

    Attributes:
        subnetwork_builders: The builder of each member, the oldest first.
        subnetwork_specs: The members, in the same order.
        step: The count of the steps that its weights have trained.
        adanet_loss: `loss`, with the ensemble's complexity penalty if it has one.
        step_tensor: The read of `step` that its ensembler was given.
    """

    name: str
    ensemble: Ensemble
    architecture: Architecture
    subnetwork_builders: list[Builder]
    subnetwork_specs: list[SubnetworkSpec]
    step: tf.Variable
    variables: list[Saveable] = field(default_factory=list)
    predictions: Tensors = None
    loss: tf.Tensor | None = None
    adanet_loss: tf.Tensor | None = None
    train_op: TrainOpSpec | None = None
    eval_metrics: Metrics = field(default_factory=Metrics)
    export_outputs: dict[str, ExportOutput] | None = None
    step_tensor: tf.Tensor | None = None


@dataclass(frozen=True)
class _Members:
    """Some of an ensemble's members, as four parallel lists. An id is a round and a builder's name."""

    ids: list[tuple[int, str]] = field(default_factory=list)
    builders: list[Builder] = field(default_factory=list)
    specs: list[SubnetworkSpec] = field(default_factory=list)
    subnetworks: list[Subnetwork] = field(default_factory=list)


class EnsembleBuilder:
    """Builds ensembles of subnetworks under one head.

    Args:
        head: What turns the ensemble's logits into a loss, predictions and metrics.
        metric_fn: A function of any of `features`, `labels` and `predictions` that gives more metrics by name.
        use_tpu: Must be False.
        export_subnetwork_logits: Whether an export has a signature with each subnetwork's logits.
        export_subnetwork_last_layer: Whether an export has a signature with each subnetwork's last layer.

    Raises:
        ValueError: `metric_fn` has another parameter.
        NotImplementedError: `use_tpu` is set.
    """

    def __init__(
        self,
        head: Head,
        metric_fn: MetricFn | None = None,
        use_tpu: bool = False,
        export_subnetwork_logits: bool = False,
        export_subnetwork_last_layer: bool = False,
    ) -> None:
        self._scorer = Scorer(head, metric_fn, use_tpu)
        self._exported_parts = []
        if export_subnetwork_logits:
            self._exported_parts.append("logits")
        if export_subnetwork_last_layer:
            self._exported_parts.append("last_layer")

    def build_ensemble_spec(
        self,
        name: str,
        candidate: Candidate,
        ensembler: Ensembler,
        subnetwork_specs: Sequence[SubnetworkSpec],
        summary: Summary,
        features: Tensors,
        mode: str,
        iteration_number: int,
        labels: Tensors | None = None,
        my_ensemble_index: int | None = None,
        previous_ensemble_spec: EnsembleSpec | None = None,
        previous_iteration_checkpoint: tf.train.Checkpoint | None = None,
        *,
        logits_only: bool = False,
    ) -> EnsembleSpec:
        """Build one ensemble in the current graph.

        Args:
            name: Its name, which its variables' names include.
            candidate: The builders whose subnetworks it takes, from this round and from the previous ensemble.
            ensembler: What mixes their logits.
            subnetwork_specs: All of this round's subnetworks.
            summary: Where its summaries go.
            features: The batch's features.
            mode: One of `ModeKeys`.
            iteration_number: This round's number.
            labels: The batch's labels, which prediction has none of.
            my_ensemble_index: Its index among this round's ensembles, to add to its replay indices.
            previous_ensemble_spec: The winner of the earlier rounds.
            previous_iteration_checkpoint: That winner's variables, which are passed on to the ensembler.
            logits_only: Leave out the loss, predictions, metrics and train op, as for a frozen ensemble.

        Raises:
            ValueError: The candidate takes a builder that is not among `subnetwork_specs`.
        """
        kept = _Members()
        previous_ensemble = None
        replay_indices: list[int] = []
        if previous_ensemble_spec:
            kept = _kept_members(candidate, previous_ensemble_spec)
            previous_ensemble = previous_ensemble_spec.ensemble
            replay_indices += previous_ensemble_spec.architecture.replay_indices
        if my_ensemble_index is not None:
            replay_indices.append(my_ensemble_index)
        new = _new_members(candidate, subnetwork_specs, iteration_number)
        architecture = Architecture(candidate.name, ensembler.name, (*kept.ids, *new.ids), replay_indices)

        with tf.compat.v1.variable_scope(f"ensemble_{name}"):
            scope = ComponentScope(summary)
            with scope.user_code():
                ensemble = ensembler.build_ensemble(
                    subnetworks=new.subnetworks,
                    previous_ensemble_subnetworks=kept.subnetworks,
                    features=features,
                    labels=labels,
                    logits_dimension=self._scorer.head.logits_dimension,
                    training=mode == ModeKeys.TRAIN,
                    iteration_step=scope.step_tensor,
                    summary=summary,
                    previous_ensemble=previous_ensemble,
                    previous_iteration_checkpoint=previous_iteration_checkpoint,
                )
            builders = kept.builders + new.builders
            spec = EnsembleSpec(name, ensemble, architecture, builders, kept.specs + new.specs, scope.step)
            spec.step_tensor = scope.step_tensor
            if not logits_only:
                self._score(spec, subnetwork_specs, summary, features, labels, mode)
            if not logits_only and mode == ModeKeys.TRAIN:
                with tf.compat.v1.variable_scope("train_mixture_weights"), scope.user_code():
                    spec.train_op = _train_op(spec, candidate, ensembler, scope, labels, summary, previous_ensemble)
            spec.variables = scope.finish()
        return spec

    def _score(
        self,
        spec: EnsembleSpec,
        subnetwork_specs: Sequence[SubnetworkSpec],
        summary: Summary,
        features: Tensors,
        labels: Tensors | None,
        mode: str,
    ) -> None:
        """Fill in the losses, predictions, metrics and export outputs."""
        scored, spec.eval_metrics = self._scorer.score(features, labels, mode, spec.ensemble.logits, summary)
        spec.loss = spec.adanet_loss = scored.loss
        if scored.loss is not None and isinstance(spec.ensemble, ComplexityRegularized):
            spec.adanet_loss = scored.loss + spec.ensemble.complexity_regularization

        spec.predictions = scored.predictions
        extra_predictions = getattr(spec.ensemble, "predictions", None) or {}
        if extra_predictions:
            spec.predictions = {**spec.predictions, **extra_predictions}
        if mode == ModeKeys.EVAL:
            description = tf.constant(spec.architecture._as_summary())
            spec.eval_metrics["architecture/adanet/ensembles"] = (description, tf.no_op())
        if scored.export_outputs:
            extra_outputs = {key: PredictOutput(value) for key, value in extra_predictions.items()}
            subnetwork_outputs = self._subnetwork_outputs(subnetwork_specs)
            spec.export_outputs = {**scored.export_outputs, **subnetwork_outputs, **extra_outputs}

    def _subnetwork_outputs(self, subnetwork_specs: Sequence[SubnetworkSpec]) -> dict[str, PredictOutput]:
        """Return a signature for each exported part and each head, with a tensor for each builder."""
        signatures: dict[str, dict[str, tf.Tensor]] = {}
        for part in self._exported_parts:
            for spec in subnetwork_specs:
                for head, tensor in by_head(getattr(spec.subnetwork, part)).items():
                    if tensor is not None:
                        signatures.setdefault(f"subnetwork_{part}{head_suffix(head)}", {})[spec.builder.name] = tensor
        return {name: PredictOutput(tensors) for name, tensors in signatures.items()}


def _kept_members(candidate: Candidate, previous: EnsembleSpec) -> _Members:
    """Return the members of the previous ensemble that the candidate lists, without any that its builder prunes."""
    unpruned = range(len(previous.ensemble.subnetworks))
    if len(candidate.subnetwork_builders) == 1:
        prune = _deprecated_method(candidate, "prune_previous_ensemble", successor="a Strategy")
        if prune:
            unpruned = prune(previous.ensemble)
    listed = candidate.previous_ensemble_subnetwork_builders
    kept = [
        index for index, builder in enumerate(previous.subnetwork_builders) if index in unpruned and builder in listed
    ]
    return _Members(
        ids=[previous.architecture.subnetworks[index] for index in kept],
        builders=[previous.subnetwork_builders[index] for index in kept],
        specs=[previous.subnetwork_specs[index] for index in kept],
        subnetworks=[previous.ensemble.subnetworks[index] for index in kept],
    )


def _new_members(candidate: Candidate, subnetwork_specs: Sequence[SubnetworkSpec], round_number: int) -> _Members:
    """Return the subnetworks of this round that the candidate takes."""
    by_name = {spec.builder.name: spec for spec in subnetwork_specs}
    if unknown := [builder.name for builder in candidate.subnetwork_builders if builder.name not in by_name]:
        raise ValueError(f"The candidate {candidate.name!r} takes {unknown}, and this round has only {list(by_name)}.")
    specs = [by_name[builder.name] for builder in candidate.subnetwork_builders]
    return _Members(
        ids=[(round_number, spec.builder.name) for spec in specs],
        builders=list(candidate.subnetwork_builders),
        specs=specs,
        subnetworks=[spec.subnetwork for spec in specs],
    )


def _train_op(
    spec: EnsembleSpec,
    candidate: Candidate,
    ensembler: Ensembler,
    scope: ComponentScope,
    labels: Tensors | None,
    summary: Summary,
    previous_ensemble: Ensemble | None,
) -> TrainOpSpec:
    """Return what trains the mixture weights: the ensembler's op, unless the builder has its own."""
    arguments: dict[str, Any] = {
        "loss": spec.adanet_loss,
        "var_list": list(scope.trainable),
        "labels": labels,
        "iteration_step": scope.step_tensor,
        "summary": summary,
    }
    if build := _deprecated_method(candidate, "build_mixture_weights_train_op", successor="the Ensembler"):
        train_op = build(logits=spec.ensemble.logits, **arguments)
    else:
        train_op = ensembler.build_train_op(ensemble=spec.ensemble, previous_ensemble=previous_ensemble, **arguments)
    return as_train_op_spec(train_op)


def _deprecated_method(candidate: Candidate, name: str, successor: str) -> Callable[..., Any] | None:
    """Return that method of the candidate's first builder, with a warning, or None if it has none."""
    if not candidate.subnetwork_builders:
        return None
    method = getattr(candidate.subnetwork_builders[0], name, None)
    if not callable(method):
        return None
    message = f"A Builder's {name} is deprecated. Move that work to {successor}."
    warnings.warn(message, DeprecationWarning, stacklevel=1)
    tf.compat.v1.logging.log_first_n(tf.compat.v1.logging.WARN, message, 1)  # Python hides that warning by default.
    return method

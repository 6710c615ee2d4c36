"""`adanet.subnetwork`: the members of an ensemble, and what proposes them."""

import abc
import collections
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, TensorLike, Tensors
from harness.reference.ensemble._reports import MaterializedReport, Report
from harness.reference.ensemble._summaries import Summary
from harness.reference.estimator import RunConfig

if TYPE_CHECKING:  # An ensemble is made of subnetworks, and a subnetwork is built on the previous ensemble.
    from harness.reference.ensemble._ensembler import Ensemble

__all__ = ["Builder", "Generator", "MaterializedReport", "Report", "SimpleGenerator", "Subnetwork", "TrainOpSpec"]

_Fields = collections.namedtuple("_Fields", "last_layer logits complexity persisted_tensors shared local_init_ops")
_TrainFields = collections.namedtuple("_TrainFields", "train_op chief_hooks hooks")


class Subnetwork(_Fields):
    """One member of an ensemble, as a Builder returns it.

    Args:
        last_layer: The tensor that a matrix of mixture weights maps to logits. Under a multi-head, a dict by head.
        logits: The member's own logits. Under a multi-head, a dict by head.
        complexity: A scalar by which the penalty on the member's weight is scaled.
        persisted_tensors: adanet's older form of `shared`, which has to be a dict with no empty dict inside.
        shared: Anything that the builders of later rounds should see.
        local_init_ops: Ops to run at the start of every session.

    Raises:
        ValueError: One of the first three is None, or only one of the first two is a dict.
    """

    def __new__(
        cls,
        last_layer: Tensors,
        logits: Tensors,
        complexity: TensorLike,
        persisted_tensors: dict[str, Nest] | None = None,
        shared: Any = None,
        local_init_ops: Iterable[tf.Operation] | None = None,
    ) -> "Subnetwork":
        for name, value in (("last_layer", last_layer), ("logits", logits), ("complexity", complexity)):
            if value is None:
                raise ValueError(f"A Subnetwork has no `{name}`. Give it one.")
        if isinstance(logits, dict) != isinstance(last_layer, dict):
            raise ValueError("Only one of `logits` and `last_layer` is a dict. Give both by head, or neither.")
        if persisted_tensors is not None:
            _check_persisted(persisted_tensors)
        return super().__new__(
            cls, last_layer, logits, complexity, persisted_tensors, shared, tuple(local_init_ops or ())
        )


def _check_persisted(tensors: dict[str, Nest]) -> None:
    if not isinstance(tensors, dict):
        raise ValueError("`persisted_tensors` is not a dict. Put other values in `shared`.")
    for key, value in tensors.items():
        if isinstance(value, dict):
            if not value:
                raise ValueError(f"`persisted_tensors` has an empty dict under {key!r}. Leave it out, or use `shared`.")
            _check_persisted(value)


class TrainOpSpec(_TrainFields):
    """A train op with hooks to run beside it.

    Args:
        train_op: The op that takes one step.
        chief_hooks: Hooks for the chief alone.
        hooks: Hooks for every worker. One of either kind that asks to stop ends the training of its own
            subnetwork or ensemble, and the others go on.
    """

    def __new__(
        cls,
        train_op: tf.Operation,
        chief_hooks: Iterable[tf.compat.v1.train.SessionRunHook] | None = None,
        hooks: Iterable[tf.compat.v1.train.SessionRunHook] | None = None,
    ) -> "TrainOpSpec":
        return super().__new__(cls, train_op, tuple(chief_hooks or ()), tuple(hooks or ()))


TrainOp: TypeAlias = tf.Operation | TrainOpSpec
"""What a builder or an ensembler gives for training."""


class Builder:
    """Builds one subnetwork, the same each time: a chosen one is built again in every later graph."""

    @property
    def name(self) -> str:
        """A name that no other builder of the round has."""
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def build_subnetwork(
        self,
        features: Tensors,
        labels: Tensors | None,
        logits_dimension: int,
        training: bool,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: "Ensemble | None" = None,
    ) -> Subnetwork:
        """Build the subnetwork in the current graph.

        A subclass may leave out `labels`. It may add `config`, a RunConfig whose `model_dir` is its own.

        Args:
            features: The batch's features.
            labels: The batch's labels, or None when predicting.
            logits_dimension: How many logits the head takes.
            training: Whether to build it for training, as with dropout.
            iteration_step: How many steps this subnetwork has trained.
            summary: Where this subnetwork's summaries go.
            previous_ensemble: The winner of the earlier rounds, or None in the first.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def build_subnetwork_train_op(
        self,
        subnetwork: Subnetwork,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: "Ensemble | None",
    ) -> TrainOp:
        """Return an op, or a TrainOpSpec, that trains the subnetwork for one step.

        Args:
            subnetwork: What `build_subnetwork` returned.
            loss: The head's loss on the subnetwork's own logits.
            var_list: The trainable variables that `build_subnetwork` made.
            labels: The batch's labels.
            iteration_step: How many steps this subnetwork has trained.
            summary: Where this subnetwork's summaries go.
            previous_ensemble: The winner of the earlier rounds, or None in the first.
        """
        raise NotImplementedError

    def build_subnetwork_report(self) -> Report | None:
        """Return what to tell later rounds of the subnetwork that was just built, beside its metrics."""
        return None


class Generator:
    """Proposes the builders of each round."""

    @abc.abstractmethod
    def generate_candidates(
        self,
        previous_ensemble: "Ensemble | None",
        iteration_number: int,
        previous_ensemble_reports: list[MaterializedReport],
        all_reports: list[MaterializedReport],
        config: RunConfig,
    ) -> Sequence[Builder]:
        """Return the builders of a round, the same each time that it is asked.

        Args:
            previous_ensemble: The winner of the earlier rounds, or None in the first.
            iteration_number: The round, counted from 0.
            previous_ensemble_reports: The reports on the subnetworks that earlier rounds chose.
            all_reports: Every report of the earlier rounds. Without a ReportMaterializer, both lists are empty.
            config: The estimator's RunConfig. A subclass may leave it out.
        """
        raise NotImplementedError


class SimpleGenerator(Generator):
    """Proposes the same builders, `subnetwork_builders`, in every round."""

    def __init__(self, subnetwork_builders: Sequence[Builder]) -> None:
        self._builders = subnetwork_builders

    def generate_candidates(
        self,
        previous_ensemble: "Ensemble | None",
        iteration_number: int,
        previous_ensemble_reports: list[MaterializedReport],
        all_reports: list[MaterializedReport],
        config: RunConfig | None = None,
    ) -> Sequence[Builder]:
        """Return the builders that it was given."""
        return self._builders

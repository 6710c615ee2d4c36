"""The interfaces of an ensemble and of what builds one."""

import abc
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Subnetwork, TrainOp


class Ensemble:
    """What an Ensembler builds.

    Attributes:
        logits: The mixed logits, as a dict by head under a multi-head.
        subnetworks: The members, the oldest first.
    """

    logits: Tensors
    subnetworks: Sequence[Subnetwork]

    @property
    def predictions(self) -> dict[str, tf.Tensor] | None:
        """Tensors to add to the head's predictions, by name."""
        return None


class Ensembler:
    """Mixes subnetworks' logits into an ensemble. A subclass defines `name` and the two methods."""

    @property
    def name(self) -> str:
        """A name that no other ensembler of the search has."""
        raise NotImplementedError(f"{type(self).__name__} has no `name`. Define that property.")

    @abc.abstractmethod
    def build_ensemble(
        self,
        subnetworks: Sequence[Subnetwork],
        previous_ensemble_subnetworks: Sequence[Subnetwork] | None,
        features: Tensors,
        labels: Tensors | None,
        logits_dimension: int,
        training: bool,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
        previous_iteration_checkpoint: tf.train.Checkpoint | None = None,
    ) -> Ensemble:
        """Build an ensemble in the current graph.

        Args:
            subnetworks: The members from this round.
            previous_ensemble_subnetworks: The members that are kept from the previous ensemble.
            features: The batch's features.
            labels: The batch's labels, or None when predicting.
            logits_dimension: How many logits the head takes.
            training: Whether the graph is for training.
            iteration_step: How many steps this ensemble has trained.
            summary: Where this ensemble's summaries go.
            previous_ensemble: The winner of the earlier rounds, or None in the first.
            previous_iteration_checkpoint: The variables of the earlier rounds, as attributes by name.
        """
        raise NotImplementedError

    @abc.abstractmethod
    def build_train_op(
        self,
        ensemble: Ensemble,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
    ) -> TrainOp:
        """Return an op, or a TrainOpSpec, that trains the ensemble's own variables for one step.

        Args:
            ensemble: What `build_ensemble` returned.
            loss: The head's loss, with the complexity penalty if the ensemble has one.
            var_list: The trainable variables that `build_ensemble` made.
            labels: The batch's labels.
            iteration_step: How many steps this ensemble has trained.
            summary: Where this ensemble's summaries go.
            previous_ensemble: The winner of the earlier rounds, or None in the first.
        """
        raise NotImplementedError

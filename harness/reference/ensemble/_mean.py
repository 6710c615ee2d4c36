"""The ensembler that averages, and has nothing to train."""

import collections
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import TensorLike, Tensors
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._heads import HeadKey, by_head, head_suffix, unwrap_single_head
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Subnetwork

EARLIER_WEIGHT = "weight_of_earlier_members"
"""A variable that is 1, or 0 in a round that adanet trained: its mean leaves out the members of earlier rounds."""
_Fields = collections.namedtuple("_Fields", "logits subnetworks predictions")


class MeanEnsemble(_Fields, Ensemble):
    """What MeanEnsembler builds: the mean logits, the members, and any mean last layers as predictions."""

    MEAN_LAST_LAYER = "mean_last_layer"

    def __new__(
        cls,
        logits: Tensors,
        subnetworks: Sequence[Subnetwork] | None = None,
        predictions: dict[str, tf.Tensor] | None = None,
    ) -> "MeanEnsemble":
        return super().__new__(cls, logits, list(subnetworks or ()), predictions)


class MeanEnsembler(Ensembler):
    """Averages the logits of the members, both the kept and the new.

    Args:
        name: The ensembler's name. The default is `mean`.
        add_mean_last_layer_predictions: Whether to predict the mean of the members' last layers too.
    """

    def __init__(self, name: str | None = None, add_mean_last_layer_predictions: bool = False) -> None:
        self._name = name or "mean"
        self._adds_last_layer = add_mean_last_layer_predictions

    @property
    def name(self) -> str:
        return self._name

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
    ) -> MeanEnsemble:
        """Return the mean of the kept and new members. Raises ValueError if their shapes differ."""
        kept = list(previous_ensemble_subnetworks or ())
        members = [*kept, *subnetworks]
        weights: list[TensorLike] = [1.0] * len(subnetworks)
        if kept:
            earlier_weight = tf.compat.v1.get_variable(EARLIER_WEIGHT, initializer=1.0, trainable=False)
            weights = [earlier_weight] * len(kept) + weights
        predictions = None
        if self._adds_last_layer:
            means = _means("last layers", [member.last_layer for member in members], weights)
            predictions = {MeanEnsemble.MEAN_LAST_LAYER + head_suffix(head): mean for head, mean in means.items()}
        logits = _means("logits", [member.logits for member in members], weights)
        return MeanEnsemble(unwrap_single_head(logits), members, predictions)

    def build_train_op(
        self,
        ensemble: Ensemble,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
    ) -> tf.Operation:
        """Return an op that does nothing."""
        return tf.no_op()


def _means(role: str, values: list[Tensors], weights: list[TensorLike]) -> dict[HeadKey, tf.Tensor]:
    """Return the mean of the members' `values` for each head. `role` names them in an error."""
    means = {}
    for head, first in by_head(values[0]).items():
        tensors = [by_head(value)[head] for value in values]
        shapes = [tensor.shape for tensor in tensors]
        if not all(first.shape.is_compatible_with(shape) for shape in shapes):
            raise ValueError(f"The {role} have the shapes {shapes}. A mean needs one shape.")
        shares = [tf.cast(weight, first.dtype) for weight in weights]
        total = tf.add_n([share * tensor for share, tensor in zip(shares, tensors, strict=True)])
        means[head] = total / tf.add_n(shares)
    return means

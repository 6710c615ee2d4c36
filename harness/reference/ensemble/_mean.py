"""The ensembler that averages, and has nothing to train."""

import collections
import warnings
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.ensemble._ensembler import Ensemble, Ensembler
from harness.reference.ensemble._heads import HeadKey, by_head, head_suffix, unwrap_single_head
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import Subnetwork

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
    """Averages the logits of this round's subnetworks. As in adanet, those of earlier rounds do not count.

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
        """Return the mean of `subnetworks`. Raises ValueError if their shapes differ."""
        if previous_ensemble_subnetworks:
            warnings.warn(
                "MeanEnsembler leaves out the members of earlier rounds, though the architecture lists them. "
                "To average them all, use ComplexityRegularizedEnsembler with no optimizer.",
                stacklevel=1,
            )
        predictions = None
        if self._adds_last_layer:
            means = _means("last layers", [member.last_layer for member in subnetworks])
            predictions = {MeanEnsemble.MEAN_LAST_LAYER + head_suffix(head): mean for head, mean in means.items()}
        logits = _means("logits", [member.logits for member in subnetworks])
        return MeanEnsemble(unwrap_single_head(logits), subnetworks, predictions)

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


def _means(role: str, values: list[Tensors]) -> dict[HeadKey, tf.Tensor]:
    """Return the mean of the members' `values` for each head. `role` names them in an error."""
    means = {}
    for head, first in by_head(values[0]).items():
        tensors = [by_head(value)[head] for value in values]
        shapes = [tensor.shape for tensor in tensors]
        if not all(first.shape.is_compatible_with(shape) for shape in shapes):
            raise ValueError(f"The {role} have the shapes {shapes}. A mean needs one shape.")
        means[head] = tf.add_n(tensors) / len(tensors)
    return means

"""The ensembler that averages, and has nothing to train."""

import collections
import warnings
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.reference.ensemble._ensembler import Ensemble, Ensembler, as_given, by_head, head_suffix
from harness.reference.ensemble.subnetwork import Subnetwork

_Fields = collections.namedtuple("_Fields", "logits subnetworks predictions")


class MeanEnsemble(_Fields, Ensemble):
    MEAN_LAST_LAYER = "mean_last_layer"

    def __new__(cls, logits: Any, subnetworks: Any = None, predictions: Any = None) -> "MeanEnsemble":
        return super().__new__(cls, logits, list(subnetworks or ()), predictions)


class MeanEnsembler(Ensembler):
    """The mean of this round's subnetworks. As in adanet, those of earlier rounds do not count."""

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
        features: Any,
        labels: Any,
        logits_dimension: int,
        training: bool,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any,
        previous_iteration_checkpoint: Any = None,
    ) -> MeanEnsemble:
        if previous_ensemble_subnetworks:
            warnings.warn(
                "MeanEnsembler leaves out the members of earlier rounds, though the architecture lists them. "
                "To average them all, use ComplexityRegularizedEnsembler with no optimizer.",
                stacklevel=1,
            )
        predictions = None
        if self._adds_last_layer:
            means = _means("last layers", [each.last_layer for each in subnetworks])
            predictions = {MeanEnsemble.MEAN_LAST_LAYER + head_suffix(head): mean for head, mean in means.items()}
        return MeanEnsemble(as_given(_means("logits", [each.logits for each in subnetworks])), subnetworks, predictions)

    def build_train_op(
        self,
        ensemble: Any,
        loss: Any,
        var_list: list[Any],
        labels: Any,
        iteration_step: Any,
        summary: Any,
        previous_ensemble: Any,
    ) -> tf.Operation:
        return tf.no_op()


def _means(role: str, values: list[Any]) -> dict[Any, tf.Tensor]:
    means = {}
    for head, first in by_head(values[0]).items():
        tensors = [by_head(value)[head] for value in values]
        if not all(first.shape.is_compatible_with(each.shape) for each in tensors):
            raise ValueError(f"The {role} have the shapes {[each.shape for each in tensors]}. A mean needs one shape.")
        means[head] = tf.add_n(tensors) / len(tensors)
    return means

"""`adanet.examples.simple_dnn`: dense networks on feature columns, which may grow by a layer in each round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import tensorflow as tf

from harness.compat.types import FeatureColumn, Optimizer, Tensors
from harness.reference.ensemble import subnetwork
from harness.reference.ensemble._complexity_regularized import ComplexityRegularized
from harness.reference.ensemble._ensembler import Ensemble
from harness.reference.ensemble._summaries import Summary

__all__ = ["Generator"]

_v1 = tf.compat.v1


@dataclass(frozen=True)
class _Settings:
    """What all the networks of a search share."""

    feature_columns: Sequence[FeatureColumn]
    optimizer: Optimizer
    layer_size: int
    learn_mixture_weights: bool
    dropout: float
    seed: int | None


class Generator(subnetwork.Generator):
    """Proposes two networks in each round: one as deep as the ensemble's newest member, and one a layer deeper.

    Args:
        feature_columns: The dense columns that every network reads.
        optimizer: The `tf.compat.v1.train` optimizer of the networks, and of the mixture weights.
        layer_size: The units of each hidden layer.
        initial_num_layers: The hidden layers of the shallower network of the first round. With 0, it is linear.
        learn_mixture_weights: Whether to train the mixture weights.
        dropout: The share of each hidden layer's units to drop in training.
        seed: The seed of the initializers and of dropout.

    Raises:
        ValueError: There is no column, `layer_size` is below 1, or `initial_num_layers` is below 0.
    """

    def __init__(
        self,
        feature_columns: Sequence[FeatureColumn],
        optimizer: Optimizer,
        layer_size: int = 32,
        initial_num_layers: int = 0,
        learn_mixture_weights: bool = False,
        dropout: float = 0.0,
        seed: int | None = None,
    ) -> None:
        if not feature_columns:
            raise ValueError("There are no feature_columns. Give at least one.")
        if layer_size < 1:
            raise ValueError(f"layer_size is {layer_size}. Give 1 or more.")
        if initial_num_layers < 0:
            raise ValueError(f"initial_num_layers is {initial_num_layers}. Give 0 or more.")
        self._settings = _Settings(feature_columns, optimizer, layer_size, learn_mixture_weights, dropout, seed)
        self._initial_depth = initial_num_layers

    def generate_candidates(  # type: ignore[override]
        self,
        previous_ensemble: Ensemble | None,
        iteration_number: int,
        previous_ensemble_reports: list[subnetwork.MaterializedReport],
        all_reports: list[subnetwork.MaterializedReport],
    ) -> list[subnetwork.Builder]:
        """Return the two builders of a round."""
        depth = self._initial_depth
        if previous_ensemble:
            newest = cast(ComplexityRegularized, previous_ensemble).weighted_subnetworks[-1]
            depth = newest.subnetwork.shared["num_layers"]
        return [_DenseBuilder(self._settings, depth), _DenseBuilder(self._settings, depth + 1)]


class _DenseBuilder(subnetwork.Builder):
    """Builds a network of `depth` hidden layers, whose complexity is the square root of that."""

    def __init__(self, settings: _Settings, depth: int) -> None:
        self._settings = settings
        self._depth = depth

    @property
    def name(self) -> str:
        if self._depth == 0:
            return "linear"
        return f"{self._depth}_layer_dnn"

    def build_subnetwork(  # type: ignore[override]
        self,
        features: Tensors,
        logits_dimension: int,
        training: bool,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None = None,
    ) -> subnetwork.Subnetwork:
        settings = self._settings
        layer = _v1.feature_column.input_layer(features, settings.feature_columns)
        for _ in range(self._depth):
            layer = tf.nn.relu(self._dense(layer, settings.layer_size))
            if training and settings.dropout:
                layer = tf.nn.dropout(layer, settings.dropout, seed=settings.seed)
        complexity = tf.sqrt(float(self._depth))
        summary.scalar("complexity", complexity)
        summary.scalar("num_layers", self._depth)
        logits = self._dense(layer, logits_dimension)
        return subnetwork.Subnetwork(layer, logits, complexity, shared={"num_layers": self._depth})

    def build_subnetwork_train_op(
        self,
        subnetwork: subnetwork.Subnetwork,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
        previous_ensemble: Ensemble | None,
    ) -> tf.Operation:
        with tf.control_dependencies(_v1.get_collection(_v1.GraphKeys.UPDATE_OPS)):
            return self._settings.optimizer.minimize(loss, var_list=var_list)

    def build_mixture_weights_train_op(
        self,
        loss: tf.Tensor,
        var_list: list[tf.Variable],
        logits: Tensors,
        labels: Tensors | None,
        iteration_step: tf.Tensor,
        summary: Summary,
    ) -> tf.Operation:
        """Return the op that trains the mixture weights, in the ensembler's place."""
        if self._settings.learn_mixture_weights:
            return self._settings.optimizer.minimize(loss, var_list=var_list)
        return tf.no_op()

    def _dense(self, inputs: tf.Tensor, units: int) -> tf.Tensor:
        """Return a layer with the variables of `tf.compat.v1.layers.dense`, which Keras 3 does not have."""
        initializer = _v1.glorot_uniform_initializer(self._settings.seed)
        with _v1.variable_scope(None, default_name="dense"):
            kernel = _v1.get_variable("kernel", [inputs.shape[-1], units], initializer=initializer)
            bias = _v1.get_variable("bias", [units], initializer=_v1.zeros_initializer())
            return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)

"""The deep network: feature columns, dense layers, and a last dense layer that gives the logits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Final, TypeAlias

import tensorflow as tf

from harness.compat.feature_columns import is_v2_column
from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator.canned.columns import checked_features, input_layer
from harness.reference.estimator.canned.network import NetworkOutput, check_units, summarize_activations
from harness.reference.estimator.canned.variables import NameScopeVariables, Variables, VariableScopeVariables

Activation: TypeAlias = Callable[[tf.Tensor], tf.Tensor] | str | None
"""A function, the name of one of Keras's, or None for no activation."""

Partitioner: TypeAlias = Callable[..., list[int]]
"""A function of a variable's `shape` and `dtype` that returns how many parts each axis is cut into."""

_BATCH_NORM_MOMENTUM: Final = 0.999
_BATCH_NORM_EPSILON: Final = 1e-3


@dataclass(frozen=True)
class DeepLayers:
    """The layers of a deep network. In each hidden one, dropout and then batch normalization follow the activation."""

    hidden_units: Iterable[int] | None
    columns: Iterable[FeatureColumn] | None
    activation: Activation
    dropout: float | None
    batch_norm: bool


def deep_network(features: Tensors, mode: str, units: int, layers: DeepLayers) -> NetworkOutput:
    """Return the output of a new deep network, with the names that `tf.estimator` gives, and add its summaries."""
    check_units(units)
    variables = NameScopeVariables()
    # Under a name scope, upstream's checkpoints have that scope both before and after "dnn".
    with tf.name_scope(f"dnn/{tf.get_current_name_scope()}".rstrip("/")):
        with variables.scope("input_from_feature_columns"):
            inputs = input_layer(features, layers.columns, variables, mode == ModeKeys.TRAIN)
        return _dense_layers(inputs, mode, units, layers, variables)


def dnn_logit_fn_builder(
    units: int,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    activation_fn: Activation,
    dropout: float | None,
    input_layer_partitioner: Partitioner | None,
    batch_norm: bool,
) -> Callable[[Tensors, str], tf.Tensor]:
    """Return a function of `features` and `mode` that builds a deep network in the current variable scope.

    The function returns the logits, and puts batch normalization's updates in the collection UPDATE_OPS.

    Args:
        units: The count of logits.
        hidden_units: The width of each hidden layer.
        feature_columns: Dense columns, of TensorFlow 1 or 2.
        activation_fn: The activation of the hidden layers.
        dropout: The share of each hidden layer's outputs to drop in training, or None.
        input_layer_partitioner: The partitioner of the embeddings, or None for that of the scope.
        batch_norm: Whether batch normalization follows each hidden layer.

    Raises:
        ValueError: `units` is not an int.
    """
    check_units(units)
    columns = list(feature_columns)
    layers = DeepLayers(list(hidden_units), columns, activation_fn, dropout, batch_norm)

    def dnn_logit_fn(features: Tensors, mode: str) -> tf.Tensor:
        variables = VariableScopeVariables()
        with tf.compat.v1.variable_scope("input_from_feature_columns", partitioner=input_layer_partitioner):
            if all(map(is_v2_column, columns)):
                inputs = input_layer(features, columns, variables, mode == ModeKeys.TRAIN)
            else:
                inputs = tf.compat.v1.feature_column.input_layer(checked_features(features), columns)
        output = _dense_layers(inputs, mode, units, layers, variables)
        for update in output.update_ops:
            tf.compat.v1.add_to_collection(tf.compat.v1.GraphKeys.UPDATE_OPS, update)
        return output.logits

    return dnn_logit_fn


def _dense_layers(inputs: tf.Tensor, mode: str, units: int, layers: DeepLayers, variables: Variables) -> NetworkOutput:
    """Add the hidden layers and the logits."""
    training = mode == ModeKeys.TRAIN
    update_ops = []
    values = inputs
    for index, width in enumerate(layers.hidden_units or ()):
        name = f"hiddenlayer_{index}"
        with variables.scope(name):
            values = _activated(_dense(values, int(width), variables), layers.activation)
            if training and layers.dropout:
                values = tf.nn.dropout(values, layers.dropout)
            if layers.batch_norm:
                with variables.scope(f"batchnorm_{index}"):
                    values, updates = _batch_norm(values, training, variables)
                update_ops += updates
        summarize_activations(variables.summary_tag(name), values)
    with variables.scope("logits"):
        logits = _dense(values, units, variables)
    summarize_activations(variables.summary_tag("logits"), logits)
    return NetworkOutput(logits, variables.trainable, update_ops)


def _dense(inputs: tf.Tensor, width: int, variables: Variables) -> tf.Tensor:
    if width < 0:
        raise ValueError(f"hidden_units has {width}. Give the width of each layer.")
    kernel = variables.create("kernel", [inputs.shape.as_list()[-1], width], tf.compat.v1.glorot_uniform_initializer())
    bias = variables.create("bias", [width], tf.compat.v1.zeros_initializer())
    return tf.nn.bias_add(tf.matmul(inputs, kernel), bias)


def _activated(values: tf.Tensor, activation: Activation) -> tf.Tensor:
    if activation is None:
        return values
    if isinstance(activation, str):
        return tf.keras.activations.get(activation)(values)
    return activation(values)


def _batch_norm(values: tf.Tensor, training: bool, variables: Variables) -> tuple[tf.Tensor, list[tf.Operation]]:
    """Return the normalized values, and the ops that move the moving averages towards this batch."""
    shape = values.shape.as_list()[-1:]
    zeros, ones = tf.compat.v1.zeros_initializer(), tf.compat.v1.ones_initializer()
    scale = variables.create("gamma", shape, ones)
    offset = variables.create("beta", shape, zeros)
    moving_mean = variables.create_statistic("moving_mean", shape, zeros)
    moving_variance = variables.create_statistic("moving_variance", shape, ones)
    if training:
        mean, variance = tf.nn.moments(values, axes=[0])
        updates = [_move_towards(moving_mean, mean), _move_towards(moving_variance, variance)]
    else:
        mean, variance = moving_mean, moving_variance
        updates = []
    return tf.nn.batch_normalization(values, mean, variance, offset, scale, _BATCH_NORM_EPSILON), updates


def _move_towards(average: tf.Variable, value: tf.Tensor) -> tf.Operation:
    return average.assign_sub((average - value) * (1 - _BATCH_NORM_MOMENTUM), read_value=False)

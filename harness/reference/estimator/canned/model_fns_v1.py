"""The model functions of `tf.compat.v1.estimator`'s canned estimators.

They train with the optimizers of `tf.compat.v1.train`, and partition their variables among the parameter servers.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Final, NamedTuple

import tensorflow as tf

from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._spec import EstimatorSpec, ModelFn
from harness.reference.estimator.canned import optimizers
from harness.reference.estimator.canned.baseline import baseline_network
from harness.reference.estimator.canned.combined import Wide, check_has_columns, check_has_hidden_layers
from harness.reference.estimator.canned.dnn import DeepLayers, Partitioner, dnn_logit_fn_builder
from harness.reference.estimator.canned.linear import linear_logit_fn_builder
from harness.reference.estimator.canned.network import summarize_activations
from harness.reference.estimator.canned.optimizers import OptimizerChoice, v1_optimizer
from harness.reference.estimator.canned.variables import VariableScopeVariables
from harness.reference.estimator.heads.v1 import Head

_LEAST_BYTES_IN_A_LAYER_PART: Final = 256 * 2**10
_LEAST_BYTES_IN_A_COLUMN_PART: Final = 64 * 2**20


class _Part(NamedTuple):
    """The logits of one network of a wide and deep model, its variable scope, and its optimizer."""

    logits: tf.Tensor
    scope: str
    optimizer: tf.compat.v1.train.Optimizer


def baseline(head: Head, optimizer: OptimizerChoice, weight_column: str | FeatureColumn | None = None) -> ModelFn:
    """Return the `model_fn` of a baseline."""

    def train_op_fn(loss: tf.Tensor) -> tf.Operation:
        instance = v1_optimizer(optimizer, optimizers.BASELINE_LEARNING_RATE)
        return instance.minimize(loss, global_step=tf.compat.v1.train.get_global_step())

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        logits = baseline_network(features, head.logits_dimension, weight_column, VariableScopeVariables()).logits
        return head.create_estimator_spec(
            features=features, mode=mode, logits=logits, labels=labels, train_op_fn=train_op_fn
        )

    return model_fn


def linear(
    head: Head,
    columns: Iterable[FeatureColumn],
    optimizer: OptimizerChoice,
    sparse_combiner: str,
    partitioner: Partitioner | None,
) -> ModelFn:
    """Return the `model_fn` of a linear model. Its head and optimizer are in the model's scope too."""

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        with tf.compat.v1.variable_scope("linear", partitioner=partitioner or _column_partitioner(config)):
            logits = linear_logit_fn_builder(head.logits_dimension, columns or (), sparse_combiner)(features)
            instance = v1_optimizer(*optimizers.linear_choice(optimizer, columns))
            return head.create_estimator_spec(
                features=features, mode=mode, logits=logits, labels=labels, optimizer=instance
            )

    return model_fn


def dnn(head: Head, layers: DeepLayers, optimizer: OptimizerChoice, partitioner: Partitioner | None) -> ModelFn:
    """Return the `model_fn` of a deep model. Its head is in the model's scope too."""

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        instance = v1_optimizer(optimizer, optimizers.V1_DNN_LEARNING_RATE)
        with tf.compat.v1.variable_scope("dnn", partitioner=_layer_partitioner(config)):
            logits = _deep_logits(features, mode, head, layers, partitioner or _column_partitioner(config))
            return head.create_estimator_spec(
                features=features, mode=mode, logits=logits, labels=labels, optimizer=instance
            )

    return model_fn


def combined(
    head: Head, wide: Wide, deep: DeepLayers, deep_optimizer: OptimizerChoice, partitioner: Partitioner | None
) -> ModelFn:
    """Return the `model_fn` of a wide and deep model."""
    check_has_columns(wide, deep)

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        column_partitioner = partitioner or _column_partitioner(config)
        parts = []
        if deep.columns:
            check_has_hidden_layers(deep)
            optimizer = _part_optimizer(deep_optimizer, optimizers.COMBINED_DNN_LEARNING_RATE)
            with tf.compat.v1.variable_scope("dnn", partitioner=_layer_partitioner(config)) as scope:
                logits = _deep_logits(features, mode, head, deep, column_partitioner)
            parts.append(_Part(logits, scope.name, optimizer))
        if wide.columns:
            optimizer = _part_optimizer(wide.optimizer, wide.learning_rate)
            with tf.compat.v1.variable_scope("linear", partitioner=column_partitioner) as scope:
                logit_fn = linear_logit_fn_builder(head.logits_dimension, wide.columns, wide.sparse_combiner)
                logits = logit_fn(features)
                summarize_activations(scope.name, logits)
            parts.append(_Part(logits, scope.name, optimizer))
        logits = functools.reduce(operator.add, [part.logits for part in parts])
        train_op_fn = functools.partial(_train_each_part, parts)
        return head.create_estimator_spec(
            features=features, mode=mode, logits=logits, labels=labels, train_op_fn=train_op_fn
        )

    return model_fn


def _deep_logits(
    features: Tensors, mode: str, head: Head, layers: DeepLayers, column_partitioner: Partitioner
) -> tf.Tensor:
    logit_fn = dnn_logit_fn_builder(
        head.logits_dimension,
        layers.hidden_units or (),
        layers.columns or (),
        layers.activation,
        layers.dropout,
        column_partitioner,
        layers.batch_norm,
    )
    return logit_fn(features, mode)


def _part_optimizer(choice: OptimizerChoice, learning_rate: float) -> tf.compat.v1.train.Optimizer:
    optimizer = v1_optimizer(choice, learning_rate)
    if isinstance(optimizer, tf.compat.v1.train.SyncReplicasOptimizer):
        raise ValueError("A SyncReplicasOptimizer cannot share a step with another. Use a DNN or a Linear estimator.")
    return optimizer


def _train_each_part(parts: Iterable[_Part], loss: tf.Tensor) -> tf.Operation:
    """Return an op that has each optimizer train its own part, and then advances the global step once."""
    ops = [part.optimizer.minimize(loss, var_list=tf.compat.v1.trainable_variables(part.scope)) for part in parts]
    with tf.control_dependencies([tf.group(ops)]):
        return tf.compat.v1.assign_add(tf.compat.v1.train.get_global_step(), 1).op


def _layer_partitioner(config: RunConfig | None) -> Partitioner:
    return _partitioner(config, _LEAST_BYTES_IN_A_LAYER_PART)


def _column_partitioner(config: RunConfig | None) -> Partitioner:
    return _partitioner(config, _LEAST_BYTES_IN_A_COLUMN_PART)


def _partitioner(config: RunConfig | None, least_bytes: int) -> Partitioner:
    """Return a partitioner that gives each parameter server at most one part. With no server, there is one part."""
    servers = config.num_ps_replicas if config else 0
    return tf.compat.v1.min_max_variable_partitioner(servers, min_slice_size=least_bytes)

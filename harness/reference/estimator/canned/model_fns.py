"""The model functions of `tf.estimator`'s canned estimators, which train with Keras optimizers."""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

import tensorflow as tf

from harness.compat.feature_columns import forget_tables_of_other_scopes
from harness.compat.optimizers import is_legacy, minimize, minimize_in_one_step
from harness.compat.types import FeatureColumn, Optimizer, Tensors
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._spec import EstimatorSpec, ModelFn
from harness.reference.estimator.canned import optimizers
from harness.reference.estimator.canned.baseline import baseline_network
from harness.reference.estimator.canned.combined import Wide, check_has_columns, check_has_hidden_layers
from harness.reference.estimator.canned.dnn import DeepLayers, deep_network
from harness.reference.estimator.canned.linear import linear_network
from harness.reference.estimator.canned.network import NetworkOutput, summarize_activations
from harness.reference.estimator.canned.optimizers import OptimizerChoice, is_optimizer_object, keras_optimizer
from harness.reference.estimator.canned.outside_variables import start_missing_slots_afresh, with_outside_variables
from harness.reference.estimator.canned.variables import NameScopeVariables
from harness.reference.estimator.heads.base import Head
from harness.reference.estimator.heads.train_op import replicas_share

LINEAR_SCOPE: Final = "linear/linear_model"


class _Part(NamedTuple):
    """A network, and how it is trained. The rate is for an optimizer that is given by name."""

    output: NetworkOutput
    optimizer: OptimizerChoice
    learning_rate: float | None


def baseline(head: Head, optimizer: OptimizerChoice, weight_column: str | FeatureColumn | None = None) -> ModelFn:
    """Return the `model_fn` of a baseline."""

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        output = baseline_network(features, head.logits_dimension, weight_column, NameScopeVariables())
        parts = [_Part(output, optimizer, optimizers.BASELINE_LEARNING_RATE)]
        return _spec_of_sum(head, features, labels, mode, config, parts)

    return model_fn


def linear(head: Head, columns: Iterable[FeatureColumn], optimizer: OptimizerChoice, sparse_combiner: str) -> ModelFn:
    """Return the `model_fn` of a linear model."""

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        forget_tables_of_other_scopes(columns or ())
        output = linear_network(features, head.logits_dimension, columns, sparse_combiner, LINEAR_SCOPE)
        return _spec(head, features, labels, mode, config, _Part(output, *optimizers.linear_choice(optimizer, columns)))

    return model_fn


def dnn(head: Head, layers: DeepLayers, optimizer: OptimizerChoice) -> ModelFn:
    """Return the `model_fn` of a deep model."""

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        forget_tables_of_other_scopes(layers.columns or ())
        output = deep_network(features, mode, head.logits_dimension, layers)
        return _spec(head, features, labels, mode, config, _Part(output, optimizer, learning_rate=None))

    return model_fn


def combined(head: Head, wide: Wide, deep: DeepLayers, deep_optimizer: OptimizerChoice) -> ModelFn:
    """Return the `model_fn` of a wide and deep model."""
    check_has_columns(wide, deep)

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig | None) -> EstimatorSpec:
        forget_tables_of_other_scopes([*(deep.columns or ()), *(wide.columns or ())])
        units = head.logits_dimension
        parts = []
        if deep.columns:
            check_has_hidden_layers(deep)
            output = deep_network(features, mode, units, deep)
            parts.append(_Part(output, deep_optimizer, optimizers.COMBINED_DNN_LEARNING_RATE))
        if wide.columns:
            output = linear_network(features, units, wide.columns, wide.sparse_combiner, LINEAR_SCOPE)
            summarize_activations("linear", output.logits)
            parts.append(_Part(output, wide.optimizer, wide.learning_rate))
        return _spec_of_sum(head, features, labels, mode, config, parts)

    return model_fn


def _spec(
    head: Head, features: Tensors, labels: Tensors, mode: str, config: RunConfig | None, part: _Part
) -> EstimatorSpec:
    """Return the spec of one network. The head gets the optimizer, so that it can train in its own way."""
    output = part.output
    if mode != ModeKeys.TRAIN:
        return head.create_estimator_spec(features=features, mode=mode, logits=output.logits, labels=labels)
    optimizer = _step_counting_optimizer(part)
    spec = head.create_estimator_spec(
        features=features,
        mode=mode,
        logits=output.logits,
        labels=labels,
        optimizer=optimizer,
        trainable_variables=list(with_outside_variables(output, features).trainable_variables),
        update_ops=list(output.update_ops),
    )
    start_missing_slots_afresh(config)
    return spec._replace(train_op=_advancing_the_step(spec.train_op, optimizer))


def _spec_of_sum(
    head: Head, features: Tensors, labels: Tensors, mode: str, config: RunConfig | None, parts: Sequence[_Part]
) -> EstimatorSpec:
    """Return the spec of networks whose logits are added, and each of which has its own optimizer."""

    def train_op_fn(loss: tf.Tensor) -> tf.Operation:
        loss = replicas_share(loss, lambda: head.loss_reduction)
        trained: list[tf.Variable] = []  # A table that both parts use is trained once, by the first.
        variables_by_part = []
        for part in parts:
            variables_by_part.append(with_outside_variables(part.output, features, trained).trainable_variables)
            trained += variables_by_part[-1]
        first_optimizer = _step_counting_optimizer(parts[0])
        if is_legacy(first_optimizer) and _share_an_optimizer(parts):
            ops = [minimize_in_one_step(first_optimizer, loss, variables_by_part)]
        else:
            other_optimizers = [keras_optimizer(part.optimizer, part.learning_rate) for part in parts[1:]]
            pairs = zip([first_optimizer, *other_optimizers], variables_by_part, strict=True)
            ops = [minimize(optimizer, loss, variables) for optimizer, variables in pairs]
        ops += [op for part in parts for op in part.output.update_ops]
        start_missing_slots_afresh(config)
        return _advancing_the_step(tf.group(ops), first_optimizer)

    logits = functools.reduce(operator.add, [part.output.logits for part in parts])
    return head.create_estimator_spec(
        features=features, mode=mode, logits=logits, labels=labels, train_op_fn=train_op_fn
    )


def _step_counting_optimizer(part: _Part) -> Optimizer:
    """Return the part's optimizer. If it is a legacy one, it counts its steps in the global step."""
    optimizer = keras_optimizer(part.optimizer, part.learning_rate)
    if is_legacy(optimizer):
        optimizer.iterations = tf.compat.v1.train.get_or_create_global_step()
    return optimizer


def _share_an_optimizer(parts: Sequence[_Part]) -> bool:
    """Return whether there are two parts, and both were given the same optimizer object."""
    return len(parts) == 2 and is_optimizer_object(parts[0].optimizer) and parts[0].optimizer is parts[1].optimizer


def _advancing_the_step(train_op: tf.Operation, first_optimizer: Optimizer) -> tf.Operation:
    """Return an op that runs `train_op`, and by which the global step advances once."""
    if is_legacy(first_optimizer):
        return train_op
    global_step = tf.compat.v1.train.get_or_create_global_step()
    with tf.control_dependencies([train_op]):
        return tf.compat.v1.assign_add(global_step, 1).op

"""`canned.dnn_linear_combined`: the model functions of the wide and deep estimators."""

from collections.abc import Iterable

import tensorflow as tf

from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator import EstimatorSpec, Head, RunConfig
from harness.reference.estimator.canned import model_fns, model_fns_v1
from harness.reference.estimator.canned.combined import Wide
from harness.reference.estimator.canned.dnn import Activation, DeepLayers, Partitioner
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.heads import v1

__all__ = ["_dnn_linear_combined_model_fn", "_dnn_linear_combined_model_fn_v2"]


def _dnn_linear_combined_model_fn(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: v1.Head,
    linear_feature_columns: Iterable[FeatureColumn] | None = None,
    linear_optimizer: OptimizerChoice = "Ftrl",
    dnn_feature_columns: Iterable[FeatureColumn] | None = None,
    dnn_optimizer: OptimizerChoice = "Adagrad",
    dnn_hidden_units: Iterable[int] | None = None,
    dnn_activation_fn: Activation = tf.nn.relu,
    dnn_dropout: float | None = None,
    input_layer_partitioner: Partitioner | None = None,
    config: RunConfig | None = None,
    batch_norm: bool = False,
    linear_sparse_combiner: str = "sum",
) -> EstimatorSpec:
    wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
    deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
    model_fn = model_fns_v1.combined(head, wide, deep, dnn_optimizer, input_layer_partitioner)
    return model_fn(features, labels, mode, config)


def _dnn_linear_combined_model_fn_v2(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: Head,
    linear_feature_columns: Iterable[FeatureColumn] | None = None,
    linear_optimizer: OptimizerChoice = "Ftrl",
    dnn_feature_columns: Iterable[FeatureColumn] | None = None,
    dnn_optimizer: OptimizerChoice = "Adagrad",
    dnn_hidden_units: Iterable[int] | None = None,
    dnn_activation_fn: Activation = tf.nn.relu,
    dnn_dropout: float | None = None,
    config: RunConfig | None = None,
    batch_norm: bool = False,
    linear_sparse_combiner: str = "sum",
    loss_reduction: str | None = None,
) -> EstimatorSpec:
    """`loss_reduction` only repeats the head's, which is the one that is read."""
    wide = Wide(linear_feature_columns, linear_optimizer, linear_sparse_combiner)
    deep = DeepLayers(dnn_hidden_units, dnn_feature_columns, dnn_activation_fn, dnn_dropout, batch_norm)
    return model_fns.combined(head, wide, deep, dnn_optimizer)(features, labels, mode, config)

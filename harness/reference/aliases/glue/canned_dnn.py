"""`canned.dnn`: the model functions and logits of the deep estimators."""

from collections.abc import Callable, Iterable

import tensorflow as tf

from harness.compat.types import FeatureColumn, Tensors
from harness.reference._unsupported import refuse
from harness.reference.estimator import EstimatorSpec, Head, RunConfig
from harness.reference.estimator.canned import model_fns, model_fns_v1
from harness.reference.estimator.canned.dnn import Activation, DeepLayers, Partitioner, deep_network
from harness.reference.estimator.canned.network import check_units, summarize_activations
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.heads import v1

__all__ = [
    "_add_hidden_layer_summary",
    "_dnn_model_fn",
    "_dnn_model_fn_builder_v2",
    "dnn_logit_fn_builder_v2",
    "dnn_model_fn_v2",
]


def dnn_logit_fn_builder_v2(
    units: int,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    activation_fn: Activation,
    dropout: float | None,
    batch_norm: bool,
) -> Callable[[Tensors, str], tf.Tensor]:
    """Return a function of `features` and `mode` that builds `tf.estimator`'s deep network, and gives its logits."""
    check_units(units)
    layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    return lambda features, mode: deep_network(features, mode, units, layers).logits


def dnn_model_fn_v2(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: Head,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerChoice = "Adagrad",
    activation_fn: Activation = tf.nn.relu,
    dropout: float | None = None,
    config: RunConfig | None = None,
    use_tpu: bool = False,
    batch_norm: bool = False,
) -> EstimatorSpec:
    """Return the spec of `tf.estimator.DNNEstimator`."""
    _refuse_a_tpu(use_tpu)
    layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    return model_fns.dnn(head, layers, optimizer)(features, labels, mode, config)


def _dnn_model_fn(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: v1.Head,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerChoice = "Adagrad",
    activation_fn: Activation = tf.nn.relu,
    dropout: float | None = None,
    input_layer_partitioner: Partitioner | None = None,
    config: RunConfig | None = None,
    use_tpu: bool = False,
    batch_norm: bool = False,
) -> EstimatorSpec:
    _refuse_a_tpu(use_tpu)
    layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    return model_fns_v1.dnn(head, layers, optimizer, input_layer_partitioner)(features, labels, mode, config)


def _dnn_model_fn_builder_v2(
    units: int,
    hidden_units: Iterable[int],
    feature_columns: Iterable[FeatureColumn],
    activation_fn: Activation,
    dropout: float | None,
    batch_norm: bool,
    features: Tensors,
    mode: str,
) -> tuple[tf.Tensor, list[tf.Variable], list[tf.Operation]]:
    layers = DeepLayers(hidden_units, feature_columns, activation_fn, dropout, batch_norm)
    output = deep_network(features, mode, units, layers)
    return output.logits, list(output.trainable_variables), list(output.update_ops)


def _add_hidden_layer_summary(value: tf.Tensor, tag: str) -> None:
    summarize_activations(tag, value)


def _refuse_a_tpu(use_tpu: bool) -> None:
    if use_tpu:
        refuse("A canned DNN with use_tpu=True", "Pass use_tpu=False, to run on a CPU or a GPU.")

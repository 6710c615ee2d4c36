"""`canned.baseline`: the model functions and logits of the baselines."""

from collections.abc import Callable

import tensorflow as tf

from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator import EstimatorSpec, Head, RunConfig
from harness.reference.estimator.canned import model_fns, model_fns_v1
from harness.reference.estimator.canned.baseline import baseline_network
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.canned.variables import NameScopeVariables, VariableScopeVariables
from harness.reference.estimator.heads import v1

__all__ = ["_baseline_logit_fn_builder", "_baseline_model_fn", "_baseline_model_fn_builder_v2", "_baseline_model_fn_v2"]


def _baseline_logit_fn_builder(
    num_outputs: int, weight_column: str | FeatureColumn | None = None
) -> Callable[[Tensors], tf.Tensor]:
    return lambda features: baseline_network(features, num_outputs, weight_column, VariableScopeVariables()).logits


def _baseline_model_fn_builder_v2(
    features: Tensors, num_outputs: int, weight_column: str | FeatureColumn | None = None
) -> tuple[list[tf.Variable], tf.Tensor]:
    output = baseline_network(features, num_outputs, weight_column, NameScopeVariables())
    return list(output.trainable_variables), output.logits


def _baseline_model_fn(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: v1.Head,
    optimizer: OptimizerChoice,
    weight_column: str | FeatureColumn | None = None,
    config: RunConfig | None = None,
) -> EstimatorSpec:
    return model_fns_v1.baseline(head, optimizer, weight_column)(features, labels, mode, config)


def _baseline_model_fn_v2(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: Head,
    optimizer: OptimizerChoice,
    weight_column: str | FeatureColumn | None = None,
    config: RunConfig | None = None,
    loss_reduction: str | None = None,
) -> EstimatorSpec:
    """`loss_reduction` only repeats the head's, which is the one that is read."""
    return model_fns.baseline(head, optimizer, weight_column)(features, labels, mode, config)

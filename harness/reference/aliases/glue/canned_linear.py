"""`canned.linear`: the model functions and logits of the linear estimators, and `LinearModel`."""

from collections.abc import Callable, Iterable

import tensorflow as tf

from harness.compat.types import FeatureColumn, Nest, Tensors
from harness.reference.estimator import EstimatorSpec, Head, RunConfig
from harness.reference.estimator.canned import model_fns, model_fns_v1
from harness.reference.estimator.canned.dnn import Partitioner
from harness.reference.estimator.canned.linear import WeightedSum, checked_linear_columns, linear_network
from harness.reference.estimator.canned.network import fraction_of_zeros
from harness.reference.estimator.canned.optimizers import OptimizerChoice
from harness.reference.estimator.heads import v1

__all__ = [
    "LinearModel",
    "_compute_fraction_of_zero",
    "_linear_model_fn",
    "_linear_model_fn_builder_v2",
    "_linear_model_fn_v2",
    "_validate_linear_sdca_optimizer_for_linear_classifier",
    "_validate_linear_sdca_optimizer_for_linear_regressor",
    "linear_logit_fn_builder_v2",
]


class LinearModel:
    """A weighted sum of feature columns, to call on features. It is not a Keras model, so it has no `fit`."""

    def __init__(
        self,
        feature_columns: Iterable[FeatureColumn],
        units: int = 1,
        sparse_combiner: str = "sum",
        trainable: bool = True,
        name: str | None = None,
    ) -> None:
        self._columns = checked_linear_columns(feature_columns)
        self._units = units
        self._sparse_combiner = sparse_combiner
        self._trainable = trainable
        self._name = name
        self._sum: WeightedSum | None = None

    def __call__(self, features: Tensors) -> tf.Tensor:
        if self._sum is None:
            name = self._name or _unused_name()
            self._sum = WeightedSum(self._columns, self._units, self._sparse_combiner, name, self._trainable)
        return self._sum(features)

    @property
    def bias(self) -> tf.Variable | None:
        """The bias, or None before the first call."""
        return self._sum and self._sum.bias

    @property
    def variables(self) -> list[tf.Variable]:
        """The columns' weights and then the bias, once the first call has created them."""
        if self._sum is None:
            return []
        return [*self._sum.weights, self._sum.bias]

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        """Those of `variables` that an optimizer should train."""
        if self._sum is None:
            return []
        return self._sum.trainable_variables


def linear_logit_fn_builder_v2(
    units: int, feature_columns: Iterable[FeatureColumn], sparse_combiner: str = "sum"
) -> Callable[[Tensors], tf.Tensor]:
    """Return `linear_logit_fn_builder`'s function, for the feature columns of TensorFlow 2 alone."""
    return lambda features: linear_network(features, units, feature_columns, sparse_combiner, "linear_model").logits


def _linear_model_fn_builder_v2(
    units: int, feature_columns: Iterable[FeatureColumn], sparse_combiner: str = "sum", features: Tensors = None
) -> tuple[tf.Tensor, list[tf.Variable]]:
    output = linear_network(features, units, feature_columns, sparse_combiner, model_fns.LINEAR_SCOPE)
    return output.logits, list(output.trainable_variables)


def _linear_model_fn(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: v1.Head,
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerChoice,
    partitioner: Partitioner | None,
    config: RunConfig | None,
    sparse_combiner: str = "sum",
) -> EstimatorSpec:
    model_fn = model_fns_v1.linear(head, feature_columns, optimizer, sparse_combiner, partitioner)
    return model_fn(features, labels, mode, config)


def _linear_model_fn_v2(
    features: Tensors,
    labels: Tensors,
    mode: str,
    head: Head,
    feature_columns: Iterable[FeatureColumn],
    optimizer: OptimizerChoice,
    config: RunConfig | None,
    sparse_combiner: str = "sum",
) -> EstimatorSpec:
    return model_fns.linear(head, feature_columns, optimizer, sparse_combiner)(features, labels, mode, config)


def _compute_fraction_of_zero(variables: Nest) -> tf.Tensor:
    return fraction_of_zeros(tf.nest.flatten(variables))


def _accept_any_optimizer(*arguments: object, **named_arguments: object) -> None:
    """Upstream checks only the settings that go with a LinearSDCA, and ours refuses to make one."""


_validate_linear_sdca_optimizer_for_linear_classifier = _accept_any_optimizer
_validate_linear_sdca_optimizer_for_linear_regressor = _accept_any_optimizer


def _unused_name() -> str:
    """Return `linear_model`, with a number if the current variable scope already has one."""
    with tf.compat.v1.variable_scope(None, "linear_model", auxiliary_name_scope=False) as scope:
        return scope.name.rpartition("/")[2]

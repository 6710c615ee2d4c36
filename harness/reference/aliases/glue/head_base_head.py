"""The helpers with which libraries write heads of their own."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import KerasMetric, Optimizer, TensorLike, Tensors
from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE as DEFAULT_SERVING_KEY
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import add_loss_summaries as create_estimator_spec_summary
from harness.reference.estimator.heads.base import deferred_metrics as create_eval_metrics_tuple
from harness.reference.estimator.heads.class_labels import all_class_ids, all_classes, classification_output
from harness.reference.estimator.heads.multi_class import checked_class_count as validate_n_classes
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE, check_prediction_keys
from harness.reference.estimator.heads.single_task import check_reduction as validate_loss_reduction
from harness.reference.estimator.heads.task import call_loss_fn
from harness.reference.estimator.heads.task import check_loss_fn as validate_loss_fn_args
from harness.reference.estimator.heads.train_op import TrainOpFn, create_train_op
from harness.reference.estimator.heads.train_op import check_keras_optimizer as validate_v2_optimizer
from harness.reference.estimator.heads.train_op import check_update_ops as validate_update_ops
from harness.reference.estimator.heads.train_op import checked_variables as validate_trainable_variables

__all__ = [
    "CLASSIFY_SERVING_KEY",
    "DEFAULT_SERVING_KEY",
    "PREDICT_SERVING_KEY",
    "REGRESS_SERVING_KEY",
    "all_class_ids",
    "all_classes",
    "call_loss_fn",
    "check_dense_labels_match_logits_and_reshape",
    "check_label_range",
    "check_logits_final_dim",
    "check_prediction_keys",
    "classification_output",
    "create_estimator_spec_summary",
    "create_estimator_spec_train_op",
    "create_eval_metrics_tuple",
    "get_weights_and_check_match_logits",
    "update_metric_with_broadcast_weights",
    "validate_loss_fn_args",
    "validate_loss_reduction",
    "validate_n_classes",
    "validate_trainable_variables",
    "validate_update_ops",
    "validate_v2_optimizer",
]

CLASSIFY_SERVING_KEY = "classification"
PREDICT_SERVING_KEY = "predict"
REGRESS_SERVING_KEY = "regression"


def check_logits_final_dim(logits: TensorLike, expected_logits_dimension: int) -> tf.Tensor:
    """Return the logits as float32, checked to have a batch axis and a last axis of this size."""
    return checks.checked_logits(logits, expected_logits_dimension)


def check_dense_labels_match_logits_and_reshape(
    labels: TensorLike, logits: TensorLike, expected_labels_dimension: int
) -> tf.Tensor:
    """Return the labels in the shape of the logits, but for a last axis of this size."""
    return checks.checked_labels(labels, logits, expected_labels_dimension)


def check_label_range(labels: TensorLike, n_classes: int, message: str | None = None) -> tf.Tensor:
    """Return the labels, checked to be from 0 to `n_classes - 1`. `message` replaces the error's wording."""
    return checks.checked_label_range(labels, n_classes, message)


def get_weights_and_check_match_logits(
    features: Tensors,
    weight_column: str | FeatureColumn | None,
    logits: TensorLike,
    allow_per_logit_weights: bool = False,
) -> TensorLike:
    """Return a weight for each example, or for each logit if that is allowed, or just 1 if there is no column."""
    logits = tf.convert_to_tensor(logits)
    if not allow_per_logit_weights:
        return checks.checked_weights(features, weight_column, logits, 1)
    return checks.checked_weights(features, weight_column, logits, tf.shape(logits)[-1])


def update_metric_with_broadcast_weights(
    eval_metric: KerasMetric, values: TensorLike, weights: TensorLike | None
) -> None:
    """Add values to a mean, with weights that broadcast to them."""
    values = tf.cast(values, tf.float32)
    if weights is not None:
        weights = tf.broadcast_to(weights, tf.shape(values))
    eval_metric.update_state(values=values, sample_weight=weights)


def create_estimator_spec_train_op(
    head_name: str | None,
    optimizer: Optimizer | None = None,
    trainable_variables: Sequence[tf.Variable] | None = None,
    train_op_fn: TrainOpFn | None = None,
    update_ops: Sequence[tf.Operation] | None = None,
    regularized_training_loss: tf.Tensor | None = None,
    loss_reduction: str = SUM_OVER_BATCH_SIZE,
) -> tf.Operation:
    """Return a head's train op. It does not depend on `head_name`."""
    return create_train_op(
        regularized_training_loss, optimizer, trainable_variables, train_op_fn, update_ops, lambda: loss_reduction
    )

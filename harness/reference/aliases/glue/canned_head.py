"""The v1 heads, and the helpers with which libraries write more of them."""

import tensorflow as tf

from harness.compat.types import TensorLike
from harness.reference.aliases.glue import head_base_head as helpers
from harness.reference.estimator._types import MetricPair
from harness.reference.estimator.heads import v1
from harness.reference.estimator.heads.base import summary_key as _summary_key
from harness.reference.estimator.heads.v1.base import LossSpec
from harness.reference.estimator.heads.v1.binary import BinaryHead as _BinaryLogisticHeadWithSigmoidCrossEntropyLoss
from harness.reference.estimator.heads.v1.binary import accuracy_at, precision_at, recall_at
from harness.reference.estimator.heads.v1.binary import majority_share as _accuracy_baseline
from harness.reference.estimator.heads.v1.multi_class import (
    MultiClassHead as _MultiClassHeadWithSoftmaxCrossEntropyLoss,
)
from harness.reference.estimator.heads.v1.regression import RegressionHead as _RegressionHeadWithMeanSquaredErrorLoss
from harness.reference.estimator.heads.v1.single_task import with_update_ops as _append_update_ops

__all__ = [
    "_CLASSIFY_SERVING_KEY",
    "_DEFAULT_SERVING_KEY",
    "_PREDICT_SERVING_KEY",
    "_REGRESS_SERVING_KEY",
    "LossSpec",
    "_BinaryLogisticHeadWithSigmoidCrossEntropyLoss",
    "_Head",
    "_MultiClassHeadWithSoftmaxCrossEntropyLoss",
    "_RegressionHeadWithMeanSquaredErrorLoss",
    "_accuracy_at_threshold",
    "_accuracy_baseline",
    "_all_class_ids",
    "_all_classes",
    "_append_update_ops",
    "_assert_range",
    "_auc",
    "_binary_logistic_head_with_sigmoid_cross_entropy_loss",
    "_binary_logistic_or_multi_class_head",
    "_call_loss_fn",
    "_check_dense_labels_match_logits_and_reshape",
    "_check_logits_final_dim",
    "_classification_output",
    "_create_eval_metrics_tuple",
    "_get_weights_and_check_match_logits",
    "_indicator_labels_mean",
    "_multi_class_head_with_softmax_cross_entropy_loss",
    "_precision_at_threshold",
    "_predictions_mean",
    "_recall_at_threshold",
    "_regression_head",
    "_summary_key",
    "_validate_loss_fn_args",
    "_validate_n_classes",
]

_Head = v1.Head
_binary_logistic_head_with_sigmoid_cross_entropy_loss = v1.binary_head
_binary_logistic_or_multi_class_head = v1.classifier_head
_multi_class_head_with_softmax_cross_entropy_loss = v1.multi_class_head
_regression_head = v1.regression_head

_CLASSIFY_SERVING_KEY = helpers.CLASSIFY_SERVING_KEY
_DEFAULT_SERVING_KEY = helpers.DEFAULT_SERVING_KEY
_PREDICT_SERVING_KEY = helpers.PREDICT_SERVING_KEY
_REGRESS_SERVING_KEY = helpers.REGRESS_SERVING_KEY

_all_class_ids = helpers.all_class_ids
_all_classes = helpers.all_classes
_assert_range = helpers.check_label_range
_call_loss_fn = helpers.call_loss_fn
_check_dense_labels_match_logits_and_reshape = helpers.check_dense_labels_match_logits_and_reshape
_check_logits_final_dim = helpers.check_logits_final_dim
_classification_output = helpers.classification_output
_create_eval_metrics_tuple = helpers.create_eval_metrics_tuple
_get_weights_and_check_match_logits = helpers.get_weights_and_check_match_logits
_validate_loss_fn_args = helpers.validate_loss_fn_args
_validate_n_classes = helpers.validate_n_classes

_accuracy_at_threshold = accuracy_at
_precision_at_threshold = precision_at
_recall_at_threshold = recall_at


def _indicator_labels_mean(labels: tf.Tensor, weights: TensorLike | None = None, name: str | None = None) -> MetricPair:
    return tf.compat.v1.metrics.mean(labels, weights, name=name)


def _predictions_mean(predictions: tf.Tensor, weights: TensorLike | None = None, name: str | None = None) -> MetricPair:
    return tf.compat.v1.metrics.mean(predictions, weights, name=name)


def _auc(
    labels: tf.Tensor,
    predictions: tf.Tensor,
    weights: TensorLike | None = None,
    curve: str = "ROC",
    name: str | None = None,
) -> MetricPair:
    return tf.compat.v1.metrics.auc(labels, tf.cast(predictions, tf.float32), weights, curve=curve, name=name)

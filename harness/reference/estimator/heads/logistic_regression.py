"""The head that predicts a share."""

import tensorflow as tf

from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.heads.regression import RegressionHead
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE


class LogisticRegressionHead(RegressionHead):
    """A head that predicts a number from 0 to 1, with sigmoid cross-entropy.

    Args:
        weight_column, loss_reduction, name: As for RegressionHead, whose errors it also raises.
    """

    def __init__(
        self,
        weight_column: str | FeatureColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        name: str | None = None,
    ) -> None:
        refuse_overrides(self, "_logistic_loss")
        super().__init__(1, weight_column, loss_reduction, inverse_link_fn=tf.sigmoid, name=name)

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(checks.checked_label_range(labels, 2), logits)

"""The head that predicts counts."""

import tensorflow as tf

from harness.reference.estimator._types import FeatureColumn
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.heads.regression import RegressionHead
from harness.reference.estimator.heads.single_task import SUM_OVER_BATCH_SIZE


class PoissonRegressionHead(RegressionHead):
    """A head that predicts counts, with the Poisson loss. The logits are the log of the rate.

    Args:
        label_dimension, weight_column, loss_reduction, name: As for RegressionHead, whose errors it also raises.
        compute_full_loss: Whether the loss includes the term that depends only on the labels.
    """

    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: str | FeatureColumn | None = None,
        loss_reduction: str = SUM_OVER_BATCH_SIZE,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        refuse_overrides(self, "_poisson_loss")
        super().__init__(label_dimension, weight_column, loss_reduction, inverse_link_fn=tf.exp, name=name)
        self._compute_full_loss = compute_full_loss

    def _default_losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_poisson_loss(labels, logits, self._compute_full_loss)

"""The helpers of upstream's `model_fn` module."""

from harness.reference.estimator._estimator import check_model_fn as verify_model_fn_args

__all__ = ["AVERAGE_LOSS_METRIC_KEY", "LOSS_METRIC_KEY", "verify_model_fn_args"]

LOSS_METRIC_KEY = "loss"
AVERAGE_LOSS_METRIC_KEY = "average_loss"

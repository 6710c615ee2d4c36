"""The accuracy, precision and recall of yes-or-no decisions, such as whether a probability is above a threshold."""

from collections.abc import Sequence

import tensorflow as tf

from harness.reference.estimator.heads.base import Metrics
from harness.reference.estimator.heads.single_task import Batch, MetricArguments
from harness.reference.estimator.metrics.streaming import Mean


def checked_thresholds(thresholds: Sequence[float] | None) -> tuple[float, ...]:
    """Return the thresholds, or raise ValueError if one is not between 0 and 1."""
    thresholds = tuple(thresholds or ())
    if not all(0 < threshold < 1 for threshold in thresholds):
        raise ValueError(f"thresholds is {list(thresholds)}. Give probabilities between 0 and 1.")
    return thresholds


def threshold_suffix(threshold: float) -> str:
    """Return what is added to the name of a metric that is measured at `threshold`."""
    return f"/positive_threshold_{threshold:g}"


def decision_metrics(suffix: str = "") -> Metrics:
    """Return the three metrics, new, with a suffix on their names."""
    return {f"{name}{suffix}": Mean() for name in ("accuracy", "precision", "recall")}


def decision_arguments(decisions: tf.Tensor, batch: Batch, suffix: str = "") -> MetricArguments:
    """Return the arguments that add a batch's decisions to `decision_metrics`."""
    predicted = tf.cast(decisions, tf.float32)
    labels = tf.cast(batch.labels, tf.float32)
    actual = tf.cast(labels > 0, tf.float32)
    weights = batch.weights
    # Precision is the mean of `actual` where `predicted` is 1, and recall the reverse.
    return {
        f"accuracy{suffix}": (tf.equal(predicted, labels), weights),
        f"precision{suffix}": (actual, weights * predicted),
        f"recall{suffix}": (predicted, weights * actual),
    }

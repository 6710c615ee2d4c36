"""The network that ignores its features, and learns only a bias."""

import tensorflow as tf

from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator.canned.columns import checked_features
from harness.reference.estimator.canned.network import NetworkOutput
from harness.reference.estimator.canned.variables import Variables


def baseline_network(
    features: Tensors, units: int, weight_column: str | FeatureColumn | None, variables: Variables
) -> NetworkOutput:
    """Return the same logits for each example. The features only tell how many examples there are.

    Raises:
        ValueError: There is no feature but the weights, which may be one number for the whole batch.
    """
    weight_name = getattr(weight_column, "key", weight_column)
    sizes = [tf.shape(feature)[0] for name, feature in checked_features(features).items() if name != weight_name]
    if not sizes:
        raise ValueError("A baseline has no feature from which to count the examples. Give it at least one.")
    batch_size, *other_sizes = sizes
    message = "The features differ in their count of examples."
    checks = [tf.compat.v1.assert_equal(batch_size, size, message=message) for size in other_sizes]
    with variables.scope("baseline"):
        bias = variables.create("bias", [units], tf.zeros_initializer())
        with tf.control_dependencies(checks):
            logits = tf.multiply(bias, tf.ones([batch_size, units]))
    return NetworkOutput(logits, variables.trainable)

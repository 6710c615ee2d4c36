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
        ValueError: There is no feature.
    """
    weight_name = getattr(weight_column, "key", weight_column)
    features = checked_features(features)
    # The weights count the examples only if nothing else does, as one weight may stand for the whole batch.
    counted = [feature for name, feature in features.items() if name != weight_name] or features.values()
    sizes = [tf.shape(feature)[0] for feature in counted]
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

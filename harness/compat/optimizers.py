"""Keras optimizers in a v1 graph."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.compat.keras import backend_variable, keras_major


def is_keras_optimizer(value: Any) -> bool:
    return keras_major(value) is not None and hasattr(value, "apply_gradients")


def apply_gradients(optimizer: Any, gradients: Sequence[Any], variables: Sequence[Any]) -> tf.Operation:
    """An op for one step. Only the legacy optimizers give one; the others act as if they ran eagerly."""
    pairs = [
        (gradient, variable) for gradient, variable in zip(gradients, variables, strict=True) if gradient is not None
    ]
    if not pairs:
        raise ValueError("The loss depends on none of the trainable variables. Pass the variables that it uses.")
    if hasattr(optimizer, "get_updates"):
        return optimizer.apply_gradients(pairs)
    optimizer.build([variable for _, variable in pairs])

    @tf.function(autograph=False)
    def step() -> tf.Tensor:
        optimizer.apply_gradients(pairs)
        return tf.constant(True)

    return step().op


def minimize(optimizer: Any, loss: tf.Tensor, variables: Sequence[Any]) -> tf.Operation:
    if hasattr(optimizer, "get_updates"):
        return optimizer.get_updates(loss, list(variables))[0]
    return apply_gradients(optimizer, tf.gradients(loss, list(map(backend_variable, variables))), variables)

"""Keras optimizers in a v1 graph."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.keras import backend_variable, keras_major
from harness.compat.types import KerasVariable, Optimizer, TensorLike


def is_keras_optimizer(value: object) -> bool:
    """Return whether `value` is an optimizer of either Keras."""
    return keras_major(value) is not None and hasattr(value, "apply_gradients")


def apply_gradients(
    optimizer: Optimizer, gradients: Sequence[TensorLike | None], variables: Sequence[KerasVariable]
) -> tf.Operation:
    """Return an op that applies the gradients once.

    Only the legacy optimizers give such an op. The others act as if they ran eagerly, so they run in a `tf.function`.

    Raises:
        ValueError: Every gradient is None.
    """
    pairs = [
        (gradient, variable) for gradient, variable in zip(gradients, variables, strict=True) if gradient is not None
    ]
    if not pairs:
        raise ValueError("The loss depends on none of the trainable variables. Pass the variables that it uses.")
    if _is_legacy(optimizer):
        return optimizer.apply_gradients(pairs)
    optimizer.build([variable for _, variable in pairs])

    @tf.function(autograph=False)
    def step() -> tf.Tensor:
        optimizer.apply_gradients(pairs)
        return tf.constant(True)

    return step().op


def minimize(optimizer: Optimizer, loss: tf.Tensor, variables: Sequence[KerasVariable]) -> tf.Operation:
    """Return an op that takes one step to lower `loss`."""
    if _is_legacy(optimizer):
        return optimizer.get_updates(loss, list(variables))[0]
    gradients = tf.gradients(loss, [backend_variable(variable) for variable in variables])
    return apply_gradients(optimizer, gradients, variables)


def _is_legacy(optimizer: Optimizer) -> bool:
    return hasattr(optimizer, "get_updates")

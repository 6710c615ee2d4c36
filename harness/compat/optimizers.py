"""Keras optimizers in a v1 graph."""

import copy
import weakref
from collections.abc import Sequence

import tensorflow as tf

from harness.compat.keras import backend_variable, keras_major, keras_of
from harness.compat.types import KerasVariable, Optimizer, TensorLike

_unused_copies: weakref.WeakKeyDictionary[Optimizer, Optimizer] = weakref.WeakKeyDictionary()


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
    if is_legacy(optimizer):
        return optimizer.apply_gradients(pairs)
    optimizer.build([variable for _, variable in pairs])

    @tf.function(autograph=False)
    def step() -> tf.Tensor:
        optimizer.apply_gradients(pairs)
        return tf.constant(True)

    return step().op


def minimize(optimizer: Optimizer, loss: tf.Tensor, variables: Sequence[KerasVariable]) -> tf.Operation:
    """Return an op that takes one step to lower `loss`."""
    if is_legacy(optimizer):
        return optimizer.get_updates(loss, list(variables))[0]
    gradients = tf.gradients(loss, [backend_variable(variable) for variable in variables])
    return apply_gradients(optimizer, gradients, variables)


def for_current_graph(optimizer: Optimizer) -> Optimizer:
    """Return the optimizer if the current graph can have its variables, and otherwise a new one with its settings."""
    if is_legacy(optimizer):  # It creates its variables when it is first used, and its settings become variables too.
        if optimizer in _unused_copies:
            return copy.deepcopy(_unused_copies[optimizer])
        _unused_copies[optimizer] = copy.deepcopy(optimizer)
        return optimizer
    if not hasattr(backend_variable(optimizer.iterations).handle, "numpy"):  # It was made for this graph.
        return optimizer
    with tf.__internal__.eager_context.eager_mode():
        config = optimizer.get_config()
    return type(optimizer).from_config(config)


def is_legacy(optimizer: Optimizer) -> bool:
    """Return whether a Keras optimizer is one of `keras.optimizers.legacy`, which were made for v1 graphs."""
    return hasattr(optimizer, "get_updates")


def as_legacy(optimizer: Optimizer) -> Optimizer:
    """Return the legacy counterpart of a newer optimizer of Keras 2.

    Raises:
        ValueError: It is from Keras 3, or a graph is being built, in which its settings cannot be read.
    """
    if keras_major(optimizer) != 2 or not tf.executing_eagerly():
        name = type(optimizer).__name__
        raise ValueError(f"This {name} is not a legacy optimizer. Use tf.keras.optimizers.legacy.{name}, of tf-keras.")
    return keras_of(optimizer).__internal__.optimizers.convert_to_legacy_optimizer(optimizer)

"""`canned.optimizers`: from a name, an optimizer or a function, to an optimizer."""

import tensorflow as tf

from harness.compat.optimizers import as_legacy, is_legacy
from harness.compat.types import Optimizer
from harness.reference.estimator.canned.optimizers import (
    OptimizerChoice,
    is_optimizer_object,
    keras_optimizer,
    v1_optimizer,
)

__all__ = ["get_optimizer_instance", "get_optimizer_instance_v2"]


def get_optimizer_instance(opt: OptimizerChoice, learning_rate: float | None = None) -> tf.compat.v1.train.Optimizer:
    """Return the optimizer of `tf.compat.v1.train` that `opt` stands for."""
    return v1_optimizer(opt, learning_rate)


def get_optimizer_instance_v2(opt: OptimizerChoice, learning_rate: float | None = None) -> Optimizer:
    """Return the legacy Keras optimizer that `opt` stands for. Callers go on to make it count in the global step.

    Raises:
        ValueError: `opt` is no Keras optimizer, or it is a newer one that cannot be converted, as in a graph.
    """
    optimizer = opt
    if not is_optimizer_object(opt):
        optimizer = keras_optimizer(opt, learning_rate)
    if is_legacy(optimizer):
        return optimizer
    return as_legacy(optimizer)

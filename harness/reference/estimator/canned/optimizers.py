"""The optimizer that a canned estimator's `optimizer` argument stands for."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat.keras import load_keras
from harness.compat.optimizers import for_current_graph, is_keras_optimizer
from harness.compat.types import FeatureColumn, Optimizer

OptimizerChoice: TypeAlias = str | Optimizer | Callable[[], Optimizer]
"""The name of an optimizer, an optimizer, or a function that returns one."""

BASELINE_LEARNING_RATE: Final = 0.3
LINEAR_LEARNING_RATE: Final = 0.2
V1_DNN_LEARNING_RATE: Final = 0.05
COMBINED_LINEAR_LEARNING_RATE: Final = 0.005
COMBINED_DNN_LEARNING_RATE: Final = 0.001


class _ClassNames(NamedTuple):
    """What an optimizer is called in `keras.optimizers`, and in `tf.compat.v1.train`."""

    keras: str
    v1: str


_CLASS_NAMES: Final = {
    "Adagrad": _ClassNames("Adagrad", "AdagradOptimizer"),
    "Adam": _ClassNames("Adam", "AdamOptimizer"),
    "Ftrl": _ClassNames("Ftrl", "FtrlOptimizer"),
    "RMSProp": _ClassNames("RMSprop", "RMSPropOptimizer"),
    "SGD": _ClassNames("SGD", "GradientDescentOptimizer"),
}


def keras_optimizer(choice: OptimizerChoice, learning_rate: float | None = None) -> Optimizer:
    """Return a Keras optimizer for the current graph. One that belongs to another graph is copied.

    Args:
        choice: A name, an optimizer of either Keras, or a function that returns one.
        learning_rate: The rate of an optimizer that is given by name. By default it is Keras's.

    Raises:
        ValueError: The name is unknown, or the object is not a Keras optimizer.
    """
    if isinstance(choice, str):
        optimizer_class = _keras_class(choice)
        if learning_rate:
            return optimizer_class(learning_rate=learning_rate)
        return optimizer_class()
    if is_optimizer_object(choice):
        return for_current_graph(choice)
    optimizer = _called(choice)
    if not is_keras_optimizer(optimizer):
        raise ValueError(f"{optimizer!r} is not a Keras optimizer. Give one, or use tf.compat.v1.estimator.")
    return optimizer


def v1_optimizer(choice: OptimizerChoice, learning_rate: float | None = None) -> tf.compat.v1.train.Optimizer:
    """Return an optimizer of `tf.compat.v1.train`.

    Args:
        choice: A name, an optimizer, or a function that returns one.
        learning_rate: The rate of an optimizer that is given by name.

    Raises:
        ValueError: The name is unknown or has no rate, or the object is not such an optimizer.
    """
    if isinstance(choice, str):
        optimizer_class = getattr(tf.compat.v1.train, _class_names(choice).v1)
        if not learning_rate:
            raise ValueError(f"The optimizer {choice!r} has no learning rate. Give one with the name.")
        return optimizer_class(learning_rate)
    optimizer = _called(choice)
    if not isinstance(optimizer, tf.compat.v1.train.Optimizer):
        raise ValueError(f"{optimizer!r} is not from tf.compat.v1.train. Give such an optimizer, or use tf.estimator.")
    return optimizer


def is_optimizer_object(choice: OptimizerChoice) -> bool:
    """Return whether the choice is a Keras optimizer itself, and not a name, a class or a function."""
    return is_keras_optimizer(choice) and not callable(choice)


def linear_choice(choice: OptimizerChoice | None, columns: Iterable[FeatureColumn]) -> tuple[OptimizerChoice, float]:
    """Return a linear estimator's optimizer, and its rate if it is a name. None stands for Ftrl at a fitting rate."""
    if choice:
        return choice, LINEAR_LEARNING_RATE
    return "Ftrl", rate_for_columns(LINEAR_LEARNING_RATE, len(list(columns)))


def rate_for_columns(highest_rate: float, column_count: int) -> float:
    """Return the learning rate of a linear model, which falls once it has very many columns."""
    return min(highest_rate, 1 / math.sqrt(column_count))


def _called(choice: OptimizerChoice) -> Optimizer:
    if callable(choice):
        return choice()
    return choice


def _class_names(name: str) -> _ClassNames:
    if name not in _CLASS_NAMES:
        raise ValueError(f"{name!r} is not the name of an optimizer. Use one of {', '.join(_CLASS_NAMES)}.")
    return _CLASS_NAMES[name]


def _keras_class(name: str) -> Callable[..., Optimizer]:
    """Return the legacy optimizer of Keras 2, whose state is the one in upstream's checkpoints, if it is installed."""
    class_name = _class_names(name).keras
    if keras_2 := load_keras(2):
        return getattr(keras_2.optimizers.legacy, class_name)
    warnings.warn(
        f"tf-keras is not installed, so {name!r} means the optimizer of Keras 3. It cannot resume from a checkpoint "
        "that was written with Keras 2. Install the tf-keras that is numbered like your TensorFlow.",
        stacklevel=2,
    )
    return getattr(tf.keras.optimizers, class_name)

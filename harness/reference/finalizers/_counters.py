"""Metrics that count examples and batches.

A metric derives from a class of one Keras, so each Keras gets its own pair of classes when they are first asked for.
"""

import functools
from types import ModuleType

import numpy as np
import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.types import KerasMetric, Nest


class _Counter:
    """What the counters add to Keras's `Sum`."""

    def __init__(self, name: str, dtype: tf.DType | str | None) -> None:
        if isinstance(dtype, tf.DType):  # Keras 3 puts it in the config as it is.
            dtype = dtype.name
        super().__init__(name=name, dtype=dtype)  # type: ignore[call-arg]

    @classmethod
    def for_keras(cls, keras: ModuleType) -> type[KerasMetric]:
        """Return this counter's class for the models of `keras`, where that is not the Keras that `tf.keras` means."""
        classes = counter_classes(keras.metrics.Sum)
        if cls.__module__ != __package__:
            raise TypeError(f"{cls.__name__} is a subclass. Derive it from the class that for_keras returns.")
        return classes[cls.__name__]


@functools.cache
def counter_classes(sum_class: type[KerasMetric]) -> dict[str, type[KerasMetric]]:
    """Return the counters that derive from `sum_class`, the `Sum` of one Keras, by name."""

    class NumExamplesCounter(_Counter, sum_class):
        """A Keras metric that counts examples: the length of the first axis of the first label. Weights do not count.

        Args:
            name: The name of its result.
            dtype: The dtype of the count.
        """

        def __init__(self, name: str = "num_examples", dtype: tf.DType | str | None = tf.int64) -> None:
            super().__init__(name, dtype)

        @not_converted
        def update_state(self, y_true: Nest, y_pred: Nest = None, sample_weight: Nest = None) -> Nest:
            """Count a batch's examples. Raises ValueError unless `y_true` is a tensor, an array or a nest of them."""
            return super().update_state(_batch_size(y_true))

    class NumBatchesCounter(_Counter, sum_class):
        """A Keras metric that counts batches, whatever their sizes and weights.

        Args:
            name: The name of its result.
            dtype: The dtype of the count.
        """

        def __init__(self, name: str = "num_batches", dtype: tf.DType | str | None = tf.int64) -> None:
            super().__init__(name, dtype)

        @not_converted
        def update_state(self, y_true: Nest, y_pred: Nest = None, sample_weight: Nest = None) -> Nest:
            """Count one batch."""
            return super().update_state(1)

    classes = {counter.__name__: counter for counter in (NumExamplesCounter, NumBatchesCounter)}
    for name, counter in classes.items():  # Keras stores these in a saved model, to find the class again.
        counter.__module__, counter.__qualname__ = __package__, name
    return classes


def _batch_size(labels: Nest) -> tf.Tensor:
    leaves = tf.nest.flatten(labels)
    for leaf in leaves:
        if not (tf.is_tensor(leaf) or isinstance(leaf, np.ndarray)):
            raise ValueError(
                f"The labels hold a {type(leaf).__name__}, and a list of those could be one batch or several outputs. "
                "Give NumExamplesCounter tensors or NumPy arrays."
            )
    if not leaves or leaves[0].shape == ():
        raise ValueError("The labels have no batch axis. Give NumExamplesCounter one label for each example.")
    return tf.shape(leaves[0])[0]

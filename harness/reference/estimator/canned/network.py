"""What the canned networks share: their output, and their summaries."""

from collections.abc import Sequence
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.types import TensorLike


@dataclass(frozen=True)
class NetworkOutput:
    """The logits of a batch, and what a training step has to change.

    Attributes:
        update_ops: Ops to run at each step beside the optimizer's, such as batch normalization's.
    """

    logits: tf.Tensor
    trainable_variables: Sequence[tf.Variable]
    update_ops: Sequence[tf.Operation] = ()


def check_units(units: int) -> None:
    """Raise ValueError unless `units` is one count of logits."""
    if not isinstance(units, int):
        raise ValueError(f"units is {units!r}. Give the count of logits as an int, such as head.logits_dimension.")


def fraction_of_zeros(tensors: Sequence[TensorLike]) -> tf.Tensor:
    """Return the share of all the tensors' elements that are zero. It is NaN if they have none."""
    size = tf.add_n([tf.size(tensor, tf.int64) for tensor in tensors])
    nonzero = tf.add_n([tf.math.count_nonzero(tensor) for tensor in tensors])
    return tf.cast((size - nonzero) / size, tf.float32)


def summarize_activations(tag: str, activations: tf.Tensor) -> None:
    """Add the summaries of a layer's output."""
    tf.compat.v1.summary.scalar(f"{tag}/fraction_of_zero_values", fraction_of_zeros([activations]))
    tf.compat.v1.summary.histogram(f"{tag}/activation", activations)

"""Candidates whose numbers are no longer finite. They are named, and they stop none of the others."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from harness.compat.types import Nest, Tensors

_train = tf.compat.v1.train


class Contender(NamedTuple):
    """A new ensemble of the round.

    Attributes:
        loss: Its AdaNet loss at this step.
        average_loss: The moving average of that, by which the winner is chosen.
        weights: The trainable variables of the ensemble and of its new members.
    """

    name: str
    loss: tf.Tensor
    average_loss: tf.Variable
    weights: Sequence[tf.Variable]


class DivergenceWatch(tf.compat.v1.train.SessionRunHook):
    """Warns once of each contender that diverges. `has_fallback` is whether there is a previous ensemble."""

    def __init__(self, contenders: Sequence[Contender], has_fallback: bool) -> None:
        self._names = [contender.name for contender in contenders]
        self._losses = _train.SessionRunArgs(tf.stack([contender.loss for contender in contenders]))
        self._checked_averages = [_nan_if_weights_diverged(contender) for contender in contenders]
        self._has_fallback = has_fallback
        self._diverged: set[str] = set()

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return self._losses

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._warn_of_new(run_values.results)

    def before_save(self, session: tf.compat.v1.Session) -> None:
        """Rule out the contenders that the last update has ruined, which no loss has shown yet.

        Raises:
            NanLossDuringTrainingError: No ensemble is left, so the checkpoint could only push out a sound one.
        """
        averages = session.run(self._checked_averages)
        self._warn_of_new(averages)
        if not self._has_fallback and not any(map(math.isfinite, averages)):
            raise _train.NanLossDuringTrainingError

    def _warn_of_new(self, losses: Sequence[float]) -> None:
        for name, loss in zip(self._names, losses, strict=True):
            if not math.isfinite(loss) and name not in self._diverged:
                self._diverged.add(name)
                warnings.warn(
                    f"The candidate {name!r} has diverged: its loss or a weight is NaN or infinite, so it cannot win. "
                    "Lower its learning rate, or check its input.",
                    stacklevel=1,
                )


def _nan_if_weights_diverged(contender: Contender) -> tf.Tensor:
    """Return the contender's average loss, after setting it to NaN if a weight has diverged."""
    are_sound = [tf.constant(True)]
    for weight in contender.weights:
        if weight.dtype.is_floating:
            with tf.device(weight.device):
                are_sound.append(tf.reduce_all(_is_sound(weight.read_value())))
    average = contender.average_loss
    return tf.identity(average.assign(nan_if(~tf.reduce_all(are_sound), average.read_value())))


def _is_sound(values: tf.Tensor) -> tf.Tensor:
    """Return where the values are neither NaN nor infinity. Minus infinity is how a class is masked."""
    return values < math.inf


def usable_logits(logits: Tensors) -> tuple[Tensors, tf.Tensor]:
    """Return the logits with 0 for each that has diverged, and whether any has.

    Metrics such as AUC raise on a NaN, which would end the evaluation of every candidate.
    """
    tensors = [tf.convert_to_tensor(tensor) for tensor in tf.nest.flatten(logits)]
    are_sound = [_is_sound(tensor) for tensor in tensors]
    usable = [tf.where(sound, tensor, tf.zeros_like(tensor)) for sound, tensor in zip(are_sound, tensors, strict=True)]
    has_diverged = ~tf.reduce_all([tf.reduce_all(sound) for sound in are_sound])
    return tf.nest.pack_sequence_as(logits, usable), has_diverged


def nan_if(condition: tf.Tensor, values: Nest) -> Nest:
    """Return `values`, whose floating-point tensors are NaN when the scalar `condition` holds."""

    def replaced(value: object) -> object:
        if isinstance(value, tf.Tensor) and value.dtype.is_floating:
            return tf.where(condition, tf.constant(math.nan, value.dtype), value)
        return value

    return tf.nest.map_structure(replaced, values)


def of_finite_values(summary: tf.Tensor) -> tf.Tensor:
    """Return a summary that a diverged candidate can write too. TensorFlow's histogram raises on a NaN."""
    if summary.op.type != "HistogramSummary" or not summary.op.inputs[1].dtype.is_floating:
        return summary
    tag, values = summary.op.inputs
    values = tf.reshape(values, [-1])
    return tf.raw_ops.HistogramSummary(tag=tag, values=tf.boolean_mask(values, tf.math.is_finite(values)))

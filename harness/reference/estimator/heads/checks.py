"""Checks on logits, labels and weights: at once where the shapes are known, and otherwise when the graph runs."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.graphs import NumericColumn, column_values
from harness.compat.types import TensorLike, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._types import FeatureColumn


def checked_logits(logits: TensorLike, dimension: int) -> tf.Tensor:
    """Return the logits as float32. Their shape must be [batch, ..., dimension], and `dimension` may be a tensor."""
    problem = f"The logits must have the shape [batch, ..., {dimension}], and have"
    with tf.name_scope("logits") as scope:
        logits = tf.cast(logits, tf.float32)
        known_dimension = tf.get_static_value(dimension)
        if logits.shape.rank in (0, 1) or not logits.shape[-1:].is_compatible_with([known_dimension]):
            raise ValueError(f"{problem} {logits.shape}. Give the last layer head.logits_dimension units.")
        if known_dimension is not None and logits.shape[-1:].is_fully_defined():
            return logits
        shape = tf.shape(logits)
        fits = (tf.size(shape) > 1) & tf.reduce_all(tf.equal(shape[-1:], tf.cast(dimension, tf.int32)))
        return _asserting(logits, fits, problem, shape, name=scope)


def shaped_like_logits(role: str, values: TensorLike, logits: tf.Tensor, widths: Sequence[int]) -> tf.Tensor:
    """Return `values` with the shape of the logits but for the last axis, which is added if it is absent.

    That axis must have one of the `widths`. `role` names the values in errors.
    """
    if values is None or isinstance(values, tf.SparseTensor | tf.RaggedTensor):
        raise ValueError(f"The {role} are {values!r}. Have the input_fn give a dense tensor.")
    values = tf.convert_to_tensor(values)
    if logits.shape.rank is not None and values.shape.rank == logits.shape.rank - 1:
        values = tf.expand_dims(values, -1)
    problem = f"The {role} must have the shape of the logits, with a last axis of {' or '.join(map(str, widths))}:"
    allowed_shapes = [logits.shape[:-1].concatenate([width]) for width in widths]
    if not any(values.shape.is_compatible_with(shape) for shape in allowed_shapes):
        raise ValueError(f"{problem} they have {values.shape}, and the logits {logits.shape}.")
    if values.shape.is_fully_defined() and logits.shape.is_fully_defined():
        return values

    values_shape = tf.shape(values)
    logits_shape = tf.shape(logits)
    same_rank = tf.equal(tf.size(values_shape), tf.size(logits_shape))
    same_batch = same_rank & tf.reduce_all(tf.equal(values_shape[:-1], logits_shape[:-1]))
    fits = same_batch & tf.reduce_any(tf.equal(values_shape[-1], widths))
    return _asserting(values, fits, problem, values_shape, logits_shape)


def checked_weights(
    features: Tensors | None, column: str | FeatureColumn | None, logits: tf.Tensor, label_dimension: int
) -> TensorLike:
    """Return a float32 weight for each example or for each number in its label, or just 1 if there is no column."""
    if column is None:
        return 1.0
    if isinstance(column, str):
        key = column
    elif isinstance(column, NumericColumn):
        key = column.key
    else:
        raise TypeError(f"weight_column is {column!r}. Give a feature's name, or a numeric column.")
    features = features or {}
    if key not in features:
        raise ValueError(f"The weight column {key!r} is not among the features {list(features)}. Add it.")
    weights = features[key] if isinstance(column, str) else column_values(column, features)
    weights = shaped_like_logits("weights", weights, logits, list({1, label_dimension}))
    if not (weights.dtype.is_floating or weights.dtype.is_integer):
        raise ValueError(f"The weight column {key!r} holds {weights.dtype.name}. Give numbers.")
    return tf.cast(weights, tf.float32)


def checked_label_range(labels: tf.Tensor, class_count: int) -> tf.Tensor:
    """Return the labels, each of which must be from 0 to `class_count - 1`."""
    problem = f"Each label must be from 0 to {class_count - 1}, or in the label_vocabulary if there is one:"
    numbers = tf.cast(labels, tf.float64)  # The highest id need not fit in the labels' own dtype.
    in_range = tf.reduce_all((numbers >= 0) & (numbers <= tf.cast(class_count - 1, tf.float64)))
    return _asserting(labels, in_range, problem, labels)


def check_mode_is_train(mode: str) -> None:
    """Raise ValueError for a mode that, being neither of the other two, is not training either."""
    if mode != ModeKeys.TRAIN:
        raise ValueError(f"{mode!r} is not a mode. Pass on the one that the model_fn was given.")


def _asserting(
    value: tf.Tensor, condition: tf.Tensor, problem: str, *evidence: tf.Tensor, name: str | None = None
) -> tf.Tensor:
    """Return `value`, made to fail with the problem and the evidence unless `condition` holds."""
    if tf.executing_eagerly():
        if not condition:
            raise ValueError(" ".join(map(str, [problem, *evidence])))
        return value
    assertion = tf.raw_ops.Assert(condition=condition, data=[problem, *evidence], summarize=10)
    with tf.control_dependencies([assertion]):
        return tf.identity(value, name)

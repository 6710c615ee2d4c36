"""Checks on logits, labels and weights.

A wrong dtype, or a shape of logits or labels that is known to be wrong, is a ValueError. So is any other fault when
run eagerly; in a graph, it is an InvalidArgumentError when the graph runs.
"""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from harness.compat.types import TensorLike, Tensors
from harness.compat.weight_columns import dense_column_values, is_dense_column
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


def checked_labels(labels: TensorLike, logits: TensorLike, dimension: int) -> tf.Tensor:
    """Return the labels with the shape of the logits but for a last axis of `dimension`, added if it is absent."""
    logits = tf.convert_to_tensor(logits)
    labels = shaped_like_logits("labels", labels, logits, [dimension])
    same_batch = labels.shape[:-1].is_compatible_with(logits.shape[:-1])
    if not same_batch or not labels.shape[-1:].is_compatible_with([tf.get_static_value(dimension)]):
        raise ValueError(
            f"The labels must have the shape of the logits, with a last axis of {dimension}. "
            f"Their shapes are {labels.shape} and {logits.shape}."
        )
    return labels


def shaped_like_logits(role: str, values: TensorLike, logits: TensorLike, widths: Sequence[TensorLike]) -> tf.Tensor:
    """Return `values` with the shape of the logits but for the last axis, which is added if it is absent.

    That axis must have one of the `widths`, which are numbers or tensors. `role` names the values in errors.
    """
    values = _dense(role, values)
    logits = tf.convert_to_tensor(logits)
    if logits.shape.rank is not None and values.shape.rank == logits.shape.rank - 1:
        values = tf.expand_dims(values, -1)
    allowed_shapes = [logits.shape[:-1].concatenate([tf.get_static_value(width)]) for width in widths]
    if values.shape.is_fully_defined() and values.shape in allowed_shapes:
        return values

    values_shape = tf.shape(values)
    logits_shape = tf.shape(logits)
    same_rank = tf.equal(tf.size(values_shape), tf.size(logits_shape))
    same_batch = tf.raw_ops.Equal(x=values_shape[:-1], y=logits_shape[:-1], incompatible_shape_error=False)
    fits = same_rank & tf.reduce_all(same_batch) & tf.reduce_any(tf.equal(values_shape[-1:, None], widths))
    allowed_widths = " or ".join(dict.fromkeys(map(str, widths)))
    problem = f"The {role} must have the shape of the logits, with a last axis of {allowed_widths}. Their shapes are"
    return _asserting(values, fits, problem, values_shape, logits_shape)


def checked_weights(
    features: Tensors | None, column: str | FeatureColumn | None, logits: tf.Tensor, label_dimension: TensorLike
) -> TensorLike:
    """Return a float32 weight for each example or for each number in its label, or just 1 if there is no column."""
    if column is None:
        return 1.0
    weights = _column_of_weights(features or {}, column)
    if not (weights.dtype.is_floating or weights.dtype.is_integer):
        raise ValueError(f"The weight column {column!r} holds {weights.dtype.name}. Give numbers.")
    return tf.cast(shaped_like_logits("weights", weights, logits, [1, label_dimension]), tf.float32)


def checked_label_range(labels: TensorLike, class_count: int, problem: str | None = None) -> tf.Tensor:
    """Return the labels, each of which must be from 0 to `class_count - 1`. `problem` words the error."""
    problem = problem or f"Each label must be from 0 to {class_count - 1}, or in the label_vocabulary if there is one:"
    numbers = tf.cast(labels, tf.float64)  # The highest id need not fit in the labels' own dtype.
    in_range = tf.reduce_all((numbers >= 0) & (numbers <= tf.cast(class_count - 1, tf.float64)))
    return _asserting(labels, in_range, problem, labels)


def check_mode_is_train(mode: str) -> None:
    """Raise ValueError for a mode that, being neither of the other two, is not training either."""
    if mode != ModeKeys.TRAIN:
        raise ValueError(f"{mode!r} is not a mode. Pass on the one that the model_fn was given.")


def _column_of_weights(features: Mapping[str, TensorLike], column: str | FeatureColumn) -> tf.Tensor:
    if is_dense_column(column):
        return dense_column_values(column, features)
    if not isinstance(column, str):
        raise TypeError(f"weight_column is {column!r}. Give a feature's name, or a numeric column.")
    if column not in features:
        raise ValueError(f"The weight column {column!r} is not among the features {list(features)}. Add it.")
    weights = _dense("weights", features[column])
    if weights.shape.rank is None:  # A vector may yet turn up, when it is too late to add its last axis.
        return tf.cond(tf.equal(tf.rank(weights), 1), lambda: tf.expand_dims(weights, -1), lambda: weights)
    return weights


def _dense(role: str, values: TensorLike) -> tf.Tensor:
    if values is None or isinstance(values, tf.SparseTensor | tf.compat.v1.SparseTensorValue | tf.RaggedTensor):
        raise ValueError(f"The {role} are {values!r}. Have the input_fn give a dense tensor.")
    return tf.convert_to_tensor(values)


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

"""Checks on logits, labels and weights: at once where the shapes are known, and otherwise when the graph runs."""

from typing import Any

import tensorflow as tf

from harness.compat.graphs import NumericColumn, column_values


def checked_logits(logits: Any, dimension: int) -> tf.Tensor:
    logits = tf.cast(logits, tf.float32)
    problem = f"The logits must have the shape [batch, ..., {dimension}], and have"
    if logits.shape.rank is not None and (logits.shape.rank < 2 or logits.shape[-1] not in (None, dimension)):
        raise ValueError(f"{problem} {logits.shape}. Give the last layer head.logits_dimension units.")
    if logits.shape.rank is not None and logits.shape[-1] is not None:
        return logits
    shape = tf.shape(logits)
    return _provided(logits, (tf.size(shape) > 1) & tf.equal(shape[-1], dimension), problem, shape)


def like_logits(role: str, values: Any, logits: tf.Tensor, *widths: int) -> tf.Tensor:
    """`values` with the shape of the logits but for a last axis of one of `widths`, which is added if it is absent."""
    if values is None or isinstance(values, tf.SparseTensor | tf.RaggedTensor):
        raise ValueError(f"The {role} are {values!r}. Have the input_fn give a dense tensor.")
    values = tf.convert_to_tensor(values)
    if logits.shape.rank is not None and values.shape.rank == logits.shape.rank - 1:
        values = tf.expand_dims(values, -1)
    problem = f"The {role} must have the shape of the logits, with a last axis of {' or '.join(map(str, widths))}:"
    if not any(values.shape.is_compatible_with(logits.shape[:-1] + [width]) for width in widths):  # noqa: RUF005
        raise ValueError(f"{problem} they have {values.shape}, and the logits {logits.shape}.")
    if values.shape.is_fully_defined() and logits.shape.is_fully_defined():
        return values
    own, model = tf.shape(values), tf.shape(logits)
    fits = tf.equal(tf.size(own), tf.size(model)) & tf.reduce_all(tf.equal(own[:-1], model[:-1]))
    return _provided(values, fits & tf.reduce_any(tf.equal(own[-1], widths)), problem, own, model)


def weights_of(features: Any, column: Any, logits: tf.Tensor, *widths: int) -> tf.Tensor | None:
    if column is None:
        return None
    if not isinstance(column, str | NumericColumn):
        raise TypeError(f"weight_column is {column!r}. Give a feature's name, or a numeric column.")
    key = column if isinstance(column, str) else column.key
    if key not in (features or {}):
        raise ValueError(f"The weight column {key!r} is not among the features {list(features or {})}. Add it.")
    weights = features[key] if isinstance(column, str) else column_values(column, features)
    weights = like_logits("weights", weights, logits, *widths)
    if not (weights.dtype.is_floating or weights.dtype.is_integer):
        raise ValueError(f"The weight column {key!r} holds {weights.dtype.name}. Give numbers.")
    return tf.cast(weights, tf.float32)


def within_classes(labels: tf.Tensor, count: int) -> tf.Tensor:
    problem = f"Each label must be from 0 to {count - 1}, or in the label_vocabulary if there is one:"
    return _provided(labels, tf.reduce_all((labels >= 0) & (labels <= count - 1)), problem, labels)


def _provided(value: tf.Tensor, condition: tf.Tensor, problem: str, *evidence: tf.Tensor) -> tf.Tensor:
    if tf.executing_eagerly():
        if not condition:
            raise ValueError(" ".join(map(str, [problem, *evidence])))
        return value
    with tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=[problem, *evidence], summarize=10)]):
        return tf.identity(value)

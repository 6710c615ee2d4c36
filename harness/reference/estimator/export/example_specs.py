"""Specs for parsing a `tf.Example` that holds features, a label and perhaps a weight."""

from collections.abc import Iterable

import tensorflow as tf

from harness.compat.graphs import NumericColumn, parse_example_spec
from harness.compat.types import TensorLike
from harness.reference.estimator._types import FeatureColumn, ParsedFeature


def classifier_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: tf.DType = tf.int64,
    label_default: TensorLike | None = None,
    weight_column: str | FeatureColumn | None = None,
) -> dict[str, ParsedFeature]:
    """Return the `features` argument of `tf.io.parse_example` for examples whose label is one class.

    The arguments and errors are those of `regressor_parse_example_spec`.
    """
    return regressor_parse_example_spec(feature_columns, label_key, label_dtype, label_default, 1, weight_column)


def regressor_parse_example_spec(
    feature_columns: Iterable[FeatureColumn],
    label_key: str,
    label_dtype: tf.DType = tf.float32,
    label_default: TensorLike | None = None,
    label_dimension: int = 1,
    weight_column: str | FeatureColumn | None = None,
) -> dict[str, ParsedFeature]:
    """Return the `features` argument of `tf.io.parse_example` for examples whose label is one or more numbers.

    Args:
        feature_columns: The model's columns.
        label_key: The label's name in the examples.
        label_dtype: The label's type.
        label_default: The label of an example that has none. Without it, such an example is an error.
        label_dimension: The count of numbers in each label.
        weight_column: The name or the numeric column of each example's weight.

    Raises:
        ValueError: One name has two roles, or `weight_column` is not numeric.
    """
    spec = parse_example_spec(list(feature_columns))
    label_and_weight = [(label_key, tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default))]
    if isinstance(weight_column, str):
        weight_column = tf.feature_column.numeric_column(weight_column)
    if weight_column is not None:
        if not isinstance(weight_column, NumericColumn):
            raise ValueError(f"weight_column is {weight_column!r}. Give a feature's name, or a numeric column.")
        label_and_weight += weight_column.parse_example_spec.items()
    for key, feature in label_and_weight:
        if key in spec:
            raise ValueError(f"{key!r} has two roles among the features, the label and the weight. Give it one.")
        spec[key] = feature
    return spec

"""Specs for parsing a `tf.Example` that holds features, a label and perhaps a weight."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from harness.compat.graphs import NumericColumn


def classifier_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: Any = tf.int64,
    label_default: Any = None,
    weight_column: Any = None,
) -> dict[str, Any]:
    return regressor_parse_example_spec(feature_columns, label_key, label_dtype, label_default, 1, weight_column)


def regressor_parse_example_spec(
    feature_columns: Iterable[Any],
    label_key: str,
    label_dtype: Any = tf.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Any = None,
) -> dict[str, Any]:
    spec = tf.feature_column.make_parse_example_spec(feature_columns)
    added = [(label_key, tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default))]
    if weight_column is not None:
        column = tf.feature_column.numeric_column(weight_column) if isinstance(weight_column, str) else weight_column
        if not isinstance(column, NumericColumn):
            raise ValueError(f"weight_column is {column!r}. Give a feature's name, or a numeric column.")
        added += column.parse_example_spec.items()
    for key, feature in added:
        if key in spec:
            raise ValueError(f"{key!r} has two roles among the features, the label and the weight. Give it one.")
        spec[key] = feature
    return spec

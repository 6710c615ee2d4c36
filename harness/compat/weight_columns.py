"""Feature columns that give a head its weights. TensorFlow has two generations of them, and both are private."""

import tensorflow as tf
from tensorflow.python.feature_column import feature_column, feature_column_v2

from harness.compat.types import FeatureColumn, Tensors


def is_dense_column(value: object) -> bool:
    """Return whether `value` is a feature column that gives a dense tensor, such as a numeric one."""
    return isinstance(value, feature_column_v2.DenseColumn | feature_column._DenseColumn)


def dense_column_values(column: FeatureColumn, features: Tensors) -> tf.Tensor:
    """Return what a dense feature column makes of `features`."""
    if isinstance(column, feature_column._DenseColumn):
        return column._get_dense_tensor(feature_column._LazyBuilder(features))
    return column.get_dense_tensor(feature_column_v2.FeatureTransformationCache(features), None)

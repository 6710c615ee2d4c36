"""The classes behind `tf.feature_column`, which are private."""

from collections.abc import Sequence

import tensorflow as tf
from tensorflow.python.feature_column import feature_column, feature_column_v2

from harness.compat.types import FeatureColumn, Tensors

CategoricalColumn = feature_column_v2.CategoricalColumn
DenseColumn = feature_column_v2.DenseColumn
TransformationCache = feature_column_v2.FeatureTransformationCache


def is_v2_column(column: FeatureColumn) -> bool:
    """Return whether `column` is of TensorFlow 2's kind, and is made only from columns of that kind."""
    return feature_column_v2.is_feature_column_v2([column])


def is_trainable_shared_embedding(column: FeatureColumn) -> bool:
    """Return whether `column` is from `tf.feature_column.shared_embeddings`, and asks to be trained."""
    is_shared = isinstance(column, feature_column_v2.SharedEmbeddingColumn)
    return is_shared and column.shared_embedding_column_creator._trainable


def v1_linear_model(
    features: Tensors, columns: Sequence[FeatureColumn], units: int, sparse_combiner: str
) -> tuple[tf.Tensor, list[tf.Variable], list[tf.Variable]]:
    """Return the logits, weights and parts of the bias of TensorFlow 1's linear model.

    The public `linear_model` does the same, but numbers the name scope, which is in the names that clients fetch.
    """
    model = feature_column._LinearModel(columns, units, sparse_combiner, name="linear_model")
    logits = model(features)
    variables = model.cols_to_vars()
    bias_parts = variables.pop("bias")
    return logits, tf.nest.flatten(list(variables.values())), bias_parts

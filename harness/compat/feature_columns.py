"""The classes behind `tf.feature_column`, which are private."""

from collections.abc import Iterable, Sequence

import tensorflow as tf
from tensorflow.python.feature_column import feature_column, feature_column_v2

from harness.compat.types import FeatureColumn, Tensors

CategoricalColumn = feature_column_v2.CategoricalColumn
DenseColumn = feature_column_v2.DenseColumn
TransformationCache = feature_column_v2.FeatureTransformationCache
_TABLE_NAMES = ("shared_table_names",)  # A key that is no string keeps a collection out of meta graphs.


def is_v2_column(column: FeatureColumn) -> bool:
    """Return whether `column` is of TensorFlow 2's kind, and is made only from columns of that kind."""
    return feature_column_v2.is_feature_column_v2([column])


def forget_tables_of_other_scopes(columns: Iterable[FeatureColumn]) -> None:
    """Have shared embeddings make a new table, if the one that they have for this graph is from another variable scope.

    They keep one table for each graph, which every candidate of a search would otherwise train.
    """
    graph_key = tf.compat.v1.get_default_graph()._graph_key
    scope = tf.compat.v1.get_variable_scope().name
    for column in columns:
        if isinstance(column, feature_column_v2.SharedEmbeddingColumn):
            tables = column.shared_embedding_column_creator._embedding_weights
            if scope and graph_key in tables and not tables[graph_key].name.startswith(f"{scope}/"):
                del tables[graph_key]
            tf.compat.v1.add_to_collection(_TABLE_NAMES, f"{scope}/{column.shared_embedding_column_creator._name}")


def is_shared_table(variable_name: str) -> bool:
    """Return whether the variable is the table of columns that `forget_tables_of_other_scopes` was given."""
    return variable_name in tf.compat.v1.get_collection(_TABLE_NAMES)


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

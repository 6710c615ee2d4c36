"""The linear network: a weighted sum of feature columns, plus a bias."""

from collections.abc import Callable, Iterable, Sequence

import tensorflow as tf

from harness.compat.feature_columns import (
    CategoricalColumn,
    DenseColumn,
    TransformationCache,
    is_v2_column,
    v1_linear_model,
)
from harness.compat.types import FeatureColumn, Tensors
from harness.reference.estimator.canned.columns import (
    ColumnState,
    check_batch_sizes,
    checked_columns,
    checked_features,
    dense_tensor,
)
from harness.reference.estimator.canned.network import NetworkOutput, fraction_of_zeros
from harness.reference.estimator.canned.variables import VariableScopeVariables, parts_of, scope_name


class WeightedSum:
    """A linear model. It creates its variables at once, in the variable scope `name`, and they start at zero.

    Attributes:
        weights: The variables of the columns, in the order of the columns' names.
        bias: One number for each unit.
        trainable_variables: Those of both that an optimizer should train.
    """

    def __init__(
        self, columns: Iterable[FeatureColumn], units: int, sparse_combiner: str, name: str, trainable: bool = True
    ) -> None:
        self._columns = checked_linear_columns(columns)
        self._sparse_combiner = sparse_combiner
        self._name = name
        variables = VariableScopeVariables()
        self._state = ColumnState(variables, trainable)
        zeros = tf.compat.v1.zeros_initializer()
        with variables.scope(name):
            for column in self._columns:
                with variables.column_scope(column):
                    column.create_state(self._state)
                    self._state.create_variable(column, "weights", (_width(column), units), initializer=zeros)
            self.weights = list(variables.created)
            self.bias = variables.create("bias_weights", [units], zeros, trainable=trainable)
        self.trainable_variables = variables.trainable

    def __call__(self, features: Tensors) -> tf.Tensor:
        """Return the logits."""
        cache = TransformationCache(checked_features(features))
        # Clients fetch the logits from upstream's exports by a name that has the scope three times.
        with tf.name_scope("/".join([self._name] * 3)):
            terms = [self._term(column, cache) for column in self._columns]
            check_batch_sizes(self._columns, terms)
            return tf.nn.bias_add(tf.add_n(terms, name="weighted_sum_no_bias"), self.bias, name="weighted_sum")

    def _term(self, column: FeatureColumn, cache: TransformationCache) -> tf.Tensor:
        """Return what one column adds to the logits."""
        weights = self._state.get_variable(column, "weights")
        with tf.name_scope(scope_name(column.name)):
            if not isinstance(column, CategoricalColumn):
                return tf.matmul(dense_tensor(column, cache, self._state), weights)
            ids, id_weights = column.get_sparse_tensors(cache, self._state)
            if id_weights is not None:
                id_weights = _one_row_an_example(id_weights)
            ids = _one_row_an_example(ids)
            return tf.nn.safe_embedding_lookup_sparse(weights, ids, id_weights, self._sparse_combiner)


def linear_network(
    features: Tensors, units: int, columns: Iterable[FeatureColumn], sparse_combiner: str, name: str
) -> NetworkOutput:
    """Return the output of a new linear model, and add its summaries."""
    model = WeightedSum(columns, units, sparse_combiner, name)
    logits = model(features)
    _summarize(model.weights, parts_of(model.bias))
    return NetworkOutput(logits, model.trainable_variables)


def linear_logit_fn_builder(
    units: int, feature_columns: Iterable[FeatureColumn], sparse_combiner: str = "sum"
) -> Callable[[Tensors], tf.Tensor]:
    """Return a function of `features` that builds a linear model in the current variable scope, and gives its logits.

    Args:
        units: The count of logits.
        feature_columns: Dense or categorical columns, of TensorFlow 1 or 2.
        sparse_combiner: How the weights of an example's several categories become one: `sum`, `mean` or `sqrtn`.
    """
    columns = list(feature_columns)

    def linear_logit_fn(features: Tensors) -> tf.Tensor:
        if all(map(is_v2_column, columns)):
            return linear_network(features, units, columns, sparse_combiner, "linear_model").logits
        logits, weights, bias_parts = v1_linear_model(checked_features(features), columns, units, sparse_combiner)
        _summarize(weights, bias_parts)
        return logits

    return linear_logit_fn


def checked_linear_columns(columns: Iterable[FeatureColumn]) -> list[FeatureColumn]:
    """Return the columns in the order of their names, or raise ValueError if a linear model cannot take them."""
    columns = checked_columns(columns)
    for column in columns:
        if not isinstance(column, DenseColumn | CategoricalColumn):
            raise ValueError(f"The column {column.name!r} is neither dense nor categorical. Leave it out.")
    return columns


def _summarize(weights: Sequence[tf.Variable], bias_parts: Sequence[tf.Variable]) -> None:
    bias = tf.concat(list(bias_parts), axis=0)
    if bias.shape == [1]:
        tf.compat.v1.summary.scalar("bias", bias[0])
    else:
        tf.compat.v1.summary.histogram("bias", bias)
    tf.compat.v1.summary.scalar("fraction_of_zero_weights", fraction_of_zeros(weights))


def _width(column: FeatureColumn) -> int:
    """Return how many weights a column needs for each unit."""
    if isinstance(column, CategoricalColumn):
        return column.num_buckets
    return column.variable_shape.num_elements()


def _one_row_an_example(values: tf.SparseTensor) -> tf.SparseTensor:
    if values.shape.rank == 2:
        return values
    return tf.sparse.reshape(values, [tf.shape(values)[0], -1])

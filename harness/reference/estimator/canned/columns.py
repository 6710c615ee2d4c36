"""Feature columns: their checks, their state, and the tensors that they make of the features."""

import collections
from collections.abc import Iterable, Mapping, Sequence

import tensorflow as tf

from harness.compat.feature_columns import DenseColumn, TransformationCache, is_v2_column
from harness.compat.types import FeatureColumn, Tensors, Trackable
from harness.reference._arguments import parameter_names
from harness.reference.estimator.canned.variables import Initializer, Variables, scope_name


class ColumnState:
    """The variables and tables of feature columns. Columns call these methods, and know it as their state manager."""

    def __init__(self, variables: Variables, trainable: bool = True) -> None:
        self._variables = variables
        self._trainable = trainable  # TF-Hub's columns read it by this name.
        self._column_variables: dict[tuple[FeatureColumn, str], tf.Variable] = {}
        self._resources: dict[tuple[FeatureColumn, object], Trackable] = {}

    def create_variable(
        self,
        feature_column: FeatureColumn,
        name: str,
        shape: Sequence[int],
        dtype: tf.DType | None = None,
        trainable: bool = True,
        use_resource: bool = True,
        initializer: Initializer | None = None,
    ) -> tf.Variable:
        """Create a variable of a column, and return it. It is always a resource variable."""
        if isinstance(initializer, type):
            initializer = initializer()
        initializer = initializer or tf.compat.v1.glorot_uniform_initializer()
        variable = self._variables.create(name, shape, initializer, dtype or tf.float32, trainable and self._trainable)
        self._column_variables[feature_column, name] = variable
        return variable

    def get_variable(self, feature_column: FeatureColumn, name: str) -> tf.Variable:
        """Return a variable that the column has created."""
        return self._column_variables[feature_column, name]

    def add_resource(self, feature_column: FeatureColumn, name: object, resource: Trackable) -> None:
        """Keep a column's table or layer. A layer's variables are trained with the network's."""
        self._resources[feature_column, name] = resource
        self._variables.created += getattr(resource, "trainable_variables", [])

    def has_resource(self, feature_column: FeatureColumn, name: object) -> bool:
        """Return whether the column has added a resource of that name."""
        return (feature_column, name) in self._resources

    def get_resource(self, feature_column: FeatureColumn, name: object) -> Trackable:
        """Return a resource that the column has added."""
        return self._resources[feature_column, name]


def checked_features(features: Tensors) -> dict[str, Tensors]:
    """Return the features as a dict, or raise ValueError if they have no names."""
    if not isinstance(features, Mapping):
        raise ValueError(f"The features are a {type(features).__name__}. Give a dict of tensors by name.")
    return dict(features)


def checked_columns(columns: Iterable[FeatureColumn] | None) -> list[FeatureColumn]:
    """Return the columns in the order of their names, which is the order of a network's inputs.

    Raises:
        ValueError: There is none, one is not a feature column of TensorFlow 2, or two have the same name.
    """
    columns = list(columns or ())
    if not columns:
        raise ValueError("There are no feature columns. Give a list of at least one.")
    for column in columns:
        if not is_v2_column(column):
            raise ValueError(
                f"{column!r} is not a feature column of TensorFlow 2. Give a list of columns from tf.feature_column, "
                "or use tf.compat.v1.estimator for those of TensorFlow 1."
            )
    name, count = collections.Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} feature columns are named {name!r}. Drop one, or give it a copy of the feature.")
    return sorted(columns, key=lambda column: column.name)


def dense_tensor(
    column: FeatureColumn, cache: TransformationCache, state: ColumnState, training: bool | None = None
) -> tf.Tensor:
    """Return a dense column's values, with one row for each example."""
    if "training" in parameter_names(column.get_dense_tensor):
        values = column.get_dense_tensor(cache, state, training=training)
    else:
        values = column.get_dense_tensor(cache, state)
    return tf.reshape(values, [tf.shape(values)[0], column.variable_shape.num_elements()])


def input_layer(
    features: Tensors, columns: Iterable[FeatureColumn] | None, variables: Variables, training: bool
) -> tf.Tensor:
    """Return the values of dense columns, side by side.

    Raises:
        ValueError: A column is not dense, or the features differ in their count of examples.
    """
    columns = checked_columns(columns)
    state = ColumnState(variables)
    for column in columns:
        if not isinstance(column, DenseColumn):
            raise ValueError(f"The column {column.name!r} is not dense. Wrap it in an embedding or indicator column.")
        with variables.scope("input_layer"), variables.column_scope(column):
            column.create_state(state)
    cache = TransformationCache(checked_features(features))
    with tf.name_scope("input_layer"):
        blocks = []
        for column in columns:
            with tf.name_scope(scope_name(column.name)):
                blocks.append(dense_tensor(column, cache, state, training))
        check_batch_sizes(columns, blocks)
        return tf.concat(blocks, axis=-1)


def check_batch_sizes(columns: Sequence[FeatureColumn], tensors: Sequence[tf.Tensor]) -> None:
    """Raise ValueError if the shapes of the columns' tensors already show different counts of examples."""
    sizes = {column.name: tensor.shape[:1].num_elements() for column, tensor in zip(columns, tensors, strict=True)}
    known_sizes = {name: size for name, size in sizes.items() if size is not None}
    if len(set(known_sizes.values())) > 1:
        raise ValueError(f"The columns have different batch sizes: {known_sizes}. Give each feature a row an example.")

"""The variables of a network, and the two ways in which upstream's checkpoints name them."""

import abc
import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import FeatureColumn

Initializer: TypeAlias = Callable[..., tf.Tensor]
"""A function of a shape and a `dtype` that returns a variable's first value."""


class Variables(abc.ABC):
    """Creates a network's variables, and keeps a list of them.

    Attributes:
        created: The variables so far. A partitioned one is there as its parts.
    """

    def __init__(self) -> None:
        self.created: list[tf.Variable] = []

    @property
    def trainable(self) -> list[tf.Variable]:
        """Those of `created` that an optimizer should train."""
        return [variable for variable in self.created if variable.trainable]

    @abc.abstractmethod
    def scope(self, name: str) -> contextlib.AbstractContextManager[object]:
        """Return a context that puts `name` before the names of variables and ops. It may be entered again."""

    @abc.abstractmethod
    def column_scope(self, column: FeatureColumn) -> contextlib.AbstractContextManager[object]:
        """Return the scope for the variables of a feature column."""

    @abc.abstractmethod
    def summary_tag(self, layer: str) -> str:
        """Return the name of a layer's summaries."""

    @abc.abstractmethod
    def create(
        self,
        name: str,
        shape: Sequence[int],
        initializer: Initializer,
        dtype: tf.DType = tf.float32,
        trainable: bool = True,
    ) -> tf.Variable:
        """Return a variable of the current scope."""

    def create_statistic(self, name: str, shape: Sequence[int], initializer: Initializer) -> tf.Variable:
        """Return a variable that is updated by assignment, and so is neither trained nor partitioned.

        Each replica of a strategy updates its own, and a checkpoint has their mean.
        """
        with tf.variable_creator_scope(_averaged_over_replicas):
            return self.create(name, shape, initializer, trainable=False)


class NameScopeVariables(Variables):
    """Variables that take their names from name scopes, as those of Keras 2 layers do."""

    def scope(self, name: str) -> contextlib.AbstractContextManager[object]:
        return _exact_name_scope(name)

    def column_scope(self, column: FeatureColumn) -> contextlib.AbstractContextManager[object]:
        return self.scope("/".join(map(scope_name, column.name.split("/"))))

    def summary_tag(self, layer: str) -> str:
        return layer

    def create(
        self,
        name: str,
        shape: Sequence[int],
        initializer: Initializer,
        dtype: tf.DType = tf.float32,
        trainable: bool = True,
    ) -> tf.Variable:
        first_value = functools.partial(initializer, shape, dtype=dtype)
        variable = tf.Variable(first_value, trainable, name=name, dtype=dtype)
        self.created.append(variable)
        return variable


class VariableScopeVariables(Variables):
    """Variables from `get_variable`, which the variable scope around them may partition or reuse."""

    @contextlib.contextmanager
    def scope(self, name: str) -> Iterator[None]:
        with tf.compat.v1.variable_scope(name, auxiliary_name_scope=False), _exact_name_scope(name):
            yield

    def column_scope(self, column: FeatureColumn) -> contextlib.AbstractContextManager[object]:
        return self.scope(scope_name(column.name))

    def summary_tag(self, layer: str) -> str:
        return f"{tf.compat.v1.get_variable_scope().name or 'dnn'}/{layer}"

    def create(
        self,
        name: str,
        shape: Sequence[int],
        initializer: Initializer,
        dtype: tf.DType = tf.float32,
        trainable: bool = True,
    ) -> tf.Variable:
        variable = tf.compat.v1.get_variable(name, shape, dtype, initializer, trainable=trainable, use_resource=True)
        self.created += parts_of(variable)
        return variable

    def create_statistic(self, name: str, shape: Sequence[int], initializer: Initializer) -> tf.Variable:
        current_scope = tf.compat.v1.get_variable_scope()
        with tf.compat.v1.variable_scope(current_scope, auxiliary_name_scope=False) as copy_of_scope:
            copy_of_scope.set_partitioner(None)
            return super().create_statistic(name, shape, initializer)


def parts_of(variable: tf.Variable) -> list[tf.Variable]:
    """Return the parts of a partitioned variable, or else the variable itself."""
    if isinstance(variable, tf.Variable):
        return [variable]
    return list(variable)


def scope_name(text: str) -> str:
    """Return `text`, with `_` in the place of each character that a scope's name cannot have."""
    return re.sub(r"[^A-Za-z0-9_.\-]", "_", text)


def _averaged_over_replicas(create: Callable[..., tf.Variable], **arguments: object) -> tf.Variable:
    arguments.update(synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.MEAN)
    return create(**arguments)


def _exact_name_scope(name: str) -> contextlib.AbstractContextManager[object]:
    """Return the name scope of that name under the current one. The last slash stops TensorFlow from numbering it."""
    return tf.name_scope(f"{tf.get_current_name_scope()}/{name}/".lstrip("/"))

"""The private parts of distribution strategies and of their variables."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import tensorflow as tf
from tensorflow.python.distribute import collective_all_reduce_strategy, parameter_server_strategy, ps_values, values
from tensorflow.python.training import training_util

from harness.compat.keras import keras_3_variable_class, load_keras
from harness.compat.types import KerasVariable, Nest

Strategy: TypeAlias = tf.distribute.Strategy
"""A strategy of `tf.distribute`, or of `tf.compat.v1.distribute`."""


def is_strategy(value: object) -> bool:
    """Return whether `value` is a strategy of either version."""
    return isinstance(value, tf.compat.v2.distribute.Strategy | tf.compat.v1.distribute.Strategy)


def is_multi_worker_mirrored(strategy: Strategy) -> bool:
    """Return whether it is a MultiWorkerMirroredStrategy, under any of that class's three names."""
    return isinstance(strategy.extended, collective_all_reduce_strategy.CollectiveAllReduceExtended)


def uses_parameter_servers(strategy: Strategy) -> bool:
    """Return whether it is the v1 ParameterServerStrategy, or a CentralStorageStrategy, which on a cluster is one."""
    return isinstance(strategy.extended, parameter_server_strategy.ParameterServerStrategyExtended)


def workers_in_step(strategy: Strategy) -> int:
    """Return how many processes take each step together."""
    return getattr(strategy.extended, "_num_workers", 1)


def has_own_server(strategy: Strategy) -> bool:
    """Return whether it has started this task's server, as a MultiWorkerMirroredStrategy does if it is made eagerly."""
    return getattr(strategy.extended, "_std_server_started", False)


def knows_its_cluster(strategy: Strategy) -> bool:
    """Return whether it was made with a cluster, from TF_CONFIG or from a resolver."""
    return bool(getattr(strategy.extended, "_cluster_spec", None))


@contextlib.contextmanager
def graph_scope(strategy: Strategy) -> Iterator[None]:
    """Enter the strategy's scope in a v1 graph, whose checkpoints will be those of one device."""
    with strategy.scope(), tf.variable_creator_scope(_create_with_unlisted_copies), _keras_3_aggregation():
        yield


@contextlib.contextmanager
def training_scope(strategy: Strategy) -> Iterator[None]:
    """Enter a `graph_scope` in which an optimizer of `tf.compat.v1.train` shares a mean loss among the replicas."""
    with graph_scope(strategy), strategy._scale_loss_for_estimator_enabled():
        yield


def _create_with_unlisted_copies(create: Callable[..., tf.Variable], **arguments: object) -> tf.Variable:
    """Create a variable. TF 2's `tf.Variable` lists each replica's copy as a global variable too, which is undone."""
    with tf.init_scope():
        listed = tf.compat.v1.get_collection_ref(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
    count_before = len(listed)
    variable = create(**arguments)
    copy_ids = {id(copy) for copy in copies_of(variable) if copy is not variable}
    listed[count_before:] = [added for added in listed[count_before:] if id(added) not in copy_ids]
    return variable


@contextlib.contextmanager
def _keras_3_aggregation() -> Iterator[None]:
    """Have Keras 3 tell TensorFlow how each variable is aggregated, as its later releases do.

    The earlier ones keep that to themselves, so a metric would count only the first replica.
    """
    with contextlib.ExitStack() as stack:
        if load_keras(3) and not hasattr(variable_class := keras_3_variable_class(), "_map_aggregation"):
            for name in ("_initialize", "_initialize_with_initializer"):
                if initialize := vars(variable_class).get(name):
                    stack.callback(setattr, variable_class, name, initialize)
                    setattr(variable_class, name, functools.partialmethod(_initialize_aggregated, initialize))
        yield


def _initialize_aggregated(variable: KerasVariable, initialize: Callable[..., None], value: object) -> None:
    def create_aggregated(create: Callable[..., tf.Variable], **arguments: object) -> tf.Variable:
        return create(**arguments | {"aggregation": tf.VariableAggregation[variable.aggregation.upper()]})

    with tf.variable_creator_scope(create_aggregated):
        initialize(variable, value)


def note_loss_reduction(reduction: str) -> None:
    """Tell the optimizers of `tf.compat.v1.train` how the loss was reduced, as TensorFlow's own losses do."""
    tf.compat.v1.get_default_graph()._last_loss_reduction = reduction


def note_mean_is_shared() -> None:
    """Record that each replica's loss is a whole mean, of which only its share was minimized."""
    note_loss_reduction("sum_over_batch_size")
    tf.compat.v1.get_default_graph()._is_loss_scaled_by_optimizer = True


def reported_loss_reduction() -> tf.distribute.ReduceOp:
    """Return how the replicas' losses make one. They are shares of it, unless the optimizer took the shares itself."""
    if getattr(tf.compat.v1.get_default_graph(), "_is_loss_scaled_by_optimizer", False):
        return tf.compat.v1.distribute.get_loss_reduction()
    return tf.distribute.ReduceOp.SUM


def create_global_step_read(strategy: Strategy) -> None:
    """Create the read of a distributed global step that TensorFlow's hooks share."""
    read = strategy.extended.read_var(tf.compat.v1.train.get_global_step())
    tf.compat.v1.add_to_collection(training_util.GLOBAL_STEP_READ_KEY, read)


def batch_readers(iterator: tf.distribute.DistributedIterator) -> list[Callable[[], Nest]]:
    """Return, for each replica of this process, a function that adds the op which reads its next batch."""
    (own_iterator,) = iterator._iterators
    return [functools.partial(_read_batch, own_iterator, device) for device in own_iterator._devices]


def _read_batch(own_iterator: Nest, device: str) -> Nest:
    with tf.device(device):
        return own_iterator._iterator.get_next(device)


def copies_of(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    """Return the plain variable that each of this process's replicas has, or the one that they share."""
    if isinstance(variable, values.DistributedVariable):
        return variable.values
    if isinstance(variable, ps_values.AggregatingVariable):
        return (variable.get(),)
    return (variable,)


def own_copy_of(variable: tf.Variable) -> tf.Variable:
    """Return the current replica's copy of a variable. Outside the replicas, that is the first."""
    if isinstance(variable, values.DistributedVariable):
        return variable._get_on_device_or_primary()
    return copies_of(variable)[0]

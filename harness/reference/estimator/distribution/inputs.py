"""One input, dealt out among a strategy's replicas. At each step, each takes the next whole batch."""

import functools
from collections.abc import Callable

import tensorflow as tf

from harness.compat import strategies
from harness.compat.functions import not_converted
from harness.compat.strategies import Strategy
from harness.compat.types import Nest
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import DatasetInitializerHook, Program
from harness.reference.estimator._types import Hook, InputFn


class LeftoverBatchesError(Exception):
    """An evaluation's last batches were too few to go round the replicas, so the metrics leave them out."""


def deal_batches(strategy: Strategy, program: Program, input_fn: InputFn, mode: str) -> tuple[list[Nest], list[Hook]]:
    """Return the next batch of each replica in this process, and the hooks that a session needs to read them."""
    dataset_fn = functools.partial(_dataset, program, input_fn, mode)
    if strategies.workers_in_step(strategy) > 1:
        return _deal_while_every_worker_has_more(strategy, dataset_fn)
    iterator = strategy.make_input_fn_iterator(dataset_fn)
    readers = strategies.batch_readers(iterator)
    hooks: list[Hook] = [DatasetInitializerHook(iterator)]
    if mode != ModeKeys.EVAL or len(readers) == 1:
        return [read() for read in readers], hooks

    # In turns, and all or none. Otherwise a race would decide whether the metrics count the last batches.
    counter = _BatchCounter(len(readers))
    batches = []
    counted = tf.no_op()
    for read in readers:
        with tf.control_dependencies([counted]):
            batches.append(read())
        counted = counter.count(batches[-1])
    with tf.control_dependencies([counted]):
        return tf.nest.map_structure(_identity_in_place, batches, expand_composites=True), [*hooks, counter]


def _deal_while_every_worker_has_more(
    strategy: Strategy, dataset_fn: Callable[[tf.distribute.InputContext], tf.data.Dataset]
) -> tuple[list[Nest], list[Hook]]:
    """Deal batches so that all workers stop when the shortest input has ended, and none reads past its end.

    That would fail a step, after which the others wait for that worker, and TensorFlow's sums over workers break.
    """
    replica_count = len(strategy.extended.worker_devices)
    iterator = strategy.make_input_fn_iterator(lambda context: _with_last_marked(dataset_fn(context), replica_count))
    batches, marks = zip(*(read() for read in strategies.batch_readers(iterator)), strict=True)
    unsent_marks = list(marks)
    marks_by_replica = strategy.extended.call_for_each_replica(not_converted(lambda: unsent_marks.pop(0)))
    ended_inputs = strategy.reduce("SUM", marks_by_replica, axis=None)
    return list(batches), [DatasetInitializerHook(iterator), _StopWithTheShortestInput(ended_inputs)]


def _with_last_marked(dataset: tf.data.Dataset, batches_per_step: int) -> tf.data.Dataset:
    """Return the batches of whole steps, each paired with 1.0 if its step is the last, and otherwise with 0.0."""

    def first_step(indices: tf.data.Dataset, batches: Nest) -> tf.data.Dataset:
        whole_steps = indices.cardinality() // batches_per_step
        mark = tf.cast(tf.equal(whole_steps, 1), tf.float32)
        marks = tf.data.Dataset.from_tensors(mark).repeat(tf.minimum(whole_steps, 1) * batches_per_step)
        return tf.data.Dataset.zip((batches, marks))

    # A window cannot hold None, which labels may be. So it holds the other parts, by their place in the batch.
    def without_nones(index: tf.Tensor, batch: Nest) -> tuple[tf.Tensor, dict[int, Nest]]:
        return index, {place: part for place, part in enumerate(tf.nest.flatten(batch)) if part is not None}

    def as_given(parts: dict[int, Nest], mark: tf.Tensor) -> tuple[Nest, tf.Tensor]:
        places = range(len(tf.nest.flatten(dataset.element_spec)))
        return tf.nest.pack_sequence_as(dataset.element_spec, [parts.get(place) for place in places]), mark

    windows = dataset.enumerate().map(not_converted(without_nones)).window(2 * batches_per_step, batches_per_step)
    return windows.flat_map(not_converted(first_step)).map(not_converted(as_given))


def _dataset(program: Program, input_fn: InputFn, mode: str, context: tf.distribute.InputContext) -> tf.data.Dataset:
    dataset = program.run_input_fn(input_fn, mode, input_context=context)
    if not isinstance(dataset, tf.compat.v2.data.Dataset):
        raise ValueError(
            f"The input_fn gives a {type(dataset).__name__}, which a strategy cannot deal out among its replicas. "
            "Return a tf.data.Dataset."
        )
    return dataset


def _identity_in_place(tensor: tf.Tensor) -> tf.Tensor:
    with tf.device(tensor.device):
        return tf.identity(tensor)


class _StopWithTheShortestInput(tf.compat.v1.train.SessionRunHook):
    """Stops every worker after the step in which any has read its last batch."""

    def __init__(self, ended_inputs: tf.Tensor) -> None:
        self._fetches = tf.compat.v1.train.SessionRunArgs(ended_inputs)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return self._fetches

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if run_values.results:
            tf.get_logger().info("The input has ended on a worker, so all stop.")
            run_context.request_stop()


class _BatchCounter(tf.compat.v1.train.SessionRunHook):
    """Raises if an evaluation's input has ended with too few batches to go round the replicas."""

    def __init__(self, replica_count: int) -> None:
        self._replica_count = replica_count
        collections = [tf.compat.v1.GraphKeys.LOCAL_VARIABLES]
        self._batches_read = tf.compat.v1.Variable(
            0, trainable=False, collections=collections, name="batches_read", dtype=tf.int64
        )

    def count(self, batch: Nest) -> tf.Operation:
        """Return an op that counts the batch, once it has been read."""
        with tf.control_dependencies(tf.nest.flatten(batch, expand_composites=True)):
            return tf.group(self._batches_read.assign_add(1, read_value=False))

    def end(self, session: tf.compat.v1.Session) -> None:
        batches_read = session.run(self._batches_read)
        if batches_read % self._replica_count:
            raise LeftoverBatchesError

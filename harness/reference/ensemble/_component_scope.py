"""The step and variables of a component: one subnetwork or ensemble. Only the graph's collections are ever changed."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from harness.compat.types import Saveable
from harness.reference.ensemble._summaries import Summary
from harness.reference.ensemble.subnetwork import TrainOp, TrainOpSpec

_v1 = tf.compat.v1
_KEYS = tf.compat.v1.GraphKeys


class ComponentScope:
    """Tracks what one component adds to the graph. Make it in the component's variable scope.

    Attributes:
        step: The count of the steps that the component has trained.
        step_tensor: A read of that count.
        trainable: The trainable variables that the component's code has made so far.
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self.step = _counter("step")
        self.step_tensor = tf.convert_to_tensor(self.step)
        with summary.current_scope():
            summary.scalar("iteration_step/adanet/iteration_step", self.step_tensor)
        saved_collections = (_KEYS.GLOBAL_VARIABLES, _KEYS.SAVEABLE_OBJECTS)
        self._sizes_at_start = {key: len(_v1.get_collection(key)) for key in saved_collections}
        # What the component's code takes for the global step.
        self._stand_in = _counter("iteration_step", collections=[_KEYS.LOCAL_VARIABLES])
        self._stand_in_uses_at_start = _count_uses(self._stand_in)
        self.trainable: list[tf.Variable] = []

    @contextlib.contextmanager
    def user_code(self) -> Iterator[None]:
        """Make the global step, the trainable variables and the summaries the component's for a while."""
        steps = _v1.get_collection_ref(_KEYS.GLOBAL_STEP)
        trainable = _v1.get_collection_ref(_KEYS.TRAINABLE_VARIABLES)
        outer_steps = steps[:]
        outer_trainable = trainable[:]
        already_made = len(self.trainable)
        steps[:] = [self._stand_in]
        trainable[:] = self.trainable
        try:
            with self._summary._user_scope():
                yield
        finally:
            self.trainable = trainable[:]
            steps[:] = outer_steps
            trainable[:] = outer_trainable + self.trainable[already_made:]

    def finish(self) -> list[Saveable]:
        """Return the component's variables in the order that they were made, and then its step.

        The stand-in for the global step is saved only if the component's code used it.
        """
        if _count_uses(self._stand_in) > self._stand_in_uses_at_start:
            local = _v1.get_collection_ref(_KEYS.LOCAL_VARIABLES)
            local[:] = [variable for variable in local if variable is not self._stand_in]
            _v1.add_to_collection(_KEYS.GLOBAL_VARIABLES, self._stand_in)
        variables = []
        for key, size_at_start in self._sizes_at_start.items():
            variables += _v1.get_collection(key)[size_at_start:]
        return [*variables, self.step]


def as_train_op_spec(train_op: TrainOp | None) -> TrainOpSpec:
    """Return what a builder or an ensembler gave for training as a TrainOpSpec."""
    if train_op is None:
        raise ValueError("A function that builds a train op returned None. To train nothing, return tf.no_op().")
    if isinstance(train_op, TrainOpSpec):
        return train_op
    return TrainOpSpec(train_op)


def _counter(name: str, collections: list[str] | None = None) -> tf.Variable:
    return _v1.get_variable(name, [], tf.int64, _v1.zeros_initializer(), trainable=False, collections=collections)


def _count_uses(variable: tf.Variable) -> int:
    """Return the number of ops that take the variable, or take what one of those gives."""
    consumers = variable.op.outputs[0].consumers()
    return len(consumers) + sum(len(output.consumers()) for op in consumers for output in op.outputs)

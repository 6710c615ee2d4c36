"""The scope, step and variables of one subnetwork or ensemble. Only the graph's collections are ever changed."""

import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from harness.reference.ensemble.subnetwork import TrainOpSpec

_v1 = tf.compat.v1
_KEYS = tf.compat.v1.GraphKeys


class OwnState:
    """Make it in the owner's variable scope."""

    def __init__(self, summary: Any) -> None:
        self._summary = summary
        self.step = counter("step")
        self.step_tensor = tf.convert_to_tensor(self.step)
        with summary.current_scope():
            summary.scalar("iteration_step/adanet/iteration_step", self.step_tensor)
        self._known = {key: len(_v1.get_collection(key)) for key in (_KEYS.GLOBAL_VARIABLES, _KEYS.SAVEABLE_OBJECTS)}
        self._stand_in = counter("iteration_step", collections=[_KEYS.LOCAL_VARIABLES])
        self._unused = _uses(self._stand_in)
        self.trainable: list[tf.Variable] = []

    @contextlib.contextmanager
    def user_code(self) -> Iterator[None]:
        """Inside, the global step, the trainable variables and the summaries are the owner's."""
        steps, trainable = (_v1.get_collection_ref(key) for key in (_KEYS.GLOBAL_STEP, _KEYS.TRAINABLE_VARIABLES))
        outer_steps, outer_trainable, count = steps[:], trainable[:], len(self.trainable)
        steps[:], trainable[:] = [self._stand_in], self.trainable
        try:
            with self._summary.current_scope():
                yield
        finally:
            self.trainable = trainable[:]
            steps[:], trainable[:] = outer_steps, outer_trainable + trainable[count:]

    def finish(self) -> list[Any]:
        """Its variables in the order that they were made, and the step. The stand-in is saved only if it was used."""
        if _uses(self._stand_in) > self._unused:
            local = _v1.get_collection_ref(_KEYS.LOCAL_VARIABLES)
            local[:] = [variable for variable in local if variable is not self._stand_in]
            _v1.add_to_collection(_KEYS.GLOBAL_VARIABLES, self._stand_in)
        return [*(each for key, count in self._known.items() for each in _v1.get_collection(key)[count:]), self.step]


def counter(name: str, **options: Any) -> tf.Variable:
    return _v1.get_variable(name, [], tf.int64, _v1.zeros_initializer(), trainable=False, **options)


def as_train_op_spec(train_op: Any) -> TrainOpSpec:
    if train_op is None:
        raise ValueError("A function that builds a train op returned None. To train nothing, return tf.no_op().")
    return train_op if isinstance(train_op, TrainOpSpec) else TrainOpSpec(train_op)


def _uses(variable: tf.Variable) -> int:
    consumers = variable.op.outputs[0].consumers()
    return len(consumers) + sum(len(output.consumers()) for op in consumers for output in op.outputs)

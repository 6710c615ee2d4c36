"""The ops that a part of a graph depends on, and the order in which they use variables."""

from collections.abc import Iterable

import tensorflow as tf

from harness.compat.graphs import run_after, variables_used_by
from harness.walk import walk


def ops_needed_for(fetches: Iterable[tf.Tensor | tf.Operation], fed: Iterable[tf.Tensor] = ()) -> set[tf.Operation]:
    """Return the ops that a session runs to compute `fetches`, when the `fed` tensors are given."""
    fed_refs = {tensor.ref() for tensor in fed}

    def producers(values: Iterable[tf.Tensor]) -> list[tf.Operation]:
        return [value.op for value in values if value.ref() not in fed_refs]

    starts = []
    for fetch in fetches:
        starts += [fetch] if isinstance(fetch, tf.Operation) else producers([fetch])
    return set(walk(starts, lambda op: [*producers(op.inputs), *op.control_inputs]))


def assigns_a_constant(op: tf.Operation) -> bool:
    """Return whether `op` sets a variable to a value that depends on no input and no state."""
    if op.type != "AssignVariableOp":
        return False
    sources = [source for source in ops_needed_for([op.inputs[1]]) if not source.inputs]
    return all(source.type in ("Const", "NoOp") for source in sources)


class AccessOrder:
    """Makes ops read and write each variable in the order in which they are added, as eager code would."""

    def __init__(self) -> None:
        self._last_write: dict[tf.Operation, list[tf.Operation]] = {}
        self._reads_since: dict[tf.Operation, list[tf.Operation]] = {}
        self._added: set[tf.Operation] = set()

    def add(self, ops: Iterable[tf.Operation]) -> None:
        """Put `ops`, which are in the order in which they were made, after those added before."""
        for op in ops:
            if op in self._added:
                continue
            self._added.add(op)
            for handle, is_written in variables_used_by(op).items():
                run_after(op, self._last_write.get(handle, []))
                if is_written:
                    run_after(op, self._reads_since.pop(handle, []))
                    self._last_write[handle] = [op]
                else:
                    self._reads_since.setdefault(handle, []).append(op)

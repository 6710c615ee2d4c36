"""The ops that a part of a graph depends on."""

from collections.abc import Iterable

import tensorflow as tf


def ops_needed_for(fetches: Iterable[tf.Tensor | tf.Operation], fed: Iterable[tf.Tensor] = ()) -> set[tf.Operation]:
    """Return the ops that a session runs to compute `fetches`, when the `fed` tensors are given."""
    fed_refs = {tensor.ref() for tensor in fed}
    needed = set()
    pending = list(fetches)
    while pending:
        fetch = pending.pop()
        if isinstance(fetch, tf.Operation):
            op = fetch
        elif fetch.ref() in fed_refs:
            continue
        else:
            op = fetch.op
        if op not in needed:
            needed.add(op)
            pending += [*op.inputs, *op.control_inputs]
    return needed

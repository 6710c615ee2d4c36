"""The traces with which a loaded object, whose class is gone, gives its state to a checkpoint and takes it back."""

import tensorflow as tf

from harness.compat import saveables
from harness.compat.functions import Trace
from harness.compat.types import Nest, Trackable

_WHOLE_STATE = ".TENSORS"


def trace_state_functions(value: Trackable) -> dict[str, tuple[Trace, Trace]]:
    """Return a trace that saves and one that restores, for each attribute of `value` that a graph can restore."""
    if saveables.serializes_to_tensors(value):
        return {_WHOLE_STATE: _trace_whole_state(value)}
    if saveables.is_python_state(value):
        return {}
    factories = saveables.factories(value)
    return {
        attribute: traces
        for attribute, factory in factories.items()
        if callable(factory) and (traces := _trace_attribute(factory))
    }


def _trace_whole_state(value: Trackable) -> tuple[Trace, Trace]:
    def save_state() -> Nest:
        return saveables.state_of(value)

    def restore_state(state: Nest) -> None:
        saveables.restore_state(value, state)

    save = tf.function(save_state).get_concrete_function()
    specs = tf.nest.map_structure(_spec_of, save.structured_outputs)
    return save, tf.function(restore_state).get_concrete_function(specs)


def _trace_attribute(factory: saveables.Factory) -> tuple[Trace, Trace] | None:
    groups: list[saveables.Group] = []

    def save_attribute(key: tf.Tensor) -> Nest:
        groups[:] = saveables.groups_from(factory, key)
        return [
            {"name": entry.key, "slice_spec": entry.slice_spec, "tensor": entry.tensor}
            for group in groups
            for entry in group.entries
        ]

    def restore_attribute(*tensors: tf.Tensor) -> int:
        restore_groups(groups, list(tensors))
        return 1

    save = tf.function(save_attribute).get_concrete_function(tf.TensorSpec([], tf.string))
    if not groups or any(group.restore is None for group in groups):
        return None
    specs = [_spec_of(entry["tensor"]) for entry in save.structured_outputs]
    return save, tf.function(restore_attribute).get_concrete_function(*specs)


def restore_groups(groups: list[saveables.Group], tensors: list[tf.Tensor]) -> None:
    """Restore each group from its share of `tensors`, which has one for each entry."""
    remaining = iter(tensors)
    for group in groups:
        share = [next(remaining) for _ in group.entries]
        if group.restore is not None:
            group.restore(share)


def _spec_of(tensor: tf.Tensor) -> tf.TensorSpec:
    return tf.TensorSpec(tensor.shape, tensor.dtype)

"""A trace's outputs, described without their values."""

import re
from collections.abc import Hashable

import tensorflow as tf

from harness.compat.functions import declared_name, variable_spec
from harness.compat.types import Nest

_NO_NAME = "unknown"


def output_signature(outputs: Nest) -> Nest:
    """Return `outputs` with a spec in the place of each tensor."""
    if isinstance(outputs, tf.Tensor):  # The usual case, which needs no walk.
        return tf.TensorSpec(outputs.shape, outputs.dtype, _NO_NAME)
    variables_seen: list[tf.Variable] = []

    def describe(path: tuple[Hashable, ...], output: object) -> object:
        if isinstance(output, tf.Tensor):
            return tf.TensorSpec(output.shape, output.dtype, _output_name(path, output))
        if isinstance(output, tf.Variable):
            return variable_spec(output, variables_seen)
        if isinstance(output, tf.__internal__.CompositeTensor):
            return tf.type_spec_from_value(output)
        return output

    paths = tf.__internal__.nest.yield_flat_paths(outputs)
    return tf.nest.pack_sequence_as(outputs, list(map(describe, paths, tf.nest.flatten(outputs))))


def _output_name(path: tuple[Hashable, ...], tensor: tf.Tensor) -> str:
    """Return a name made from the output's path in the structure, unless it is an argument that has one already."""
    declared = declared_name(tensor)
    if path and declared and declared != path[0]:
        return declared
    name = re.sub(r"\W", "_", "_".join(map(str, path)).lower())
    if not name:
        return _NO_NAME
    if not name[0].isalpha():
        return f"tensor_{name}"
    return name

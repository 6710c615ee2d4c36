"""A trace's outputs, described without their values."""

import re
from typing import Any

import tensorflow as tf

from harness.compat.functions import declared_name, variable_spec


def output_signature(outputs: Any) -> Any:
    """`outputs` with a spec in the place of each tensor."""
    variables: list[tf.Variable] = []

    def describe(path: tuple[Any, ...], output: Any) -> Any:
        if isinstance(output, tf.Tensor):
            return tf.TensorSpec(output.shape, output.dtype, _name(path, output))
        if isinstance(output, tf.Variable):
            return variable_spec(output, variables)
        if isinstance(output, tf.__internal__.CompositeTensor):
            return tf.type_spec_from_value(output)
        return output

    paths = tf.__internal__.nest.yield_flat_paths(outputs)
    return tf.nest.pack_sequence_as(outputs, list(map(describe, paths, tf.nest.flatten(outputs))))


def _name(path: tuple[Any, ...], tensor: tf.Tensor) -> str:
    """An output is named after its place in the structure, unless it is an argument that has a name already."""
    declared = declared_name(tensor)
    if path and declared and declared != path[0]:
        return declared
    name = re.sub(r"\W", "_", "_".join(map(str, path)).lower())
    if not name:
        return "unknown"
    return name if name[0].isalpha() else f"tensor_{name}"

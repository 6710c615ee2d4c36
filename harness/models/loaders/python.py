"""`tf.saved_model.load`, which rebuilds a model's objects and functions."""

from collections.abc import Mapping
from dataclasses import dataclass

import tensorflow as tf

from harness.compat.types import AnyTensor, Array, Trackable
from harness.models.inputs.request import Outputs, Request, Value, from_parts
from harness.models.loaders import Loader

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def load(folder: str, tags: list[str]) -> Loader:
    """Return the model, as a Python program gets it."""
    return _PythonLoader(tf.saved_model.load(folder, tags))


@dataclass(frozen=True)
class _PythonLoader:
    root: Trackable

    def call(self, signature: str, request: Request) -> Outputs:
        function = self.root.signatures[signature]
        _, specs = function.structured_input_signature or ((), {})
        arguments: dict[str, AnyTensor] = {}
        for name, value in request.items():
            arguments |= _arguments(name, value, specs)
        return {name: _value_of(tensor) for name, tensor in function(**arguments).items()}


def _arguments(name: str, value: Value, specs: Mapping[str, tf.TypeSpec]) -> dict[str, AnyTensor]:
    """Return the arguments for one input. A v1 model's function takes each part of one as an argument of its own."""
    if not isinstance(value, list):
        return {name: _dense_tensor(value, specs.get(name))}
    if name in specs and len(value) == len(_SPARSE_PARTS):
        return {name: tf.SparseTensor(*value)}
    if name in specs:
        return {name: tf.RaggedTensor.from_row_splits(*value)}
    if f"{name}_indices" in specs:
        return {f"{name}_{part}": _dense_tensor(array) for part, array in zip(_SPARSE_PARTS, value, strict=True)}
    return {f"{name}_component_{place}": _dense_tensor(array) for place, array in enumerate(value)}


def _dense_tensor(array: Array, spec: tf.TypeSpec | None = None) -> tf.Tensor:
    if spec is not None and spec.dtype == tf.bfloat16:
        return tf.cast(array, tf.bfloat16)
    if array.dtype == object:
        return tf.constant(array, tf.string)
    return tf.constant(array)


def _value_of(tensor: AnyTensor) -> Value:
    return from_parts([part.numpy() for part in tf.nest.flatten(tensor, expand_composites=True)])

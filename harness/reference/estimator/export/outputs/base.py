"""The interface of an export output, and the checks that its kinds share."""

import abc
from collections.abc import Mapping
from typing import Any

import tensorflow as tf


class ExportOutput(abc.ABC):
    @abc.abstractmethod
    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        """The SignatureDef from these inputs, or a ValueError if they do not suit this output."""


def key_of(key: Any) -> str:
    """A multi-head's (head, name) becomes head/name."""
    joined = "/".join(key) if isinstance(key, tuple) else key
    if not isinstance(joined, str):
        raise ValueError(f"An output has the key {key!r}. Use a string, or a tuple of strings.")
    return joined


def named_tensors(outputs: Any, default_name: str) -> dict[str, tf.Tensor]:
    named = outputs if isinstance(outputs, dict) else {default_name: outputs}
    for key, value in named.items():
        if not isinstance(value, tf.Tensor):
            raise ValueError(f"The output {key!r} is a {type(value).__name__}. Convert it to a dense tensor.")
    return {key_of(key): value for key, value in named.items()}


def is_float_tensor(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and value.dtype.is_floating


def serialized_examples(receiver_tensors: Mapping[str, Any]) -> tf.Tensor:
    """The only input that TF Serving's Classify and Regress calls can feed."""
    tensors = list(receiver_tensors.values())
    if len(tensors) != 1 or tensors[0].dtype != tf.string:
        found = ", ".join(f"{name} ({tensor.dtype.name})" for name, tensor in receiver_tensors.items())
        raise ValueError(f"it takes one string tensor of serialized tf.Examples, and the receiver has {found}")
    return tensors[0]

"""The interface of an export output, and the checks that its kinds share."""

import abc
from collections.abc import Mapping
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import AnyTensor, Proto, Tensors
from harness.reference.estimator._types import PredictionKey

SignatureDef: TypeAlias = Proto


class ExportOutput(abc.ABC):
    """The outputs of one signature. A subclass defines `as_signature_def`."""

    @abc.abstractmethod
    def as_signature_def(self, receiver_tensors: Mapping[str, AnyTensor]) -> SignatureDef:
        """Return the signature that computes these outputs.

        Args:
            receiver_tensors: The signature's inputs, by name.

        Raises:
            ValueError: The inputs do not suit this kind of output.
        """


def as_dict(tensors: Tensors, default_name: str) -> dict[str, AnyTensor]:
    """Return a dict as it is, and anything else in a dict under `default_name`."""
    if isinstance(tensors, dict):
        return tensors
    return {default_name: tensors}


def output_name(key: PredictionKey) -> str:
    """Return a key's name in a signature. A MultiHead's (head, name) becomes head/name."""
    if isinstance(key, tuple):
        return "/".join(key)
    if not isinstance(key, str):
        raise ValueError(f"An output has the key {key!r}. Use a string, or a tuple of strings.")
    return key


def named_outputs(outputs: Tensors, default_name: str) -> dict[str, tf.Tensor]:
    """Return dense tensors by their names in a signature, or raise ValueError."""
    by_key = as_dict(outputs, default_name)
    for key, tensor in by_key.items():
        if not isinstance(tensor, tf.Tensor):
            raise ValueError(f"The output {key!r} is a {type(tensor).__name__}. Convert it to a dense tensor.")
    return {output_name(key): tensor for key, tensor in by_key.items()}


def is_float_tensor(value: object) -> bool:
    """Return whether `value` is a dense tensor of any float type."""
    return isinstance(value, tf.Tensor) and value.dtype.is_floating


def serialized_examples(receiver_tensors: Mapping[str, AnyTensor]) -> tf.Tensor:
    """Return the one string input, which is all that TF Serving's Classify and Regress calls can feed."""
    tensors = list(receiver_tensors.values())
    if len(tensors) != 1 or tensors[0].dtype != tf.string:
        inputs = ", ".join(f"{name} ({tensor.dtype.name})" for name, tensor in receiver_tensors.items())
        raise ValueError(f"it takes one string tensor of serialized tf.Examples, and the receiver has {inputs}")
    return tensors[0]

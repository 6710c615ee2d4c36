"""Serialized `tf.Example`s."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.portability.protos import message

_LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}


def serialize(features: Mapping[str, tuple[str, Sequence[Any]]]) -> bytes:
    """From each feature's dtype and values."""
    example = message("Example")()
    for key, (dtype, values) in features.items():
        getattr(example.features.feature[key], _LISTS[dtype]).value.extend(values)
    return example.SerializeToString(deterministic=True)

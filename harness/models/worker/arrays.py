"""Arrays in the form in which they travel. The command's NumPy and a worker's may differ, so they go as bytes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.request import Value, from_parts, parts_of


@dataclass(frozen=True)
class PackedArray:
    """An array in the standard library's types. `content` is its memory, or its strings."""

    dtype: str
    shape: tuple[int, ...]
    content: bytes | tuple[bytes, ...]

    @classmethod
    def of(cls, value: Array | bytes) -> "PackedArray":
        """Return a packed array or scalar. A dtype that NumPy itself lacks becomes the nearest that it has."""
        if isinstance(value, bytes):
            return cls("object", (), (value,))
        array = np.asarray(value)
        if array.dtype == object:
            return cls("object", array.shape, tuple(bytes(item) for item in array.flat))
        if array.dtype.names:  # A quantized dtype.
            array = array.view(array.dtype[0])
        elif array.dtype.kind not in "biufc" or array.dtype.name.startswith(("bfloat", "float8")):
            array = array.astype(np.float32)
        return cls(array.dtype.str, array.shape, array.tobytes())

    def unpack(self) -> Array:
        """Return the array."""
        if isinstance(self.content, tuple):
            return np.array(self.content, object).reshape(self.shape)
        return np.frombuffer(self.content, self.dtype).reshape(self.shape)


PackedValues: TypeAlias = dict[str, list[PackedArray]]


def pack(values: Mapping[str, Value]) -> PackedValues:
    """Return a request or an answer in the form in which it travels."""
    return {name: [PackedArray.of(part) for part in parts_of(value)] for name, value in values.items()}


def unpack(packed: PackedValues) -> dict[str, Value]:
    """Return the request or the answer that `pack` was given."""
    return {name: from_parts([part.unpack() for part in parts]) for name, parts in packed.items()}

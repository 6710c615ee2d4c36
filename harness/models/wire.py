"""Arrays between the command and a worker, whose NumPy may be another. Nothing is pickled."""

import base64
from typing import Any

import numpy as np


def pack(value: Any) -> Any:
    if isinstance(value, dict):
        return {"named": {name: pack(item) for name, item in value.items()}}
    if isinstance(value, list):
        return [pack(item) for item in value]
    if isinstance(value, str) or value is None:
        return value
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype == object:
        return {"shape": array.shape, "strings": [base64.b64encode(item).decode() for item in array.flat]}
    if array.dtype.names:  # A quantized dtype.
        array = array.view(array.dtype[0])
    elif array.dtype.kind not in "biufc" or array.dtype.name.startswith(("bfloat", "float8")):
        array = array.astype(np.float32)
    return {"shape": array.shape, "dtype": array.dtype.str, "content": base64.b64encode(array.tobytes()).decode()}


def unpack(packed: Any) -> Any:
    match packed:
        case {"named": named}:
            return {name: unpack(item) for name, item in named.items()}
        case {"strings": strings, "shape": shape}:
            return np.array([base64.b64decode(item) for item in strings], object).reshape(shape)
        case {"content": content, "dtype": dtype, "shape": shape}:
            return np.frombuffer(base64.b64decode(content), dtype).reshape(shape)
        case list():
            return [unpack(item) for item in packed]
    return packed

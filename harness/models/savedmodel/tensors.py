"""The values of a `TensorProto`, read with no TensorFlow."""

import math

import numpy as np

from harness.compat.types import Array
from harness.portability.protos import TensorProto, dtype_name

_FIELD_BY_DTYPE = {
    **dict.fromkeys(("int8", "int16", "int32", "uint8", "uint16"), "int_val"),
    **dict.fromkeys(("float16", "bfloat16"), "half_val"),
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "string": "string_val",
}
# A half is stored as its bits, and a complex number as its two parts.
_STORED_AS = {"float16": "uint16", "bfloat16": "uint16", "complex64": "float32", "complex128": "float64"}


def element_count(tensor: TensorProto) -> int:
    """Return how many elements a tensor has. It may store far fewer."""
    return math.prod(dim.size for dim in tensor.tensor_shape.dim)


def array_of(tensor: TensorProto) -> Array:
    """Return a tensor's values. NumPy has no bfloat16, so that becomes float32.

    Raises:
        ValueError: NumPy cannot hold its dtype, or its values do not fit its shape.
    """
    dtype = dtype_name(tensor.dtype)
    if dtype not in _FIELD_BY_DTYPE:
        raise ValueError(f"a tensor of {dtype} cannot be read")
    shape, count = [dim.size for dim in tensor.tensor_shape.dim], element_count(tensor)
    values = _stored_values(tensor, dtype)
    if min(shape, default=0) < 0 or values.size > count or (tensor.tensor_content and values.size < count):
        raise ValueError(f"a tensor of shape {shape} holds {values.size} values")
    if values.size < count:  # The last value stands for all the rest.
        filled = np.full(count, b"" if dtype == "string" else 0, values.dtype)
        filled[: values.size] = values
        if values.size:
            filled[values.size :] = values[-1:]
        values = filled
    return values.reshape(shape)


def _stored_values(tensor: TensorProto, dtype: str) -> Array:
    listed = list(getattr(tensor, _FIELD_BY_DTYPE[dtype]))
    if dtype == "string":
        return np.array(listed, object)
    stored = _STORED_AS.get(dtype, dtype)
    if tensor.tensor_content:
        values = np.frombuffer(tensor.tensor_content, stored)
    elif _FIELD_BY_DTYPE[dtype] in ("int_val", "half_val"):
        values = np.array(listed, np.int32).astype(stored)
    else:
        values = np.array(listed, stored)
    if dtype == "bfloat16":
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.view(dtype)

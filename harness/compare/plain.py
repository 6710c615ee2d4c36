"""Tensors and protos as arrays, lists and dicts, without importing TensorFlow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.compat.types import Proto


def to_plain(value: Any) -> Any:
    """Return `value` with each tensor as an array, and each proto, sparse tensor and ragged tensor as a dict."""
    if hasattr(value, "ListFields"):
        return {field.name: _field(field, content) for field, content in value.ListFields()}
    if hasattr(value, "row_splits"):
        return {"row_splits": to_plain(value.row_splits), "values": to_plain(value.values)}
    if hasattr(value, "dense_shape"):
        return {name: to_plain(getattr(value, name)) for name in ("indices", "values", "dense_shape")}
    if hasattr(value, "numpy"):
        return np.asarray(value.numpy())
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, np.generic):
        return np.asarray(value)
    return value


def _field(field: Proto, content: Any) -> object:
    if isinstance(content, Mapping):
        return to_plain(dict(sorted(content.items())))
    if hasattr(content, "extend"):
        return [_field(field, item) for item in content]
    if field.enum_type is not None and content in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[content].name
    return to_plain(content)

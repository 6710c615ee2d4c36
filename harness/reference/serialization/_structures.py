"""Nested values as StructuredValue protos."""

import inspect
from typing import Any

import tensorflow as tf

from harness.compat.protos import encode_structure

_SCALARS = {bool: "bool_value", str: "string_value", float: "float64_value"}


def encode_into(proto: Any, value: Any) -> None:
    """Fills the common kinds in place. TensorFlow's coder, which copies at each level, has the rare ones."""
    kind = type(value)
    if kind is tf.TensorSpec:
        spec = proto.tensor_spec_value
        spec.name, spec.dtype = value.name or "", value.dtype.as_datatype_enum
        spec.shape.CopyFrom(value.shape.as_proto())
    elif kind in (list, tuple):
        items = proto.list_value if kind is list else proto.tuple_value
        items.SetInParent()
        for item in value:
            encode_into(items.values.add(), item)
    elif kind is dict and all(isinstance(key, str) for key in value):
        proto.dict_value.SetInParent()
        for key, item in value.items():
            encode_into(proto.dict_value.fields[key], item)
    elif kind is inspect.FullArgSpec:
        proto.named_tuple_value.name = kind.__name__
        for key, item in value._asdict().items():
            encode_into(proto.named_tuple_value.values.add(key=key).value, item)
    elif value is None:
        proto.none_value.SetInParent()
    elif kind in _SCALARS:
        setattr(proto, _SCALARS[kind], value)
    else:
        proto.CopyFrom(encode_structure(value))

"""Nested values as StructuredValue protos."""

import functools
import inspect

import tensorflow as tf

from harness.compat.protos import encode_structure
from harness.compat.types import Nest, Proto

_SCALAR_FIELDS = {bool: "bool_value", str: "string_value", float: "float64_value"}


@functools.lru_cache(maxsize=1024)
def _shape_proto(dimensions: tuple[int | None, ...] | None) -> Proto:
    return tf.TensorShape(dimensions).as_proto()


def shape_proto(shape: tf.TensorShape) -> Proto:
    """Return a shape's proto, to be copied and never changed. A model has many tensors, and few shapes."""
    if shape.rank is None:
        return _shape_proto(None)
    return _shape_proto(tuple(shape.as_list()))


def encode_into(proto: Proto, value: Nest) -> None:
    """Write `value` into an empty StructuredValue.

    The common types are filled in place. The rare ones are left to TensorFlow's coder, which copies at each level.
    """
    value_type = type(value)
    if value_type is tf.TensorSpec:
        spec = proto.tensor_spec_value
        spec.name = value.name or ""
        spec.dtype = value.dtype.as_datatype_enum
        spec.shape.CopyFrom(shape_proto(value.shape))
    elif value_type in (list, tuple):
        items = proto.list_value if value_type is list else proto.tuple_value
        items.SetInParent()
        for item in value:
            encode_into(items.values.add(), item)
    elif value_type is dict and all(isinstance(key, str) for key in value):
        proto.dict_value.SetInParent()
        for key, item in value.items():
            encode_into(proto.dict_value.fields[key], item)
    elif value_type is inspect.FullArgSpec:
        proto.named_tuple_value.name = value_type.__name__
        for key, item in value._asdict().items():
            encode_into(proto.named_tuple_value.values.add(key=key).value, item)
    elif value is None:
        proto.none_value.SetInParent()
    elif value_type in _SCALAR_FIELDS:
        setattr(proto, _SCALAR_FIELDS[value_type], value)
    else:
        proto.CopyFrom(encode_structure(value))

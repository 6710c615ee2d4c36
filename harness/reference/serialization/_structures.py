"""Nested values as StructuredValue protos."""

import functools
import inspect

import tensorflow as tf

from harness.compat.functions import Dimensions, dimensions, shape_proto
from harness.compat.protos import encode_structure, structures
from harness.compat.types import Nest, Proto

_SCALAR_FIELDS = {bool: "bool_value", str: "string_value", float: "float64_value"}


def encode_into(proto: Proto, value: Nest) -> None:
    """Write `value` into an empty StructuredValue.

    The common types are filled in place, or copied if seen before. The rare ones are left to TensorFlow's coder,
    which copies at each level.
    """
    value_type = type(value)
    if value_type is tf.TensorSpec:
        proto.CopyFrom(_tensor_spec(value.name, value.dtype.as_datatype_enum, dimensions(value.shape)))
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
        _encode_parameters(proto, value)
    elif value is None:
        proto.none_value.SetInParent()
    elif value_type in _SCALAR_FIELDS:
        setattr(proto, _SCALAR_FIELDS[value_type], value)
    else:
        proto.CopyFrom(encode_structure(value))


@functools.lru_cache(maxsize=1024)
def _tensor_spec(name: str | None, dtype: int, shape: Dimensions) -> Proto:
    spec = {"name": name or "", "dtype": dtype, "shape": shape_proto(shape)}
    return structures.StructuredValue(tensor_spec_value=spec)


def _encode_parameters(proto: Proto, parameters: inspect.FullArgSpec) -> None:
    if parameters.defaults is None and parameters.kwonlydefaults is None and parameters.annotations == {}:
        names = tuple(parameters.args), parameters.varargs, parameters.varkw, tuple(parameters.kwonlyargs)
        proto.CopyFrom(_parameters_with_no_defaults(*names))
    else:
        _encode_fields(proto, parameters)


@functools.lru_cache(maxsize=1024)
def _parameters_with_no_defaults(
    args: tuple[str, ...], varargs: str | None, varkw: str | None, kwonlyargs: tuple[str, ...]
) -> Proto:
    proto = structures.StructuredValue()
    _encode_fields(proto, inspect.FullArgSpec(list(args), varargs, varkw, None, list(kwonlyargs), None, {}))
    return proto


def _encode_fields(proto: Proto, parameters: inspect.FullArgSpec) -> None:
    proto.named_tuple_value.name = type(parameters).__name__
    for key, item in parameters._asdict().items():
        encode_into(proto.named_tuple_value.values.add(key=key).value, item)

"""TensorFlow's protocol buffers, made from stored descriptors so that no TensorFlow is needed.

The classes exist only at run time, so a type checker takes each alias as `Any`. They tell a reader which message it is.
"""

import functools
import gzip
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Proto: TypeAlias = Any
AttrValue: TypeAlias = Proto
FunctionDef: TypeAlias = Proto
MetaGraphDef: TypeAlias = Proto
NodeDef: TypeAlias = Proto
OpDef: TypeAlias = Proto
SignatureDef: TypeAlias = Proto
TensorInfo: TypeAlias = Proto
TensorProto: TypeAlias = Proto
TensorShapeProto: TypeAlias = Proto

Shape: TypeAlias = tuple[int | None, ...] | None
"""None stands for an unknown size, or for an unknown rank."""

DESCRIPTORS = Path(__file__).with_name("snapshots") / "descriptors.pb.gz"
_PYTHON_DTYPE_NAMES = {"float": "float32", "double": "float64", "half": "float16"}


def message(name: str) -> type[Proto]:
    """Return the class of one of TensorFlow's protos, such as `SavedModel`, as the newest runtime has it."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{name}"))


@functools.cache
def dtype_name(number: int) -> str:
    """Return the name of a `DataType`, as NumPy and TensorFlow's Python spell it."""
    value = _pool().FindEnumTypeByName("tensorflow.DataType").values_by_number.get(number)
    if value is None:
        return f"dtype {number}"
    name = value.name.removeprefix("DT_").removesuffix("_REF").lower()
    return _PYTHON_DTYPE_NAMES.get(name, name)


def shape_of(proto: TensorShapeProto) -> Shape:
    """Return the shape that a proto holds."""
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def attribute(node: NodeDef, name: str) -> AttrValue:
    """Return an attribute of a node, or an empty one. `node.attr[name]` would add a missing one to the node."""
    if name in node.attr:
        return node.attr[name]
    return message("AttrValue")()


def is_set(owner: NodeDef | FunctionDef, name: str) -> bool:
    """Return whether a node or a function has a boolean attribute, and it is true."""
    return name in owner.attr and owner.attr[name].b


@functools.cache
def _pool() -> descriptor_pool.DescriptorPool:
    """Return a pool of our own, which cannot clash with a TensorFlow in the same process."""
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(gzip.decompress(DESCRIPTORS.read_bytes())).file:
        pool.Add(file)
    return pool

"""Attribute values as plain data for the rules to compare, or as text for a user to read."""

import zlib
from collections import Counter
from typing import TypeAlias

from harness.portability import ops
from harness.portability.graph import Graph
from harness.portability.protos import AttrValue, NodeDef, OpDef, Proto, dtype_name, shape_of

Scalar: TypeAlias = bool | int | str | None
PlainValue: TypeAlias = Scalar | list[Scalar]

_LONGEST_TEXT = 60
_BOOKKEEPING = frozenset(
    "Tin Tout output_shapes config config_proto executor_type parallel_iterations frame_name use_cudnn_on_gpu".split()  # noqa: SIM905
)
_OPS_NOT_COUNTED = ops.CALLS | {"Identity", "NoOp", "Const", "ReadVariableOp"}


def plain(attribute: AttrValue) -> PlainValue:
    """Return an attribute's value, the same in a snapshot and in a graph.

    A dtype is its number. Shapes, tensors and functions, which no rule compares, stand as the name of their kind.
    """
    values = [_scalar(kind, item) for kind, item in _items(attribute)]
    if attribute.HasField("list"):
        return values
    return values[0] if values else None


def items_of(value: PlainValue) -> list[Scalar]:
    """Return the items of a list, or a single value as a list of one."""
    if isinstance(value, list):
        return value
    return [value]


def describe_attributes(graph: Graph, node: NodeDef, definition: OpDef | None) -> tuple[dict[str, str], frozenset[str]]:
    """Return the text of each attribute that the op's definition has, and the names of those that are at their default.

    A function is shown as the count of each op in it, since its name says nothing.
    """
    texts, defaulted = {}, set()
    for attribute in definition.attr if definition else ():
        if attribute.name in _BOOKKEEPING:
            continue
        value = node.attr.get(attribute.name, attribute.default_value)
        texts[attribute.name] = _text(graph, value)
        if attribute.HasField("default_value") and value == attribute.default_value:
            defaulted.add(attribute.name)
    return texts, frozenset(defaulted)


def _items(attribute: AttrValue) -> list[tuple[str, Proto]]:
    """Return each item of a list, or else the one value, with the name of the field that holds it."""
    if attribute.HasField("list"):
        return [(field.name, item) for field, items in attribute.list.ListFields() for item in items]
    return [(field.name, value) for field, value in attribute.ListFields()]


def _scalar(kind: str, value: object) -> Scalar:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int):
        return value
    return f"<{kind}>"


def _text(graph: Graph, attribute: AttrValue) -> str:
    texts = [_item_text(graph, kind, item) for kind, item in _items(attribute)]
    if attribute.HasField("list"):
        return f"[{', '.join(texts)}]"
    return texts[0] if texts else "none"


def _item_text(graph: Graph, kind: str, item: Proto) -> str:
    match kind:
        case "type":
            return dtype_name(item)
        case "f":
            return f"{item:.7g}"
        case "shape":
            return str(shape_of(item))
        case "func":
            counts = Counter(use.node.op for use in graph.inside([item.name]) if use.node.op not in _OPS_NOT_COUNTED)
            return "{" + ", ".join(f"{count} {op}" for op, count in sorted(counts.items())) + "}"
        case "tensor":
            return _digest(item.SerializeToString(deterministic=True))
        case "s" if len(item) > _LONGEST_TEXT:
            return _digest(item)
        case "s":
            return item.decode(errors="backslashreplace")
    return str(item)


def _digest(content: bytes) -> str:
    return f"<{len(content):,} bytes, CRC {zlib.crc32(content):08x}>"

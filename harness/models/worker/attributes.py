"""An op's attributes, as text that is the same on every runtime."""

import zlib
from collections import Counter

from harness.compat.op_defs import registered
from harness.models.savedmodel.specs import shape_of
from harness.portability.graph import Graph
from harness.portability.protos import NodeDef, Proto, dtype_name

_LONGEST_TEXT = 60
_BOOKKEEPING = frozenset(
    "Tin Tout output_shapes config config_proto executor_type parallel_iterations frame_name use_cudnn_on_gpu".split()  # noqa: SIM905
)
_OPS_NOT_COUNTED = ("Identity", "NoOp", "Const", "ReadVariableOp", "PartitionedCall", "StatefulPartitionedCall")


def describe_attributes(graph: Graph, node: NodeDef) -> tuple[dict[str, str], frozenset[str]]:
    """Return each attribute that this runtime reads, and the names of those that are at their default.

    A function is shown as the count of each op in it, since its name says nothing.
    """
    definition = registered(node.op)
    texts, defaulted = {}, set()
    for attribute in definition.attr if definition else ():
        if attribute.name in _BOOKKEEPING:
            continue
        value = node.attr.get(attribute.name, attribute.default_value)
        texts[attribute.name] = _text(graph, value)
        if attribute.HasField("default_value") and value == attribute.default_value:
            defaulted.add(attribute.name)
    return texts, frozenset(defaulted)


def _text(graph: Graph, value: Proto) -> str:
    kind = value.WhichOneof("value")
    if kind is None:
        return "none"
    if kind != "list":
        return _item(graph, kind, getattr(value, kind))
    items = [_item(graph, field.name, item) for field, listed in value.list.ListFields() for item in listed]
    return f"[{', '.join(items)}]"


def _item(graph: Graph, kind: str, item: Proto) -> str:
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

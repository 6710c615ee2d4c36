"""Edits that take out of a graph's nodes what a loader can do without."""

from collections.abc import Iterable

from harness.compat import op_defs
from harness.compat.types import Proto

# What each debugging op becomes, and how many of its inputs that op takes.
_STAND_INS = {"Assert": ("NoOp", 0), "PrintV2": ("NoOp", 0), "CheckNumerics": ("Identity", 1), "Print": ("Identity", 1)}


def strip_default_attributes(nodes: Iterable[Proto]) -> None:
    """Remove each attribute that has its default value, so that a runtime from before it was added loads the node."""
    defaults_by_op: dict[str, list[tuple[str, Proto]]] = {}
    for node in nodes:
        op = node.op
        if op not in defaults_by_op:
            defaults_by_op[op] = _defaults(op)
        for name, default in defaults_by_op[op]:
            if node.attr.get(name) == default:
                del node.attr[name]


def strip_debug_ops(nodes: Iterable[Proto]) -> None:
    """Turn assertions, numeric checks and prints into ops that do nothing, and that wait for the same inputs."""
    for node in nodes:
        if node.op not in _STAND_INS:
            continue
        node.op, input_count = _STAND_INS[node.op]
        awaited = [f"^{name.removeprefix('^').partition(':')[0]}" for name in node.input[input_count:]]
        del node.input[input_count:]
        node.input.extend(awaited)
        for name in list(node.attr):
            is_kept = name.startswith("_") or (node.op, name) == ("Identity", "T")
            if not is_kept:
                del node.attr[name]


def strip_saver(meta_graph: Proto) -> None:
    """Remove the SaverDef, and the nodes in the scope of its ops."""
    scope = meta_graph.saver_def.restore_op_name.partition("/")[0] + "/"
    nodes = meta_graph.graph_def.node
    for index in reversed(range(len(nodes))):
        if nodes[index].name.startswith(scope):
            del nodes[index]
    meta_graph.ClearField("saver_def")


def _defaults(op: str) -> list[tuple[str, Proto]]:
    definition = op_defs.registered(op)
    if definition is None:  # The node calls a function by its name.
        return []
    return [
        (attribute.name, attribute.default_value)
        for attribute in definition.attr
        # The fingerprint of 2.12 crashes on a call with no config_proto.
        if attribute.HasField("default_value") and attribute.name != "config_proto"
    ]

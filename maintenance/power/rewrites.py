"""Drawing the rewrites that change nothing. Each is made at every node of the data's way that it fits."""

import random
from collections.abc import Iterator

from harness.models.repair.body import Body
from harness.models.repair.splice import Splice
from harness.portability.graph import Graph, node_name
from harness.portability.protos import NodeDef, attribute, dtype_name
from maintenance.power.edit import Edit, NodeEdit, Nodes
from maintenance.power.flow import Flow

_COMMUTATIVE = ("Add", "AddV2", "Mul", "Equal", "NotEqual", "LogicalAnd", "LogicalOr")
_MIRRORED = {"Less": "Greater", "Greater": "Less", "LessEqual": "GreaterEqual", "GreaterEqual": "LessEqual"}
_FIRST_INPUT_IS_T = (*_MIRRORED, "Add", "AddV2", "Sub", "Mul", "RealDiv", "BiasAdd", "MatMul", "Conv2D", "Relu")
_NEW_SCOPE = "renamed/"


def draw(graph: Graph, flow: Flow, count: int, chance: random.Random) -> list[Edit]:
    """Return up to `count` of the rewrites that fit a graph."""
    fitting = [edit for edit in _rewrites(graph, flow) if edit.places]
    return chance.sample(fitting, min(count, len(fitting)))


def _rewrites(graph: Graph, flow: Flow) -> Iterator[Edit]:
    nodes = dict(flow.nodes())

    def rewrite(kind: str, edit_node: NodeEdit, *ops: str, floats_only: bool = False) -> Edit:
        places = {place for place, node in nodes.items() if node.op in ops and _fits(node, floats_only)}
        return Edit.of_each(kind, f"nodes: {len(places)}", places, edit_node)

    yield rewrite("inserted Identity", _insert_identity, *_FIRST_INPUT_IS_T)
    yield rewrite("commuted operands", _commute, *_COMMUTATIVE)
    yield rewrite("a < b as b > a", _mirror, *_MIRRORED)
    yield rewrite("x / c as x * (1 / c)", _multiply_by_reciprocal, "RealDiv", floats_only=True)
    yield rewrite("a - b as a + -b", _add_negative, "Sub", floats_only=True)
    yield rewrite("Relu as Maximum", _maximum_for_relu, "Relu", floats_only=True)
    yield rewrite("BiasAdd as AddV2", _add_for_bias_add, "BiasAdd", floats_only=True)

    # A loader looks some of the nodes at the top up by their names.
    looked_up = [*graph.meta_graph.signature_def.values(), *graph.meta_graph.collection_def.values()]
    known_names = b"".join(proto.SerializeToString() for proto in looked_up)
    free = {place for place in nodes if place.function or place.name.encode() not in known_names}
    yield Edit("renamed nodes", f"nodes: {len(free)}", free, _rename)


def _fits(node: NodeDef, floats_only: bool) -> bool:
    dtype = dtype_name(attribute(node, "T").type)
    if (node.op, dtype) == ("Add", "string") or attribute(node, "data_format").s == b"NCHW":
        return False
    return dtype.startswith("float") or not floats_only


def _insert_identity(body: Body, node: NodeDef) -> None:
    node.input[0] = Splice(body, node).add("Identity", node.input[0], T=node.attr["T"])


def _commute(body: Body, node: NodeDef) -> None:
    node.input[0], node.input[1] = node.input[1], node.input[0]


def _mirror(body: Body, node: NodeDef) -> None:
    node.op = _MIRRORED[node.op]
    _commute(body, node)


def _multiply_by_reciprocal(body: Body, node: NodeDef) -> None:
    node.input[1] = Splice(body, node).add("Reciprocal", node.input[1], argument="y", T=node.attr["T"])
    node.op = "Mul"


def _add_negative(body: Body, node: NodeDef) -> None:
    node.input[1] = Splice(body, node).add("Neg", node.input[1], argument="y", T=node.attr["T"])
    node.op = "AddV2"


def _maximum_for_relu(body: Body, node: NodeDef) -> None:
    splice, dtype = Splice(body, node), node.attr["T"]
    zeros = splice.add("ZerosLike", node.input[0], argument="y", T=dtype)
    splice.finish({"activations": (splice.add("Maximum", node.input[0], zeros, argument="z", T=dtype), dtype.type)})


def _add_for_bias_add(body: Body, node: NodeDef) -> None:
    splice, dtype = Splice(body, node), node.attr["T"]
    splice.finish({"output": (splice.add("AddV2", *splice.inputs, argument="z", T=dtype), dtype.type)})


def _rename(nodes: Nodes) -> None:
    for body in {body for body, _ in nodes}:
        _rename_in(body, {node.name for owner, node in nodes if owner is body})


def _rename_in(body: Body, names: set[str]) -> None:
    def renamed(reference: str) -> str:
        name = node_name(reference)
        return reference.replace(name, _NEW_SCOPE + name, 1) if name in names else reference

    for node in body.nodes:
        node.name = renamed(node.name)
        node.input[:] = list(map(renamed, node.input))
        node.attr.pop("_class", None)  # It names the nodes to share a device with.
    if body.function:
        for results in (body.function.ret, body.function.control_ret):
            results.update({key: renamed(reference) for key, reference in results.items()})

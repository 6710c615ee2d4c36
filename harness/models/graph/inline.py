"""A signature's graph with each call replaced by its function's nodes, so that a Session can fetch any of them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from harness.compat.op_defs import registered
from harness.portability import ops
from harness.portability.graph import Graph, must_compile, node_name, plain_function_name
from harness.portability.protos import FunctionDef, NodeDef, Proto
from harness.walk import post_order

_UNNAMED_CALL = re.compile(r"(?:Stateful)?PartitionedCall(_\d+)?")
_RESOURCE = 20  # The number of that `DataType`.
_STALE_ATTRIBUTES = ("_class", "_output_shapes")


@dataclass(frozen=True)
class Place:
    """The calls that lead to a node: as a prefix for its name, and as a user would read them."""

    prefix: str = ""
    path: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()


@dataclass(frozen=True)
class FlatNode:
    """A node of the flat graph.

    Attributes:
        node: Its definition. Each input is `name:number` or `^name`.
        place: The calls that lead to it.
        is_borrowed: Whether the loaded graph's own node stands for it, as it does for a variable.
        is_guarded: Whether it lies inside one of TensorFlow 1's loops or branches.
    """

    node: NodeDef
    place: Place = Place()
    is_borrowed: bool = False
    is_guarded: bool = False

    @property
    def own_name(self) -> str:
        """Its name in its function."""
        return self.node.name.removeprefix(self.place.prefix)

    @property
    def data_inputs(self) -> list[str]:
        """The tensors that it reads."""
        return [name for name in self.node.input if not name.startswith("^")]


def full_name(tensor: str) -> str:
    """Return a reference with the number of its output spelt out, as in `x:0`."""
    if ":" in tensor or tensor.startswith("^"):
        return tensor
    return f"{tensor}:0"


def inline_calls(graph: Graph, fed: set[str], fetched: list[str], opens_compiled: bool) -> dict[str, FlatNode]:
    """Return the nodes between the tensors fed and those fetched, by name, each after its inputs."""
    top = {name: FlatNode(_copy(node, name, map(full_name, node.input))) for name, node in graph.nodes.items()}
    nodes = {}
    for outer in _in_order(top, fed, fetched).values():
        for flat in _flattened(graph, outer, opens_compiled):
            nodes[flat.node.name] = flat
    return _in_order(nodes, fed, fetched)


def _flattened(graph: Graph, flat: FlatNode, opens_compiled: bool) -> Iterator[FlatNode]:
    """Yield a node itself or, if it is a call that can be inlined, the nodes that replace it."""
    function = _called_function(graph, flat.node)
    is_compiled = function is not None and (must_compile(flat.node) or must_compile(function))
    if function is None or flat.is_borrowed or flat.is_guarded or (is_compiled and not opens_compiled):
        yield flat
        return
    for inner in _inlined(graph, flat, function):
        yield from _flattened(graph, inner, opens_compiled)


def _called_function(graph: Graph, node: NodeDef) -> FunctionDef | None:
    if node.op in ops.CALLS:
        return graph.functions.get(node.attr["f"].func.name)
    return graph.functions.get(node.op)


def _inlined(graph: Graph, call: FlatNode, function: FunctionDef) -> Iterator[FlatNode]:
    """Yield a function's nodes, and one under the call's own name that passes their results on."""
    place = _place_inside(call, function)
    names = dict(zip((argument.name for argument in function.signature.input_arg), call.data_inputs, strict=True))
    names |= {f"^{argument}": f"^{node_name(tensor)}" for argument, tensor in names.items()}
    for node in function.node_def:
        names[f"^{node.name}"] = f"^{place.prefix}{node.name}"
        for number, output in enumerate(_output_names(graph, node)):
            names[f"{node.name}:{output}"] = f"{place.prefix}{node.name}:{number}"

    earlier_effects = [name for name in call.node.input if name.startswith("^")]
    for node in function.node_def:
        inputs = dict.fromkeys(names[name] for name in node.input if name.startswith("^"))
        inputs |= dict.fromkeys(earlier_effects)
        data = [names[name] for name in node.input if not name.startswith("^")]
        yield FlatNode(_copy(node, place.prefix + node.name, [*data, *inputs]), place)

    outputs = function.signature.output_arg
    results = type(call.node)(name=call.node.name, op="IdentityN" if outputs else "NoOp")
    results.input.extend(names[function.ret[output.name]] for output in outputs)
    results.input.extend([*(names[f"^{name}"] for name in sorted(function.control_ret.values())), *earlier_effects])
    if outputs:
        results.attr["T"].list.type.extend(output.type for output in outputs)
    yield FlatNode(results, call.place)


def _place_inside(call: FlatNode, function: FunctionDef) -> Place:
    outer, label = call.place, plain_function_name(function.signature.name)
    *scopes, last = call.own_name.split("/")
    if unnamed := _UNNAMED_CALL.fullmatch(last):
        last = label + (unnamed[1] or "")
    path = (*outer.path, *scopes, last)
    return Place(f"{call.node.name}/-/", path, (*outer.scopes, *scopes), (*outer.functions, label))


def _output_names(graph: Graph, node: NodeDef) -> Iterator[str]:
    """Yield what a function calls each output of one of its nodes, such as `product:0`."""
    definition = graph.functions[node.op].signature if node.op in graph.functions else registered(node.op)
    if definition is None:
        raise ValueError(f"The op {node.op} is unknown.")
    attributes = {attribute.name: attribute.default_value for attribute in definition.attr} | dict(node.attr)
    for output in definition.output_arg:
        yield from (f"{output.name}:{number}" for number in range(_count(output, attributes)))


def _count(output: Proto, attributes: Mapping[str, Proto]) -> int:
    if output.number_attr:
        return attributes[output.number_attr].i
    if output.type_list_attr:
        return len(attributes[output.type_list_attr].list.type)
    return 1


def _copy(node: NodeDef, name: str, inputs: Iterable[str]) -> NodeDef:
    """Return a node under another name, without the attributes that this runtime would ignore."""
    copy = type(node)(name=name, op=node.op, input=inputs, device=node.device)
    definition = registered(node.op)
    known = {attribute.name for attribute in definition.attr} if definition else set(node.attr)
    for key, value in node.attr.items():
        if key not in _STALE_ATTRIBUTES and (key in known or key.startswith("_")):
            copy.attr[key].CopyFrom(value)
    return copy


def _in_order(nodes: Mapping[str, FlatNode], fed: set[str], fetched: list[str]) -> dict[str, FlatNode]:
    """Return the nodes that the fetched tensors need, each after its inputs unless both are inside a loop."""
    fed_nodes = set(map(node_name, fed))

    def needs(name: str) -> Iterable[str]:
        return () if name in fed_nodes else map(node_name, nodes[name].node.input)

    ordered = {}
    for name in post_order(map(node_name, fetched), needs):
        ordered[name] = replace(nodes[name], is_borrowed=name in fed_nodes or _is_source(nodes[name]))
    nesting = _nesting(ordered)
    return {name: replace(flat, is_guarded=nesting[name] > 0) for name, flat in ordered.items()}


def _nesting(nodes: Mapping[str, FlatNode]) -> dict[str, int]:
    """Return how deep each node lies in TensorFlow 1's loops and branches. A loop is a cycle, so that takes passes."""
    nesting = dict.fromkeys(nodes, 0)
    is_settled = False
    while not is_settled:
        is_settled = True
        for name, flat in nodes.items():
            needs = [] if flat.is_borrowed else list(map(node_name, flat.node.input))
            forward = [need for need in needs if nodes[need].node.op not in ops.V1_NEXT_ITERATIONS]
            depth = max((nesting[need] for need in forward), default=0)
            # A loop has a Merge and a Switch of its own, which are no branch.
            turns_a_loop = forward != needs or any(nodes[need].node.op == "LoopCond" for need in needs)
            if flat.node.op in ops.V1_BLOCK_STARTS and not turns_a_loop:
                depth += 1
            elif flat.node.op in ops.V1_BLOCK_ENDS and not turns_a_loop:
                depth = max(0, depth - 1)
            is_settled &= depth == nesting[name]
            nesting[name] = depth
    return nesting


def _is_source(flat: FlatNode) -> bool:
    """Return whether a node is at the top of the graph, and holds a value or a resource of its own."""
    node = flat.node
    if flat.place.prefix or node.input or node.op == "NoOp":
        return False
    return node.op not in ops.CALLS or list(node.attr["Tout"].list.type) == [_RESOURCE]

"""The nodes that XLA is really given when it compiles a function. Those with constant inputs are computed first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from harness.portability.graph import Graph, NodeUse, must_compile, node_name
from harness.portability.protos import FunctionDef, NodeDef

_GIVE_A_SHAPE = ("Shape", "ShapeN", "Size", "Rank")  # Each compilation is for one shape, which is then a constant.
_FIRST_ARGUMENT_SLOT = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), 0),
    **dict.fromkeys(("If", "StatelessIf", "Case", "StatelessCase"), 1),
}


class CompiledNodes(NamedTuple):
    """The nodes that an output or a side effect needs, and those of the outermost function that nothing does."""

    needed: list[NodeUse]
    unused: list[NodeUse]


def compiled_calls(graph: Graph, uses: Iterable[NodeUse]) -> Iterator[tuple[NodeUse, FunctionDef]]:
    """Yield each of `uses` that is a call from ordinary code to a function with `jit_compile`."""
    for use in uses:
        if use.is_compiled:
            continue
        for name in graph.called_by(use.node):
            if must_compile(use.node) or must_compile(graph.functions[name]):
                yield use, graph.functions[name]


def compiled_nodes(graph: Graph, outermost: FunctionDef) -> CompiledNodes:
    """Return the nodes of a function, and of all that it calls, that depend on its arguments or have a side effect."""
    nodes = CompiledNodes([], [])
    calls = [(outermost.signature.name, frozenset(_argument_names(outermost)))]
    entered = set(calls)
    for name, varying_arguments in calls:  # It grows as functions are entered.
        function = graph.functions[name]
        varying, needed = _varying(function, varying_arguments), _needed(function)
        for node in function.node_def:
            if node.name not in varying:
                continue
            if node.name in needed:
                nodes.needed.append(NodeUse(node, name, is_compiled=True))
                new_calls = sorted(set(_calls_of(graph, node, varying)) - entered)
                entered.update(new_calls)
                calls += new_calls
            elif function is outermost:
                nodes.unused.append(NodeUse(node, name, is_compiled=True))
    return nodes


def _argument_names(function: FunctionDef) -> list[str]:
    return [argument.name for argument in function.signature.input_arg]


def _varying(function: FunctionDef, varying_arguments: Iterable[str]) -> set[str]:
    readers = defaultdict(list)
    for node in function.node_def:
        if node.op not in _GIVE_A_SHAPE:
            for reference in node.input:
                readers[reference.partition(":")[0]].append(node.name)
    return _closure([*varying_arguments, *function.control_ret.values()], readers)


def _needed(function: FunctionDef) -> set[str]:
    sources = {node.name: [node_name(reference) for reference in node.input] for node in function.node_def}
    return _closure([*map(node_name, function.ret.values()), *function.control_ret.values()], sources)


def _closure(start: list[str], neighbours: Mapping[str, list[str]]) -> set[str]:
    reached: set[str] = set()
    while start:
        name = start.pop()
        if name not in reached:
            reached.add(name)
            start += neighbours.get(name, ())
    return reached


def _calls_of(graph: Graph, node: NodeDef, varying: set[str]) -> Iterator[tuple[str, frozenset[str]]]:
    """Yield each function that a node calls, with the arguments that vary. In a loop, all do."""
    for name in graph.called_by(node):
        arguments = _argument_names(graph.functions[name])
        if node.op in _FIRST_ARGUMENT_SLOT:
            given = zip(arguments, node.input[_FIRST_ARGUMENT_SLOT[node.op] :], strict=False)
            arguments = [argument for argument, reference in given if node_name(reference) in varying]
        yield name, frozenset(arguments)

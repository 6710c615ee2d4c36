"""The nodes that XLA is really given when it compiles a function. Those with constant inputs are computed first."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.portability import ops
from harness.portability.graph import Graph, NodeUse, first_argument_slot, must_compile, node_name
from harness.portability.protos import FunctionDef, NodeDef
from harness.walk import walk


class _Call(NamedTuple):
    """A function, and those of its arguments that are not constants in one call."""

    function: str
    varying_arguments: frozenset[str]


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

    @functools.cache
    def varying_and_needed(call: _Call) -> tuple[set[str], set[str]]:
        function = graph.functions[call.function]
        return _varying(function, call.varying_arguments), _needed(function)

    def callees(call: _Call) -> Iterator[_Call]:
        varying, needed = varying_and_needed(call)
        for node in graph.functions[call.function].node_def:
            if node.name in varying and node.name in needed:
                yield from sorted(_calls_of(graph, node, varying))

    first_call = _Call(outermost.signature.name, frozenset(_argument_names(outermost)))
    for call in walk([first_call], callees):
        varying, needed = varying_and_needed(call)
        for node in graph.functions[call.function].node_def:
            use = NodeUse(node, call.function, is_compiled=True)
            if node.name in varying and node.name in needed:
                nodes.needed.append(use)
            elif node.name in varying and call == first_call:
                nodes.unused.append(use)
    return nodes


def _argument_names(function: FunctionDef) -> list[str]:
    return [argument.name for argument in function.signature.input_arg]


def _varying(function: FunctionDef, varying_arguments: Iterable[str]) -> set[str]:
    readers = defaultdict(list)
    for node in function.node_def:
        if node.op not in ops.SHAPE_QUERIES:  # Each compilation is for one shape, which is then a constant.
            for reference in node.input:
                readers[reference.partition(":")[0]].append(node.name)
    return set(walk([*varying_arguments, *function.control_ret.values()], lambda name: readers[name]))


def _needed(function: FunctionDef) -> set[str]:
    sources = {node.name: [node_name(reference) for reference in node.input] for node in function.node_def}
    results = [*map(node_name, function.ret.values()), *function.control_ret.values()]
    return set(walk(results, lambda name: sources.get(name, ())))


def _calls_of(graph: Graph, node: NodeDef, varying: set[str]) -> Iterator[_Call]:
    """Yield each function that a node calls, with the arguments that vary. In a loop, all do."""
    for name in graph.called_by(node):
        arguments = _argument_names(graph.functions[name])
        if node.op in ops.CALLS | ops.BRANCHES:
            given = zip(arguments, node.input[first_argument_slot(node) :], strict=False)
            arguments = [argument for argument, reference in given if node_name(reference) in varying]
        yield _Call(name, frozenset(arguments))

"""Following a tensor through a graph and its functions, forwards to its uses or back to its source."""

import functools
import itertools
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.portability import ops
from harness.portability.graph import Graph, first_argument_slot
from harness.portability.protos import FunctionDef, NodeDef, dtype_name
from harness.walk import walk

_MOST_STEPS = 5000
_DEEPEST_CALL = 40
_MOST_CONSTANT_VALUES = 4096
_INTEGER_FORMATS = {"int32": "<i", "int64": "<q"}


class _Reader(NamedTuple):
    """A node that takes one output of another as its input number `slot`."""

    output: str
    node: NodeDef
    slot: int


class Scope:
    """The top of a graph, or one call of a function."""

    def __init__(self, graph: Graph, function: FunctionDef | None = None, caller: "Site | None" = None) -> None:
        self.graph = graph
        self.function: FunctionDef = function
        self.caller = caller
        self.depth: int = 0
        self.nodes = graph.nodes
        self.arguments: list[str] = []
        if function is not None and caller is not None:
            self.depth = caller.scope.depth + 1
            self.nodes = {node.name: node for node in function.node_def}
            self.arguments = [argument.name for argument in function.signature.input_arg]
        self._callees: dict[tuple[str, str], Scope] = {}

    @functools.cached_property
    def readers(self) -> dict[str, list[_Reader]]:
        """The readers of each node and argument, by its name."""
        readers = defaultdict(list)
        for node in self.nodes.values():
            for slot, reference in enumerate(node.input):
                name, _, output = reference.partition(":")
                readers[name].append(_Reader(output or "0", node, slot))
        return readers

    @functools.cached_property
    def results(self) -> dict[str, list[tuple[int, str]]]:
        """The function's results, by the node or argument that gives them: the place of each, and which output."""
        results = defaultdict(list)
        for place, argument in enumerate(self.function.signature.output_arg if self.function else ()):
            name, _, output = self.function.ret.get(argument.name, "").partition(":")
            results[name].append((place, output or "0"))
        return results

    def callee(self, node: NodeDef, function: str) -> "Scope":
        """Return the scope of the call that `node` makes to `function`."""
        if (node.name, function) not in self._callees:
            self._callees[node.name, function] = Scope(self.graph, self.graph.functions[function], Site(self, node))
        return self._callees[node.name, function]


@dataclass(frozen=True, eq=False)
class Site:
    """A node, in one scope."""

    scope: Scope
    node: NodeDef

    @property
    def function_name(self) -> str:
        """The function that the node is in, or nothing at the top of the graph."""
        return self.scope.function.signature.name if self.scope.function else ""

    @property
    def result(self) -> "Flow":
        """The values that come out of the node."""
        return Flow(self.scope, self.node.name)

    def source(self, slot: int) -> "Site | None":
        """Return the node that an input comes from, through copies and calls."""
        site = self
        for _ in range(_MOST_STEPS):
            if slot >= len(site.node.input):
                return None
            name = site.node.input[slot].partition(":")[0]
            scope = site.scope
            if name in scope.nodes:
                site, slot = Site(scope, scope.nodes[name]), 0
                if site.node.op not in ops.FORWARD_FIRST_INPUT:
                    return site
            elif scope.caller and name in scope.arguments:
                site = scope.caller
                slot = scope.arguments.index(name) + first_argument_slot(site.node)
            else:
                return None
        return None

    def constant(self, slot: int) -> list[int | bytes]:
        """Return the first values of an input that is a constant of integers or strings, and none of any other."""
        source = self.source(slot)
        if source is None or source.node.op != "Const":
            return []
        tensor = source.node.attr["value"].tensor
        integer_format = _INTEGER_FORMATS.get(dtype_name(tensor.dtype))
        if integer_format and tensor.tensor_content:
            width = struct.calcsize(integer_format)
            count = min(_MOST_CONSTANT_VALUES, len(tensor.tensor_content) // width)
            return [value for (value,) in struct.iter_unpack(integer_format, tensor.tensor_content[: count * width])]
        fields = (tensor.string_val, tensor.int_val, tensor.int64_val)
        return [value for field in fields for value in field[:_MOST_CONSTANT_VALUES]]


class Flow(NamedTuple):
    """The values that come out of a node or an argument: from the outputs named, or else from all."""

    scope: Scope
    name: str
    outputs: tuple[str, ...] | None = None

    @classmethod
    def of_tensor(cls, scope: Scope, tensor: str) -> "Flow":
        """Return the flow of a tensor such as `input:0`."""
        name, _, output = tensor.partition(":")
        return cls(scope, name, (output or "0",))

    def uses(self) -> Iterator[tuple[Site, int]]:
        """Yield each node that these values reach, with the slot of the input that they are, nearest first."""
        for flow in itertools.islice(walk([self], _next_flows), _MOST_STEPS):
            yield from flow.readers()

    def readers(self) -> Iterator[tuple[Site, int]]:
        """Yield each node that takes these very values, with the slot of the input that they are."""
        for reader in self.scope.readers.get(self.name, []):
            if self.outputs is None or reader.output in self.outputs:
                yield Site(self.scope, reader.node), reader.slot


def _next_flows(flow: Flow) -> Iterator[Flow]:
    yield from out_to_caller(flow)
    for site, slot in flow.readers():
        if keeps_values(site, slot):
            yield site.result
        yield from into_callees(site, slot)


def keeps_values(site: Site, slot: int) -> bool:
    """Return whether the values of a node's input come out of it much as they went in."""
    op = site.node.op
    return op in ops.KEEP_VALUES and (slot == 0 or op not in ops.REARRANGE_FIRST_INPUT)


def is_call(site: Site) -> bool:
    """Return whether a node hands its inputs to functions."""
    op = site.node.op
    return op in ops.CALLS or op in ops.BRANCHES or op in ops.LOOPS or op in site.scope.graph.functions


def into_callees(site: Site, slot: int) -> Iterator[Flow]:
    """Yield the argument that a node's input becomes, in each function that the node calls."""
    scope, node = site.scope, site.node
    if not is_call(site) or scope.depth >= _DEEPEST_CALL:
        return
    place = slot - first_argument_slot(node)
    for function in scope.graph.called_by(node):
        arguments = scope.graph.functions[function].signature.input_arg
        if 0 <= place < len(arguments):
            yield Flow(scope.callee(node, function), arguments[place].name)


def out_to_caller(flow: Flow) -> Iterator[Flow]:
    """Yield the outputs of a call that the values are, if its function returns them. A loop's are left out."""
    caller = flow.scope.caller
    if caller is not None and caller.node.op not in ops.LOOPS:
        yield from (output_of(caller, place) for place in returned_as(flow))


def returned_as(flow: Flow) -> list[int]:
    """Return the places of the values among the results of the function that they are in."""
    return [
        place
        for place, output in flow.scope.results.get(flow.name, [])
        if flow.outputs is None or output in flow.outputs
    ]


def output_of(site: Site, place: int) -> Flow:
    """Return one output of a call. The top of a graph names it by its number, and a function by its argument too."""
    return Flow(site.scope, site.node.name, (str(place), f"output:{place}"))

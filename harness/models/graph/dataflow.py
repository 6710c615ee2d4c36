"""Following a tensor through a graph and its functions, forwards to its uses or back to its source."""

import functools
import struct
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.portability.graph import Graph
from harness.portability.protos import FunctionDef, NodeDef, dtype_name

_MOST_STEPS = 5000
_DEEPEST_CALL = 40
_MOST_CONSTANT_VALUES = 4096
_INTEGER_FORMATS = {"int32": "<i", "int64": "<q"}

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_LOOPS = ("While", "StatelessWhile")
_COPIES = frozenset(
    "Identity ReadVariableOp Enter RefEnter PlaceholderWithDefault EnsureShape StopGradient Switch".split()  # noqa: SIM905
)
# Their outputs hold the values of their inputs, or near enough for a use of one to say what the other should be.
_CARRIERS = _COPIES | frozenset(
    """Cast ConcatV2 ExpandDims Gather GatherNd GatherV2 IdentityN Merge Pack Pad
    RaggedTensorToTensor Reshape Select SelectV2 Slice SparseFillEmptyRows SparseReshape
    SparseToDense Split SplitV Squeeze StaticRegexReplace StridedSlice StringLower
    StringSplit StringSplitV2 StringStrip TensorArrayReadV3 TensorArrayScatterV3
    TensorListFromTensor TensorListGetItem Tile Transpose Unique Unpack""".split()  # noqa: SIM905
)
_CARRY_ONLY_THEIR_FIRST_INPUT = ("Gather", "GatherNd", "GatherV2", "Reshape", "Tile")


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
                if site.node.op not in _COPIES:
                    return site
            elif scope.caller and name in scope.arguments:
                site = scope.caller
                slot = scope.arguments.index(name) + _first_argument_slot(site.node)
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
        waiting = deque([self])
        seen: set[Flow] = set()
        while waiting and len(seen) < _MOST_STEPS:
            flow = waiting.popleft()
            if flow in seen:
                continue
            seen.add(flow)
            waiting += _out_to_caller(flow)
            for reader in flow.scope.readers.get(flow.name, ()):
                if flow.outputs is None or reader.output in flow.outputs:
                    yield Site(flow.scope, reader.node), reader.slot
                    waiting += _onward(flow.scope, reader.node, reader.slot)


def _first_argument_slot(call: NodeDef) -> int:
    """A branch takes its condition before its functions' arguments."""
    return int(call.op in _BRANCHES)


def _onward(scope: Scope, node: NodeDef, slot: int) -> Iterator[Flow]:
    if node.op in _CARRIERS and (slot == 0 or node.op not in _CARRY_ONLY_THEIR_FIRST_INPUT):
        yield Flow(scope, node.name)
    is_call = node.op in (*_CALLS, *_BRANCHES, *_LOOPS) or node.op in scope.graph.functions
    if not is_call or scope.depth >= _DEEPEST_CALL:
        return
    place = slot - _first_argument_slot(node)
    for function in scope.graph.called_by(node):
        arguments = scope.graph.functions[function].signature.input_arg
        if 0 <= place < len(arguments):
            yield Flow(scope.callee(node, function), arguments[place].name)


def _out_to_caller(flow: Flow) -> Iterator[Flow]:
    caller, function = flow.scope.caller, flow.scope.function
    if caller is None or caller.node.op in _LOOPS:
        return
    for place, output in enumerate(function.signature.output_arg):
        if function.ret.get(output.name, "").partition(":")[0] == flow.name:
            yield Flow(caller.scope, caller.node.name, (str(place), f"output:{place}"))

"""Following a tensor through a graph and its functions, forwards to its uses or back to its source."""

import functools
import struct
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.portability.graph import Graph
from harness.portability.protos import dtype_name

_MOST_STEPS, _DEEPEST = 5000, 40
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_LOOPS = ("While", "StatelessWhile")
_COPIES = (
    "Identity",
    "ReadVariableOp",
    "Enter",
    "RefEnter",
    "PlaceholderWithDefault",
    "EnsureShape",
    "StopGradient",
    "Switch",
)
# Their outputs hold the values of their inputs, or near enough for a use of one to say what the other should be.
_CARRIERS = frozenset(
    (
        *_COPIES,
        *"""Cast ConcatV2 ExpandDims Gather GatherNd GatherV2 IdentityN Merge Pack Pad
        RaggedTensorToTensor Reshape Select SelectV2 Slice SparseFillEmptyRows SparseReshape
        SparseToDense Split SplitV Squeeze StaticRegexReplace StridedSlice StringLower
        StringSplit StringSplitV2 StringStrip TensorArrayReadV3 TensorArrayScatterV3
        TensorListFromTensor TensorListGetItem Tile Transpose Unique Unpack""".split(),  # noqa: SIM905
    )
)


class Scope:
    """The top of a graph, or one call of a function."""

    def __init__(self, graph: Graph, function: Any = None, caller: "Site | None" = None) -> None:
        self.graph, self.function, self.caller = graph, function, caller
        self.depth: int = caller.scope.depth + 1 if caller else 0
        self.nodes = {node.name: node for node in function.node_def} if function else graph.nodes
        self._entered: dict[tuple[str, str], Scope] = {}

    @functools.cached_property
    def readers(self) -> dict[str, list[tuple[str, Any, int]]]:
        """By the name of a node or an argument: each (output, reading node, input slot)."""
        found = defaultdict(list)
        for node in self.nodes.values():
            for slot, reference in enumerate(node.input):
                name, _, output = reference.partition(":")
                found[name].append((output or "0", node, slot))
        return found

    def entered(self, node: Any, name: str) -> "Scope":
        if (node.name, name) not in self._entered:
            self._entered[node.name, name] = Scope(self.graph, self.graph.functions[name], Site(self, node))
        return self._entered[node.name, name]


@dataclass(frozen=True, eq=False)
class Site:
    scope: Scope
    node: Any

    def source(self, slot: int) -> "Site | None":
        """The node that an input comes from, through copies and calls."""
        site: Site | None = self
        for _ in range(_MOST_STEPS):
            if site is None or slot >= len(site.node.input):
                return None
            name, scope = site.node.input[slot].partition(":")[0], site.scope
            if name in scope.nodes:
                site, slot = Site(scope, scope.nodes[name]), 0
                if site.node.op not in _COPIES:
                    return site
            else:
                arguments = [each.name for each in scope.function.signature.input_arg] if scope.function else []
                site = scope.caller if name in arguments else None
                slot = arguments.index(name) + (site.node.op in _BRANCHES) if site else 0
        return None

    def constant(self, slot: int) -> list[Any] | None:
        """The first values of an input, if it is a constant of integers or strings."""
        source = self.source(slot)
        if source is None or source.node.op != "Const":
            return None
        tensor = source.node.attr["value"].tensor
        code = {"int32": "<i", "int64": "<q"}.get(dtype_name(tensor.dtype))
        if code and tensor.tensor_content:
            content = tensor.tensor_content[
                : min(4096, len(tensor.tensor_content) // struct.calcsize(code)) * struct.calcsize(code)
            ]
            return [value for (value,) in struct.iter_unpack(code, content)]
        return [*tensor.string_val[:4096], *tensor.int_val[:4096], *tensor.int64_val[:4096]]


def uses(scope: Scope, name: str, outputs: tuple[str, ...] | None = None) -> Iterator[tuple[Site, int]]:
    """Each (node, input slot) that the values of those outputs of a node reach, nearest first."""
    waiting, seen = deque([(scope, name, outputs)]), set[object]()
    while waiting and len(seen) < _MOST_STEPS:
        scope, name, outputs = step = waiting.popleft()
        if step in seen:
            continue
        seen.add(step)
        waiting += _returned(scope, name)
        for output, node, slot in scope.readers.get(name, ()):
            if outputs is None or output in outputs:
                yield Site(scope, node), slot
                waiting += _onward(scope, node, slot)


def _onward(scope: Scope, node: Any, slot: int) -> Iterator[tuple[Scope, str, tuple[str, ...] | None]]:
    if node.op in _CARRIERS and not (slot and node.op in ("Gather", "GatherNd", "GatherV2", "Reshape", "Tile")):
        yield scope, node.name, None
    if node.op in (*_CALLS, *_BRANCHES, *_LOOPS) or node.op in scope.graph.functions:
        place = slot - (node.op in _BRANCHES)
        for name in scope.graph.called_by(node) if scope.depth < _DEEPEST else ():
            arguments = scope.graph.functions[name].signature.input_arg
            if 0 <= place < len(arguments):
                yield scope.entered(node, name), arguments[place].name, None


def _returned(scope: Scope, name: str) -> Iterator[tuple[Scope, str, tuple[str, ...] | None]]:
    if scope.caller and scope.caller.node.op not in _LOOPS:
        for place, result in enumerate(scope.function.signature.output_arg):
            if scope.function.ret.get(result.name, "").partition(":")[0] == name:
                yield scope.caller.scope, scope.caller.node.name, (str(place), f"output:{place}")

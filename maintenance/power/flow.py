"""The nodes that a request's values flow through on their way to an output, in any function of a graph.

It shares nothing with the code that makes requests, so that a gap in that cannot hide the changes that would show it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness.portability import ops
from harness.portability.graph import Graph, all_tensor_names, first_argument_slot
from harness.portability.protos import NodeDef, Shape, attribute, shape_of
from harness.walk import walk


class Place(NamedTuple):
    """A node or an argument of a function. `function` is empty at the top of the graph."""

    function: str
    name: str

    def __str__(self) -> str:
        return self.name if not self.function else f"{self.name} in {self.function}"


class _Value(NamedTuple):
    """An output of a call or of an `IdentityN`, or else all the outputs of a node."""

    place: Place
    output: int = 0


class Flow:
    """The way of the data through all the signatures of a graph. An assertion is on no such way."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes: dict[Place, NodeDef] = {}
        for uses in graph.by_signature.values():
            self._nodes |= {Place(use.function, use.node.name): use.node for use in uses}
        self._callers: dict[str, list[Place]] = defaultdict(list)
        for place, node in self._nodes.items():
            for function in graph.called_by(node):
                self._callers[function].append(place)

        signatures = graph.signatures.values()
        inputs = [self._value("", name) for each in signatures for name in all_tensor_names(each.inputs)]
        outputs = [self._value("", name) for each in signatures for name in all_tensor_names(each.outputs)]
        readers = defaultdict(list)
        for value in walk(outputs, self._sources):
            for source in self._sources(value):
                readers[source].append(value)
        self._data = set(walk(inputs, lambda value: [one for one in readers[value] if not self._ignores_values(one)]))

    def nodes(self) -> list[tuple[Place, NodeDef]]:
        """Return the nodes that depend on the values of a request, and that an output depends on."""
        places = {value.place for value in self._data}
        return [(place, self._nodes[place]) for place in sorted(places) if place in self._nodes]

    def is_data(self, place: Place, slot: int) -> bool:
        """Return whether an input of one of those nodes depends on the values of a request."""
        return self._input(place, slot) in self._data

    def constant(self, place: Place, slot: int) -> tuple[Place, NodeDef] | None:
        """Return the one `Const` that an input of a node is, through copies, casts and calls, if it is one."""
        origins = [one.place for one in walk([self._input(place, slot)], self._copied_from) if not self._is_copy(one)]
        if len(origins) == 1 and self._op(origins[0]) == "Const":
            return origins[0], self._nodes[origins[0]]
        return None

    def declared_shape(self, place: Place, slot: int) -> Shape:
        """Return the shape of an input of a node, if it comes from a node that has one output and declares that."""
        source = self._input(place, slot).place
        shapes = attribute(self._nodes[source], "_output_shapes").list.shape if source in self._nodes else []
        return shape_of(shapes[0]) if len(shapes) == 1 else None

    def _sources(self, value: _Value) -> Iterator[_Value]:
        place, output = value
        if place not in self._nodes:
            yield from self._given_as(place)
            return
        node = self._nodes[place]
        if node.op == "IdentityN":
            yield self._input(place, output)
        elif node.op in ops.LOOPS:
            yield self._input(place, output)
            yield self._result(node.attr["body"].func.name, output)
            yield self._result(node.attr["cond"].func.name, 0)
        elif self._is_call(node):
            yield from (self._result(function, output) for function in self._graph.called_by(node))
            if node.op in ops.BRANCHES:
                yield self._input(place, 0)
        else:
            yield from (self._value(place.function, name) for name in node.input if not name.startswith("^"))

    def _given_as(self, argument: Place) -> Iterator[_Value]:
        """Yield what the callers of a function give as one of its arguments. A signature's input has no callers."""
        for caller in self._callers[argument.function]:
            node = self._nodes[caller]
            if not self._is_call(node):  # Such as a dataset's op, whose inputs are not its function's arguments.
                continue
            names = [each.name for each in self._graph.functions[argument.function].signature.input_arg]
            number = names.index(argument.name)
            yield self._input(caller, number + first_argument_slot(node))
            if node.op in ops.LOOPS:
                yield self._result(node.attr["body"].func.name, number)

    def _copied_from(self, value: _Value) -> list[_Value]:
        return list(self._sources(value)) if self._is_copy(value) else []

    def _is_copy(self, value: _Value) -> bool:
        return value.place not in self._nodes or self._op(value.place) in ops.COPIES | ops.CALLS | {"Cast"}

    def _ignores_values(self, value: _Value) -> bool:
        return self._op(value.place) in ops.IGNORE_VALUES

    def _is_call(self, node: NodeDef) -> bool:
        return node.op in ops.CALLS | ops.BRANCHES | ops.LOOPS or node.op in self._graph.functions

    def _op(self, place: Place) -> str:
        return self._nodes[place].op if place in self._nodes else ""

    def _input(self, place: Place, slot: int) -> _Value:
        return self._value(place.function, self._nodes[place].input[slot])

    def _result(self, function: str, number: int) -> _Value:
        definition = self._graph.functions[function]
        return self._value(function, definition.ret[definition.signature.output_arg[number].name])

    def _value(self, function: str, reference: str) -> _Value:
        """Return the value that is named `x`, `x:1` or, in a function, `x:output:1`."""
        name, *rest = reference.split(":")
        place = Place(function, name)
        node = self._nodes.get(place)
        if not rest or node is None or not (node.op == "IdentityN" or self._is_call(node)):
            return _Value(place)
        if function and node.op in self._graph.functions:  # Each of its results has a name of its own.
            names = [each.name for each in self._graph.functions[node.op].signature.output_arg]
            return _Value(place, names.index(rest[0]))
        return _Value(place, int(rest[-1]))

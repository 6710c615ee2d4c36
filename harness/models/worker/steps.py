"""Describing a flat graph as steps: the tensors that can be fetched, without those that are only copies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from harness.compat.op_defs import registered
from harness.models.graph.inline import FlatNode
from harness.models.worker.messages import Role, Step
from harness.portability import ops
from harness.portability.attributes import describe_attributes
from harness.portability.graph import Graph, node_name, plain_function_name
from harness.portability.protos import attribute, dtype_name
from harness.walk import walk

_UNFETCHABLE_DTYPES = ("resource", "variant")


@dataclass
class _Origin:
    """The steps behind a tensor. It is one step if it is that or a copy, and any number if it cannot be fetched."""

    steps: list[int]
    block: FlatNode | None = None
    draws: str = ""


@dataclass
class StepList:
    """Builds the steps of a flat graph.

    Attributes:
        graph: The graph that it was made from.
        nodes: The flat graph.
        dtypes_of: Gives the dtype of each output of a node.
        inputs: The name of the input that each fed tensor belongs to.
        tables: The nodes that hold tables.
        steps: The steps, once `build` has run.
        tensors: The name of each step's tensor.
    """

    graph: Graph
    nodes: Mapping[str, FlatNode]
    dtypes_of: Callable[[FlatNode], list[str]]
    inputs: Mapping[str, str]
    tables: set[str]
    steps: list[Step] = field(default_factory=list)
    tensors: list[str] = field(default_factory=list)
    _origins: dict[str, _Origin] = field(default_factory=dict)

    def build(self, fetched: list[str]) -> list[int]:
        """Make the steps, and return the step of each fetched tensor."""
        read = {*fetched, *(tensor for flat in self.nodes.values() for tensor in flat.data_inputs)}
        written = self._written_variables()
        for name, flat in self.nodes.items():
            for number, dtype in enumerate(self.dtypes_of(flat)):
                if f"{name}:{number}" in read and not flat.is_guarded:
                    self._origins[f"{name}:{number}"] = self._origin(flat, number, dtype, name in written)
        return [self._origins[tensor].steps[0] for tensor in fetched]

    def _origin(self, flat: FlatNode, number: int, dtype: str, is_written: bool) -> _Origin:
        node, tensor = flat.node, f"{flat.node.name}:{number}"
        if tensor in self.inputs:
            step = replace(self._step(flat, Role.INPUT, dtype), label=self.inputs[tensor], from_inputs=True)
            return self._add(tensor, step)
        if node.name in self.tables:
            return self._add(tensor, replace(self._step(flat, Role.TABLE, dtype), label=node.name))
        if node.op in ops.VARIABLES:
            step = self._step(flat, Role.STATE if is_written else Role.VARIABLE, dtype_name(node.attr["dtype"].type))
            label = attribute(node, "shared_name").s.decode(errors="replace") or flat.own_name
            return self._add(tensor, replace(step, label=label))
        if node.op == "Const" and dtype not in _UNFETCHABLE_DTYPES:
            return self._add(tensor, self._step(flat, Role.CONSTANT, dtype))

        data_inputs = [] if flat.is_borrowed else flat.data_inputs
        if node.op in ops.COPIES and data_inputs:
            return self._source(data_inputs[number])
        sources = [self._source(tensor) for tensor in data_inputs]
        if node.op == "ReadVariableOp" and [self.steps[one].role for one in sources[0].steps] == [Role.VARIABLE]:
            return sources[0]
        return self._computed(flat, number, dtype, sources)

    def _source(self, tensor: str) -> _Origin:
        """Return the origin of a tensor. That of one inside a v1 loop or branch is all that goes into the block."""
        if tensor in self._origins:
            return self._origins[tensor]
        steps, draws = [], ""
        for name in walk([tensor], self._inputs_inside_block):
            flat = self.nodes[node_name(name)]
            if not flat.is_guarded:
                steps += self._origins[name].steps
            elif ops.is_random(flat.node.op):
                draws = flat.node.op
        return _Origin(list(dict.fromkeys(steps)), draws=draws)

    def _inputs_inside_block(self, tensor: str) -> list[str]:
        flat = self.nodes[node_name(tensor)]
        return flat.data_inputs if flat.is_guarded else []

    def _is_flow(self, flat: FlatNode) -> bool:
        """Return whether a node gives the scalar that stands for a v1 `TensorArray`, whatever that holds."""
        while flat.node.op in ops.V1_BLOCK_STARTS | ops.V1_BLOCK_ENDS:
            flat = self.nodes[node_name(flat.data_inputs[0])]
        return flat.node.op in ops.V1_TENSOR_ARRAY_FLOWS

    def _computed(self, flat: FlatNode, number: int, dtype: str, sources: list[_Origin]) -> _Origin:
        node = flat.node
        inputs = [step for source in sources for step in source.steps]
        callees = self.graph.called_by(node)
        block = next((source.block for source in sources if source.block), None)
        if callees or node.op in ops.V1_BLOCK_ENDS:
            block = flat
        ops_run = [node.op, *(use.node.op for use in self.graph.inside(callees))]
        random_ops = [*filter(ops.is_random, ops_run), *(source.draws for source in sources if source.draws)]
        draws = random_ops[0] if random_ops else ""
        if dtype in _UNFETCHABLE_DTYPES or self._is_flow(flat):
            return _Origin(list(dict.fromkeys(inputs)), block, draws)

        role = Role.OP
        if block:
            role = Role.BLOCK
        elif ops.is_random(node.op):
            role = Role.RANDOM
        named = block or flat  # What comes out of a loop's list is the work of the loop.
        attributes, defaulted = describe_attributes(self.graph, named.node, registered(named.node.op))
        if number and not block:
            attributes["output"] = str(number)
        from_inputs = node.op not in ops.IGNORE_VALUES and any(self.steps[step].from_inputs for step in inputs)
        step = replace(
            self._step(named, role, dtype),
            inputs=tuple(inputs),
            from_inputs=from_inputs,
            attributes=attributes,
            defaulted=defaulted,
            draws=draws,
        )
        return self._add(f"{node.name}:{number}", step)

    def _step(self, flat: FlatNode, role: Role, dtype: str) -> Step:
        place = flat.place
        *scopes, last = flat.own_name.split("/")
        if flat.node.op in ops.CALLS:
            last = plain_function_name(flat.node.attr["f"].func.name)
        path = "/".join([*place.path, *scopes, last])
        return Step(
            role, path, flat.node.op, dtype, layer="/".join([*place.scopes, *scopes]), functions=place.functions
        )

    def _add(self, tensor: str, step: Step) -> _Origin:
        self.steps.append(step)
        self.tensors.append(tensor)
        return _Origin([len(self.steps) - 1])

    def _written_variables(self) -> set[str]:
        writers = (flat for flat in self.nodes.values() if ops.writes_variable(flat.node.op))
        return {node_name(tensor) for flat in writers for tensor in flat.data_inputs[:1]}

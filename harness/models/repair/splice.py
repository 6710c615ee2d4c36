"""Putting new nodes in the place of one, at the top of a graph or in a function, with no TensorFlow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.models.repair.body import Body
from harness.portability.protos import AttrValue, NodeDef, message

INT32, STRING, INT64, BOOL = 3, 7, 9, 10  # Their numbers in TensorFlow's `DataType`.
_BOUND_TO_THE_OLD_OUTPUTS = ("_output_shapes",)


class Output(NamedTuple):
    """An output of a node. A function refers to it by its argument's name, and the top of a graph by its place."""

    node: str
    argument: str = "output"
    place: int = 0


def dtype(number: int) -> AttrValue:
    """Return the attribute that holds a `DataType`."""
    return message("AttrValue")(type=number)


class Splice:
    """The nodes that are added beside `node`. Their names start with its name, so an error still shows the layer."""

    def __init__(self, body: Body, node: NodeDef) -> None:
        self._body = body
        self._node = node
        self._anchor: list[str] = []
        self.inputs: list[str] = [reference for reference in node.input if not reference.startswith("^")]

    def add(self, op: str, *inputs: str, argument: str = "output", **attributes: AttrValue) -> str:
        """Add a node, and return the reference to its first output, whose argument has the name `argument`."""
        node = message("NodeDef")(name=self._name_for(op), op=op, input=inputs, device=self._node.device)
        for name, value in attributes.items():
            node.attr[name].CopyFrom(value)
        added = self._body.add(node)
        return self.reference(Output(added.name, argument))

    def integers(self, values: int | Sequence[int]) -> str:
        """Add a constant scalar or vector of int32."""
        if isinstance(values, int):
            return self.constant(dtype=INT32, tensor_shape={}, int_val=[values])
        return self.constant(dtype=INT32, tensor_shape={"dim": [{"size": len(values)}]}, int_val=values)

    def constant(self, **tensor: object) -> str:
        """Add a constant with these fields of a TensorProto."""
        value = message("AttrValue")(tensor=tensor)
        return self.add("Const", *self._anchor, value=value, dtype=dtype(value.tensor.dtype))

    def anchor_to(self, slot: int, dtype_number: int) -> None:
        """Keep later constants in the frame of an input, as a node inside a TF 1 loop needs."""
        if self._body.has_v1_loop:
            anchor = self.add("Identity", self.inputs[slot], T=dtype(dtype_number))
            self._anchor = [f"^{anchor.partition(':')[0]}"]

    def add_original(self) -> NodeDef:
        """Add a copy of the node under a new name, with `inputs` as they now are, and return it for more edits."""
        copy = message("NodeDef")()
        copy.CopyFrom(self._node)
        copy.name = self._name_for(copy.op)
        copy.input[: len(self.inputs)] = self.inputs
        for name in _BOUND_TO_THE_OLD_OUTPUTS:
            copy.attr.pop(name, None)
        return self._body.add(copy)

    def reference(self, output: Output) -> str:
        """Return how a node of this body names that output as its input."""
        if self._body.function is None:
            return f"{output.node}:{output.place}"
        return f"{output.node}:{output.argument}:0"

    def finish(self, results: Mapping[str, tuple[str, int]]) -> None:
        """Turn the node into one that passes on the results, so that all that names it stays right.

        Args:
            results: The reference and the dtype that replace each of its outputs, in order, by the argument's name.
        """
        node = self._node
        references, dtypes = zip(*results.values(), strict=True)
        node.input[: len(self.inputs)] = references
        for name in set(node.attr) - set(_BOUND_TO_THE_OLD_OUTPUTS):
            del node.attr[name]
        if len(results) == 1:
            node.op = "Identity"
            node.attr["T"].type = dtypes[0]
        else:
            node.op = "IdentityN"
            node.attr["T"].list.type.extend(dtypes)
        renamed = {f"{node.name}:{name}:0": f"{node.name}:output:{place}" for place, name in enumerate(results)}
        self._body.rename_outputs(node, renamed)

    def _name_for(self, op: str) -> str:
        return f"{self._node.name}/repair/{op}"

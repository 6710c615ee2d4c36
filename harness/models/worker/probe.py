"""A signature's flat graph, built beside a loaded model and on its variables, with any step to be fed or fetched."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from harness.compat.types import Array
from harness.models.graph.inline import FlatNode, full_name, inline_calls
from harness.models.inputs.request import Request, parts_of
from harness.models.worker.arrays import PackedArray
from harness.models.worker.messages import InlineFunctions, Role
from harness.models.worker.steps import StepList
from harness.portability.graph import Graph, node_name, tensor_names
from harness.portability.protos import TensorInfo

_BYTES_IN_A_RUN = 256 << 20
_LONGEST_STRING = 96


class Probe:
    """One signature, inlined in the session that holds its model.

    Attributes:
        steps: Its steps.
        outputs: The steps of each output's parts.
    """

    def __init__(self, session: tf.compat.v1.Session, graph: Graph, folder: str, order: InlineFunctions) -> None:
        self._session = session
        self._folder = os.fsencode(folder)
        definition = graph.signatures[order.signature]
        self._inputs = {name: _tensors(info) for name, info in definition.inputs.items()}
        outputs = {name: _tensors(definition.outputs[name]) for name in sorted(definition.outputs)}
        input_names = {tensor: name for name, tensors in self._inputs.items() for tensor in tensors}
        fetched = [tensor for tensors in outputs.values() for tensor in tensors]

        self._nodes = inline_calls(graph, set(input_names), fetched, order.opens_compiled)
        with session.graph.as_default():
            self._scope = self._import_nodes(graph)
            listed = StepList(graph, self._nodes, self._dtypes, input_names, {table.node for table in order.tables})
            step_of = dict(zip(fetched, listed.build(fetched), strict=True))
            self._values = {
                number: _readable(self._tensor(tensor))
                for number, tensor in enumerate(listed.tensors)
                if listed.steps[number].role is not Role.TABLE
            }
            self._counts = [tf.size(value, tf.int64) for value in self._values.values()]
        self._effects = [self._tensor(tensor).op for tensor in fetched if tensor not in input_names]
        self.steps = listed.steps
        self.outputs = {name: [step_of[tensor] for tensor in tensors] for name, tensors in outputs.items()}

    def fetch(self, request: Request, replaced: Mapping[int, Array], steps: Sequence[int]) -> list[Array]:
        """Return the values of some steps, in a run where those of others are replaced."""
        return self._run(request, replaced, [self._values[step] for step in steps])

    def record(self, request: Request, replaced: Mapping[int, Array], folder: Path) -> None:
        """Write each step's value to a file. It takes as many runs as keep the memory within a bound."""
        sizes = dict(zip(self._values, self._run(request, replaced, self._counts), strict=True))
        for steps in self._batches(sizes):
            for step, value in zip(steps, self.fetch(request, replaced, steps), strict=True):
                np.save(folder / f"{step}.npy", self._storable(value))

    def _run(self, request: Request, replaced: Mapping[int, Array], tensors: list[tf.Tensor]) -> list[Array]:
        feeds: dict[str, Array] = {}
        for name, value in request.items():
            feeds.update(zip(self._inputs[name], parts_of(value), strict=True))
        feeds |= {self._values[step].name: value for step, value in replaced.items()}
        effects = [effect for effect in self._effects if effect.type != "Placeholder"]
        return self._session.run([tensors, effects], feeds)[0]

    def _batches(self, counts: Mapping[int, Array]) -> Iterator[list[int]]:
        batch: list[int] = []
        held = 0
        for step, count in counts.items():
            dtype = self._values[step].dtype
            size = int(count) * (_LONGEST_STRING if dtype == tf.string else dtype.size)
            if batch and held + size > _BYTES_IN_A_RUN:
                yield batch
                batch, held = [], 0
            batch.append(step)
            held += size
        yield batch

    def _storable(self, value: Array | bytes) -> Array:
        """Return a value in a dtype that NumPy stores with no pickle. A long string becomes its start and a digest."""
        array = PackedArray.of(value).unpack()
        if array.dtype != object:
            return array
        texts = [text.removeprefix(self._folder + b"/") for text in array.flat]  # An asset's path.
        return np.array([_short(text) for text in texts], "S").reshape(array.shape)

    def _import_nodes(self, graph: Graph) -> str:
        """Add the flat graph to the session's, and return the name scope that it is in."""
        flat_graph = tf.compat.v1.GraphDef(versions=graph.meta_graph.graph_def.versions)
        borrowed: dict[str, str] = {}
        for flat in self._nodes.values():
            if flat.is_borrowed:
                continue
            node = flat_graph.node.add()
            node.CopyFrom(flat.node)
            del node.input[:]
            for reference in flat.node.input:
                if not self._nodes[node_name(reference)].is_borrowed:
                    node.input.append(reference)
                elif not reference.startswith("^"):
                    node.input.append(borrowed.setdefault(reference, f"tfharness_borrowed_{len(borrowed)}"))
        input_map = {}
        for reference, stand_in in borrowed.items():
            tensor = input_map[f"{stand_in}:0"] = self._session.graph.get_tensor_by_name(reference)
            placeholder = flat_graph.node.add(name=stand_in, op="Placeholder")
            placeholder.attr["dtype"].type = tensor.dtype.base_dtype.as_datatype_enum
        scope = self._session.graph.unique_name("tfharness_probe", mark_as_used=False)
        tf.graph_util.import_graph_def(flat_graph, input_map, name=scope)
        return scope

    def _operation(self, flat: FlatNode) -> tf.Operation:
        if flat.is_borrowed:
            return self._session.graph.get_operation_by_name(flat.node.name)
        return self._session.graph.get_operation_by_name(f"{self._scope}/{flat.node.name}")

    def _tensor(self, name: str) -> tf.Tensor:
        return self._operation(self._nodes[node_name(name)]).outputs[int(name.partition(":")[2])]

    def _dtypes(self, flat: FlatNode) -> list[str]:
        return [tensor.dtype.base_dtype.name for tensor in self._operation(flat).outputs]


def _tensors(info: TensorInfo) -> list[str]:
    return [full_name(name) for name in tensor_names(info)]


def _readable(tensor: tf.Tensor) -> tf.Tensor:
    """Return a tensor, or the value of the variable that it is the handle of."""
    if tensor.dtype == tf.resource:
        return tf.raw_ops.ReadVariableOp(resource=tensor, dtype=tensor.op.get_attr("dtype"))
    return tensor


def _short(text: bytes) -> bytes:
    if len(text) <= _LONGEST_STRING and not text.endswith(b"\0"):  # NumPy drops a zero at the end.
        return text
    return text[: _LONGEST_STRING - 19] + b"..." + hashlib.sha256(text).hexdigest()[:16].encode()

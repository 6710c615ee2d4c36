"""The graph that a server runs: variables, tables, assets, signatures and a saver."""

import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from harness.compat.protos import encode_structure
from harness.reference._nodes import Nodes
from harness.reference.serialization._library import Library
from harness.reference.serialization._objects import Node, Objects, table_op

CHECKPOINT_INDEX = "_CHECKPOINTABLE_OBJECT_GRAPH"
_INIT = "init"


def node_name(node: Node) -> str:
    return f"{node.kind}_{node.id}"


class ServingGraph:
    def __init__(self, meta_graph: Any, objects: Objects, library: Library) -> None:
        self._meta, self._objects, self._library = meta_graph, objects, library
        self._nodes = Nodes(meta_graph)

    def fill(self, asset_files: dict[int, str], index: bytes) -> None:
        graph = self._meta.graph_def
        graph.versions.producer, graph.versions.min_consumer = tf.version.GRAPH_DEF_VERSION, 12  # 12 brought functions.
        graph.library.function.extend(self._library.functions.values())
        for node in self._objects.of_kind("variable"):
            self._variable(node_name(node), node.value.dtype, node.value.shape)
        for node in self._objects.of_kind("constant"):
            self._nodes.constant(node_name(node), node.value.numpy(), node.value.dtype)
        initializers = [self._asset(node, asset_files[node.id]) for node in self._objects.of_kind("asset")]
        initializers += [self._table(node) for node in self._objects.of_kind("table")]
        self._nodes.add(_INIT, "NoOp", [f"^{name}" for name in initializers])
        self._meta.collection_def["saved_model_main_op"].node_list.value.append(_INIT)
        self._meta.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"].name = _INIT
        for name, trace in self._objects.signatures.items():
            self._signature(name, trace)
        variables = {
            node.checkpoint_key: (node_name(node), node.value.dtype) for node in self._objects.of_kind("variable")
        }
        self._nodes.saver("saver", variables, {CHECKPOINT_INDEX: index})

    def _variable(self, name: str, dtype: tf.DType, shape: tf.TensorShape) -> str:
        return self._nodes.add(name, "VarHandleOp", dtype=dtype, shape=shape, shared_name=name)

    def _asset(self, node: Node, file: str) -> str:
        """A loader feeds its path only to the initializer, so a variable keeps it for the requests."""
        name, scalar = node_name(node), tf.TensorShape([])
        path = self._nodes.add(f"{name}/path", "Placeholder", dtype=tf.string, shape=scalar)
        self._meta.asset_file_def.add(filename=file).tensor_info.name = f"{path}:0"
        kept = self._variable(f"{name}/kept", tf.string, scalar)
        self._nodes.add(name, "ReadVariableOp", [kept], dtype=tf.string)
        return self._nodes.add(f"{name}/keep", "AssignVariableOp", [kept, path], dtype=tf.string)

    def _table(self, node: Node) -> str:
        made, name = table_op(node), node_name(node)
        self._nodes.add(
            name,
            "HashTableV2",
            shared_name=name,
            **{key: tf.as_dtype(made.attr[key].type) for key in ("key_dtype", "value_dtype")},
        )
        return self._call(f"{name}/initialize", node.children["_initialize"].traces[0], [], at_load=True)

    def _call(self, name: str, trace: Any, inputs: list[str], at_load: bool = False) -> str:
        captured = [self._objects.nodes[self._objects[capture]] for capture in trace.captured_inputs]
        inputs = [*inputs, *(node_name(node) + "/path" * (at_load and node.kind == "asset") for node in captured)]
        # The fingerprint of 2.12 crashes on a call with no config_proto.
        dtypes = {"Tin": [each.dtype for each in trace.inputs], "Tout": [each.dtype for each in trace.outputs]}
        return self._nodes.add(
            name, "StatefulPartitionedCall", inputs, f=self._library.name_of(trace), config_proto="", **dtypes
        )

    def _signature(self, name: str, trace: Any) -> None:
        signature, taken = self._meta.signature_def[name], {node.name for node in self._meta.graph_def.node}
        signature.method_name = tf.saved_model.PREDICT_METHOD_NAME
        inputs = []
        for key, spec in sorted(trace.structured_input_signature[1].items()):
            inputs.append(
                self._nodes.add(_unused(f"{name}_{key}", taken), "Placeholder", dtype=spec.dtype, shape=spec.shape)
            )
            _describe(signature.inputs[key], spec, iter([f"{inputs[-1]}:0"]))
        call = self._call(_unused("StatefulPartitionedCall", taken), trace, inputs)
        names = (f"{call}:{place}" for place in range(len(trace.outputs)))
        for key, output in sorted(trace.structured_outputs.items()):
            _describe(signature.outputs[key], output, names)


def _unused(name: str, taken: set[str]) -> str:
    name = re.sub(r"^[^A-Za-z0-9]|[^\w.-]", "x", name, flags=re.ASCII)
    candidates = (f"{name}_{number}" if number else name for number in range(len(taken) + 1))
    taken.add(name := next(each for each in candidates if each not in taken))
    return name


def _describe(info: Any, tensor: Any, names: Iterator[str]) -> None:
    """Fill a TensorInfo, taking a name for each of the tensor's parts."""
    if isinstance(tensor, tf.Tensor | tf.TensorSpec | tf.SparseTensor):
        info.dtype = tensor.dtype.as_datatype_enum
        info.tensor_shape.CopyFrom(tensor.shape.as_proto())
    if isinstance(tensor, tf.SparseTensor):
        sparse = info.coo_sparse
        sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name = (
            next(names) for _ in range(3)
        )
    elif isinstance(tensor, tf.Tensor | tf.TensorSpec):
        info.name = next(names)
    else:
        info.composite_tensor.type_spec.CopyFrom(encode_structure(tf.type_spec_from_value(tensor)).type_spec_value)
        for part in tf.nest.flatten(tensor, expand_composites=True):
            _describe(info.composite_tensor.components.add(), part, names)

"""The graph that a server runs: variables, tables, assets, signatures and a saver."""

import re
from collections.abc import Iterator

import tensorflow as tf

from harness.compat.functions import Trace
from harness.compat.protos import encode_structure
from harness.compat.types import AnyTensor, Proto
from harness.reference._nodes import Nodes
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._objects import Node, NodeKind, Objects, table_op

CHECKPOINT_INDEX_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_INIT_OP = "init"
_FIRST_VERSION_WITH_FUNCTIONS = 12


def node_name(node: Node) -> str:
    """Return the name of the graph node that gives a variable, table, asset or constant to the functions."""
    return f"{node.kind.value}_{node.id}"


class ServingGraph:
    """A writer of a model's GraphDef, signatures and saver into an empty MetaGraphDef."""

    def __init__(self, meta_graph: Proto, objects: Objects, library: FunctionLibrary) -> None:
        self._meta_graph = meta_graph
        self._objects = objects
        self._library = library
        self._nodes = Nodes(meta_graph)

    def fill(self, asset_names: dict[int, str], checkpoint_index: bytes) -> None:
        """Write the graph. `asset_names` has the file name of each asset, by the id of its node."""
        graph = self._meta_graph.graph_def
        graph.versions.producer = tf.version.GRAPH_DEF_VERSION
        graph.versions.min_consumer = _FIRST_VERSION_WITH_FUNCTIONS
        graph.library.function.extend(self._library.functions.values())

        variables = self._objects.of_kind(NodeKind.VARIABLE)
        for node in variables:
            self._add_variable(node_name(node), node.value.dtype, node.value.shape)
        for node in self._objects.of_kind(NodeKind.CONSTANT):
            self._nodes.constant(node_name(node), node.value.numpy(), node.value.dtype)

        initializers = [self._add_asset(node, asset_names[node.id]) for node in self._objects.of_kind(NodeKind.ASSET)]
        initializers += [self._add_table(node) for node in self._objects.of_kind(NodeKind.TABLE)]
        self._add_init_op(initializers)

        for name, trace in self._objects.signatures.items():
            self._add_signature(name, trace)

        handles = {node.checkpoint_key: (node_name(node), node.value.dtype) for node in variables}
        self._nodes.saver("saver", handles, {CHECKPOINT_INDEX_KEY: checkpoint_index})

    def _add_variable(self, name: str, dtype: tf.DType, shape: tf.TensorShape) -> str:
        return self._nodes.add(name, "VarHandleOp", dtype=dtype, shape=shape, shared_name=name)

    def _add_asset(self, node: Node, filename: str) -> str:
        """Add an asset's nodes, and return the name of its initializer.

        A loader feeds the asset's path only to the initializer, so a variable keeps it for the requests.
        """
        name = node_name(node)
        scalar = tf.TensorShape([])
        path = self._nodes.add(f"{name}/path", "Placeholder", dtype=tf.string, shape=scalar)
        self._meta_graph.asset_file_def.add(filename=filename).tensor_info.name = f"{path}:0"
        kept_path = self._add_variable(f"{name}/kept", tf.string, scalar)
        self._nodes.add(name, "ReadVariableOp", [kept_path], dtype=tf.string)
        return self._nodes.add(f"{name}/keep", "AssignVariableOp", [kept_path, path], dtype=tf.string)

    def _add_table(self, node: Node) -> str:
        """Add a table's nodes, and return the name of its initializer."""
        name = node_name(node)
        original = table_op(node)
        assert original is not None, "Objects refuses any other resource."
        dtypes = {key: tf.as_dtype(original.attr[key].type) for key in ("key_dtype", "value_dtype")}
        self._nodes.add(name, "HashTableV2", shared_name=name, **dtypes)
        return self._add_call(f"{name}/initialize", node.children["_initialize"].traces[0], [], at_load=True)

    def _add_init_op(self, initializers: list[str]) -> None:
        self._nodes.add(_INIT_OP, "NoOp", [f"^{name}" for name in initializers])
        self._meta_graph.collection_def["saved_model_main_op"].node_list.value.append(_INIT_OP)
        self._meta_graph.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"].name = _INIT_OP

    def _add_call(self, name: str, trace: Trace, arguments: list[str], at_load: bool = False) -> str:
        """Add a call of `trace` on the named nodes and on what it captured. `at_load` marks an initializer."""
        inputs = list(arguments)
        for capture in trace.captured_inputs:
            node = self._objects.nodes[self._objects[capture]]
            if at_load and node.kind is NodeKind.ASSET:
                inputs.append(f"{node_name(node)}/path")
            else:
                inputs.append(node_name(node))
        return self._nodes.add(
            name,
            "StatefulPartitionedCall",
            inputs,
            f=self._library.name_of(trace),
            config_proto="",  # The fingerprint of 2.12 crashes on a call with none.
            Tin=[tensor.dtype for tensor in trace.inputs],
            Tout=[tensor.dtype for tensor in trace.outputs],
        )

    def _add_signature(self, name: str, trace: Trace) -> None:
        signature = self._meta_graph.signature_def[name]
        signature.method_name = tf.saved_model.PREDICT_METHOD_NAME
        taken = {node.name for node in self._meta_graph.graph_def.node}

        placeholders = []
        _, input_specs = trace.structured_input_signature
        for key, spec in sorted(input_specs.items()):
            placeholder = _claim_name(f"{name}_{key}", taken)
            self._nodes.add(placeholder, "Placeholder", dtype=spec.dtype, shape=spec.shape)
            _fill_tensor_info(signature.inputs[key], spec, iter([f"{placeholder}:0"]))
            placeholders.append(placeholder)

        call = self._add_call(_claim_name("StatefulPartitionedCall", taken), trace, placeholders)
        output_names = (f"{call}:{index}" for index in range(len(trace.outputs)))
        for key, output in sorted(trace.structured_outputs.items()):
            _fill_tensor_info(signature.outputs[key], output, output_names)


def _claim_name(wanted: str, taken: set[str]) -> str:
    """Return a valid node name like `wanted` that is not `taken`, and add it to those."""
    name = stem = re.sub(r"^[^A-Za-z0-9]|[^\w.-]", "x", wanted, flags=re.ASCII)
    number = 0
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _fill_tensor_info(info: Proto, tensor: AnyTensor | tf.TensorSpec, names: Iterator[str]) -> None:
    """Fill a TensorInfo, taking one of `names` for each of the tensor's parts."""
    if isinstance(tensor, tf.Tensor | tf.TensorSpec | tf.SparseTensor):
        info.dtype = tensor.dtype.as_datatype_enum
        info.tensor_shape.CopyFrom(tensor.shape.as_proto())
    if isinstance(tensor, tf.SparseTensor):
        sparse = info.coo_sparse
        sparse.indices_tensor_name = next(names)
        sparse.values_tensor_name = next(names)
        sparse.dense_shape_tensor_name = next(names)
    elif isinstance(tensor, tf.Tensor | tf.TensorSpec):
        info.name = next(names)
    else:
        info.composite_tensor.type_spec.CopyFrom(encode_structure(tf.type_spec_from_value(tensor)).type_spec_value)
        for part in tf.nest.flatten(tensor, expand_composites=True):
            _fill_tensor_info(info.composite_tensor.components.add(), part, names)

"""The graph that a server runs: variables, resources, assets, signatures and a saver."""

import re
from collections.abc import Iterator, Sequence

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Trace, call_flat, explicit_inputs, placeholder_like
from harness.compat.protos import encode_structure
from harness.compat.types import AnyTensor, Proto
from harness.reference._checkpoint_graph import OBJECT_GRAPH_KEY
from harness.reference._nodes import Nodes, StoredVariable
from harness.reference.serialization._checkpoint import Checkpoint, variable_name
from harness.reference.serialization._errors import UntrackedResourceError
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._node import Node, NodeKind
from harness.reference.serialization._objects import Objects
from harness.reference.serialization._resource_graph import ResourceGraph, constant_value
from harness.reference.serialization._signatures import Signature

_FIRST_VERSION_WITH_FUNCTIONS = 12


class ServingGraph:
    """A writer of a model's GraphDef, signatures and saver into an empty MetaGraphDef.

    Plain variables, constants and calls are written as protos. The ops of all other objects come from `resources`.

    Attributes:
        names: The name of each plain variable's and each constant's op, by the id of its node.
    """

    def __init__(
        self,
        meta_graph: Proto,
        objects: Objects,
        resources: ResourceGraph,
        library: FunctionLibrary,
        options: tf.saved_model.SaveOptions,
    ) -> None:
        self.names: dict[int, str] = {}
        self._meta_graph = meta_graph
        self._objects = objects
        self._resources = resources
        self._library = library
        self._keeps_devices = trackables.keeps_devices(options)
        self._nodes = Nodes(meta_graph)

    def fill(self, asset_names: dict[int, str], checkpoint: Checkpoint) -> None:
        """Write the graph. `asset_names` has the file name of each asset, by the id of its node."""
        variables = {
            node.checkpoint_key(): self._add_variable(node) for node in self._objects.nodes if node.is_plain_variable
        }
        for node in self._objects.of_kind(NodeKind.CONSTANT):
            self._add_constant(node)

        initializers = [self._add_asset(node, asset_names[node.id]) for node in self._objects.of_kind(NodeKind.ASSET)]
        initializers += [self._add_initializer(node) for node in self._objects.of_kind(NodeKind.RESOURCE)]
        self._add_init_op(initializers)

        for name, signature in self._objects.signatures.items():
            self._add_signature(name, signature)
        self._add_saver(variables, checkpoint)
        self._merge_resource_graph()

    def _claim_name(self, wanted: str) -> str:
        """Return a valid node name like `wanted` that no other node has."""
        valid = re.sub(r"[^\w./-]", "_", wanted, flags=re.ASCII).lstrip("_/-").rstrip("/")
        return self._resources.graph.unique_name(valid or "unnamed")

    def _add_variable(self, node: Node) -> StoredVariable:
        variable = node.value
        if self._resources.has(node):
            name = self._resources.copy_of(variable.handle).op.name
        else:
            name = self._claim_name(variable_name(node))
            self._nodes.add(name, "VarHandleOp", dtype=variable.dtype, shape=variable.shape, shared_name=name)
            if self._keeps_devices:
                self._meta_graph.graph_def.node[-1].device = variable.device
        self.names[node.id] = name
        read = self._claim_name(f"{name}/Read/ReadVariableOp")
        self._nodes.add(read, "ReadVariableOp", [name], dtype=variable.dtype)
        return StoredVariable(name, read, variable.dtype)

    def _add_constant(self, node: Node) -> None:
        if self._resources.has(node):
            self.names[node.id] = self._resources.copy_of(node.value).op.name
        else:
            value = constant_value(node.value, node.location)
            self.names[node.id] = self._nodes.constant(self._claim_name("Const"), value, node.value.dtype)

    def _add_asset(self, node: Node, filename: str) -> str:
        """Declare an asset, and return the name of its initializer.

        A loader feeds the asset's path only to the initializer, so a variable keeps it for the requests.
        """
        self._meta_graph.asset_file_def.add(filename=filename).tensor_info.name = self._resources.fed_path(node).name
        return self._resources.copy_of(node.value.asset_path).initializer.name

    def _add_initializer(self, resource: Node) -> str:
        trace = resource.children["_initialize"].traces[0]
        return self._add_call(self._claim_name("initialize"), trace, [], at_load=True)

    def _add_init_op(self, initializers: list[str]) -> None:
        name = self._nodes.add(self._claim_name("init"), "NoOp", [f"^{name}" for name in initializers])
        self._meta_graph.collection_def["saved_model_main_op"].node_list.value.append(name)
        output = self._meta_graph.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"]
        output.name = name
        output.tensor_shape.unknown_rank = True

    def _add_call(
        self, name: str, trace: Trace, arguments: list[str], at_load: bool = False, after: Sequence[str] = ()
    ) -> str:
        """Add a call of `trace` on the named nodes and on what it captured. `at_load` marks an initializer."""
        captures = [self._input_for(capture, at_load) for capture in trace.captured_inputs]
        return self._nodes.add(
            name,
            "StatefulPartitionedCall",
            [*arguments, *captures, *(f"^{earlier}" for earlier in after)],
            f=self._library.name_of(trace),
            config_proto="",  # The fingerprint of 2.12 crashes on a call with none.
            Tin=[tensor.dtype for tensor in trace.inputs],
            Tout=[tensor.dtype for tensor in trace.outputs],
        )

    def _input_for(self, capture: tf.Tensor, at_load: bool) -> str:
        """Return the name of the tensor that stands for a captured one."""
        if not self._objects.is_bound(capture):
            return self._input_of_the_saver(capture)
        node = self._objects.nodes[self._objects[capture]]
        if node.id in self.names:
            return self.names[node.id]
        if node.kind is NodeKind.ASSET and at_load:
            return self._resources.fed_path(node).name
        with self._resources.graph.as_default():
            return tf.convert_to_tensor(self._resources.copy_of(capture)).name

    def _input_of_the_saver(self, capture: tf.Tensor) -> str:
        """Return the name for a capture that is no node's: a part of an object's copy, or a saver's own constant."""
        if getattr(capture, "graph", None) is self._resources.graph:
            return capture.name
        if capture.dtype in (tf.resource, tf.variant):
            raise UntrackedResourceError(
                "An object saves its state from a variable or resource that the root does not lead to. "
                "Attach it as an attribute."
            )
        return self._nodes.constant(self._claim_name("Const"), constant_value(capture, "the saver"), capture.dtype)

    def _add_signature(self, name: str, signature: Signature) -> None:
        proto = self._meta_graph.signature_def[name]
        proto.method_name = tf.saved_model.PREDICT_METHOD_NAME

        placeholders = []
        for key, spec in signature.inputs.items():
            placeholder = self._claim_name(f"{name}_{key}".replace("/", "_"))
            if key in signature.defaults:
                self._add_default(placeholder, spec, signature.defaults[key])
            else:
                self._nodes.add(placeholder, "Placeholder", dtype=spec.dtype, shape=spec.shape)
            _fill_tensor_info(proto.inputs[key], spec, iter([f"{placeholder}:0"]))
            placeholders.append(placeholder)
        if hasattr(proto, "defaults"):  # Older releases have only the placeholder.
            for key, default in signature.defaults.items():
                proto.defaults[key].CopyFrom(tf.make_tensor_proto(default, signature.inputs[key].dtype))

        call = self._add_call(self._claim_name("StatefulPartitionedCall"), signature.trace, placeholders)
        if shapes := [output.shape.as_proto() for output in signature.trace.outputs]:  # A session's tensors get these.
            self._meta_graph.graph_def.node[-1].attr["_output_shapes"].list.shape.extend(shapes)
        output_names = (f"{call}:{index}" for index in range(len(signature.trace.outputs)))
        for key, output in sorted(self._outputs_of(signature.trace).items()):
            _fill_tensor_info(proto.outputs[key], output, output_names)

    def _outputs_of(self, trace: Trace) -> dict[str, AnyTensor]:
        """Return a signature's outputs. The rank of what a mutable table gives is known only in a graph."""
        if all(output.shape.rank is not None for output in trace.outputs):
            return trace.structured_outputs
        arguments = explicit_inputs(trace)
        captures = trace.inputs[len(arguments) :]
        for index, capture in enumerate(trace.captured_inputs):
            if self._objects.nodes[self._objects[capture]].kind is NodeKind.RESOURCE:
                captures[index] = self._resources.copy_of(capture)
        with tf.Graph().as_default():
            return call_flat(trace, list(map(placeholder_like, arguments)), list(map(placeholder_like, captures)))

    def _add_default(self, placeholder: str, spec: tf.TensorSpec, value: object) -> None:
        default = self._nodes.constant(self._claim_name(f"{placeholder}/input"), value, spec.dtype)
        self._nodes.add(placeholder, "PlaceholderWithDefault", [default], dtype=spec.dtype, shape=spec.shape)

    def _add_saver(self, variables: dict[str, StoredVariable], checkpoint: Checkpoint) -> None:
        """Add a saver. Where there is more than plain variables, their bundle is merged into that of the rest."""
        texts = {OBJECT_GRAPH_KEY: checkpoint.index}
        scope = self._unused_scope("saver")
        filename = self._nodes.saver_filename(scope)
        restores = self._nodes.restore_variables(scope, filename, variables)
        if not checkpoint.stateful_nodes:
            write = self._nodes.write_variables(scope, filename, variables, texts)
        else:
            traces = self._resources.trace_saver(checkpoint.stateful_nodes)
            suffix = self._nodes.constant(f"{scope}/suffix", "_variables")
            bundle = self._nodes.add(f"{scope}/bundle", "Add", [filename, suffix], T=tf.string)
            write = self._nodes.write_variables(scope, bundle, variables, texts)
            write = self._add_call(f"{scope}/save_objects", traces.save, [filename, bundle], after=[write])
            restores.append(self._add_call(f"{scope}/restore_objects", traces.restore, [filename]))
        self._nodes.saver_def(scope, filename, restores, write)

    def _unused_scope(self, wanted: str) -> str:
        names = [*self.names.values(), *(op.name for op in self._resources.graph.get_operations())]
        taken = {name.partition("/")[0] for name in names}
        scope = self._claim_name(wanted)
        while scope in taken:
            scope = self._claim_name(wanted)
        return scope

    def _merge_resource_graph(self) -> None:
        graph = self._meta_graph.graph_def
        built = self._resources.graph.as_graph_def(add_shapes=True)
        graph.versions.producer = tf.version.GRAPH_DEF_VERSION
        graph.versions.min_consumer = _FIRST_VERSION_WITH_FUNCTIONS
        graph.node.extend(built.node)
        functions = {function.signature.name: function for function in built.library.function}
        graph.library.function.extend((functions | self._library.functions).values())
        for function_name, gradient_name in sorted(self._library.gradient_names.items()):
            graph.library.gradient.add(function_name=function_name, gradient_func=gradient_name)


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

"""What the loaders cannot read or restore, whatever the ops."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from harness.portability.findings import Finding
from harness.portability.graph import Graph, Use, node_name, tensor_names
from harness.portability.snapshot import Snapshot

# The Python loader ignores a field that it does not know, but not a kind of value or of object.
_KINDS = ("tensorflow.StructuredValue", "tensorflow.SavedObject")
_WITHOUT_KINDS = ("children", "shape", "tensor_value", "numpy_value", "saveable_objects")
_GIVES_A_REFERENCE = ("Variable", "VariableV2", "Assign", "AssignAdd", "AssignSub", "ScatterAdd", "ScatterUpdate")
_STATIC_TABLES = ("HashTable", "HashTableV2")
_FILLS_A_TABLE = ("InitializeTable", "LookupTableImport")  # Each begins the names of several ops.
_CALLS_PYTHON = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


class LoaderRules:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._needs = set(_needs(graph.meta_graph.object_graph_def))
        rules = self._never_restored, self._never_filled, self._python_calls, self._of_objects, self._of_signatures
        self._everywhere = [finding for rule in rules for finding in rule()]

    def findings(self, runtime: Snapshot) -> Iterator[Finding]:
        yield from self._everywhere
        versions = self._graph.meta_graph.graph_def.versions
        if versions.min_consumer > runtime.graph_version or runtime.graph_version in versions.bad_consumers:
            yield Finding("breaks", f"its graph refuses a reader of version {runtime.graph_version}")
        for owner, number, name in sorted(self._needs):
            is_known = name in runtime.type_specs if owner == "type spec" else number in runtime.protos.get(owner, ())
            if not is_known:
                text = f"the Python loader cannot read the {name} in its object graph (the Session loader can)"
                yield Finding(
                    "breaks", text, "keep tensors and arrays out of the defaults and Python arguments of functions"
                )

    def _never_restored(self) -> Iterator[Finding]:
        def variables(uses: Iterable[Use]) -> dict[bytes, str]:
            return _handles(use for use in uses if use.node.op == "VarHandleOp" and not use.function)

        restored = variables(self._graph.at_load)
        for uses in self._graph.by_request.values():
            for name in [name for shared, name in variables(uses).items() if shared not in restored][:1]:
                text = f"the Session loader, and so TF Serving, never restores the variable {name}"
                yield Finding("breaks", text, "export a Keras 3 model with an ExportArchive")

    def _never_filled(self) -> Iterator[Finding]:
        filled = _handles(use for use in self._graph.at_load if use.node.op in _STATIC_TABLES)
        for uses in self._graph.by_request.values():
            if any(use.node.op.startswith(_FILLS_A_TABLE) for use in uses):
                continue
            tables = _handles(use for use in uses if use.node.op in _STATIC_TABLES and not use.function)
            for name in [name for shared, name in tables.items() if shared not in filled][:1]:
                text = f"the Session loader, and so TF Serving, never fills the table {name}"
                yield Finding("breaks", text, "export it with tables_initializer() as the main_op")

    def _python_calls(self) -> Iterator[Finding]:
        for use in self._graph.reachable():
            if use.node.op in _CALLS_PYTHON:
                yield Finding(
                    "breaks",
                    f"{use.place} calls Python code, which a SavedModel does not hold",
                    "write it with TensorFlow's ops",
                )

    def _of_signatures(self) -> Iterator[Finding]:
        """The Python loader makes a function of each signature of a v1 model."""
        graph = self._graph
        for name in graph.signatures if not graph.meta_graph.object_graph_def.nodes else ():
            if problem := next(_faults_of_signature(graph, name), None):
                text, remedy = problem
                yield Finding("breaks", f"the Python loader refuses signature {name}, which {text}", remedy)

    def _of_objects(self) -> Iterator[Finding]:
        nodes = self._graph.meta_graph.object_graph_def.nodes
        if any(node.slot_variables and node.user_object.identifier == "optimizer" for node in nodes):
            yield Finding(
                "ok", "It holds a legacy Keras optimizer, so from 2.16 on the Python loader needs tf-keras installed"
            )
        for name in {node.registered_saver for node in nodes} - {""}:
            yield Finding("unsure", f"the Python loader needs the saver {name} registered", "import its library first")


def _handles(uses: Iterable[Use]) -> dict[bytes, str]:
    """The name of each resource's node, by the name under which a session shares the resource."""
    nodes = [use.node for use in uses]
    return {
        (node.attr["shared_name"].s if "shared_name" in node.attr else b"") or node.name.encode(): node.name
        for node in nodes
    }


def _faults_of_signature(graph: Graph, name: str) -> Iterator[tuple[str, str]]:
    """What keeps it from becoming a function, each with a remedy."""
    signature, session = graph.signatures[name], "use the Session loader, as TF Serving does"
    fed = Counter(tensor for info in signature.inputs.values() for tensor in tensor_names(info))
    fed_nodes = set(map(node_name, fed))
    for use in graph.by_request[name]:
        if use.node.op == "Placeholder" and not use.function and use.node.name not in fed_nodes:
            yield f"needs the placeholder {use.node.name} and has no input for it", "add that input to the signature"
    for key, info in sorted(signature.inputs.items()):
        if graph.is_misdeclared(info):
            yield f"declares a shape for {key} that its graph does not have", session
    for tensor in sorted(tensor for tensor, count in fed.items() if count > 1):
        yield f"has several inputs for the one tensor {tensor}", session
    for info in signature.outputs.values():
        if (node := graph.nodes.get(node_name(info.name))) and node.op in _GIVES_A_REFERENCE:
            yield "returns a reference variable", session


def _needs(proto: Any) -> Iterator[tuple[str, int, str]]:
    """Each (message or enum, number, name) in the object graph that a loader must know."""
    waiting = [proto]
    while waiting:
        message = waiting.pop()
        owner = message.DESCRIPTOR.full_name
        if owner == "tensorflow.TypeSpecProto":
            kind = message.DESCRIPTOR.fields_by_name["type_spec_class"].enum_type
            yield kind.full_name, message.type_spec_class, message.type_spec_class_name
            if message.type_spec_class == message.REGISTERED_TYPE_SPEC:
                yield "type spec", 0, message.type_spec_class_name
        for field, value in message.ListFields():
            if owner in _KINDS and field.containing_oneof:
                yield owner, field.number, field.name
            if not field.message_type or field.name in _WITHOUT_KINDS:
                continue
            if field.message_type.GetOptions().map_entry:
                waiting += value.values()
            else:
                waiting += value if hasattr(value, "extend") else [value]

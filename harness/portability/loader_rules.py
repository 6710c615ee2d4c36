"""What the loaders cannot read or restore, whatever the ops."""

from collections.abc import Iterator
from typing import Any

from harness.portability.findings import Finding
from harness.portability.graph import Graph, node_name
from harness.portability.snapshot import Snapshot

# The Python loader ignores a field that it does not know, but not a kind of value or of object.
_KINDS = ("tensorflow.StructuredValue", "tensorflow.SavedObject")
_WITHOUT_KINDS = ("children", "shape", "tensor_value", "numpy_value", "saveable_objects")
_GIVES_A_REFERENCE = ("Variable", "VariableV2", "Assign", "AssignAdd", "AssignSub", "ScatterAdd", "ScatterUpdate")
_CALLS_PYTHON = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


class LoaderRules:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._needs = set(_needs(graph.meta_graph.object_graph_def))
        self._everywhere = [*self._never_restored(), *self._python_calls(), *self._of_objects(), *self._of_signatures()]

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
        def handles(uses: Any) -> dict[bytes, str]:
            nodes = [use.node for use in uses if use.node.op == "VarHandleOp" and not use.function]
            return {
                (node.attr["shared_name"].s if "shared_name" in node.attr else b"") or node.name.encode(): node.name
                for node in nodes
            }

        restored = handles(self._graph.at_load)
        for uses in self._graph.by_request.values():
            for name in [name for shared, name in handles(uses).items() if shared not in restored][:1]:
                text = f"the Session loader, and so TF Serving, never restores the variable {name}"
                yield Finding("breaks", text, "export a Keras 3 model with an ExportArchive")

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
        for name, signature in graph.signatures.items() if not graph.meta_graph.object_graph_def.nodes else ():
            problems = [
                f"declares a shape for {key} that its graph does not have"
                for key, info in signature.inputs.items()
                if graph.is_misdeclared(info)
            ]
            for info in signature.outputs.values():
                if (node := graph.nodes.get(node_name(info.name))) and node.op in _GIVES_A_REFERENCE:
                    problems.append("returns a reference variable")
            for problem in problems[:1]:
                yield Finding(
                    "breaks",
                    f"the Python loader refuses signature {name}, which {problem}",
                    "use the Session loader, as TF Serving does",
                )

    def _of_objects(self) -> Iterator[Finding]:
        nodes = self._graph.meta_graph.object_graph_def.nodes
        if any(node.slot_variables and node.user_object.identifier == "optimizer" for node in nodes):
            yield Finding(
                "ok", "It holds a legacy Keras optimizer, so from 2.16 on the Python loader needs tf-keras installed"
            )
        for name in {node.registered_saver for node in nodes} - {""}:
            yield Finding("unsure", f"the Python loader needs the saver {name} registered", "import its library first")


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

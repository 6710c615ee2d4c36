"""A kind of value or of object that a runtime's Python loader does not know. Other unknown fields it ignores."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import Proto
from harness.portability.snapshot import Snapshot

UNKNOWN_OBJECT = FindingKind(
    "unknown_object",
    "The Python loader cannot read the {name} in its object graph (the Session loader can).",
    "Keep tensors and arrays out of the defaults and Python arguments of functions.",
)

_MESSAGES_WITH_KINDS = ("tensorflow.StructuredValue", "tensorflow.SavedObject")
_FIELDS_WITHOUT_KINDS = ("children", "shape", "tensor_value", "numpy_value", "saveable_objects")
_TYPE_SPEC_REGISTRY = "type spec"


class _Kind(NamedTuple):
    """A field of a message, a value of an enum, or a name in the registry of type specs."""

    owner: str
    number: int
    name: str

    def is_known_to(self, runtime: Snapshot) -> bool:
        if self.owner == _TYPE_SPEC_REGISTRY:
            return self.name in runtime.type_specs
        return self.number in runtime.protos.get(self.owner, ())


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for kind in sorted(set(_kinds_in(inspection.graph.meta_graph.object_graph_def))):
        for runtime in inspection.runtimes:
            if not kind.is_known_to(runtime):
                yield Obstacle(Outlook.BREAKS, UNKNOWN_OBJECT.at(name=kind.name), runtime)


def _kinds_in(message: Proto) -> Iterator[_Kind]:
    """Yield the kinds in a message and in its parts. Protobuf parses no tree that is too deep for recursion."""
    owner = message.DESCRIPTOR.full_name
    if owner == "tensorflow.TypeSpecProto":
        classes = message.DESCRIPTOR.fields_by_name["type_spec_class"].enum_type
        yield _Kind(classes.full_name, message.type_spec_class, message.type_spec_class_name)
        if message.type_spec_class == message.REGISTERED_TYPE_SPEC:
            yield _Kind(_TYPE_SPEC_REGISTRY, 0, message.type_spec_class_name)
    for field, value in message.ListFields():
        if owner in _MESSAGES_WITH_KINDS and field.containing_oneof:
            yield _Kind(owner, field.number, field.name)
        if not field.message_type or field.name in _FIELDS_WITHOUT_KINDS:
            continue
        parts = [value]
        if field.message_type.GetOptions().map_entry:
            parts = value.values()
        elif hasattr(value, "extend"):  # A repeated field.
            parts = value
        for part in parts:
            yield from _kinds_in(part)

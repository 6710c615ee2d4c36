"""An attribute that a runtime requires and a node lacks, or a value that the runtime does not allow."""

from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.portability.attributes import PlainValue, items_of
from harness.portability.inspection import DistinctOp, Inspection, Obstacle, Outlook
from harness.portability.protos import dtype_name
from harness.portability.snapshot import AttributeDefinition, Snapshot

MISSING_ATTRIBUTE = FindingKind("missing_attribute", "Op {op} ({where}) needs the attribute {attribute} there.")
INVALID_ATTRIBUTE = FindingKind(
    "invalid_attribute", "Op {op} ({where}) does not allow {attribute}={value} there.", "Use another dtype or setting."
)


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for runtime in inspection.runtimes:
        for op in inspection.imported_ops:
            if op.name in runtime.ops:
                yield from (Obstacle(Outlook.BREAKS, finding, runtime) for finding in _rejections(op, runtime))


def _rejections(op: DistinctOp, runtime: Snapshot) -> Iterator[Finding]:
    for name, definition in runtime.ops[op.name]["attributes"].items():
        if name in op.attributes:
            if value := _invalid_part(op.attributes[name], definition, runtime):
                yield op.use.finding(INVALID_ATTRIBUTE, attribute=name, value=value)
        elif "default" not in definition:
            yield op.use.finding(MISSING_ATTRIBUTE, attribute=name)


def _invalid_part(value: PlainValue, definition: AttributeDefinition, runtime: Snapshot) -> str | None:
    """Return, as text, the part of a value that its definition does not allow."""
    is_dtype = definition["type"] in ("type", "list(type)")
    if is_dtype or "allowed" in definition:
        allowed = definition.get("allowed", runtime.protos["tensorflow.DataType"])
        for item in items_of(value):
            if item in allowed:
                continue
            if is_dtype and isinstance(item, int):
                return dtype_name(item)
            return repr(item)
    size = len(value) if isinstance(value, list) else value
    if isinstance(size, int) and size < definition.get("minimum", size):
        return str(value)
    return None

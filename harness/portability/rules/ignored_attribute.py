"""An attribute that matters, and that a runtime silently ignores or gives another default."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.attributes import PlainValue
from harness.portability.inspection import HINTS, DistinctOp, Inspection, Obstacle, Outlook
from harness.portability.snapshot import Snapshot

IGNORED_ATTRIBUTE = FindingKind(
    "ignored_attribute", "Op {op} ({where}) has {attribute}={value}, which is ignored there.", "Avoid that option."
)
OTHER_DEFAULT = FindingKind(
    "other_default", "Op {op} ({where}) relies on {attribute}={value}, and the default there is {default}."
)
UNKNOWN_ATTRIBUTE = FindingKind(
    "unknown_attribute",
    "Op {op} ({where}) has the attribute {attribute}, which no runtime knows.",
    "Try it with `check`.",
)

# These values ask for what a CPU did before the attribute came.
_OLD_BEHAVIOUR = {"bad_indices_policy": ("DEFAULT", "ERROR")}


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for op in inspection.distinct_ops(inspection.graph.reachable()):
        as_written = inspection.writer.defaults(op.name) | op.attributes
        significant = {name: value for name, value in as_written.items() if name not in HINTS}
        newest_defaults: dict[str, PlainValue] = {}
        for runtime in inspection.runtimes:
            newest_defaults |= runtime.defaults(op.name)
        for runtime in inspection.runtimes:
            if op.name in runtime.ops:
                yield from _obstacles_on(op, significant, newest_defaults, runtime)


def _obstacles_on(
    op: DistinctOp, as_written: dict[str, PlainValue], newest_defaults: dict[str, PlainValue], runtime: Snapshot
) -> Iterator[Obstacle]:
    definitions = runtime.ops[op.name]["attributes"]
    for name, value in as_written.items():
        if name in definitions:
            default = definitions[name].get("default", value)
            if name not in op.attributes and default != value:
                finding = op.use.finding(OTHER_DEFAULT, attribute=name, value=str(value), default=str(default))
                yield Obstacle(Outlook.BREAKS, finding, runtime)
        elif name not in newest_defaults:
            yield Obstacle(Outlook.UNSURE, op.use.finding(UNKNOWN_ATTRIBUTE, attribute=name), runtime)
        elif value != newest_defaults[name] and value not in _OLD_BEHAVIOUR.get(name, ()):
            yield Obstacle(Outlook.BREAKS, op.use.finding(IGNORED_ATTRIBUTE, attribute=name, value=str(value)), runtime)

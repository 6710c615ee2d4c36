"""A layout, a dilation or a stride that an op's CPU kernel refuses, or takes only with oneDNN."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import DistinctOp, Inspection, Obstacle, Outlook
from harness.portability.protos import dtype_name
from harness.portability.settings import Setting, settings_of, trial_name

REFUSED_SETTING = FindingKind(
    "refused_setting", "Op {op} ({where}) has {setting}, which its CPU kernel refuses for {dtype}.", "{remedy}"
)
NEEDS_ONEDNN = FindingKind(
    "needs_onednn",
    "Op {op} ({where}) has {setting}, which a CPU runs only with oneDNN. That is on by default on some processors.",
    "{remedy} Or set TF_ENABLE_ONEDNN_OPTS=1 on each server.",
)

_ONEDNN_DTYPES = ("float32", "float16", "bfloat16")


def find(inspection: Inspection) -> Iterator[Obstacle]:
    uses = (use for use in inspection.graph.reachable() if "data_format" in use.node.attr or "strides" in use.node.attr)
    for op in inspection.distinct_ops(use for use in uses if not use.is_compiled):
        for setting in settings_of(op.attributes):
            yield from _refusals(op, setting, inspection)


def _refusals(op: DistinctOp, setting: Setting, inspection: Inspection) -> Iterator[Obstacle]:
    number = (inspection.writer.defaults(op.name) | op.attributes).get("T")
    if not isinstance(number, int):
        return
    dtype = dtype_name(number)
    # A snapshot tries one dtype that oneDNN has, and one that it has not.
    trial = trial_name(op.name, setting, "float32" if dtype in _ONEDNN_DTYPES else "float64")
    remedy = "Build the model without that setting."
    if setting is Setting.CHANNELS_FIRST:
        remedy = "Export it with the channels last."
    facts = {"setting": setting.value, "dtype": dtype, "remedy": remedy}
    for runtime in inspection.runtimes:
        if trial in runtime.refused_with_onednn:
            yield Obstacle(Outlook.BREAKS, op.use.finding(REFUSED_SETTING, **facts), runtime)
        elif trial in runtime.refused_without_onednn:
            yield Obstacle(Outlook.UNSURE, op.use.finding(NEEDS_ONEDNN, **facts), runtime)

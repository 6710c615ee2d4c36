"""An op that a runtime does not have. A loader imports every node, so one that nothing reaches counts too."""

from collections.abc import Iterator

from harness.findings import FindingKind
from harness.portability.inspection import Inspection, Obstacle, Outlook

UNKNOWN_OP = FindingKind("unknown_op", "Op {op} ({where}) is unknown there.", "Do that step outside the model.")
CUSTOM_OP = FindingKind(
    "custom_op",
    "Op {op} ({where}) is a custom op, which no runtime has.",
    "Give `check` the library that has it: --with {package} --import {module}",
)

# The libraries whose ops can be recognised by how their names start.
_OPS_OF_PACKAGES = {
    "tensorflow-text": (
        *("TFText>", "CaseFoldUTF8", "ConstrainedSequence", "FastBertNormalize", "FastWordpiece", "NormalizeUTF8"),
        *("RegexSplitWithOffsets", "Sentencepiece", "SplitMergeTokenize", "TokenizerFromLogits"),
        *("UnicodeScriptTokenize", "WhitespaceTokenize", "WordpieceTokenize"),
    ),
    "tensorflow-decision-forests": ("SimpleML",),
    "tensorflow-addons": ("Addons>",),
    "tensorflow-io": ("IO>",),
}


def find(inspection: Inspection) -> Iterator[Obstacle]:
    for op in inspection.imported_ops:
        lacking = [runtime for runtime in inspection.runtimes if op.name not in runtime.ops]
        if len(lacking) == len(inspection.runtimes):
            yield Obstacle(Outlook.BREAKS, op.use.finding(CUSTOM_OP, **_library_of(op.name)))
        else:
            yield from (Obstacle(Outlook.BREAKS, op.use.finding(UNKNOWN_OP), runtime) for runtime in lacking)


def _library_of(op: str) -> dict[str, str]:
    for package, prefixes in _OPS_OF_PACKAGES.items():
        if op.startswith(prefixes):
            return {"package": package, "module": package.replace("-", "_")}
    return {"package": "PACKAGE", "module": "MODULE"}

"""Whether `repair` applies to a model, and the command that `inspect` and `check` print if it does."""

import shlex
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.repair.rewrites import REWRITES
from harness.models.savedmodel.model import SavedModel
from harness.portability.inspection import Outlook
from harness.portability.rules.uninitialized_resource import UNRESTORED_VARIABLE
from harness.results.model import base_of

REPAIRABLE = FindingKind("repairable", "", "To write a copy that runs there: {command}")


def needs_saving_again(finding: Finding) -> bool:
    """Return whether loading the model and saving it again is the remedy."""
    return finding.kind == UNRESTORED_VARIABLE.name


def has_repair(finding: Finding) -> bool:
    """Return whether any repair is the remedy for a finding of `inspect`."""
    return needs_saving_again(finding) or any(rewrite.fixes(finding) for rewrite in REWRITES)


def offer_repair(model: SavedModel, runtime: str) -> list[Finding]:
    """Return the finding with the command, if the model is not `ok` there and each cause has a repair."""
    verdict = model.portability_on(runtime)
    if verdict is None or verdict.status is Outlook.OK or not all(map(has_repair, verdict.causes)):
        return []
    source = model.path_as_given
    if source.startswith("-"):
        source = f"./{source}"
    destination = Path("repaired", model.label)
    return [
        REPAIRABLE.at(command=shlex.join(["tfharness", "repair", source, str(destination), "--tf", base_of(runtime)]))
    ]

"""Putting a model and an edited copy to `diff`."""

import tempfile
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harness.models.agreement import NEW_FAILS
from harness.models.diff import diff_models
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.results.errors import CancelledError
from harness.results.model import Result
from harness.results.status import Evidence, Status
from maintenance.power.edit import Edit


class Verdict(Enum):
    """What `diff` said of a pair as a whole."""

    CHANGED = "changed"
    INCONCLUSIVE = "inconclusive"  # Or any other status that is neither `changed` nor a pass, such as `no_inputs`.
    SAME = "same"
    BROKEN = "broken"  # The copy does not load, or fails on every request. That shows nothing about the requests.


@dataclass(frozen=True)
class Trial:
    """One diff. `reason` is the kind of the finding that decided it, if one did."""

    model: str
    edit: Edit
    verdict: Verdict
    reason: str = ""

    def __str__(self) -> str:
        reason = f" ({self.reason})" if self.reason else ""
        return f"{self.model}: {self.verdict.value}{reason}: {self.edit.kind}, {self.edit.text}"


def try_edit(name: str, model: SavedModel, edit: Edit, settings: RunSettings) -> Trial:
    """Return what `diff`, with no requests given, says of an edit."""
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        results = diff_models(model, edit.made_in_copy(model, Path(scratch, name)), [], settings).results
    if settings.scheduler.was_interrupted:
        raise CancelledError
    for verdict in (Verdict.BROKEN, Verdict.CHANGED, Verdict.INCONCLUSIVE):
        for result in results:
            if _verdict_of(result) is verdict:
                return Trial(name, edit, verdict, result.findings[0].kind if result.findings else str(result.status))
    return Trial(name, edit, Verdict.SAME)


def _verdict_of(result: Result) -> Verdict:
    fails = any(finding.kind == NEW_FAILS.name for finding in result.findings)
    if fails and not result.measures["requests_compared"]:
        return Verdict.BROKEN
    if result.status is Status.CHANGED:
        return Verdict.CHANGED
    return Verdict.SAME if result.status.evidence is Evidence.RIGHT else Verdict.INCONCLUSIVE

"""Results that have no subject, as 0.1.0 and 0.2.0 wrote them. Only here is an id taken apart."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import PurePath

from harness.results import subject
from harness.results.model import WRONG_RESULT, Result
from harness.results.status import Evidence
from harness.results.subject import Aspect, Subject

_ABSENT_PIECE = re.compile(r"absent(?: (\d+)/(\d+))?")
_GRID_MODEL = re.compile(r"(.*) written by (.*)")
_SIGNATURE = re.compile(r"(?s)(.*?)::(.*)\[(\w+)\]")
_ASPECT = re.compile(rf"(?s)({'|'.join(aspect.value for aspect in Aspect)})(?: (.+))?")
_NAME_AND_LOADER = re.compile(r"(?s)(.*)\[(\w+)\]")
_FRAME = re.compile(r"(?m)^  at (.*):\d+ in ")
_FOLDERS_THAT_COMPARE = ("suites/", "harness/compare/", "numpy/testing/")


@dataclass(frozen=True)
class Names:
    """The keys by which a stored result names its subject as text."""

    id: str
    case: str = ""
    model: str = ""
    implementation: str = ""
    keras: str = ""


def subject_from(names: Names, command: str) -> Subject:
    """Return the subject that has those names in a run of `command`."""
    if names.model:
        return _part_of_a_model(names, command)
    if not names.case:
        if absent := _ABSENT_PIECE.fullmatch(names.id):
            return subject.AbsentPiece(int(absent[1] or 0), int(absent[2] or 0))
        is_a_score = command == "grid" and names.id != subject.RUN_ID
        return subject.Score(names.id) if is_a_score else subject.WholeRun(names.id)
    if command in ("bench", "calibrate") and names.id.startswith(names.case):
        benchmark = subject.Benchmark.from_pytest(names.case)
        return dataclasses.replace(benchmark, remark=names.id.removeprefix(names.case))
    if command == "grid" and (written := _GRID_MODEL.fullmatch(names.id)):
        kind = subject.GridModel if names.case == names.id else subject.GridCell
        return kind(written[1], written[2])
    if "::" not in names.id and names == Names(names.id, names.id):
        return subject.CaseFile(names.id)
    return subject.Case.from_pytest(names.id, names.case, names.implementation, names.keras)


def _part_of_a_model(names: Names, command: str) -> Subject:
    if not names.case:
        return subject.UntestedModel(names.id, names.model)
    if command == "diff" and (found := _ASPECT.fullmatch(names.id)):
        aspect, name, loader = Aspect(found[1]), found[2] or "", ""
        if aspect is Aspect.VALUES and (through := _NAME_AND_LOADER.fullmatch(name)):
            name, loader = through.groups()
        return subject.ModelAspect(subject.Model(PurePath(names.model).name, names.model), aspect, name, loader)
    if found := _SIGNATURE.fullmatch(names.id):
        return subject.Signature(subject.Model(found[1], names.model), found[2], found[3])
    return subject.Model(names.id, names.model)


def with_kind_of_failure(result: Result) -> Result:
    """Return a case's result with the finding `wrong_result`, if its detail shows that its own check failed."""
    if not isinstance(result.subject, subject.Case) or result.evidence is not Evidence.WRONG:
        return result
    innermost = _FRAME.findall(result.detail)[-1:]
    is_own_assertion = result.detail.startswith(("AssertionError", "assert ")) and all(
        path.startswith(_FOLDERS_THAT_COMPARE) for path in innermost
    )
    if is_own_assertion or result.detail.startswith("Failed: "):
        return dataclasses.replace(result, findings=[*result.findings, WRONG_RESULT.at()])
    return result

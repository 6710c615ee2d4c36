"""TF Serving's rules in `diff`: what a server that offers OLD could not do with NEW."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from harness.findings import Finding, FindingKind
from harness.models.judgement import Judgement
from harness.models.runs.run import SignatureRun
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.serving import versions
from harness.models.serving.in_files import graph_warnings
from harness.models.serving.in_runs import SERVERS_LOADER, answer_findings, put_warmups
from harness.models.serving.warmup import WARMUP_FILE, read_warmup
from harness.models.serving.xla import NEEDS_XLA
from harness.results.errors import BadInputError
from harness.results.status import Status
from harness.results.subject import Aspect, ModelAspect

WARMUP_REFUSED = FindingKind("warmup_refused", "{error}")

RunPair: TypeAlias = tuple[SignatureRun, SignatureRun]
"""OLD's run and NEW's, of the same requests."""


def with_serving(
    judgements: Mapping[ModelAspect, Judgement], old: SavedModel, new: SavedModel, pairs: Iterable[RunPair]
) -> dict[ModelAspect, Judgement]:
    """Return the judgements with the obstacles that NEW brings: a signature's with it, and the rest with NEW's tags."""
    findings = [*_passed_over(new), *_new_graph_warnings(old, new), *_new_answer_findings(pairs)]
    amended = dict(judgements)
    for subject, judgement in judgements.items():
        if subject.aspect is Aspect.SIGNATURE:
            own = [finding for finding in findings if finding.signature == subject.name]
        elif subject.aspect is Aspect.TAGS and set(subject.name.split(",")) == set(new.tags):
            own = [finding for finding in findings if not finding.signature]
        else:
            continue
        status = judgement.status if all(finding.is_warning for finding in own) else Status.CHANGED
        amended[subject] = Judgement(status, [*judgement.findings, *own], judgement.measures)
    return amended


def judge_warmup(new: SavedModel, settings: RunSettings) -> Judgement | None:
    """Return the judgement on NEW's warmup file, if anything is amiss with it."""
    try:
        findings = [*read_warmup(new).warnings, *(found.finding for found in put_warmups([new], settings))]
    except BadInputError as error:
        findings = [WARMUP_REFUSED.at(file=WARMUP_FILE, error=str(error))]
    if not findings:
        return None
    fails = not all(finding.is_warning for finding in findings)
    return Judgement(Status.LOAD_FAILED if fails else Status.INCONCLUSIVE, findings)


def _passed_over(new: SavedModel) -> list[Finding]:
    """Where NEW is given as a base path, the version that was meant may not be the one that was compared."""
    given = Path(new.path_as_given)
    if not given.is_dir() or given.resolve() == new.folder:
        return []
    return list(versions.passed_over(given).values())


def _new_graph_warnings(old: SavedModel, new: SavedModel) -> Iterator[Finding]:
    known = {(warning.kind, warning.signature) for warning in graph_warnings(old)}
    has_xla = any(kind == NEEDS_XLA.name for kind, _ in known)  # Its flag is for the whole server.
    for warning in graph_warnings(new):
        if (warning.kind, warning.signature) not in known and not (has_xla and warning.kind == NEEDS_XLA.name):
            yield warning


def _new_answer_findings(pairs: Iterable[RunPair]) -> Iterator[Finding]:
    """OLD's server and clients may rely on what NEW rules out, so a note is a warning here, and a warning a change."""
    for old_run, new_run in pairs:
        if old_run.backend.loader is not SERVERS_LOADER or not old_run.answers:
            continue
        known = {finding.kind for finding in answer_findings(old_run)}
        for finding in answer_findings(new_run, sent=old_run.plan):
            if finding.kind not in known:
                yield dataclasses.replace(finding, is_warning=not finding.is_warning)
            elif finding.is_warning and old_run.plan.is_from_user:
                yield finding

"""Explaining one output of one request: recording both sides, and naming where and why they part."""

import contextlib
import filecmp
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models.answers import rounded
from harness.models.explain.causes import diagnose, diagnose_small
from harness.models.explain.draws import share_draws
from harness.models.explain.matching import Matching, Pair, Trace
from harness.models.explain.search import Suspect, find_suspects
from harness.models.explain.sessions import OutputQuery
from harness.models.explain.switches import try_switches
from harness.models.explain.wording import describe_diagnosis, describe_other
from harness.models.savedmodel.model import SavedModel
from harness.models.tables.find import vocabulary_files
from harness.models.worker.client import ModelError
from harness.workers.jobs import Job

ONLY_AS_A_WHOLE = FindingKind(
    "first_difference",
    "No op differs while each is watched. The sides part only when the ops before `{node}` are optimized together.",
)
VOCABULARY_DIFFERS = FindingKind("asset_differs", "The vocabulary {file} has changed.")

_MOST_OTHERS_SHOWN = 3
_MOST_POINTS = 3000


@dataclass
class Located:
    """Where two sides part.

    Attributes:
        findings: The first is of the kind `first_difference`.
        errors: For each tensor along NEW's graph, its path, its error, and whether it is the first that differs.
        may_lie_in_the_runtime: Whether an optimization could be behind it.
    """

    findings: list[Finding]
    errors: list[Json] = field(default_factory=list)
    may_lie_in_the_runtime: bool = True


def locate(old: OutputQuery, new: OutputQuery, is_random: bool, job: Job) -> Located:
    """Return where two sides part on a request that they answer otherwise. Both must have been opened.

    Raises:
        ModelError: A side's graph could not be run with its functions inlined.
    """
    located = None
    has_compiled = old.has_compiled_function or new.has_compiled_function
    if has_compiled:  # What is inside can be seen only without XLA, and is of use only if it still differs there.
        with contextlib.suppress(ModelError):
            located = _look(old, new, opens_compiled=True)
    located = located or _look(old, new, opens_compiled=False)
    if located is None:
        graph = new.session.inline(new.signature, opens_compiled=False)
        step = graph.steps[graph.output_steps[new.output][0]]
        located = Located([ONLY_AS_A_WHOLE.at(node=step.path, op=step.op)])
    if (located.may_lie_in_the_runtime or has_compiled) and not is_random:
        located.findings += try_switches(old, new, job)
    return located


def _look(old: OutputQuery, new: OutputQuery, opens_compiled: bool) -> Located | None:
    """Return where the sides part while every tensor is recorded, or None if they then do not."""
    old_graph, new_graph = (query.session.inline(query.signature, opens_compiled) for query in (old, new))
    draws = share_draws(old, new, old_graph, new_graph)
    with tempfile.TemporaryDirectory(prefix="tfharness-") as folder:
        matching = Matching(
            Trace(old.session.name, old_graph, Path(folder, "old")),
            Trace(new.session.name, new_graph, Path(folder, "new")),
        )
        old.session.record(old.request, draws.old, matching.old.folder)
        new.session.record(new.request, draws.new, matching.new.folder)
        ends = map(Pair, old_graph.output_steps[old.output], new_graph.output_steps[new.output])
        differing = [pair for pair in ends if old.compare(matching.new.value(pair.new), matching.old.value(pair.old))]
        if not differing:
            return None

        def rerun(replaced: Mapping[int, Array], steps: list[int]) -> list[Array]:
            return new.session.fetch(new.request, {**draws.new, **replaced}, steps)

        others: list[Suspect] = []
        if matching.agree(differing[0]):  # The difference is in elements that are small beside the others.
            diagnosis = diagnose_small(matching, differing[0], differing[0])
        else:
            first, *others = find_suspects(matching, differing[0])
            diagnosis = diagnose(matching, first, rerun)
        findings = describe_diagnosis(matching, diagnosis)
        if any(finding.kind == "table_differs" for finding in findings):
            findings[2:2] = _changed_vocabularies(old.session.model, new.session.model)
        findings += [describe_other(matching, other) for other in others[:_MOST_OTHERS_SHOWN]]
        errors = _errors_along(
            matching, differing[0].new, min([diagnosis.suspect.ends.new, *diagnosis.suspect.new_ops])
        )
        return Located(findings, errors, diagnosis.cause.may_lie_in_the_runtime)


def _changed_vocabularies(old: SavedModel, new: SavedModel) -> list[Finding]:
    old_files = [old.folder / file for file in vocabulary_files(old.graph)]
    return [
        VOCABULARY_DIFFERS.at(file=file)
        for file in sorted(vocabulary_files(new.graph))
        if not any(filecmp.cmp(new.folder / file, other, shallow=False) for other in old_files)
    ]


def _errors_along(matching: Matching, end: int, first: int) -> list[Json]:
    """Return each tensor's error against its match, or after the first difference against its nearest in OLD."""
    new = matching.new
    steps = sorted(step for step in new.behind([end]) if new[step].from_inputs or step in (first, end))
    stride = math.ceil(len(steps) / _MOST_POINTS)
    points: list[Json] = []
    for step in sorted({*steps[::stride], first, end}):
        pair = matching.match(new, step)
        if pair is None and step >= first:
            pair = matching.nearest(new, step)
        if pair is not None or step == first:
            error = matching.distance(pair).error if pair else math.inf
            points.append({"node": new[step].path, "error": rounded(error), "is_first": step == first})
    return points

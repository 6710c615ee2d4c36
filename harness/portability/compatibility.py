"""Whether a model runs on each runtime, by all the rules."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from harness.findings import Finding
from harness.portability import snapshot
from harness.portability.graph import Graph
from harness.portability.inspection import Inspection, Obstacle, Outlook
from harness.portability.protos import MetaGraphDef
from harness.portability.rules import find_obstacles

_MOST_SHOWN = 3


@dataclass(frozen=True)
class Compatibility:
    """How a model will fare on one runtime, with the findings that say why, and any warnings."""

    status: Outlook
    findings: list[Finding]

    @property
    def causes(self) -> list[Finding]:
        """The findings that decide its status."""
        return [finding for finding in self.findings if not finding.is_warning]

    @property
    def detail(self) -> str:
        """The first few causes, and the remedy for the first."""
        causes = self.causes
        sentences = [cause.message for cause in causes[:_MOST_SHOWN]]
        if len(causes) > _MOST_SHOWN:
            sentences.append(f"The findings list {len(causes) - _MOST_SHOWN} more.")
        sentences += [cause.remedy for cause in causes[:1] if cause.remedy]
        return " ".join(sentences)


def compatibility_by_release(
    meta_graph: MetaGraphDef, releases: Sequence[str], in_files: Sequence[Obstacle] = ()
) -> dict[str, Compatibility]:
    """Return how the graph will fare on each of `releases`, which come oldest first.

    `breaks` means that some loader fails, for some valid input. `in_files` is what was found outside the graph.
    """
    runtimes = {release: snapshot.load(release) for release in releases}
    writer = runtimes[release_most_like_writer(meta_graph, releases)]
    obstacles = [*in_files, *find_obstacles(Inspection(Graph(meta_graph), list(runtimes.values()), writer))]
    obstacles_by_release = {
        release: [obstacle for obstacle in obstacles if obstacle.runtime in (None, runtime)]
        for release, runtime in runtimes.items()
    }
    working = [release for release in releases if _worst(obstacles_by_release[release]) is not Outlook.BREAKS]
    return {release: _compatibility(obstacles_by_release[release], working) for release in releases}


def release_most_like_writer(meta_graph: MetaGraphDef, releases: Sequence[str]) -> str:
    """Return the release that wrote a graph, or else the nearer end of `releases`, whose defaults are nearest."""
    written_by = ".".join(meta_graph.meta_info_def.tensorflow_version.split(".")[:2])
    if written_by in releases:
        return written_by
    if _numbers(written_by) > _numbers(releases[-1]):
        return releases[-1]
    return releases[0]


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".") if part.isdecimal() and len(part) < 9]


def _worst(obstacles: Sequence[Obstacle]) -> Outlook:
    outlooks = {obstacle.outlook for obstacle in obstacles}
    return next((outlook for outlook in Outlook if outlook in outlooks), Outlook.OK)


def _compatibility(obstacles: Sequence[Obstacle], working: Sequence[str]) -> Compatibility:
    status = _worst(obstacles)
    findings_by_message: dict[str, Finding] = {}
    for obstacle in obstacles:
        finding = obstacle.finding
        if obstacle.outlook is Outlook.OK or obstacle.outlook is not status:
            finding = finding.as_warning()
        elif status is Outlook.BREAKS and working:
            finding = _with_working_runtime(finding, working[0])
        findings_by_message.setdefault(finding.message, finding)
    return Compatibility(status, list(findings_by_message.values()))


def _with_working_runtime(finding: Finding, release: str) -> Finding:
    remedy = f"Serve it on {release}."
    if finding.remedy:
        remedy = f"Serve it on {release}, or {finding.remedy[0].lower()}{finding.remedy[1:]}"
    return dataclasses.replace(finding, remedy=remedy, facts={**finding.facts, "works_on": release})

"""Whether a model runs on each runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.portability import snapshot
from harness.portability.findings import Finding
from harness.portability.graph import Graph
from harness.portability.loader_rules import LoaderRules
from harness.portability.op_rules import OpRules
from harness.portability.shape_rules import ShapeRules

_MOST_SHOWN = 3


@dataclass(frozen=True)
class Verdict:
    status: str
    detail: str
    warnings: list[str]


def verdicts(meta_graph: Any, releases: Sequence[str]) -> dict[str, Verdict]:
    """`releases` are the matrix's, oldest first. `breaks` means that either loader fails, for some valid input."""
    snapshots = {release: snapshot.load(release) for release in releases}
    written_by = ".".join(meta_graph.meta_info_def.tensorflow_version.split(".")[:2])
    # An unlisted writer stripped the defaults of the nearer end of the matrix.
    is_newer = _numbers(written_by) > _numbers(releases[-1])
    writer = snapshots.get(written_by, snapshots[releases[-1 if is_newer else 0]])
    graph = Graph(meta_graph)
    known = list(snapshots.values())
    rules = OpRules(graph, known, writer), ShapeRules(graph, known, writer), LoaderRules(graph)
    found = {
        release: list(dict.fromkeys(each for rule in rules for each in rule.findings(own)))
        for release, own in snapshots.items()
    }
    working = [release for release in releases if not any(each.status == "breaks" for each in found[release])]
    return {release: _verdict(found[release], working) for release in releases}


def _verdict(findings: list[Finding], working: list[str]) -> Verdict:
    status = next((status for status in ("breaks", "unsure") if any(each.status == status for each in findings)), "ok")
    warnings = [f"{each.text}." for each in findings if each.status == "ok"]
    causes = [each for each in findings if each.status == status != "ok"]
    if not causes:
        return Verdict(status, "", warnings)
    more = [f"and {len(causes) - _MOST_SHOWN} more"] if len(causes) > _MOST_SHOWN else []
    remedies = [f"serve it on {working[0]}"] if working and status == "breaks" else []
    remedy = ", or ".join([*remedies, *filter(None, [causes[0].remedy])])
    sentences = ["; ".join([*(each.text for each in causes[:_MOST_SHOWN]), *more]), remedy]
    return Verdict(status, " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text), warnings)


def _numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".") if part.isdecimal() and len(part) < 9]

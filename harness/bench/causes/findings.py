"""A benchmark's result, with where its time moved."""

import dataclasses
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.bench.causes.attribution import Move, ProfiledSide, functions_of_a_call, moves_between, ops_of_a_call
from harness.bench.causes.flame import CallTree, flame_graph
from harness.bench.messages import Profiled
from harness.bench.samples import Sample
from harness.findings import Finding, FindingKind
from harness.results.model import Result

TIME_MOVED = FindingKind("time_moved", "{share:.0%} of the difference is in `{where}`.")
TIME_MOVED_IN_AN_OP = FindingKind(
    "time_moved", "{share:.0%} of the difference is in `{where}`, most of all at `{node}`."
)
TIME_MOVED_IN_PAGE_FAULTS = FindingKind(
    "time_moved",
    "{share:.0%} of the difference is in {where}, which went from {faults_before:,.0f} to {faults_after:,.0f} a call.",
)
NOT_LOCATED = FindingKind("time_not_located", "Where the time moved is not known: {reason}")

_MOST_MOVES = 5
_LEAST_SHARE = 0.1
_LEAST_SHARE_IN_THE_SYSTEM = 0.25  # In every pair, since the system counts that time in coarse ticks.
_SECONDS_OF_A_PAGE_FAULT = 1e-6
_SPREAD_THIN = f"no function or op has {_LEAST_SHARE:.0%} of the difference."


def with_causes(result: Result, samples: Sequence[Sample], baseline: ProfiledSide, candidate: ProfiledSide) -> Result:
    """Return a `slower` or `faster` result with its `time_moved` findings and its flame graph."""
    is_slower = candidate.seconds > baseline.seconds
    slower, quicker = (candidate, baseline) if is_slower else (baseline, candidate)
    difference = slower.seconds - quicker.seconds
    findings = [_finding(move, difference) for move in moves_between(slower, quicker)[:_MOST_MOVES]]
    findings = [finding for finding in findings if _share(finding) >= _LEAST_SHARE]
    findings += _in_the_system(samples, candidate.seconds - baseline.seconds)
    findings.sort(key=_share, reverse=True)
    flame = flame_graph(_typical_call(slower), _typical_call(quicker), (slower.seconds, quicker.seconds))
    result = dataclasses.replace(result, measures={**result.measures, "flame": flame})
    return result.with_findings([*result.findings, *(findings or [NOT_LOCATED.at(reason=_SPREAD_THIN)])])


def without_causes(result: Result, reason: str) -> Result:
    """Return a `slower` or `faster` result that says why it has no profile."""
    return result.with_findings([*result.findings, NOT_LOCATED.at(reason=reason)])


def _share(finding: Finding) -> float:
    facts: Mapping[str, Any] = finding.facts
    return facts["share"]


def _finding(move: Move, difference: float) -> Finding:
    """A place can gain more than the whole difference, if another has lost."""
    kind = TIME_MOVED_IN_AN_OP if move.node not in ("", move.op) else TIME_MOVED
    return kind.at(op=move.op, node=move.node, where=move.where, share=round(move.seconds / difference, 3))


def _in_the_system(samples: Sequence[Sample], difference: float) -> Iterator[Finding]:
    """That time is spent on behalf of the functions and ops, so it is part of their shares too."""
    shares = [(sample.candidate.system_seconds - sample.baseline.system_seconds) / difference for sample in samples]
    if min(shares) < _LEAST_SHARE_IN_THE_SYSTEM:
        return
    share = min(statistics.median(shares), 1.0)  # Several threads may be in the system at once.
    before = statistics.median(sample.baseline.page_faults for sample in samples)
    after = statistics.median(sample.candidate.page_faults for sample in samples)
    if (after - before) * _SECONDS_OF_A_PAGE_FAULT / difference > share / 4:
        where = "the system, on page faults"
        yield TIME_MOVED_IN_PAGE_FAULTS.at(where=where, share=round(share, 3), faults_before=before, faults_after=after)
    else:
        yield TIME_MOVED.at(where="the system", share=round(share, 3))


def _typical_call(side: ProfiledSide) -> CallTree:
    ops = ops_of_a_call(_median_round(side.op_rounds), side.seconds) if side.op_rounds else {}
    return CallTree(functions_of_a_call(_median_round(side.function_rounds), side.seconds), ops)


def _median_round(rounds: Sequence[Profiled]) -> Profiled:
    return sorted(rounds, key=lambda profiled: profiled.timed.seconds)[(len(rounds) - 1) // 2]

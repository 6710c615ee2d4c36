"""Each benchmark's time from commit to commit.

Times of different runs cannot be compared, but each run's ratio of two commits can be trusted. So a commit's level is
the product of the ratios that lead to it, and its interval widens with each.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.results.model import Result, Run

_USUAL_LEAST_EFFECT = 0.03


class _Link(NamedTuple):
    """One run's timing of a commit against an earlier one. `margin` is half the width of its interval, as a log."""

    baseline: str
    log_ratio: float
    margin: float
    least_effect: float


@dataclass(frozen=True)
class Point:
    """A commit's time, against that of the first commit of its trend.

    Attributes:
        step: Its time over that of the point before it, if that is shown to be a change.
    """

    commit: str
    ratio: float
    low: float
    high: float
    step: float | None = None


@dataclass(frozen=True)
class Trend:
    """The commits that some chain of runs connects, for one benchmark on one runtime."""

    id: str
    runtime: str
    points: list[Point]

    @property
    def steps(self) -> list[Point]:
        """The points at which the time changed."""
        return [point for point in self.points if point.step]

    @property
    def has_drifted(self) -> bool:
        """Whether the last commit is shown to differ from the first, be it in steps that were each too small to see."""
        return not self.points[-1].low <= 1 <= self.points[-1].high


def trends_of(runs: Sequence[Run]) -> list[Trend]:
    """Return the trends of the runs that compare two commits on one runtime, those with a step first."""
    links: dict[tuple[str, str], dict[str, _Link]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run.created):
        if not (commits := _commits_compared(run)):
            continue
        baseline, candidate = commits
        card = run.context["candidate"].get("card")
        for result in run.results:
            link = _link(baseline, result, run)
            if link and result.id == result.case:  # Not a result that a merge kept of another comparison.
                its_links = links[result.id, f"{result.runtime} on {card}" if card else result.runtime]
                if candidate not in _way_to_the_root(baseline, its_links):  # It would close a loop.
                    its_links[candidate] = link
    trends = [Trend(*key, points) for key, its_links in links.items() for points in _connected_points(its_links)]
    return sorted(trends, key=lambda trend: not trend.steps)


def _commits_compared(run: Run) -> tuple[str, str] | None:
    baseline, candidate = (run.context.get(role) for role in ("baseline", "candidate"))
    if not isinstance(baseline, dict) or not isinstance(candidate, dict):
        return None
    is_alike = all(baseline.get(fact) == candidate.get(fact) for fact in ("runtime", "tensorflow", "python"))
    if is_alike and baseline.get("commit") and candidate.get("commit"):
        return str(baseline["commit"]), str(candidate["commit"])
    return None


def _link(baseline: str, result: Result, run: Run) -> _Link | None:
    try:
        ratio, low, high = (math.log(result.measures[figure]) for figure in ("ratio", "low", "high"))
        least_effect = math.log1p(run.context.get("least_effect", _USUAL_LEAST_EFFECT))
    except (KeyError, TypeError, ValueError):  # It has no timing, or a damaged one.
        return None
    return _Link(baseline, ratio, (high - low) / 2, least_effect)


def _way_to_the_root(commit: str, links: Mapping[str, _Link]) -> list[str]:
    way = [commit]
    while way[-1] in links:
        way.append(links[way[-1]].baseline)
    return way


def _connected_points(links: Mapping[str, _Link]) -> Iterator[list[Point]]:
    """Yield the points of each tree of commits. Each commit comes after its baseline, and else in the order of time."""
    later: dict[str, list[str]] = defaultdict(list)
    for commit, link in links.items():
        later[link.baseline].append(commit)
    for root in [commit for commit in later if commit not in links]:
        points, waiting = [Point(root, 1.0, 1.0, 1.0)], later[root][::-1]
        while waiting:
            commit = waiting.pop()
            waiting += later[commit][::-1]
            level, margin = _change(root, commit, links)
            rise, its_margin = _change(points[-1].commit, commit, links)
            is_a_step = abs(rise) > its_margin and abs(rise) >= links[commit].least_effect
            interval = _exp(level), _exp(level - margin), _exp(level + margin)
            points.append(Point(commit, *interval, step=_exp(rise) if is_a_step else None))
        yield points


def _change(start: str, end: str, links: Mapping[str, _Link]) -> tuple[float, float]:
    """Return the log of one commit's time over another's, and its margin. Errors of separate runs add as squares."""
    to_start, to_end = set(_way_to_the_root(start, links)), set(_way_to_the_root(end, links))
    rise = math.fsum(links[commit].log_ratio for commit in to_end - to_start)
    fall = math.fsum(links[commit].log_ratio for commit in to_start - to_end)
    return rise - fall, math.hypot(*(links[commit].margin for commit in to_start ^ to_end))


def _exp(log: float) -> float:
    return math.exp(min(max(log, -100), 100))  # A long chain of hopeless intervals would overflow.

"""What a bisect found, as results."""

import dataclasses
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.bisect.search import Mark, Search
from harness.bisect.steps import Span
from harness.bisect.trials import Difference, Ends, Observation, gist
from harness.findings import Finding, FindingKind, Json, describe
from harness.matrix import runtimes
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import WholeRun

FIRST_BAD = FindingKind("first_bad", "The change is first seen at {label}.")
BLURRED = FindingKind(
    "blurred",
    "The change may be earlier, at any of {count} steps from {earliest} on. {skipped} was skipped, as {reason}.",
    is_warning=True,
)
BAD_AT_THE_FORK = FindingKind(
    "bad_at_the_fork",
    "That is where the two sides parted, so the change is there or earlier, and the good side has undone it since.",
    "Bisect with an older --good.",
    is_warning=True,
)
KERAS_CHANGED_TOO = FindingKind(
    "keras_changed_too",
    "That release also has another Keras.",
    "To find the Keras, if it is the cause, bisect with {sides}.",
)
NOTHING_DIFFERS = FindingKind(
    "nothing_differs", "None of the {count} that were compared differs between the two sides."
)
BAD_ALREADY = FindingKind(
    "bad_already",
    "Nothing has gone bad between the two sides, and {count} fail on the good side already, such as {first}.",
    "Give a --good on which they pass.",
)
UNSETTLED = FindingKind(
    "unsettled",
    "For {count}, such as {first}, the two sides could not be compared: it is noisy, or only one side has it.",
    "For a benchmark, raise --budget or narrow it with -k.",
)


@dataclass
class Track:
    """The search for one difference. `observations` are by the place of the step, in the order of the trials."""

    difference: Difference
    observations: dict[int, Observation] = field(default_factory=dict)

    @property
    def marks(self) -> dict[int, Mark]:
        """What is known of each step that was tried."""
        return {place: observation.mark for place, observation in self.observations.items()}

    def can_use(self, place: int, search: Search) -> bool:
        """Return whether a trial of a step could narrow it."""
        return place not in self.observations and place in search.suspects(self.marks)[:-1]


def answer(track: Track, search: Search, span: Span, remarks: Sequence[Finding]) -> Result:
    """Return the result of a finished search: that of the bad side, with the first step that is like it."""
    *earlier, place = search.suspects(track.marks)
    step = span.steps[place]
    findings = [FIRST_BAD.at(side=step.name, label=step.label), *remarks]
    if earlier:
        findings.append(_blurred(track, span, [*earlier, place]))
    elif step.is_in_good:
        findings.append(BAD_AT_THE_FORK.at())
    else:
        findings += _about_keras(span, place)

    after = track.difference.after
    if after.status is Status.EXPECTED_FAILURE:  # It may be known, but it is what the user is looking for.
        after = dataclasses.replace(after, status=Status.FAILED)
    found = after.with_findings(findings)
    return dataclasses.replace(
        found,
        first_bad=step.name,
        detail=f"{found.detail}\nOn the bad side: {gist(after)}",
        findings=[*findings, *after.findings],
        warnings=[*found.warnings, *after.warnings],
    )


def about_the_rest(ends: Ends) -> Iterator[Result]:
    """Yield a result for what could not be judged, and one for the run if nothing differs."""
    if ends.unsettled:
        ids: list[Json] = [*ends.unsettled]
        yield _of_the_run("unsettled", Status.INCONCLUSIVE, UNSETTLED.at(ids=ids, count=len(ids), first=ids[0]))
    if ends.differences:
        return
    if failing := [result for result in ends.alike if result.exit_code]:
        yield _of_the_run("run", Status.BAD_INPUT, BAD_ALREADY.at(count=len(failing), first=failing[0].id))
    elif ends.alike:
        yield _of_the_run("run", Status.SAME, NOTHING_DIFFERS.at(count=len(ends.alike)))
    elif not ends.unsettled:
        yield Result(WholeRun(), "", Status.BAD_INPUT, "Nothing ran on both sides. Check -k and --case.")


def _of_the_run(topic: str, status: Status, finding: Finding) -> Result:
    return Result(WholeRun(topic), "", status, describe([finding]), findings=[finding])


def _blurred(track: Track, span: Span, suspects: Sequence[int]) -> Finding:
    first_skipped = next(place for place in suspects if place in track.observations)
    return BLURRED.at(
        sides=[span.steps[place].name for place in suspects],
        count=len(suspects),
        earliest=span.steps[suspects[0]].label,
        skipped=span.steps[first_skipped].label,
        reason=track.observations[first_skipped].reason.rstrip("."),
    )


def _about_keras(span: Span, place: int) -> list[Finding]:
    """Two releases of TensorFlow differ in their Keras too, which is the likelier cause."""
    if not span.bad.name.startswith("tf:"):
        return []
    sides = [span.steps[place - 1].side if place else span.good.side, span.steps[place].side]
    before, after = (runtimes.select(side.tf)[0] for side in sides)
    if not before.keras or not after.keras or before.keras == after.keras or after.variation:
        return []
    words = ["--good", f"tf:{after.name}+keras=={before.keras}", "--bad", f"tf:{after.name}"]
    return [KERAS_CHANGED_TOO.at(sides=shlex.join(words))]

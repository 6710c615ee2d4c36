"""What the conformance worker and its supervisor say to each other.

The worker first sends a Collection. It answers RunCase with a CaseOutcome, and EndSession with SessionEnded.
"""

from dataclasses import dataclass, field
from pathlib import Path

from harness.conformance.origins import Origins
from harness.conformance.plan import Plan
from harness.conformance.variants import Variant
from harness.findings import Finding
from harness.results.status import Status


@dataclass(frozen=True)
class Request:
    """The worker's request. For a revision, it has the `origins` of a project's code or the `reference` of ours."""

    plan: Plan
    origins: Origins | None = None
    reference: Path | None = None


class Order:
    """Any order to the worker."""


@dataclass(frozen=True)
class RunCase(Order):
    """An order to run one variant. The fixtures that it shares with `next_id`, the next order's, are kept.

    `layers` are folders of packages to add to the path first. In a recording run, `recorded` is the JSON of the values
    that the case has already given with another Keras, and must now match.
    """

    id: str
    next_id: str | None
    layers: tuple[str, ...] = ()
    recorded: str | None = None


@dataclass(frozen=True)
class EndSession(Order):
    """Let pytest and its plugins finish, and write their own reports."""


class Reply:
    """Any message from the worker."""


@dataclass(frozen=True)
class CaseOutcome(Reply):
    """What happened to one variant, before any expectation is applied.

    Attributes:
        recorded: The JSON of the values that it asked of upstream, in a recording run.
        findings: Whether the case's own check failed, and not the code under test with an error.
        excuse: The reason in its `xfail` mark, if that applies.
        notes: The line that failed and what was printed. They help a reader, and no expectation may rest on them.
        folder: Its `tmp_path`, if it failed. That lasts as long as the worker.
        has_quit: Whether the user left the debugger with `quit`.
    """

    status: Status
    detail: str = ""
    seconds: float = 0.0
    recorded: str = "[]"
    findings: list[Finding] = field(default_factory=list)
    excuse: str = ""
    notes: tuple[str, ...] = ()
    folder: str = ""
    has_quit: bool = False


@dataclass(frozen=True)
class Collection(Reply):
    """The worker's first message: its runtime, and the cases that it found.

    Attributes:
        variants: All that the suites hold.
        matching: Those that `-k` selects, in the order in which they should run.
        broken_modules: The files that could not be collected, by their ids.
        most_failures: After how many the run should stop, as with `-x`. With 0 it does not.
    """

    device: str
    versions: dict[str, str]
    variants: list[Variant]
    matching: list[Variant]
    broken_modules: dict[str, CaseOutcome]
    most_failures: int = 0


@dataclass(frozen=True)
class InDebugger(Reply):
    """The reply that is due waits for the user, and may take any time."""


@dataclass(frozen=True)
class SessionEnded(Reply):
    """`complaint` is what pytest printed, if it fails the session for something other than a case, such as coverage."""

    complaint: str = ""

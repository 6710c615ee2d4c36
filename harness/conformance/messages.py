"""What the conformance worker and its supervisor say to each other. The worker's request is the Plan."""

from dataclasses import dataclass, field

from harness.conformance.variants import Variant
from harness.findings import Finding
from harness.results.status import Status


@dataclass(frozen=True)
class CaseOutcome:
    """What happened to one variant, before any expectation is applied.

    `recorded` is the JSON of the values that it asked of upstream, in a recording run. `findings` say whether the
    case's own check failed, and not the code under test with an error.
    """

    status: Status
    detail: str = ""
    seconds: float = 0.0
    recorded: str = "[]"
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Collection:
    """The worker's first message: its runtime, and the cases that it found.

    Attributes:
        variants: All that the suites hold.
        matching: Those that `-k` selects, in the order in which they should run.
        broken_modules: The files that could not be collected, by their ids.
    """

    device: str
    versions: dict[str, str]
    variants: list[Variant]
    matching: list[Variant]
    broken_modules: dict[str, CaseOutcome]


@dataclass(frozen=True)
class RunCase:
    """An order to run one variant. The fixtures that it shares with `next_id`, the next order's, are kept.

    `layers` are folders of packages to add to the path first.
    """

    id: str
    next_id: str | None
    layers: tuple[str, ...] = ()

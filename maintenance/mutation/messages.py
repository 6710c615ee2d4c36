"""What the workers of a mutation run and their supervisors say to each other."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TraceShare:
    """The tracing worker's request: to run share `share` of `shares`, and write its coverage beside `data_file`."""

    coverage_package: Path
    reference: Path
    data_file: Path
    share: int
    shares: int


@dataclass(frozen=True)
class TracedCase:
    """How long a case or a module's collection took, and its failure if it had one."""

    id: str
    seconds: float = 0.0
    failure: str = ""


@dataclass(frozen=True)
class TracingDone:
    """The coverage is written."""


@dataclass(frozen=True)
class TryCases:
    """An order to run cases until one fails, with `sources` in place of those files of the reference.

    With each case go the seconds that it took when it was traced.
    """

    cases: dict[str, float]
    sources: dict[str, str]


@dataclass(frozen=True)
class FirstFailure:
    """The case that failed, and its error. Both are empty if all passed; an error alone is one of pytest's."""

    case: str = ""
    error: str = ""

"""What a run found. docs/formats.md describes the stored form."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from harness.findings import Finding, FindingKind, describe
from harness.results.status import Evidence, ExitCode, Status
from harness.results.subject import Case, Subject

WRONG_RESULT = FindingKind("wrong_result", "The code under test raised no error, and the case's own check failed.")
LEFT_TO_FULL = FindingKind("left_to_full", "This case is slow, and was left out.", "Pass --full to run it.")

BUILT_IN = ("reference", "upstream")
"""The implementations that are not a user's module."""

NIGHTLY = "nightly"
"""The name of the runtime that has the day's builds of TensorFlow and Keras."""

ONEDNN = "onednn"
"""The key of a part's versions that says whether oneDNN was on."""

_GRAVEST_FIRST = (ExitCode.BAD_INPUT, ExitCode.NO_ENVIRONMENT, ExitCode.FAILURE)


@dataclass(frozen=True)
class Result:
    """One outcome of one subject on one runtime."""

    subject: Subject
    runtime: str
    status: Status
    detail: str = ""
    seconds: float = 0.0
    reason: str = ""
    workaround: str = ""
    example: str = ""
    proof: str = ""
    rerun: str = ""
    warnings: list[str] = field(default_factory=list)
    measures: dict[str, Any] = field(default_factory=dict)
    advisory: bool = False
    findings: list[Finding] = field(default_factory=list)
    node: str = ""
    variable: str = ""
    first_bad: str = ""
    bisect: str = field(default="", compare=False)  # It depends on what else the report holds.

    def __post_init__(self) -> None:
        object.__setattr__(self, "status", Status.named(self.status))

    def with_findings(self, findings: Iterable[Finding]) -> "Result":
        """Return this result with its findings, and with the `detail` and `warnings` that are made from them."""
        findings = list(findings)
        return dataclasses.replace(
            self,
            findings=findings,
            detail=describe(finding for finding in findings if not finding.is_warning),
            warnings=[describe([finding], separator=" ") for finding in findings if finding.is_warning],
        )

    @property
    def exit_code(self) -> ExitCode:
        """The status's exit code. An advisory result is shown, and fails nothing."""
        if self.advisory:
            return ExitCode.SUCCESS
        return self.status.exit_code

    @property
    def id(self) -> str:
        """The id of its subject."""
        return self.subject.id

    @property
    def case(self) -> str:
        """Its id without the implementation and the Keras. A result that tests nothing has none."""
        return self.subject.case

    @property
    def model(self) -> str:
        """The path of the user's model that it is about, if any."""
        return self.subject.owner.path if self.subject.owner else ""

    @property
    def implementation(self) -> str:
        """The implementation that its case ran against, if any."""
        return self.subject.implementation if isinstance(self.subject, Case) else ""

    @property
    def keras(self) -> str:
        """The major version of the Keras that its case ran with, if any."""
        return self.subject.keras if isinstance(self.subject, Case) else ""

    @property
    def was_left_out(self) -> bool:
        """Whether it is of a slow case, which only a full run takes."""
        return any(finding.kind == LEFT_TO_FULL.name for finding in self.findings)

    @property
    def is_accepted(self) -> bool:
        """Whether it is a difference that the user's config accepts."""
        return self.advisory and bool(self.reason)

    @property
    def evidence(self) -> Evidence:
        """What it shows about its case."""
        if not self.case:
            return Evidence.NONE
        return self.status.evidence

    @property
    def behaves(self) -> bool | None:
        """Whether the behaviour was right, whatever was expected. None if this result does not tell."""
        return {Evidence.RIGHT: True, Evidence.WRONG: False}.get(self.evidence)

    @property
    def is_doubtful(self) -> bool:
        """Whether `--strict` fails on it though its status does not."""
        return bool(self.warnings) or self.status.evidence is Evidence.DOUBTFUL


@dataclass(frozen=True)
class Part:
    """The share of a run that one runtime was asked to do, and what it was done with."""

    runtime: str
    shard: int = 1
    shards: int = 1
    selection: str = ""
    device: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    implementations: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    commit: str = ""
    code_digest: str = ""


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    """All that one command found."""

    command: str
    results: list[Result]
    parts: list[Part] = field(default_factory=list)
    created: str = field(default_factory=_now)
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def runtimes(self) -> list[str]:
        """The names of its runtimes, oldest first."""
        names = {part.runtime for part in self.parts} | {result.runtime for result in self.results}
        return sorted(names - {""}, key=runtime_order)

    def counts(self, runtime: str | None = None) -> dict[Status, int]:
        """Return how many results have each status, on one runtime or on all."""
        counts = Counter(result.status for result in self.results if runtime in (None, result.runtime))
        return {status: counts[status] for status in Status if counts[status]}

    @property
    def problems(self) -> list[Result]:
        """The results that fail the run."""
        return [result for result in self.results if result.exit_code]

    @property
    def doubts_about_itself(self) -> list[Result]:
        """The results about no case or model that only `--strict` fails on, such as a config's unused table."""
        return [each for each in self.results if each.is_doubtful and not (each.case or each.model or each.exit_code)]

    @property
    def exit_code(self) -> ExitCode:
        """The gravest exit code of its results."""
        codes = {result.exit_code for result in self.results}
        return next((code for code in _GRAVEST_FIRST if code in codes), ExitCode.SUCCESS)

    def strict_exit_code(self, strict: bool) -> ExitCode:
        """Return the exit code. With `strict`, a warning or a doubtful status is a failure too."""
        if strict and not self.exit_code and any(result.is_doubtful for result in self.results):
            return ExitCode.FAILURE
        return self.exit_code


def base_of(name: str) -> str:
    """Return `2.22` for the variant `2.22+keras==3.13.2`, and the name of any other runtime as it is."""
    return name.partition("+")[0]


def is_variant(name: str) -> bool:
    """Return whether a runtime's name is that of a variant or of the nightly, and so of no release as it stands."""
    return "=" in name or name == NIGHTLY


def runtime_order(name: str) -> tuple[bool, list[int], list[int], str]:
    """Return a key that sorts the names of runtimes by version, with each variant after its runtime."""
    base, _, changes = name.partition("+")
    return base == NIGHTLY, _numbers_in(base), _numbers_in(changes), name


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]

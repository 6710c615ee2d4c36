"""A status with the findings behind it, before it is given a subject and a runtime."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from harness.findings import Finding, Json
from harness.results.faults import Fault
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import Subject


@dataclass(frozen=True)
class Judgement:
    """What is to be said of one thing about a model."""

    status: Status
    findings: list[Finding] = field(default_factory=list)
    measures: dict[str, Json] = field(default_factory=dict)

    @classmethod
    def of_fault(cls, fault: Fault, signature: str = "", file: str = "") -> "Judgement":
        """Return the judgement on an item that a fault cost. Unless that has findings, the status is their kind."""
        if fault.findings:
            return cls(fault.status, [replace(finding, signature=signature) for finding in fault.findings])
        return cls(fault.status, [Finding(fault.status.value, fault.detail, signature=signature, file=file)])

    @classmethod
    def contained(cls, judge: Callable[[], "Judgement"], signature: str = "") -> "Judgement":
        """Return what `judge` returns. If it raises, that costs this judgement and no other."""
        try:
            return judge()
        except Exception as error:
            return cls.of_fault(Fault.of(error), signature)

    def as_result(self, subject: Subject, runtime: str) -> Result:
        """Return the result that reports it."""
        return Result(subject, runtime, self.status, measures=self.measures).with_findings(self.findings)

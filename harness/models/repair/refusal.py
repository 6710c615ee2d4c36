"""The error that ends a repair with nothing written."""

from harness.findings import Finding, describe
from harness.results.errors import HarnessError
from harness.results.status import Status


class UnrepairableError(HarnessError):
    """No copy can be shown to run and to give the source's answers. The findings say why."""

    status = Status.UNREPAIRABLE

    def __init__(self, *findings: Finding) -> None:
        super().__init__(describe(findings))
        self.findings = findings

"""The errors that end a repair with nothing written."""

from harness.findings import Finding, describe
from harness.results.errors import HarnessError
from harness.results.status import Status


class UnrepairableError(HarnessError):
    """No copy can be shown to run and to give the source's answers. The findings say why."""

    status = Status.UNREPAIRABLE

    def __init__(self, *findings: Finding) -> None:
        super().__init__(describe(findings))
        self.findings = findings


class NotCompiledError(UnrepairableError):
    """A run showed that XLA fails where no rule predicted it. `functions` are those that it was compiling."""

    def __init__(self, functions: set[str], *findings: Finding) -> None:
        super().__init__(*findings)
        self.functions = functions

"""Exceptions as results, so that an error costs the item in hand and nothing else."""

import traceback
from dataclasses import dataclass

from harness.findings import Finding
from harness.results.errors import HarnessError
from harness.results.model import Result
from harness.results.secrets import without_credentials
from harness.results.status import ExitCode, Status
from harness.results.subject import WholeRun

_FRAMES_SHOWN = 2


@dataclass(frozen=True)
class Fault:
    """Why an item has no outcome of its own."""

    status: Status
    detail: str
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        """Return the fault that `error` stands for. An error that we did not foresee is blamed on the harness."""
        if isinstance(error, HarnessError):
            return cls(error.status, without_credentials(str(error)), error.findings)
        frames = traceback.format_tb(error.__traceback__, limit=-_FRAMES_SHOWN)
        where = without_credentials("".join([*frames, *traceback.format_exception_only(error)]).rstrip())
        return cls(Status.ENVIRONMENT_FAILED, f"The harness itself failed. Run it again, and report this:\n{where}")


def stopped_by(error: Exception, runtime: str = "") -> Result:
    """Return the result that says why a whole job ended early."""
    fault = Fault.of(error)
    if fault.status.exit_code == ExitCode.FAILURE:  # A worker was lost with no item in hand to blame.
        return Result(WholeRun(), runtime, Status.ENVIRONMENT_FAILED, f"The work could not go on. {fault.detail}")
    return Result(WholeRun(), runtime, fault.status, fault.detail)

"""The errors that a command reports without a traceback."""

from harness.findings import Finding
from harness.results.status import Status


class HarnessError(Exception):
    """A problem whose message names the cause and the remedy. `status` is that of the result that reports it."""

    status: Status
    findings: tuple[Finding, ...] = ()


class BadInputError(HarnessError):
    """The user's arguments or files are wrong."""

    status = Status.BAD_INPUT


class EnvironmentFailedError(HarnessError):
    """A runtime could not be had, or could not do the work."""

    status = Status.ENVIRONMENT_FAILED


class CancelledError(HarnessError):
    """The user stopped the command."""

    status = Status.ENVIRONMENT_FAILED

    def __init__(self) -> None:
        super().__init__("Interrupted. The results are those so far.")

"""The result that says why a job ended early, so that what it and the other jobs found is still reported."""

import traceback

from harness.matrix.processes import last_lines
from harness.matrix.workers import WorkerLostError
from harness.results.errors import CancelledError, HarnessError
from harness.results.model import Result


def stopped_by(error: Exception, runtime: str = "") -> Result:
    if isinstance(error, HarnessError):
        return Result("run", runtime, error.status, str(error))
    if isinstance(error, CancelledError):
        detail = "Interrupted. The results are those so far."
    elif isinstance(error, WorkerLostError):
        detail = f"The work could not go on. {error}"
    else:
        where = last_lines("".join(traceback.format_exception(error)), 4)
        detail = f"The harness itself failed. Run it again, and report this:\n{where}"
    return Result("run", runtime, "environment_failed", detail)

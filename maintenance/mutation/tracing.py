"""Running all the cases on the unchanged reference, under coverage."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import coverage

from harness.matrix.environments import build_tools
from harness.matrix.interpreters import probe
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, start_worker
from maintenance.mutation.messages import TracedCase, TraceShare
from maintenance.mutation.reach import Reach
from maintenance.mutation.table import REFERENCE

_SECONDS_FOR_A_CASE = 900.0


@dataclass
class Tracing:
    """A run of all the cases under coverage, shared among `shares` workers. Its data goes to `folder`."""

    environment: Environment
    folder: Path
    shares: int
    seconds: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def run(self, share: int, job: Job) -> None:
        """Trace one share of the cases."""
        package = build_tools(probe(str(self.environment.python)), [f"coverage=={coverage.__version__}"], job)
        request = TraceShare(package, REFERENCE, self.folder / "coverage", share, self.shares)
        with start_worker(Launch(self.environment, "maintenance.mutation.tracing_worker", request), job) as worker:
            while isinstance(case := worker.receive(object, _SECONDS_FOR_A_CASE), TracedCase):
                self.seconds[case.id] = case.seconds
                if case.failure:
                    self.failed[case.id] = case.failure
                job.announce(f"{len(self.seconds)} cases")

    def reach(self) -> Reach:
        """Return what all the workers and their children traced."""
        measured = coverage.Coverage(self.folder / "coverage", config_file=False)
        measured.combine([str(self.folder)])
        measured.json_report(outfile=str(self.folder / "report.json"))
        report = json.loads((self.folder / "report.json").read_bytes())
        missed = [
            f"{name}:{start}->{end if end > 0 else 'exit'}"
            for name, file in report["files"].items()
            for start, end in file["missing_branches"]
        ]
        return Reach(measured.get_data(), self.seconds, report["totals"]["num_branches"], missed)

"""Which cases reach each line of the reference, and which branches none does."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import coverage

from harness.matrix.environments import Builder, Environment
from harness.matrix.workers import start_worker
from maintenance.mutation.table import REFERENCE, Fault

_SECONDS_FOR_A_CASE = 300.0


@dataclass
class Tracing:
    environment: Environment
    folder: Path
    lanes: int
    seconds: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def run(self, lane: int, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        python = self.environment.python
        tools = Builder(announce, cancelled).tools(python, str(python), [f"coverage=={coverage.__version__}"])
        request = {"tools": str(tools), "reference": str(REFERENCE), "lane": [lane, self.lanes]}
        request["data"] = str(self.folder / f"coverage.{lane}")
        with start_worker(self.environment, "maintenance.mutation.tracing_worker", request, cancelled) as worker:
            count = 0
            while (event := worker.receive(_SECONDS_FOR_A_CASE))["event"] != "traced":
                announce(f"{(count := count + 1)} cases")
        self.seconds |= event["seconds"]
        self.failed |= event["failed"]
        announce("done")

    def reach(self) -> "Reach":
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


@dataclass(frozen=True)
class Reach:
    data: coverage.CoverageData
    seconds: dict[str, float]
    branch_count: int
    missed_branches: Sequence[str]

    def cases_for(self, fault: Fault) -> list[str]:
        """Those that run its lines, quickest first. A line that runs on import may matter to any that uses its file."""
        by_line = self.data.contexts_by_lineno(str(REFERENCE / fault.file))
        near, anywhere = (
            {case for line in lines for case in by_line.get(line, ()) if case} for lines in (fault.lines, by_line)
        )
        return sorted(near or anywhere or self.seconds, key=self.seconds.__getitem__)

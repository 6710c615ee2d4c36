"""What it means when a benchmark runs on the candidate, and not on the revision that is the baseline."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from harness.findings import FindingKind
from harness.matrix import git
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import Benchmark

NEW_BENCHMARK = FindingKind("new_benchmark", "It is new since the baseline, which cannot run it. It passes untimed.")
ONLY_THE_BASELINE_FAILS = FindingKind("only_the_baseline_fails", "{error}")
BASELINE_TOO_OLD = FindingKind(
    "baseline_too_old",
    "It passes on the candidate. It was not timed, since it has changed and the baseline cannot run it:\n{error}",
    "To time it, import what is new inside the benchmarks that need it.",
)


@dataclass(frozen=True)
class Baseline:
    """The baseline's `commit`, if it names one, and the folder that the benchmarks' ids start from."""

    commit: str = ""
    root: Path = Path()

    def only_it_fails(self, benchmark: Benchmark, failure: Result) -> Result:
        """Return the result of a benchmark that only the baseline cannot run. One that is new fails nothing."""
        file = self.root / benchmark.group.partition("::")[0]
        function = re.split(r"\W", benchmark.name)[0]
        if self.commit and file.is_relative_to(git.top_folder()):
            then = git.text_at(self.commit, file)
            if then is None or not re.search(rf"\b{function}\b", then):
                return dataclasses.replace(failure, status=Status.ADDED).with_findings([NEW_BENCHMARK.at()])
            if self._has_changed(file):
                doubt = BASELINE_TOO_OLD.at(error=failure.detail)
                return dataclasses.replace(failure, status=Status.INCONCLUSIVE).with_findings([doubt])
        return failure.with_findings([ONLY_THE_BASELINE_FAILS.at(error=failure.detail)])

    def _has_changed(self, file: Path) -> bool:
        """Return whether a benchmark's file, or a `conftest.py` above it, is not as it was at the baseline."""
        top = git.top_folder()
        conftests = [folder / "conftest.py" for folder in file.parents if folder.is_relative_to(top)]
        return any(
            git.text_at(self.commit, each) != each.read_text(encoding="utf-8", errors="surrogateescape").strip()
            for each in (file, *conftests)
            if each.exists()
        )

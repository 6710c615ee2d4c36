"""What failed when it last ran, for `-- --lf`.

pytest's own list would not do: it has one runtime's failures, expected ones among them, and none of the crashes.
"""

import contextlib
import json
from pathlib import Path

from harness.matrix import cache
from harness.results.errors import BadInputError
from harness.results.files import read_json, write_text
from harness.results.model import Run


def load(suites: Path, runtime: str) -> set[str]:
    """Return the ids of the cases and of the files that are known to fail on a runtime."""
    if not (file := _file(suites, runtime)).exists():
        return set()
    return set(read_json(file, "Delete it."))


def remember(suites: Path, run: Run) -> None:
    """Bring the lists into line with a run. What it did not try keeps its place."""
    for runtime in run.runtimes:
        results = [result for result in run.results if result.runtime == runtime and result.case]
        tried = {result.id for result in results if result.behaves is not None}
        tried |= {name.partition("::")[0] for name in tried}
        failed = {result.id for result in results if result.exit_code}
        with contextlib.suppress(BadInputError, OSError):  # A cache that is read-only is no reason to lose the report.
            if failing := load(suites, runtime) - tried | failed:
                write_text(_file(suites, runtime), json.dumps(sorted(failing)))
            else:
                _file(suites, runtime).unlink(missing_ok=True)


def _file(suites: Path, runtime: str) -> Path:
    return cache.entry("last-failures", str(suites), runtime).with_suffix(".json")

"""Running cases on the reference, inside a runtime."""

import gc
from collections.abc import Iterable

import pytest

from harness.bundled import bundled_suites
from harness.conformance import plugin, pytest_options

_COLLECTION_THRESHOLDS = (50_000, 2, 5)  # Most objects of a graph live until the case ends.


def case_files() -> list[str]:
    """Return the files of the default run and of the clusters. The published programs need packages of their own."""
    suites = bundled_suites()
    files = [path.relative_to(suites) for path in sorted(suites.rglob("test_*.py"))]
    return [str(file) for file in files if file.parts[0] != "programs"]


def run_cases(files: Iterable[str], watcher: object, *more_options: str) -> None:
    """Run files of the bundled suites on the reference, with `watcher` as a further pytest plugin."""
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    suites = bundled_suites()
    # The clusters are written as a root of their own, and import the modules beside them.
    options = [*pytest_options.isolated(suites, ["reference"]), "-o", f"pythonpath='{suites / 'clusters'}'"]
    pytest.main([*options, *more_options, *(str(suites / file) for file in files)], [plugin, watcher])

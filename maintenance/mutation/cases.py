"""Running cases on the reference, inside a runtime."""

from collections.abc import Sequence

import pytest

from harness.conformance import plugin, pytest_options
from harness.conformance.layout import bundled_suites


def run_cases(files: Sequence[str], watcher: object) -> None:
    """Run files of the bundled suites on the reference, with `watcher` as a further pytest plugin."""
    suites = bundled_suites()
    options = pytest_options.isolated(suites, ["reference"])
    pytest.main([*options, *(str(suites / file) for file in files)], [plugin, watcher])

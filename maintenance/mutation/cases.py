"""Running cases on the reference, inside a runtime."""

import os
from collections.abc import Sequence

import pytest

from harness.conformance import plugin
from harness.conformance.layout import bundled_suites


def run_cases(files: Sequence[str], watcher: object) -> None:
    suites = bundled_suites()
    options = ["-c", os.devnull, f"--rootdir={suites}", "--import-mode=importlib", "-p", "no:cacheprovider"]
    pytest.main([*options, "--impl=reference", "--tb=line", *(str(suites / file) for file in files)], [plugin, watcher])

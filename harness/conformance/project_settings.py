"""The pytest plugin that fits a project's own settings to a run whose cases the supervisor hands out."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.conformance.plan import Plan
from harness.results.errors import BadInputError


@dataclass(eq=False)
class ProjectSettings:
    """Whatever it does not name works as in plain pytest. `most_failures` is that of `-x`, or 0 for no limit."""

    plan: Plan
    most_failures: int = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        option = config.option
        if option.collectonly or option.setuponly or option.setupplan:
            raise BadInputError("--collect-only, --setup-only and --setup-plan run no case. Use plain pytest for them.")
        # The supervisor counts failures, since it alone knows of crashes and of expectations.
        self.most_failures = option.maxfail or int(getattr(option, "stepwise", False))
        option.maxfail = 0
        if hasattr(option, "numprocesses"):  # pytest-xdist would hand the cases to processes of its own.
            option.numprocesses, option.dist, option.tx = 0, "no", []
        if hasattr(option, "benchmark_storage") and not _uses_saved_benchmarks(option):
            # Every runtime has pytest-benchmark, which would make its folder in a project that never asked for it.
            option.benchmark_storage = tempfile.mkdtemp()
        if set(config.args).intersection(self.plan.pytest_arguments):  # Paths after `--` narrow the run.
            config.args.remove(str(self.plan.suites))

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory) and collector.path.is_relative_to(self.plan.suites):
            make_importable(collector.path, self.plan)
        elif isinstance(collector, pytest.Module):
            _forget_namesake(collector.path)


def make_importable(folder: Path, plan: Plan) -> None:
    """Let cases import the modules beside them, even where pytest would not. These come last, and so hide nothing."""
    if not plan.is_bundled and str(folder) not in sys.path:
        sys.path.append(str(folder))


def _uses_saved_benchmarks(option: argparse.Namespace) -> bool:
    return bool(option.benchmark_save or option.benchmark_autosave or option.benchmark_compare)


def _forget_namesake(file: Path) -> None:
    """Let two folders that are not packages each have a file of one name, which pytest's default mode refuses."""
    earlier = getattr(sys.modules.get(file.stem), "__file__", None)
    if file.stem.startswith("test_") and earlier not in (None, str(file)):
        del sys.modules[file.stem]

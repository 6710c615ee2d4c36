"""The pytest plugin that turns pytest's reports into outcomes, for the workers of cases and of benchmarks."""

import dataclasses
import os
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.conformance.failures import Error, Failures, give_each_frame_a_line
from harness.conformance.messages import CaseOutcome
from harness.results.status import Status
from harness.workers.tensorflow_import import tensorflow_failure

_NOT_CALLED = CaseOutcome(Status.UNSUPPORTED, "pytest did not call it.")


class BrokenConftestError(Exception):
    """A `conftest.py` that pytest loads before all else cannot be imported. It is among the broken modules."""


@dataclass(eq=False)
class Outcomes:
    """Keeps what became of each file that could not be collected, and of the test in hand.

    An outcome follows the reports that pytest logs, since plugins may change or withhold those that it makes.
    """

    failures: Failures
    broken_modules: dict[str, CaseOutcome] = field(default_factory=dict)
    _errors: dict[str, Error | None] = field(default_factory=dict)
    _logged: list[tuple[pytest.TestReport, Error | None]] = field(default_factory=list)
    _folder: str = ""

    def id_of(self, node: pytest.Item | pytest.Collector) -> str:
        """Return pytest's id of a node as seen from the suites, wherever the project's root is."""
        _, separator, name = node.nodeid.partition("::")
        return f"{os.path.relpath(node.path, self.failures.suites)}{separator}{name}"

    def of_the_test(self) -> CaseOutcome:
        """Return the first failure of the test's set-up, call and teardown; or else its skip, or its pass.

        It is given once, and the next test then starts afresh.
        """
        seconds = round(sum(report.duration for report, _ in self._logged if not _is_of_a_subtest(report)), 3)
        outcome = dataclasses.replace(self._verdict(), seconds=seconds)
        self._errors, self._logged, self._folder = {}, [], ""  # An error holds every frame, and so whole graphs.
        return outcome

    def _verdict(self) -> CaseOutcome:
        steps = [(report, error) for report, error in self._logged if report.failed or not _is_of_a_subtest(report)]
        for report, error in steps:
            if report.failed:
                return self._failed(report, error)
        for report, error in steps:
            if report.skipped and hasattr(report, "wasxfail"):
                excuse = report.wasxfail.removeprefix("reason: ") or "It is marked xfail."
                return dataclasses.replace(self._failed(report, error), excuse=excuse)
            if report.skipped:
                return CaseOutcome(Status.UNSUPPORTED, _reason_for_skipping(report))
        if any(report.when == "call" and report.passed for report, _ in steps):
            return CaseOutcome(Status.PASSED)
        return _NOT_CALLED

    def _failed(self, report: pytest.TestReport, error: Error | None) -> CaseOutcome:
        printed = self.failures.printed(self._logged[-1][0].sections)
        # pytest has words of its own for a doctest, a fixture that is not there, and a strict xfail that passes.
        if error is None or not (hasattr(report.longrepr, "reprcrash") or report.skipped):
            detail = self.failures.shortened(report.longreprtext)
            return CaseOutcome(Status.FAILED, detail, notes=tuple(printed), folder=self._folder)
        return CaseOutcome(
            Status.FAILED,
            self.failures.describe(error),
            findings=self.failures.findings(error),
            notes=tuple(filter(None, [self.failures.source_line(error), *printed])),
            folder=self._folder,
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo:
            give_each_frame_a_line(call.excinfo.value)
        report = yield
        self._errors[call.when] = call.excinfo
        if folder := (getattr(item, "funcargs", None) or {}).get("tmp_path"):
            self._folder = str(folder)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._logged.append((report, self._errors.get(report.when)))

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        try:
            return (yield)
        except Exception as error:
            if not isinstance(path := getattr(error, "path", None), Path):  # pytest's class for it is private.
                raise
            self._note_import_error(os.path.relpath(path, self.failures.suites), error)
            raise BrokenConftestError from None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        name = self.id_of(collector)
        try:
            report = yield
        except SystemExit as error:  # A file that exits when it is imported is broken, and is no reason to stop.
            report = pytest.CollectReport(collector.nodeid, "failed", f"It calls exit({error.code!r}) at import.", [])
        if report.failed:
            self.broken_modules[name] = CaseOutcome(Status.FAILED, self.failures.shortened(report.longreprtext))
        elif report.skipped:
            self.broken_modules[name] = CaseOutcome(Status.UNSUPPORTED, _reason_for_skipping(report))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[None]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._note_import_error(self.id_of(node), call.excinfo.value)

    def _note_import_error(self, name: str, error: BaseException) -> None:
        while error.__cause__ and type(error).__module__.startswith("_pytest."):  # pytest's wrapping of it.
            error = error.__cause__
        if failure := tensorflow_failure(error):
            raise failure
        info = pytest.ExceptionInfo.from_exception(error)
        lines = [self.failures.describe(info), self.failures.source_line(info)]
        self.broken_modules[name] = CaseOutcome(Status.FAILED, "\n".join(filter(None, lines)))


def _is_of_a_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def _reason_for_skipping(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[-1].removeprefix("Skipped: ")
    return report.longreprtext

"""Collects cases with pytest inside a runtime, and runs each when the supervisor names it."""

import dataclasses
import gc
import importlib
import importlib.metadata
import json
import platform
import site
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.conformance import failures, plugin, pytest_options
from harness.conformance.implementations import check_importable
from harness.conformance.messages import CaseOutcome, Collection, RunCase
from harness.conformance.plan import Plan
from harness.conformance.variants import Variant
from harness.results.status import Status
from harness.workers.channel import Channel

_KERAS_PACKAGES = ("keras", "tf-keras")
_OTHER_PACKAGES = ("tensorflow-estimator", "tensorflow-federated", "adanet")
_CURRENT_FOLDER = str(Path.cwd())
# Most objects of a graph live until the case ends. Python's own are (700, 10, 10); with these, all garbage is still
# found about once in a million new objects.
_COLLECTION_THRESHOLDS = (50_000, 2, 5)


def serve(plan: Plan, channel: Channel) -> None:
    """Send a Collection, then answer each RunCase with a CaseOutcome."""
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    importlib.import_module("tensorflow")
    sys.path.append(_CURRENT_FOLDER)
    for implementation in plan.implementations:
        check_importable(implementation)
    _make_importable(plan.suites, plan)
    options = [*pytest_options.isolated(plan.suites, plan.implementations), *pytest_options.keyword(plan.keyword)]
    if plan.record:
        options.append("--record")
    pytest_options.run_for_good([*options, str(plan.suites)], [plugin, _Runner(plan, channel)])


def _make_importable(folder: Path, plan: Plan) -> None:
    """Let a user's cases in `folder` import the modules beside them, which win over those of the current folder."""
    if not plan.is_bundled and str(folder) not in sys.path:
        sys.path.insert(sys.path.index(_CURRENT_FOLDER), str(folder))


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "tensorflow": importlib.import_module("tensorflow").__version__}
    for package in (*_KERAS_PACKAGES, *_OTHER_PACKAGES):
        try:
            version = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
        if package in _KERAS_PACKAGES:
            versions[f"keras{version[0]}"] = version
        else:
            versions[package] = version
    return versions


@dataclass(eq=False)
class _Runner:
    """The pytest plugin that takes the supervisor's orders."""

    plan: Plan
    channel: Channel
    variants: list[Variant] = field(default_factory=list)
    broken_modules: dict[str, CaseOutcome] = field(default_factory=dict)
    outcome: CaseOutcome = field(init=False)
    seconds: float = 0.0

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory):
            _make_importable(collector.path, self.plan)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """A file that exits when it is imported is broken, and is no reason to stop."""
        try:
            return (yield)
        except SystemExit as error:
            return pytest.CollectReport(collector.nodeid, "failed", f"It calls exit({error.code!r}) at import.", [])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        detail = failures.without_paths(report.longreprtext, self.plan.suites)
        if report.failed:
            self.broken_modules[report.nodeid] = CaseOutcome(Status.FAILED, detail)
        elif report.skipped:
            self.broken_modules[report.nodeid] = CaseOutcome(Status.UNSUPPORTED, detail)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.variants.append(Variant.of(item))

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        items = {item.nodeid: item for item in session.items}
        matching = [Variant.of(item) for item in session.items]
        self.channel.send(
            Collection(plugin.current_device(), _versions(), self.variants, matching, self.broken_modules)
        )
        gc.freeze()  # The modules and the cases stay to the end, so no collection need walk them.
        while True:
            order = self.channel.receive(RunCase)
            for folder in order.layers:
                site.addsitedir(folder)
            self.channel.send(self._run(items[order.id], items.get(order.next_id or "")))

    def _run(self, item: pytest.Item, next_item: pytest.Item | None) -> CaseOutcome:
        self.outcome, self.seconds = CaseOutcome(Status.PASSED), 0.0
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        outcome = dataclasses.replace(self.outcome, seconds=round(self.seconds, 3))
        if self.plan.record:
            return dataclasses.replace(outcome, recorded=json.dumps(item.stash.get(plugin.RECORDED, [])))
        return outcome

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Keep the first failure of a case's set-up, call and teardown."""
        report = yield
        self.seconds += report.duration
        if not report.passed and self.outcome.status is not Status.FAILED:
            self.outcome = failures.outcome_of(
                report, call, self.plan.suites, implementations=self.plan.implementations
            )
        return report

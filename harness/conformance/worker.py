"""Collects cases with pytest inside a runtime, and runs each when the supervisor names it."""

import dataclasses
import gc
import importlib
import importlib.metadata
import json
import os
import platform
import site
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.conformance import plugin, pytest_options
from harness.conformance.failures import Failures
from harness.conformance.implementations import check_importable
from harness.conformance.messages import CaseOutcome, Collection, InDebugger, Order, Request, RunCase, SessionEnded
from harness.conformance.origins import import_reference_from
from harness.conformance.outcomes import BrokenConftestError, Outcomes
from harness.conformance.plan import Plan
from harness.conformance.project_settings import ProjectSettings, make_importable
from harness.conformance.variants import Variant
from harness.workers.channel import Channel

_KERAS_PACKAGES = ("keras", "tf-keras")
_OTHER_PACKAGES = ("tensorflow-estimator", "tensorflow-federated", "adanet")
# Most objects of a graph live until the case ends. Python's own are (700, 10, 10); with these, all garbage is still
# found about once in a million new objects.
_COLLECTION_THRESHOLDS = (50_000, 2, 5)


def serve(request: Request, channel: Channel) -> None:
    """Run one session of pytest, as `messages` describes."""
    plan = request.plan
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    if plan.shows_pytest:
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    if plan.is_isolated:
        _import_tensorflow()
        sys.path.append(str(Path.cwd()))
    else:  # As `python -m pytest` does. TensorFlow waits for a `conftest.py`, which may set its variables.
        sys.path.insert(0, str(Path.cwd()))
    make_importable(plan.suites, plan)
    if request.reference:
        import_reference_from(request.reference)

    outcomes = Outcomes(Failures(plan.suites, plan.label, Path.cwd(), plan.implementations))
    settings = ProjectSettings(plan)
    runner = _Runner(request, channel, outcomes, settings)
    try:
        ended = pytest_options.run(_arguments(plan), [plugin, outcomes, settings, runner], plan.shows_pytest)
    except BrokenConftestError:
        channel.send(runner.collection([]))
        return
    if runner.failures_at_the_end is None:
        raise ended.too_early()
    channel.send(SessionEnded(outcomes.failures.without_paths(runner.complaint(ended))))


def _arguments(plan: Plan) -> list[str]:
    if plan.is_isolated:
        arguments = pytest_options.isolated(plan.suites, plan.implementations)
    else:
        arguments = [*pytest_options.BESIDE_OTHER_PLUGINS, *(f"--impl={name}" for name in plan.implementations)]
        if not plan.shows_pytest:
            arguments.append("--tb=line")  # It is the quickest, and nobody reads it.
        if not plan.kept_files:
            arguments += ["-o", f"cache_dir={tempfile.mkdtemp()}"]
    if plan.record:
        arguments.append("--record")
    return [str(plan.suites), *arguments, *pytest_options.keyword(plan.keyword), *plan.pytest_arguments]


def _import_tensorflow() -> str:
    """Return its version. A project that makes warnings errors means those of its own tests."""
    if "tensorflow" not in sys.modules:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module("tensorflow")
    return sys.modules["tensorflow"].__version__


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "tensorflow": _import_tensorflow()}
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
    """The pytest plugin that takes the supervisor's orders.

    Attributes:
        failures_at_the_end: How many pytest had counted when the supervisor ended the session, if it has.
    """

    request: Request
    channel: Channel
    outcomes: Outcomes
    settings: ProjectSettings
    variants: list[Variant] = field(default_factory=list)
    was_in_debugger: bool = False
    failures_at_the_end: int | None = None
    session: pytest.Session = field(init=False)

    def collection(self, items: list[pytest.Item]) -> Collection:
        """Return the worker's first message, once it is sure of what it is testing."""
        versions = _versions()
        for implementation in self.request.plan.implementations:
            check_importable(implementation)
        self._check_origins()
        matching = [self._variant(item) for item in items]
        broken, most_failures = self.outcomes.broken_modules, self.settings.most_failures
        return Collection(plugin.current_device(), versions, self.variants, matching, broken, most_failures)

    def complaint(self, ended: pytest_options.Ended) -> str:
        """Return why a plugin failed the session after its last case, if one did."""
        has_failed = ended.exit_code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if has_failed and (not self.failures_at_the_end or self.session.testsfailed > self.failures_at_the_end):
            return f"pytest failed the session after its last case.\n{ended.output}".strip()
        return ""

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.variants.append(self._variant(item))

    def pytest_enter_pdb(self) -> None:
        self.was_in_debugger = True
        self.channel.send(InDebugger())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.session = session
        items = {self.outcomes.id_of(item): item for item in session.items}
        self.channel.send(self.collection(list(items.values())))
        gc.freeze()  # The modules and the cases stay to the end, so no collection need walk them.
        while isinstance(order := self.channel.receive(Order), RunCase):
            self.channel.send(self._run(order, items[order.id], items.get(order.next_id or "")))
        self.failures_at_the_end = session.testsfailed
        return True

    def _run(self, order: RunCase, item: pytest.Item, next_item: pytest.Item | None) -> CaseOutcome:
        for folder in order.layers:
            site.addsitedir(folder)
        if order.recorded is not None:
            item.stash[plugin.TO_MATCH] = json.loads(order.recorded)
        self.was_in_debugger = has_quit = False
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        except pytest.exit.Exception:
            if not self.was_in_debugger:
                raise
            has_quit = True
        self._check_origins()
        outcome = dataclasses.replace(self.outcomes.of_the_test(), has_quit=has_quit)
        if self.request.plan.record:
            return dataclasses.replace(outcome, recorded=json.dumps(item.stash.get(plugin.RECORDED, [])))
        return outcome

    def _variant(self, item: pytest.Item) -> Variant:
        return Variant.of(item, self.outcomes.id_of(item))

    def _check_origins(self) -> None:
        if self.request.origins:
            self.request.origins.check()

"""Runs cases with pytest inside a runtime, and tells the supervisor of each one as it goes."""

import contextlib
import importlib
import importlib.metadata
import io
import os
import platform
import sys
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pytest

from harness.conformance import failures, plugin
from harness.conformance.implementations import check_importable
from harness.results.errors import BadInputError

Event = dict[str, Any]
_Item = TypeVar("_Item")
_RUN_LENGTH = 4
_UPSTREAM_PACKAGES = ("tensorflow-estimator", "tensorflow-federated", "adanet")


def serve(request: dict[str, Any], send: Callable[[Event], None], _: object) -> None:
    send({"event": "hello", "versions": _versions(), "device": plugin.current_device()})
    sys.path.append(str(Path.cwd()))
    try:
        for implementation in request["implementations"]:
            check_importable(implementation)
    except BadInputError as error:
        send({"event": "stopped", "status": error.status, "detail": str(error)})
        return
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        code = pytest.main(_arguments(request), plugins=[plugin, _Reporter(request, send)])
    status = "bad_input" if code == pytest.ExitCode.USAGE_ERROR else "environment_failed"
    send({"event": "stopped", "status": status, "detail": f"pytest stopped early. {said.getvalue()[-2000:]}".strip()})


def share_of(items: list[_Item], lane: int, lanes: int) -> list[_Item]:
    """Dealt in short runs: neighbouring cases may share a costly fixture, but slow ones stand together too."""
    return [item for place, item in enumerate(items) if place // _RUN_LENGTH % lanes == lane]


def _arguments(request: dict[str, Any]) -> list[str]:
    suites = request["suites"]
    return [
        *("-c", os.devnull, f"--rootdir={suites}", f"--confcutdir={suites}", "--import-mode=importlib"),
        *("-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line", "--continue-on-collection-errors"),
        *(f"--impl={name}" for name in request["implementations"]),
        *(["--record"] if request["record"] else []),
        *("-k", f" {request['keyword']}", suites),
    ]


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "tensorflow": importlib.import_module("tensorflow").__version__}
    for package in ("keras", "tf-keras", *_UPSTREAM_PACKAGES):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            version = importlib.metadata.version(package)
            versions[f"keras{version[0]}" if "keras" in package else package] = version
    return versions


@dataclass(eq=False)
class _Reporter:
    request: dict[str, Any]
    send: Callable[[Event], None]
    broken: list[Event] = field(default_factory=list)
    outcome: Event = field(default_factory=dict)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            status = "failed" if report.failed else "unsupported"
            detail = failures.without_paths(report.longreprtext, Path(self.request["suites"]))
            self.broken.append({"id": report.nodeid, "case": report.nodeid, "status": status, "detail": detail})

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        variants = [vars(plugin.Variant.of(item)) for item in items]
        yield  # pytest applies -k.
        wanted = [item for item in items if self._wanted(item)]
        shard, shards = self.request["shard"]
        shared, done = wanted[shard - 1 :: shards], set(self.request["done"])
        items[:] = [item for item in share_of(shared, *self.request["lane"]) if item.nodeid not in done]
        collection = {"variants": variants, "selected": [item.nodeid for item in items], "total": len(shared)}
        self.send({"event": "collected", "broken": self.broken, **collection})

    def _wanted(self, item: pytest.Item) -> bool:
        if self.request["record"] and "from_upstream" not in getattr(item, "fixturenames", ()):
            return False
        names = {item.nodeid, plugin.Variant.of(item).case, item.nodeid.partition("[")[0]}
        return not self.request["cases"] or not names.isdisjoint(self.request["cases"])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "setup":
            self.outcome = {"status": "passed", "detail": "", "seconds": 0.0}
        self.outcome["seconds"] = round(self.outcome["seconds"] + report.duration, 3)
        if not report.passed and self.outcome["status"] != "failed":
            self.outcome.update(self._judge(report, call))
        if call.when == "teardown":
            recorded = item.stash.get(plugin.RECORDED, []) if self.request["record"] else []
            self.send({"event": "result", "outcome": self.outcome, "recorded": recorded})
        return report

    def _judge(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> Event:
        if call.excinfo is None:
            return {"status": "failed", "detail": report.longreprtext}
        return failures.outcome_of(report, call.excinfo, Path(self.request["suites"]))

"""What a run found. docs/formats.md describes the stored form."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

EXIT_CODES = {
    **dict.fromkeys(["passed", "expected_failure", "unsupported"], 0),
    **dict.fromkeys(["faster", "same", "inconclusive"], 0),
    **dict.fromkeys(["ok", "unsure", "added"], 0),
    **dict.fromkeys(["failed", "unexpected_pass", "crashed", "timed_out"], 1),
    **dict.fromkeys(["slower", "missing"], 1),
    **dict.fromkeys(["breaks", "differs", "load_failed", "run_failed", "no_inputs", "refused", "changed"], 1),
    "bad_input": 2,
    "environment_failed": 3,
}
_RIGHT = ("passed", "unexpected_pass", "faster", "same", "inconclusive", "ok", "unsure", "added")
_DOUBTS = ("inconclusive", "unsure")
FAULTS = ("failed", "crashed", "timed_out")
_PRECEDENCE = (2, 3, 1)


@dataclass(frozen=True)
class Result:
    """One outcome of one case on one runtime. A result about the run itself has no `case`."""

    id: str
    runtime: str
    status: str
    detail: str = ""
    case: str = ""
    implementation: str = ""
    keras: str = ""
    seconds: float = 0.0
    reason: str = ""
    workaround: str = ""
    rerun: str = ""
    model: str = ""
    warnings: list[str] = field(default_factory=list)
    measures: dict[str, Any] = field(default_factory=dict)
    advisory: bool = False

    @property
    def exit_code(self) -> int:
        """An advisory result is shown, and fails nothing."""
        return 0 if self.advisory else EXIT_CODES[self.status]

    @property
    def suite(self) -> str:
        return self.model or re.split(r"/|::", self.case)[0] or "run"

    @property
    def behaves(self) -> bool | None:
        """Whether the behaviour was right, whatever was expected. None if nothing was tested."""
        if not self.case or self.status == "unsupported" or EXIT_CODES[self.status] > 1:
            return None
        return self.status in _RIGHT


@dataclass(frozen=True)
class Part:
    """The share of a run that one runtime was asked to do."""

    runtime: str
    shard: int = 1
    shards: int = 1
    selection: str = ""
    device: str = ""
    versions: dict[str, str] = field(default_factory=dict)


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    command: str
    results: list[Result]
    parts: list[Part] = field(default_factory=list)
    created: str = field(default_factory=_now)
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def runtimes(self) -> list[str]:
        names = {part.runtime for part in self.parts} | {result.runtime for result in self.results}
        return sorted(names - {""}, key=runtime_order)

    def counts(self, runtime: str | None = None) -> dict[str, int]:
        found = Counter(result.status for result in self.results if runtime in (None, result.runtime))
        return {status: found[status] for status in EXIT_CODES if found[status]}

    @property
    def problems(self) -> list[Result]:
        return [result for result in self.results if result.exit_code]

    @property
    def exit_code(self) -> int:
        codes = {result.exit_code for result in self.results}
        return next((code for code in _PRECEDENCE if code in codes), 0)

    def strict_exit_code(self, strict: bool) -> int:
        doubted = any(result.warnings or result.status in _DOUBTS for result in self.results)
        return self.exit_code or int(strict and doubted)


def runtime_order(name: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall(r"\d+", name)], name


def require_a_tested_case(run: Run) -> Run:
    """Make sure that a run which tested nothing cannot pass."""
    if run.exit_code or any(result.behaves is not None for result in run.results):
        return run
    cause = f"Every case is unsupported ({run.results[0].detail})" if run.results else "No case was selected"
    detail = f"Nothing was tested. {cause}. Check -k, --case, --shard and --impl."
    return Run(run.command, [*run.results, Result("run", "", "bad_input", detail)], run.parts, run.created, run.context)

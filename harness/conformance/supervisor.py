"""Seeing the cases of one runtime through, with a new worker after each crash or hang."""

import dataclasses
import functools
import shlex
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from harness.conformance.expectations import Expectation, judge, unmatched
from harness.conformance.plan import BUILT_IN, Plan
from harness.matrix.environments import Builder, Environment
from harness.matrix.stops import stopped_by
from harness.matrix.targets import Target
from harness.matrix.workers import WorkerLostError, start_worker
from harness.results.model import Part, Result

_START_SECONDS = 300.0


@dataclass
class Supervisor:
    """`lanes` workers share the cases. After `run`, which never raises, the remaining fields hold what was found."""

    target: Target
    plan: Plan
    expectations: Sequence[Expectation]
    lanes: int = 1
    part: Part = field(init=False)
    results: list[Result] = field(default_factory=list)
    variants: dict[str, Result] = field(default_factory=dict)
    recorded: dict[str, list[Any]] = field(default_factory=dict)
    _total: int | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.part = Part(self.target.name, *self.plan.shard, self.plan.selection)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        try:
            environment = self.target.prepare(Builder(announce, cancelled))
            announce("starting")
            with ThreadPoolExecutor(self.lanes) as pool:
                list(pool.map(functools.partial(self._run_lane, environment, announce, cancelled), range(self.lanes)))
        except Exception as error:
            self.results.append(stopped_by(error, self.part.runtime))
        places = {name: place for place, name in enumerate(self.variants)}
        self.results.sort(key=lambda result: places.get(result.id, len(places)))
        announce("done")

    def _run_lane(
        self, environment: Environment, announce: Callable[[str], None], cancelled: threading.Event, lane: int
    ) -> None:
        request = {**vars(self.plan), "suites": str(self.plan.suites), "lane": [lane, self.lanes]}
        while True:
            request["done"] = [result.id for result in self.results]
            with start_worker(environment, "harness.conformance.worker", request, cancelled) as worker:
                hello = worker.receive(_START_SECONDS)
                self.part = dataclasses.replace(self.part, device=hello["device"], versions=hello["versions"])
                waiting = self._take_collection(worker.receive(_START_SECONDS))
                while waiting:
                    announce(f"{len(self.results)}/{self._total}")
                    variant = waiting.popleft()
                    try:
                        event = worker.receive(self.plan.timeout)
                    except WorkerLostError as error:
                        self._add(variant, {"status": error.status, "detail": str(error)})
                        break
                    self.recorded[variant] = event["recorded"]
                    self._add(variant, event["outcome"])
            if not waiting:
                return

    def _take_collection(self, event: dict[str, Any]) -> deque[str]:
        """The cases that this worker will run. Every worker collects the same, so the first speaks for all."""
        runtime = self.part.runtime
        with self._lock:
            if self._total is None:
                self.variants = {
                    item["id"]: Result(runtime=runtime, status="passed", **item) for item in event["variants"]
                }
                if self.plan.shard[0] == 1:
                    self.results += [Result(runtime=runtime, **module) for module in event["broken"]]
                if self.plan.shard[0] == 1 and not event["broken"]:
                    self.results += unmatched(self.expectations, list(self.variants.values()), runtime)
                self._total = len(self.results) + event["total"]
        return deque(event["selected"])

    def _add(self, variant: str, outcome: dict[str, Any]) -> None:
        result = judge(dataclasses.replace(self.variants[variant], **outcome), self.part, self.expectations)
        if result.exit_code or result.status == "expected_failure":
            result = dataclasses.replace(result, rerun=self._rerun(result))
        self.results.append(result)

    def _rerun(self, result: Result) -> str:
        words = ["tfharness", "conformance", *self.target.flags, "--case", result.id]
        if result.implementation not in ("", *BUILT_IN):
            words += ["--impl", result.implementation]
        if not self.plan.is_bundled:
            words += ["--suites", str(self.plan.suites)]
        return shlex.join(words)

"""Comparing two sides over fresh process pairs, with more pairs only for the verdicts that are still open."""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.bench import outcomes
from harness.bench.sides import Side, laid_out
from harness.bench.turns import FailedLaterError, Sample, take_turns
from harness.bench.verdicts import LOOKS
from harness.matrix.environments import Builder, Environment
from harness.matrix.stops import stopped_by
from harness.matrix.workers import WorkerLostError, start_worker
from harness.results.model import Result, Run

_ROLES = ("baseline", "candidate")
_START_SECONDS = 300.0


@dataclass
class Comparison:
    """After `run`, which never raises, `as_run` has what was found."""

    sides: Sequence[Side]
    paths: Sequence[Path]
    keyword: str = ""
    full: bool = False
    device: str = ""
    least_effect: float = 0.03
    budget: float = 420.0
    timeout: float = 600.0
    _fingerprints: dict[str, str] = field(default_factory=dict)
    _versions: list[dict[str, str]] = field(default_factory=list)
    _samples: dict[str, list[Sample]] = field(default_factory=dict)
    _settled: dict[str, Result] = field(default_factory=dict)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        try:
            with contextlib.ExitStack() as stack:
                layouts = [stack.enter_context(laid_out(side, self.paths)) for side in self.sides]
                environments = [side.target.prepare(Builder(announce, cancelled)) for side in self.sides]
                deadline = time.monotonic() + self.budget
                for pair in range(1, LOOKS[-1] + 1):
                    self._run_pair(layouts, environments, pair, announce, cancelled)
                    if pair in LOOKS:
                        self._settled |= {r.id: r for r in map(self._judge, self._open()) if r.status != "inconclusive"}
                    if not self._open() or (pair >= LOOKS[0] and time.monotonic() > deadline):
                        break
        except Exception as error:
            self._settled["run"] = stopped_by(error)
        announce("done")

    def as_run(self, machine: dict[str, str]) -> Run:
        results = {name: self._judge(name) for name in self._open() if self._samples[name]} | self._settled
        order = {name: place for place, name in enumerate(self._fingerprints)}
        sides = {
            role: {"side": side.text, "commit": side.commit, **versions}
            for role, side, versions in zip(_ROLES, self.sides, self._versions or [{}, {}], strict=True)
        }
        context = {"machine": machine, **sides, "least_effect": self.least_effect}
        return Run("bench", sorted(results.values(), key=lambda result: order.get(result.id, -1)), context=context)

    def _open(self) -> list[str]:
        return [name for name in self._samples if name not in self._settled]

    def _run_pair(
        self,
        layouts: list[dict[str, Any]],
        environments: list[Environment],
        pair: int,
        announce: Callable[[str], None],
        cancelled: threading.Event,
    ) -> None:
        """A crash or a hang settles that benchmark, and a new pair takes the rest."""
        done: set[str] = set()
        while not self._versions or set(self._open()) - done:
            with contextlib.ExitStack() as stack:
                started = {}
                for side in random.sample([0, 1], 2):
                    request = {**layouts[side], "keyword": self.keyword, "full": self.full, "device": self.device}
                    started[side] = stack.enter_context(
                        start_worker(
                            environments[side], "harness.bench.worker", request, cancelled, Path(request["cwd"])
                        )
                    )
                workers = [started[0], started[1]]
                self._take_collections([worker.receive(_START_SECONDS) for worker in workers])
                for name in [name for name in self._open() if name not in done]:
                    announce(f"{pair}: {name}")
                    done.add(name)
                    try:
                        self._take(name, take_turns(workers, name, self.timeout))
                    except (WorkerLostError, FailedLaterError) as error:
                        self._settle(name, "failed", str(error))
                        break

    def _take_collections(self, events: list[dict[str, Any]]) -> None:
        if self._versions:
            return
        self._versions = [event["versions"] for event in events]
        self._fingerprints = events[0]["fingerprints"] | events[1]["fingerprints"]
        self._samples = {name: [] for name in self._fingerprints}
        for role, event in zip(_ROLES, events, strict=True):
            for name, detail in event["broken"].items():
                self._settle(name, "failed", f"On the {role}: {detail}")
            for name in self._fingerprints.keys() - event["fingerprints"].keys():
                self._settle(name, "missing", f"The {role} has no such benchmark.")

    def _take(self, name: str, sample: Sample) -> None:
        by_role = dict(zip(_ROLES, sample.reports, strict=True))
        faults = {role: report for role, report in by_role.items() if report["status"] != "passed"}
        statuses = [report["status"] for report in faults.values()]
        if faults:
            status = "failed" if "failed" in statuses else "unsupported" if len(faults) == 2 else "missing"
            self._settle(
                name, status, "\n".join(f"On the {role}: {report['detail']}" for role, report in faults.items())
            )
        elif sample.log_ratio is None:
            self._settle(name, "missing", "The test did not call `benchmark` on both sides.")
        else:
            self._samples[name].append(sample)

    def _settle(self, name: str, status: str, detail: str) -> None:
        self._settled[name] = Result(name, self.sides[1].target.name, status, detail, case=name)

    def _judge(self, name: str) -> Result:
        status, detail, measures = outcomes.of(self._samples[name], len(self._samples), self.least_effect)
        measures["fingerprint"] = self._fingerprints[name]
        return Result(name, self.sides[1].target.name, status, detail, case=name, measures=measures)

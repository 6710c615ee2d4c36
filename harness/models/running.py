"""Putting many signatures to one runtime's worker, with a new worker after each crash or hang."""

import json
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.matrix.environments import Builder, Environment
from harness.matrix.stops import stopped_by
from harness.matrix.targets import Target
from harness.matrix.workers import WorkerLostError, start_worker
from harness.models import wire
from harness.models.making import Request
from harness.models.reading import Model
from harness.results.model import Result

LOADERS = ("python", "session")
_START_SECONDS = 300.0


@dataclass(frozen=True, eq=False)
class Trial:
    """One signature, and the groups of requests to try on it."""

    model: Model
    signature: str
    groups: list[list[Request]]
    is_given: bool
    file: Path

    def __post_init__(self) -> None:
        self.file.write_text(json.dumps(wire.pack(self.groups)))

    def request(self, key: str) -> Request:
        group, place = map(int, key.split("."))
        return self.groups[group][place]


@dataclass(frozen=True)
class Outcome:
    """`fault` is a status and its detail, if no request could be put. `probe` was put three times."""

    fault: tuple[str, str] | None = None
    answers: dict[str, Any] = field(default_factory=dict)
    probe: str = ""
    repeated: Any = None
    reloaded: Any = None
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def outputs(self) -> dict[str, dict[str, Any]]:
        return {key: answer for key, answer in self.answers.items() if isinstance(answer, dict)}


@dataclass
class Runner:
    """After `run`, which never raises, it has the outcomes, and a result for the runtime if it was lost."""

    target: Target
    trials: Sequence[Trial]
    timeout: float
    outcomes: dict[tuple[Trial, str], Outcome] = field(default_factory=dict)
    problems: list[Result] = field(default_factory=list)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        models = list(dict.fromkeys(id(trial.model) for trial in self.trials))
        work = [(trial, loader) for trial in self.trials for loader in LOADERS]
        waiting = deque(sorted(work, key=lambda each: (models.index(id(each[0].model)), each[1])))
        try:
            environment = self.target.prepare(Builder(announce, cancelled)) if waiting else None
            while environment and waiting:
                self._run_worker(environment, waiting, announce, cancelled)
        except Exception as error:
            self.problems.append(stopped_by(error, self.target.name))
        announce("done")

    def _run_worker(
        self,
        environment: Environment,
        waiting: deque[tuple[Trial, str]],
        announce: Callable[[str], None],
        cancelled: threading.Event,
    ) -> None:
        with start_worker(environment, "harness.models.worker", {}, cancelled) as worker:
            worker.receive(_START_SECONDS)
            while waiting:
                announce(f"{len(self.outcomes)}/{len(self.outcomes) + len(waiting)}")
                trial, loader = waiting.popleft()
                model = trial.model
                worker.order(
                    folder=str(model.folder),
                    tags=model.tags,
                    loader=loader,
                    signature=trial.signature,
                    requests=str(trial.file),
                )
                try:
                    self.outcomes[trial, loader] = _outcome(worker.receive(self.timeout))
                except WorkerLostError as error:
                    self.outcomes[trial, loader] = Outcome((error.status, str(error)))
                    return


def _outcome(event: dict[str, Any]) -> Outcome:
    if "load_error" in event:
        return Outcome(("load_failed", event["load_error"]))
    measures = {name: round(value, 6) for name, value in event.items() if name.endswith("_seconds")}
    again = (wire.unpack(event.get(name)) for name in ("repeated", "reloaded"))
    return Outcome(None, wire.unpack(event["answers"]), event.get("probe", ""), next(again), next(again), measures)

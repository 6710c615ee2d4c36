"""The writer x reader grid."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.matrix.environments import Builder
from harness.matrix.stops import stopped_by
from harness.matrix.targets import Target
from harness.matrix.workers import start_worker
from harness.models import reading, requests
from harness.models.describing import portability
from harness.models.making import Request
from harness.results.model import Result, runtime_order

_BREAKS = ("load_failed", "run_failed", "crashed", "timed_out")
_BY = " written by "


@dataclass
class Writer:
    """After `run`, which never raises, it has each model with the requests that its source gave for it."""

    target: Target
    source: Path
    names: Sequence[str]
    folder: Path
    timeout: float
    models: dict[str, tuple[reading.Model, Mapping[str, list[Request]]]] = field(default_factory=dict)
    problems: list[Result] = field(default_factory=list)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        request = {"source": str(self.source), "names": self.names, "folder": str(self.folder)}
        try:
            with start_worker(
                self.target.prepare(Builder(announce, cancelled)), "harness.models.grid_worker", request, cancelled
            ) as worker:
                while (event := worker.receive(self.timeout))["event"] == "model":
                    announce(f"{len(self.models)} models")
                    label = f"{event['name']}{_BY}{self.target.name}"
                    if "error" in event:
                        self.problems.append(Result(label, self.target.name, "failed", event["error"], case=label))
                        continue
                    model = reading.read(str(self.folder / event["name"]))
                    given = [requests.Given("inputs", event["inputs"])] if event["inputs"] else []
                    self.models[label] = model, requests.fitted(model, given)
        except Exception as error:
            self.problems.append(stopped_by(error, self.target.name))
        announce("done")


def cells(models: Mapping[str, reading.Model], checked: Sequence[Result]) -> list[Result]:
    """The worst of a model's results on each reader. It fails the run only where TensorFlow promises it."""
    by_cell: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in checked:
        if result.case:
            by_cell[result.id.partition("::")[0], result.runtime].append(result)
    worst = {
        cell: max(found, key=lambda each: (each.status in _BREAKS, each.exit_code)) for cell, found in by_cell.items()
    }
    predictions = {label: portability(model) for label, model in models.items()}
    results = []
    for (label, reader), result in worst.items():
        writer, verdict = label.partition(_BY)[2], predictions[label].get(reader)
        works_at_home = (label, writer) in worst and worst[label, writer].status not in _BREAKS
        is_promised = works_at_home and runtime_order(reader) >= runtime_order(writer)
        measures = {
            "writer": writer,
            "promised": is_promised,
            "predicted": verdict.status.value if verdict else "unsure",
        }
        # Exact values are never promised.
        is_advisory = bool(result.exit_code) and (not is_promised or result.status == "differs")
        detail = result.detail.replace(str(models[label].folder), "MODEL")
        results.append(
            Result(label, reader, result.status, detail, case=f"grid/{label}", measures=measures, advisory=is_advisory)
        )
    return results


def scores(found: Sequence[Result]) -> Iterator[Result]:
    """How well `inspect` foretold the cells."""
    broken = [cell for cell in found if cell.status in _BREAKS]
    missed = [cell for cell in broken if cell.measures["predicted"] != "breaks"]
    working = [cell for cell in found if cell.status in ("ok", "differs")]
    alarms = [cell for cell in working if cell.measures["predicted"] == "breaks"]
    for name, wrong, total, allowed in (
        ("breaks that inspect missed", missed, broken, 0.05),
        ("false alarms of inspect", alarms, working, 0.0099),
    ):
        if total:
            detail = "\n".join(
                [f"{len(wrong)} of {len(total)} cells.", *(f"{cell.id}, read on {cell.runtime}" for cell in wrong)]
            )
            yield Result(name, "", "passed" if len(wrong) <= allowed * len(total) else "failed", detail)

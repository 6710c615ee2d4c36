"""Reading the models that a command is given, so that one bad path costs only its own result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.results.faults import Fault
from harness.results.model import Result


@dataclass(frozen=True)
class Fleet:
    """The models that could be read, each by a label that no other has, and a result for each path that could not."""

    models: dict[str, SavedModel] = field(default_factory=dict)
    unreadable: list[Result] = field(default_factory=list)


def read_fleet(paths: Sequence[str]) -> Fleet:
    """Return the models at `paths`."""
    fleet = Fleet()
    for path in dict.fromkeys(paths):
        try:
            model = read_model(path)
        except Exception as error:
            fleet.unreadable.append(lost_model(path, error))
            continue
        label = model.label
        if label in fleet.models:
            label = f"{label} ({len(fleet.models) + 1})"
        fleet.models[label] = model
    return fleet


def lost_model(path: str, error: Exception) -> Result:
    """Return the one result of a model that an error kept from being judged at all."""
    judgement = Judgement.of_fault(Fault.of(error), file=path)
    return Result(Path(path).name or path, "", judgement.status, model=path).with_findings(judgement.findings)

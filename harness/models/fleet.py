"""Reading the models that a command is given, so that one bad path costs only its own result."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.models.judgement import Judgement
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.models.tree import Location, locate_models
from harness.results.errors import BadInputError
from harness.results.faults import Fault
from harness.results.model import Result
from harness.results.subject import UntestedModel


@dataclass(frozen=True)
class Fleet:
    """The models of one command.

    Attributes:
        locations: Where every model is, by a label that no other has. Those of the other shards are among them.
        shard: Which share of them this is, and of how many.
        models: Those of this share that could be read, by label.
        unreadable: A result for each of this share that could not.
    """

    locations: dict[str, Location]
    shard: tuple[int, int] = (1, 1)
    models: dict[str, SavedModel] = field(default_factory=dict)
    unreadable: list[Result] = field(default_factory=list)


def read_fleet(paths: Sequence[str], shard: tuple[int, int] = (1, 1)) -> Fleet:
    """Return the models at or below `paths`. The shards are dealt one model each in turn.

    Raises:
        BadInputError: That leaves none for this shard.
    """
    fleet = Fleet(_locate_all(paths), shard)
    number, shards = shard
    share = list(fleet.locations.items())[number - 1 :: shards]
    if not share:
        raise BadInputError(f"Shard {number}/{shards} has no model. Use at most {len(fleet.locations)} shards.")
    for label, location in share:
        try:
            if location.problem:
                raise BadInputError(location.problem)
            fleet.models[label] = read_model(location.path)
        except Exception as error:
            fleet.unreadable.append(lost_model(location.path, error, label))
    return fleet


def lost_model(path: str, error: Exception, label: str = "") -> Result:
    """Return the one result of a model that an error kept from being judged at all."""
    subject = UntestedModel(label or Path(path).name or path, path)
    return Judgement.of_fault(Fault.of(error), file=path).as_result(subject, "")


def _locate_all(paths: Sequence[str]) -> dict[str, Location]:
    by_path: dict[str, Location] = {}
    for path in paths:
        for location in locate_models(path):
            by_path.setdefault(location.path, location)
    by_label: dict[str, Location] = {}
    for location in by_path.values():
        label = location.label
        if label in by_label:
            label = f"{label} ({len(by_label) + 1})"
        by_label[label] = dataclasses.replace(location, label=label)
    return by_label

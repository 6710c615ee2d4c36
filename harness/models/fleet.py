"""Reading the models that a command is given, so that one bad path costs only its own result."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.findings import FindingKind
from harness.models.judgement import Judgement
from harness.models.keras_files.model import KerasFile
from harness.models.other_files import NoModelError
from harness.models.read import AnyModel, locations_inside, read_any_model
from harness.models.savedmodel.model import SavedModel
from harness.models.tree import Location, locate_models
from harness.results.errors import BadInputError
from harness.results.faults import Fault
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import UntestedModel

NOT_JUDGED = FindingKind("not_judged", "It was not judged: {reason}")


@dataclass(frozen=True)
class Fleet:
    """The models of one command.

    Attributes:
        locations: Where every model is, by a label that no other has. Those of the other shards are among them.
        shard: Which share of them this is, and of how many.
        models, keras_files: Those of this share that could be read, by label.
        unreadable: A result for each of this share that could not, or that is in a form that is not judged.
    """

    locations: dict[str, Location]
    shard: tuple[int, int] = (1, 1)
    models: dict[str, SavedModel] = field(default_factory=dict)
    keras_files: dict[str, KerasFile] = field(default_factory=dict)
    unreadable: list[Result] = field(default_factory=list)

    @property
    def all_models(self) -> dict[str, AnyModel]:
        """Its SavedModels and its Keras files."""
        return {**self.models, **self.keras_files}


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
    other_forms: list[tuple[Location, NoModelError]] = []
    for location in (each for _, given in share for each in _with_archive_opened(given, fleet)):
        try:
            if location.problem:
                raise BadInputError(location.problem)
            match read_any_model(location.path):
                case KerasFile() as file:
                    fleet.keras_files[location.label] = file
                case SavedModel() as model:
                    fleet.models[location.label] = model
        except NoModelError as error:
            other_forms.append((location, error))
        except Exception as error:
            fleet.unreadable.append(lost_model(location.path, error, location.label))
    for location, reason in other_forms:
        was_asked_for = location.path in paths or (shards == 1 and not fleet.all_models)
        not_judged = Judgement(Status.INCONCLUSIVE, [NOT_JUDGED.at(file=location.path, reason=str(reason))])
        listed = not_judged.as_result(UntestedModel(location.label, location.path), "")
        fleet.unreadable.append(lost_model(location.path, reason, location.label) if was_asked_for else listed)
    return fleet


def _with_archive_opened(location: Location, fleet: Fleet) -> list[Location]:
    """Return the models at a location, and add those in an archive to the fleet's. Only its shard unpacks one."""
    try:
        inside = locations_inside(location)
    except BadInputError as error:
        return [dataclasses.replace(location, problem=str(error))]
    if inside != [location]:
        del fleet.locations[location.label]
        fleet.locations.update({each.label: each for each in inside})
    return inside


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

"""Reading the one model at a path, in whichever form it is kept."""

import dataclasses
from pathlib import Path
from typing import TypeAlias

from harness.models.archives import archive_around, is_archive, unpacked
from harness.models.keras_files.model import KerasFile
from harness.models.keras_files.read import is_keras_file, read_keras_file
from harness.models.other_files import NoModelError, other_form
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.models.tree import Location, locate_models
from harness.results.errors import BadInputError

AnyModel: TypeAlias = SavedModel | KerasFile


def read_any_model(given: str) -> AnyModel:
    """Return the SavedModel or the Keras file at a path, which may be an archive or lead into one.

    Raises:
        NoModelError: It is a sound file of another kind.
        BadInputError: It is no model, or a damaged one.
    """
    archive = archive_around(Path(given))
    if archive is None:
        return _read_unpacked(given)
    folder = unpacked(archive)
    path = folder / Path(given).relative_to(archive)
    try:
        if path == folder:
            path = _only_model_in(folder)
        return dataclasses.replace(_read_unpacked(str(path)), path_as_given=given)
    except BadInputError as error:
        raise type(error)(str(error).replace(str(folder), str(archive))) from None


def locations_inside(location: Location) -> list[Location]:
    """Return the models in an archive that holds several. Any other location is returned as it is."""
    archive = Path(location.path)
    if not is_archive(archive):
        return [location]
    folder = unpacked(archive)
    found = _models_in(folder)
    if len(found) < 2:
        return [location]
    inside = []
    for each in found:
        steps = Path(each.path).relative_to(folder)
        folders = (*location.folders, *(location.folders[-1] / part.relative_to(folder) for part in each.folders[1:]))
        inside.append(Location(str(archive / steps), f"{location.label}/{each.label}", folders, each.warnings))
    return inside


def _read_unpacked(given: str) -> AnyModel:
    path = Path(given)
    if is_keras_file(path):
        return read_keras_file(given)
    if is_archive(path):
        raise NoModelError(f"{given} is an archive in an archive. Unpack the outer one yourself.")
    if path.is_file() and (form := other_form(path)):
        raise NoModelError(f"{given} {form}")
    return read_model(given)


def _models_in(folder: Path) -> list[Location]:
    """A server's config in an archive may name models elsewhere, and those are not the archive's."""
    return [each for each in locate_models(str(folder)) if Path(each.path).is_relative_to(folder)]


def _only_model_in(folder: Path) -> Path:
    paths = [Path(each.path) for each in _models_in(folder)]
    if len(paths) > 1:
        raise BadInputError(f"{folder} holds {len(paths)} models. Name one, such as {paths[0]}.")
    if paths in ([], [folder]) and not any(folder.rglob("saved_model.pb*")):
        raise NoModelError(f"{folder} holds no SavedModel and no Keras file.")
    return paths[0]

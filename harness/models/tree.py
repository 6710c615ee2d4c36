"""Finding the models below a folder, such as the base path of a model server."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A folder that has one of the last three and no graph is a model that was copied in part, and must not be passed over.
_MARKS_OF_A_MODEL = (
    "saved_model.pb",
    "saved_model.pbtxt",
    "variables/variables.index",
    "fingerprint.pb",
    "keras_metadata.pb",
)
_PASSED_OVER = re.compile(r"\..*|temp-\d+|__MACOSX")  # An Estimator writes an export to temp-N, and then renames it.


@dataclass(frozen=True)
class Location:
    """Where a model is.

    Attributes:
        path: What `read_model` takes: the path as it was given, or that of a folder below it.
        label: The model's name, free of the machine's paths: `ranker`, `ranker/7`, or `search/ranker/7` in a tree.
        folders: The absolute folders from the one that was given down to the model's own.
    """

    path: str
    label: str
    folders: tuple[Path, ...]


def locate_models(given: str) -> list[Location]:
    """Return every model at or below a path, in the order of their names. Of numbered versions, the newest is taken.

    A path that holds none is returned as it is, so that reading it says what is wrong.
    """
    top = Path(given)
    if top.is_file():
        return [_location(given, top.parent, top.parent)]
    locations = []
    for path, folder in _walk(top, visited=set()):
        if path == top:
            locations.append(_location(given, top, folder))
        else:
            locations.append(_location(str(path), top, folder))
    return locations or [_location(given, top, top)]


def _walk(folder: Path, visited: set[str]) -> Iterator[tuple[Path, Path]]:
    """Yield the path that names each model, and its own folder. Links are followed, and each folder is entered once."""
    if os.path.realpath(folder) in visited:
        return
    visited.add(os.path.realpath(folder))
    if _is_a_model(folder):
        yield folder, folder
        return
    try:
        children = sorted(
            child for child in folder.iterdir() if child.is_dir() and not _PASSED_OVER.fullmatch(child.name)
        )
    except OSError:  # It may hold models, so it gets a result that says why it could not be read.
        yield folder, folder
        return
    versions = [child for child in children if child.name.isdecimal()]
    if any(map(_is_a_model, versions)):
        yield folder, max(versions, key=lambda version: int(version.name))
        visited.update(os.path.realpath(version) for version in versions if _is_a_model(version))
    for child in children:
        yield from _walk(child, visited)


def _is_a_model(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _MARKS_OF_A_MODEL)


def _location(path: str, top: Path, folder: Path) -> Location:
    steps = folder.relative_to(top).parts
    root = Path(os.path.realpath(top))
    folders = tuple(root.joinpath(*steps[:depth]) for depth in range(len(steps) + 1))
    own = folders[-1]
    if Path(path) != top and steps:
        label = "/".join(steps)
    elif own.name.isdecimal():
        label = f"{own.parent.name}/{own.name}"
    else:
        label = own.name
    return Location(path, label, folders)

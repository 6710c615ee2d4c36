"""Finding the models below a folder, such as the base path of a model server."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from harness.findings import Finding
from harness.models.archives import is_archive
from harness.models.keras_files.read import is_keras_file
from harness.models.other_files import is_checkpoint, other_form
from harness.models.savedmodel.folder import is_model, leads_nowhere
from harness.models.serving import versions
from harness.models.serving.model_config import CONFIG_NAME, is_config, read_config
from harness.results.errors import BadInputError


@dataclass(frozen=True)
class Location:
    """Where a model is.

    Attributes:
        path: What `read_any_model` takes: the path as it was given, or that of a folder or a file below it.
        label: The model's name, free of the machine's paths: `ranker`, `ranker/7`, or `search/ranker/7` in a tree.
        folders: The absolute folders from the one that was given down to the model's own.
        warnings: What TF Serving would make of its place.
        problem: Why there is no model to read, where a server's config says that there is one.
    """

    path: str
    label: str
    folders: tuple[Path, ...]
    warnings: tuple[Finding, ...] = ()
    problem: str = ""


def locate_models(given: str) -> list[Location]:
    """Return every model at or below a path. Of numbered versions, those that TF Serving would serve are taken.

    A path that holds none is returned as it is, so that reading it says what is wrong.
    """
    top = Path(given)
    if is_config(top):
        return _configured(top, top.parent, named=set())
    if _may_hold_a_model(top):
        return [_location(given, top.parent, top)]
    if top.is_file():
        return [_location(given, top.parent, top.parent)]
    search = _Search(top)
    search.enter(top)
    named: set[str] = set()
    configured = [location for config in search.configs for location in _configured(config, top, named)]
    others = [location for location in search.found if os.path.realpath(location.path) not in named]
    others = [dataclasses.replace(each, path=given) if Path(each.path) == top else each for each in others]
    return [*configured, *others] or [_location(given, top, top)]


class _Search:
    """The models and the servers' configs below a folder, by name. Links are followed, and each folder entered once."""

    def __init__(self, top: Path) -> None:
        self.found: list[Location] = []
        self.configs: list[Path] = []
        self._top = top
        self._visited: set[str] = set()

    def enter(self, folder: Path, warning: Finding | None = None) -> None:
        if os.path.realpath(folder) in self._visited:
            return
        self._visited.add(os.path.realpath(folder))
        if is_model(folder):
            self._add(folder, folder, warning)
            if folder != self._top:
                self._add_files_in(folder)
            return
        try:
            children = sorted(child for child in folder.iterdir() if not versions.IS_HIDDEN.fullmatch(child.name))
            numbered = list(versions.versions_in(folder).values()) if versions.is_base_path(folder) else []
            passed_over = versions.passed_over(folder)
        except OSError:  # It may hold models, so it gets a result that says why it could not be read.
            self._add(folder, folder)
            return
        if numbered:
            self._add(folder, numbered[-1])
            self._add_files_in(numbered[-1])
            self._visited.update(os.path.realpath(version) for version in numbered if is_model(version))
        self._add_files_in(folder)
        for child in children:
            is_a_version = bool(numbered) and versions.version_number(child.name) is not None
            if leads_nowhere(child):
                if not is_a_version:  # The newest has its result already, and no server reads an older one.
                    self._add(child, child)
            elif child.name == CONFIG_NAME and child.is_file():
                self.configs.append(child)
            elif child.is_dir() and (child in passed_over or not (is_a_version and is_model(child))):
                self.enter(child, passed_over.get(child))

    def _add_files_in(self, folder: Path) -> None:
        """Add each file that is a model in some form. Of a folder's checkpoints, one stands for all."""
        files = [file for file in sorted(folder.glob("[!.]*")) if _may_hold_a_model(file)]
        earlier_checkpoints = list(filter(is_checkpoint, files))[:-1]
        for file in files:
            if file not in earlier_checkpoints:
                self._add(file, file)

    def _add(self, path: Path, folder: Path, warning: Finding | None = None) -> None:
        location = _location(str(path), self._top, folder)
        self.found.append(dataclasses.replace(location, warnings=(warning,) if warning else ()))


def _may_hold_a_model(path: Path) -> bool:
    return is_keras_file(path) or is_archive(path) or (path.is_file() and bool(other_form(path)))


def _configured(config: Path, top: Path, named: set[str]) -> list[Location]:
    """Return the versions that a server's config serves, and add the real paths that it speaks for to `named`."""
    own = _location(str(config), top, config)
    try:
        models = read_config(config)
    except BadInputError as error:
        return [dataclasses.replace(own, problem=str(error))]
    locations = []
    for model in models:
        if model.problems:
            problem = " ".join(model.problems)
            locations.append(dataclasses.replace(own, path=f"{config}:{model.name}", label=model.name, problem=problem))
        if model.base:
            named.update(map(os.path.realpath, [model.base, *model.versions]))
        for version in model.versions:
            locations.append(dataclasses.replace(_below(top, version), warnings=tuple(model.warnings)))
    return locations


def _below(top: Path, version: Path) -> Location:
    """Return where a version is, under the name that a search of `top` would give it if it lies there."""
    absolute, root = Path(os.path.normpath(version.absolute())), os.path.normpath(top.absolute())  # Links stay.
    if not absolute.is_relative_to(root):
        return _location(str(version), version.parent, version)
    folder = top / absolute.relative_to(root)
    return _location(str(folder), top, folder)


def _location(path: str, top: Path, folder: Path) -> Location:
    steps = folder.relative_to(top).parts
    root = Path(os.path.realpath(top))
    folders = tuple(root.joinpath(*steps[:depth]) for depth in range(len(steps) + 1))
    own = folders[-1]
    if Path(path) != top and steps and not (len(steps) == 1 and own.name.isdecimal()):
        label = "/".join(steps)
    elif own.name.isdecimal():
        label = f"{own.parent.name}/{own.name}"
    else:
        label = own.name
    return Location(path, label, folders)

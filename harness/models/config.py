"""The file of `check --config`: what each model of a fleet needs, and may differ in. docs/formats.md describes it."""

import difflib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from harness.compare.tolerance import Override
from harness.findings import Finding
from harness.matrix.extras import Extra
from harness.matrix.versions import Condition
from harness.models.fleet import Fleet
from harness.models.loaders import LoaderName
from harness.models.runs.run import Backend
from harness.models.tree import Location
from harness.results.errors import BadInputError
from harness.results.files import check_schema, read_text

SCHEMA = 1

_MODEL_KEYS = {"match": str, "inputs": str, "packages": list, "imports": list, "tolerances": dict, "accept": list}
_ACCEPT_KEYS = dict.fromkeys(["reason", "signature", "output", "loader", "runtime"], str)
_TOLERANCE_KEYS = dict.fromkeys(["rtol", "atol"], float)
_TYPE_NAMES = {str: "text in quotes", list: "a list", dict: "a table", float: "a number"}


@dataclass(frozen=True)
class Acceptance:
    """A difference that is known, and fails nothing. A condition that is empty always holds."""

    reason: str
    signature: str = ""
    output: str = ""
    loader: str = ""
    runtime: str = ""

    def covers(self, difference: Finding, backend: Backend) -> bool:
        """Return whether it is about a difference that was found on `backend`."""
        return (
            self.signature in ("", difference.signature)
            and self.output in ("", difference.output)
            and self.loader in ("", backend.loader.value)
            and Condition.parse(self.runtime).holds(backend.runtime.partition("+")[0])
        )


@dataclass(frozen=True)
class ModelSettings:
    """What one [[model]] table says, or all the tables that match one model. `tolerances` are by output."""

    inputs: Path | None = None
    packages: tuple[Extra, ...] = ()
    imports: tuple[str, ...] = ()
    tolerances: Mapping[str, Override] = field(default_factory=dict)
    accepted: tuple[Acceptance, ...] = ()

    def followed_by(self, later: "ModelSettings") -> "ModelSettings":
        """Return both together. Lists add up, and otherwise the later has the last word."""
        return ModelSettings(
            later.inputs or self.inputs,
            tuple(dict.fromkeys(self.packages + later.packages)),
            tuple(dict.fromkeys(self.imports + later.imports)),
            {**self.tolerances, **later.tolerances},
            self.accepted + later.accepted,
        )


@dataclass(frozen=True)
class ModelTable:
    """One [[model]] table."""

    pattern: str
    settings: ModelSettings

    def matches(self, location: Location) -> bool:
        """Return whether its pattern fits the end of the model's path, or of a folder that was searched to find it."""
        folders = list(location.folders)
        if folders[0].name.isdecimal():
            folders.append(folders[0].parent)
        return any(folder.match(self.pattern) for folder in folders)


@dataclass(frozen=True)
class Config:
    """The tables of a file, in their order."""

    entries: Sequence[ModelTable] = ()

    def settings_of(self, location: Location) -> ModelSettings:
        """Return what it says of one model."""
        settings = ModelSettings()
        for entry in self.entries:
            if entry.matches(location):
                settings = settings.followed_by(entry.settings)
        return settings

    def unused(self, fleet: Fleet) -> Iterator[str]:
        """Yield a sentence for each pattern, signature and output that is about nothing in `fleet`."""
        for entry in self.entries:
            labels = [label for label, location in fleet.locations.items() if entry.matches(location)]
            if not labels:
                yield f"`{entry.pattern}` matches none of these models."
            elif all(label in fleet.models for label in labels):  # One that was not read may have the name.
                yield from _unused_names(entry, fleet, labels)


def read_config(path: Path) -> Config:
    """Return the content of a file, or raise a BadInputError that names the table at fault."""
    try:
        document = tomlkit.parse(read_text(path)).unwrap()
    except (TOMLKitError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid TOML: {error}. Correct it there.") from None
    check_schema(document, SCHEMA, path, "a config of models")
    tables = document.get("model", [])
    if set(document) - {"schema", "model"} or not isinstance(tables, list):
        raise BadInputError(f"{path} may hold only `schema` and [[model]] tables; it has {sorted(document)}.")
    entries = []
    for number, table in enumerate(tables, 1):
        try:
            entries.append(_entry(table, path.parent))
        except (ValueError, BadInputError) as error:
            raise BadInputError(f"{path}, model {number}: {str(error).removesuffix('.')}.") from None
    return Config(entries)


def _unused_names(entry: ModelTable, fleet: Fleet, labels: Sequence[str]) -> Iterator[str]:
    signatures = [item for label in labels for item in fleet.models[label].graph.signatures.items()]
    known = {
        "signature": {name for name, _ in signatures},
        "output": {output for _, definition in signatures for output in definition.outputs},
    }
    accepted = entry.settings.accepted
    named = {
        "signature": {acceptance.signature for acceptance in accepted},
        "output": {*entry.settings.tolerances, *(acceptance.output for acceptance in accepted)},
    }
    for kind in known:
        for name in sorted(named[kind] - known[kind] - {""}):
            yield f"No model that `{entry.pattern}` matches has the {kind} `{name}`."


def _entry(written: object, folder: Path) -> ModelTable:
    """Return one table. Its paths are relative to `folder`."""
    table = _checked(written, _MODEL_KEYS, "[[model]]")
    pattern = table.get("match", "").strip()
    if not Path(pattern).parts:
        raise ValueError('it has no `match`; add one, such as match = "ranker" or match = "*"')
    if "\\" in pattern:
        raise ValueError("`match` has a backslash; separate folders with /")
    inputs = None
    if "inputs" in table:
        inputs = folder / table["inputs"]
        if not inputs.is_file():
            raise ValueError(f"its inputs {inputs} are not a file; give a path from the folder of the config")
    imports = _texts(table, "imports")
    for module in imports:
        if not all(part.isidentifier() for part in module.split(".")):
            raise ValueError(f"{module!r} is not the name of a module; write one like tensorflow_text")
    packages = tuple(_package(text, folder) for text in _texts(table, "packages"))
    tolerances = {output: _tolerance(output, value) for output, value in table.get("tolerances", {}).items()}
    accepted = tuple(map(_acceptance, table.get("accept", [])))
    return ModelTable(pattern, ModelSettings(inputs, packages, imports, tolerances, accepted))


def _package(text: str, folder: Path) -> Extra:
    if text.endswith(".whl") and "://" not in text:
        return Extra.parse(str(folder / text))
    return Extra.parse(text)


def _tolerance(output: str, written: object) -> Override:
    table = _checked(written, _TOLERANCE_KEYS, f"the tolerance of `{output}`")
    if not table or not all(0 <= value < math.inf for value in table.values()):
        raise ValueError(f"the tolerance of `{output}` needs an `atol` or an `rtol` of 0 or more")
    return Override(**table)


def _acceptance(written: object) -> Acceptance:
    acceptance = Acceptance(**{"reason": "", **_checked(written, _ACCEPT_KEYS, "[[model.accept]]")})
    if not acceptance.reason.strip():
        raise ValueError("an accepted difference has no `reason`; add one")
    loaders = [loader.value for loader in LoaderName]
    if acceptance.loader not in ("", *loaders):
        raise ValueError(f"`loader` must be one of {', '.join(loaders)}")
    Condition.parse(acceptance.runtime)
    return acceptance


def _texts(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    texts = tuple(table.get(key, []))
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"each of `{key}` must be text in quotes")
    return texts


def _checked(table: object, types: Mapping[str, type], name: str) -> dict[str, Any]:
    """Return a table whose keys and values are all of `types`, or raise ValueError."""
    if not isinstance(table, dict):
        raise ValueError(f"{name} must be a table, with keys from {', '.join(types)}")
    for key, value in table.items():
        if key not in types:
            nearest = difflib.get_close_matches(key, types) or types
            raise ValueError(f"`{key}` is not a key of {name}; use {' or '.join(nearest)}")
        is_whole_number = types[key] is float and type(value) is int
        if not isinstance(value, types[key]) and not is_whole_number:
            raise ValueError(f"`{key}` must be {_TYPE_NAMES[types[key]]}")
    return table

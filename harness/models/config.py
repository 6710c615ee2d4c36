"""The file of `check --config`: what each model of a fleet needs, and may differ in. docs/formats.md describes it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.compare.tolerance import Override
from harness.findings import Finding
from harness.matrix.extras import Extra
from harness.matrix.versions import Condition
from harness.models.fleet import Fleet
from harness.models.loaders import LoaderName
from harness.models.runs.run import Backend
from harness.models.tree import Location
from harness.results.schema import read_record
from harness.results.toml_files import read_tables

SCHEMA = 1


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
            elif all(label in fleet.all_models for label in labels):  # One that was not read may have the name.
                yield from _unused_names(entry, fleet, labels)


def read_config(path: Path) -> Config:
    """Return the content of a file, or raise a BadInputError that names the table at fault."""
    return Config(read_tables(path, "a config of models", SCHEMA, "model", lambda table: _parse(table, path.parent)))


def _unused_names(entry: ModelTable, fleet: Fleet, labels: Sequence[str]) -> Iterator[str]:
    models = [fleet.all_models[label] for label in labels]
    known = {
        "signature": {name for model in models for name in model.signature_names},
        "output": {output for model in models for output in model.output_names},
    }
    accepted = entry.settings.accepted
    named = {
        "signature": {acceptance.signature for acceptance in accepted},
        "output": {*entry.settings.tolerances, *(acceptance.output for acceptance in accepted)},
    }
    for kind in known:
        for name in sorted(named[kind] - known[kind] - {""}):
            yield f"No model that `{entry.pattern}` matches has the {kind} `{name}`."


@dataclass(frozen=True)
class _WrittenTable:
    """The keys of a [[model]] table."""

    match: str
    inputs: str | None = None
    packages: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    tolerances: dict[str, Override] = field(default_factory=dict)
    accept: list[Acceptance] = field(default_factory=list)


def _parse(written: object, folder: Path) -> ModelTable:
    """Return one table. Its paths are relative to `folder`."""
    table = read_record(_WrittenTable, written, is_by_hand=True)
    pattern = table.match.strip()
    if not Path(pattern).parts:
        raise ValueError('`match` names no folder; write one such as match = "ranker" or match = "*"')
    if "\\" in pattern:
        raise ValueError("`match` has a backslash; separate folders with /")
    inputs = None if table.inputs is None else folder / table.inputs
    if inputs and not inputs.is_file():
        raise ValueError(f"its inputs {inputs} are not a file; give a path from the folder of the config")
    for module in table.imports:
        if not all(part.isidentifier() for part in module.split(".")):
            raise ValueError(f"{module!r} is not the name of a module; write one like tensorflow_text")
    for output, override in table.tolerances.items():
        limits = [limit for limit in (override.rtol, override.atol) if limit is not None]
        if not limits or not all(0 <= limit < math.inf for limit in limits):
            raise ValueError(f"the tolerance of `{output}` needs an `atol` or an `rtol` of 0 or more")
    loaders = [loader.value for loader in LoaderName]
    for acceptance in table.accept:
        if acceptance.loader not in ("", *loaders):
            raise ValueError(f"`loader` must be one of {', '.join(loaders)}")
        Condition.parse(acceptance.runtime)
    packages = tuple(_package(text, folder) for text in table.packages)
    settings = ModelSettings(inputs, packages, tuple(table.imports), table.tolerances, tuple(table.accept))
    return ModelTable(pattern, settings)


def _package(text: str, folder: Path) -> Extra:
    if text.endswith(".whl") and "://" not in text:
        return Extra.parse(str(folder / text))
    return Extra.parse(text)

"""Runs to and from results.json."""

import dataclasses
import json
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from harness.findings import Finding
from harness.results.errors import BadInputError
from harness.results.files import check_schema, read_json
from harness.results.model import Part, Result, Run
from harness.results.status import Status

SCHEMA = 1
FILE_NAME = "results.json"
_REMEDY = "Give a results.json that tfharness wrote."
_MOST_SHARDS = 10_000
_WRITTEN_THOUGH_EMPTY = ("id", "runtime", "status", "detail", "selection", "device", "versions")
_Record = TypeVar("_Record", Run, Part, Result, Finding)


def dumps(run: Run, **extra: object) -> str:
    """Return the text of a results.json. Each of `extra` becomes a further key, and may hold dataclasses."""
    head = {"schema": SCHEMA, "command": run.command, "created": run.created, "context": run.context}
    return json.dumps({**head, "parts": run.parts, **extra, "results": run.results}, indent=1, default=_as_object)


def _as_object(record: object) -> dict[str, object]:
    if isinstance(record, Part | Result | Finding):
        return {name: value for name, value in vars(record).items() if value or name in _WRITTEN_THOUGH_EMPTY}
    return vars(record)


def files_in(path: Path) -> list[Path]:
    """Return a file as it is; or every results.json in a folder, at any depth, starting with the one at its top."""
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob(FILE_NAME), key=lambda file: (file.parent != path, file))
    if not files:
        raise BadInputError(f"{path} holds no {FILE_NAME}. {_REMEDY}")
    return files


def load_all(paths: Sequence[Path]) -> list[Run]:
    """Return the runs in files and folders. A run is left out if the report at the top of its folder holds it whole."""
    runs: dict[Path, Run] = {}
    for path in paths:
        found = {file: load(file) for file in files_in(path)}
        top = found.get(path / FILE_NAME)
        for file, run in found.items():
            if top is None or run is top or not _holds(top, run):
                runs[file.resolve()] = run
    return list(runs.values())


def _holds(merged: Run, piece: Run) -> bool:
    results = {(result.id, result.runtime): result for result in merged.results}
    has_its_results = all(results.get((result.id, result.runtime)) == result for result in piece.results)
    return has_its_results and all(part in merged.parts for part in piece.parts)


def load(path: Path) -> Run:
    """Return the run in a results.json, or raise BadInputError."""
    document = read_json(path, _REMEDY)
    check_schema(document, SCHEMA, path, "a results file")
    try:
        run = _read_record(Run, {"created": "", **document})
        for part in run.parts:
            if not 1 <= part.shard <= part.shards <= _MOST_SHARDS:
                raise ValueError(f"{part.runtime} has the impossible shard {part.shard}/{part.shards}")
    except ValueError as error:
        raise BadInputError(f"{path} is damaged: {error}. {_REMEDY}") from None
    return run


def _read_record(kind: type[_Record], stored: object) -> _Record:
    """Return a dataclass from its JSON object. Keys that this release does not know are left out."""
    if not isinstance(stored, dict):
        raise ValueError(f"a {kind.__name__.lower()} is not an object")
    values = {}
    for field in dataclasses.fields(kind):
        if field.name in stored:
            values[field.name] = _read_value(field.name, field.type, stored[field.name])
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            raise ValueError(f"a {kind.__name__.lower()} has no `{field.name}`")
    return kind(**values)


def _read_value(key: str, annotation: Any, stored: Any) -> Any:
    """Return a field's value, checked against the field's annotation."""
    if annotation is Status:
        return Status.named(stored)
    if annotation in (Part, Result, Finding):
        return _read_record(annotation, stored)
    kind = typing.get_origin(annotation) or annotation
    is_whole_float = kind is float and isinstance(stored, int)
    if not isinstance(stored, kind) and not is_whole_float:
        raise ValueError(f"`{key}` is not of type {kind.__name__}")
    if kind is list:
        (item_annotation,) = typing.get_args(annotation)
        return [_read_value(key, item_annotation, item) for item in stored]
    return stored

"""Runs to and from results.json."""

import dataclasses
import json
from pathlib import Path
from typing import Any, TypeVar

from harness.results.errors import BadInputError
from harness.results.files import check_schema, read_json
from harness.results.model import EXIT_CODES, Part, Result, Run

SCHEMA = 1
FILE_NAME = "results.json"
_REMEDY = "Give a results.json that tfharness wrote."
_ALWAYS_WRITTEN = ("id", "runtime", "status", "detail")
_Record = TypeVar("_Record", Result, Part)


def dumps(run: Run, **extra: Any) -> str:
    results = [{k: v for k, v in vars(result).items() if v or k in _ALWAYS_WRITTEN} for result in run.results]
    head = {"schema": SCHEMA, "command": run.command, "created": run.created, "context": run.context}
    return json.dumps({**head, "parts": [vars(part) for part in run.parts], **extra, "results": results}, indent=1)


def find(path: Path) -> list[Path]:
    """A file as it is; for a folder, its results.json or else every one below it."""
    if not path.is_dir():
        return [path]
    found = list(path.glob(FILE_NAME)) or sorted(path.rglob(FILE_NAME))
    if not found:
        raise BadInputError(f"{path} holds no {FILE_NAME}. {_REMEDY}")
    return found


def load(path: Path) -> Run:
    document = read_json(path, _REMEDY)
    check_schema(document, SCHEMA, path, "a results file")
    try:
        return _run(document)
    except (TypeError, ValueError) as error:
        raise BadInputError(f"{path} is damaged: {error}. {_REMEDY}") from None


def _run(document: dict[str, Any]) -> Run:
    results = [_record(Result, item) for item in _typed(document, "results", list)]
    parts = [_record(Part, item) for item in _typed({"parts": [], **document}, "parts", list)]
    for result in results:
        if result.status not in EXIT_CODES:
            raise ValueError(f"{result.id} has the unknown status {result.status!r}")
    for part in parts:
        if not 1 <= part.shard <= part.shards <= 10_000:
            raise ValueError(f"{part.runtime} has the impossible shard {part.shard}/{part.shards}")
    optional = {"created": "", "context": {}, **document}
    return Run(
        _typed(document, "command", str),
        results,
        parts,
        _typed(optional, "created", str),
        _typed(optional, "context", dict),
    )


def _record(kind: type[_Record], item: Any) -> _Record:
    if not isinstance(item, dict):
        raise TypeError(f"a {kind.__name__.lower()} is not an object")
    values = {}
    for field in dataclasses.fields(kind):
        required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if required or field.name in item:
            values[field.name] = _typed(item, field.name, getattr(field.type, "__origin__", field.type))
    return kind(**values)


def _typed(item: dict[str, Any], key: str, kind: Any) -> Any:
    if not isinstance(item.get(key), (int, float) if kind is float else kind):
        raise TypeError(f"`{key}` is missing or is not of type {kind.__name__}")
    return item[key]

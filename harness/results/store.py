"""Runs to and from results.json."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from harness.findings import Finding
from harness.results.errors import BadInputError
from harness.results.files import read_json
from harness.results.migration import Names, subject_from, with_kind_of_failure
from harness.results.model import Part, Result, Run
from harness.results.model_verdicts import model_verdicts
from harness.results.schema import check_schema, read_record
from harness.results.subject import Subject

SCHEMA = 1
FILE_NAME = "results.json"
_REMEDY = "Give a results.json that tfharness wrote."
_MOST_SHARDS = 10_000
_WRITTEN_THOUGH_EMPTY = ("id", "runtime", "status", "detail", "selection", "device", "versions")


def dumps(run: Run, **extra: object) -> str:
    """Return the text of a results.json. Each of `extra` becomes a further key, and may hold dataclasses."""
    head = {"schema": SCHEMA, "command": run.command, "created": run.created, "context": run.context}
    if verdicts := model_verdicts(run):
        extra["verdicts"] = [vars(verdict) | {"outcome": verdict.outcome.name.lower()} for verdict in verdicts]
    return json.dumps({**head, "parts": run.parts, **extra, "results": run.results}, indent=1, default=_as_json)


def _as_json(record: object) -> object:
    if isinstance(record, Enum):
        return record.value
    values = vars(record)
    if isinstance(record, Subject):
        return {"kind": record.kind, **values}
    if isinstance(record, Result):
        values = {field.name: getattr(record, field.name) for field in dataclasses.fields(Names)} | values
    if isinstance(record, Part | Result | Finding):
        return {name: value for name, value in values.items() if value or name in _WRITTEN_THOUGH_EMPTY}
    return values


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
        if top := found.get(path / FILE_NAME):
            held = defaultdict(list)
            for result in top.results:
                held[result.id, result.runtime].append(result)
            found = {file: run for file, run in found.items() if run is top or not _is_among(run, held, top.parts)}
        runs |= {file.resolve(): run for file, run in found.items()}
    return list(runs.values())


def _is_among(piece: Run, results: Mapping[tuple[str, str], list[Result]], parts: Sequence[Part]) -> bool:
    has_its_results = all(result in results.get((result.id, result.runtime), []) for result in piece.results)
    return has_its_results and all(part in parts for part in piece.parts)


def load(path: Path) -> Run:
    """Return the run in a results.json, or raise BadInputError."""
    return read_run(read_json(path, _REMEDY), path)


def read_run(document: Any, path: Path, remedy: str = _REMEDY) -> Run:
    """Return the run in the JSON of a results.json, or raise a BadInputError that names the file that held it."""
    check_schema(document, SCHEMA, path, "a results file")
    try:
        if not isinstance(document.get("results"), list):
            raise ValueError("it has no list of `results`")
        run = read_record(Run, {"created": "", **document, "results": []})
        run.results.extend(_read_result(stored, run.command) for stored in document["results"])
        for part in run.parts:
            if not 1 <= part.shard <= part.shards <= _MOST_SHARDS:
                raise ValueError(f"{part.runtime} has the impossible shard {part.shard}/{part.shards}")
    except ValueError as error:
        raise BadInputError(f"{path} is damaged: {error}. {remedy}") from None
    return run


def _read_result(stored: Any, command: str) -> Result:
    """Return a result. If it has no subject of a kind that this release knows, its id says what it is about."""
    names = read_record(Names, stored, "a result")
    match stored.get("subject"):
        case {"kind": str(kind)} as fields if kind in Subject.by_kind:
            subject = read_record(Subject.by_kind[kind], fields, "a subject")
        case _:
            subject = subject_from(names, command)
    result = read_record(Result, {**stored, "subject": subject}, "a result")
    return result if "subject" in stored else with_kind_of_failure(result)

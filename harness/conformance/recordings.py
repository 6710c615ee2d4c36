"""What upstream did, as JSON that can be reviewed. docs/formats.md describes the file."""

import base64
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from harness.compare.plain import to_plain
from harness.findings import Json
from harness.results.errors import BadInputError
from harness.results.files import read_json, write_text
from harness.results.schema import check_schema, read_record

SCHEMA = 1
_LOGS = re.compile(r"tfevents|\.meta$|^graph\.pbtxt$")
_REMEDY = "Restore it, or delete it and run `tfharness record`."


class Recording(TypedDict):
    """One case's encoded values, in the order in which it asks for them, and the device and versions that gave them."""

    provenance: dict[str, str]
    values: list[Json]


@dataclass(frozen=True)
class _StoredCase:
    values: list[Any]


@dataclass(frozen=True)
class _StoredFile:
    cases: dict[str, _StoredCase]


def encode(value: object) -> Json:
    """Return `value` as JSON's types. Any other type becomes an object with one key, which starts with `$`."""
    value = to_plain(value)
    if isinstance(value, np.ndarray):
        dtype = value.dtype.name
        if value.dtype.kind in "OSU":
            dtype = "object"
        return {"$array": {"dtype": dtype, "shape": list(value.shape), "values": encode(value.ravel().tolist())}}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$pairs": encode(list(value.items()))}
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        if text.encode() == value:
            return {"$bytes": text}
        return {"$base64": base64.b64encode(value).decode()}
    if isinstance(value, float) and not np.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(
        f"A {type(value).__name__} cannot be recorded. Give tensors, protos, numbers, text, lists or dicts."
    )


def decode(stored: Any) -> Any:
    """Return the value that `encode` turned into `stored`."""
    match stored:
        case {"$array": array}:
            return np.array(decode(array["values"]), array["dtype"]).reshape(array["shape"])
        case {"$pairs": pairs}:
            return dict(decode(pairs))
        case {"$bytes": text}:
            return text.encode()
        case {"$base64": text}:
            return base64.b64decode(text)
        case {"$float": text}:
            return float(text)
        case dict():
            return {key: decode(item) for key, item in stored.items()}
        case list():
            return [decode(item) for item in stored]
    return stored


def files_in(folder: Path) -> dict[str, bytes]:
    """Return a model folder's files, without the events and graphs that are large and that nothing resumes from."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and not _LOGS.search(path.name)]
    return {path.relative_to(folder).as_posix(): _relocatable(path) for path in paths}


def _relocatable(path: Path) -> bytes:
    """Return a file's content, without the absolute paths by which some savers list their checkpoints."""
    content = path.read_bytes()
    if path.name == "checkpoint":
        return content.replace(bytes(path.parent) + b"/", b"")
    return content


def read(path: Path) -> dict[str, Recording]:
    """Return the recordings in a file, by the names of their cases."""
    if not path.exists():
        return {}
    document = read_json(path, _REMEDY)
    check_schema(document, SCHEMA, path, "a recording")
    try:
        read_record(_StoredFile, document)
    except ValueError as error:
        raise BadInputError(f"{path} is damaged: {error}. {_REMEDY}") from None
    cases: dict[str, Recording] = document["cases"]
    return cases


def update(path: Path, recorded: dict[str, Recording], existing_cases: Collection[str]) -> None:
    """Add `recorded` to the file, and drop the recordings of cases that are gone."""
    cases = {name: case for name, case in {**read(path), **recorded}.items() if name in existing_cases}
    write_text(path, _layout({"schema": SCHEMA, "cases": dict(sorted(cases.items()))}) + "\n")


def _layout(value: object, indent: str = "") -> str:
    """Return JSON with each part that fits on one line, so that a change shows as a small diff."""
    line = json.dumps(value)
    if len(indent + line) <= 120 or not isinstance(value, dict | list):
        return line
    inner = indent + " "
    if isinstance(value, dict):
        items = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
    elif any(isinstance(item, dict | list | str) for item in value):
        items = [inner + _layout(item, inner) for item in value]
    else:
        return line
    return f"{line[0]}\n" + ",\n".join(items) + f"\n{indent}{line[-1]}"

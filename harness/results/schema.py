"""Checking a stored file against its schema, which is a dataclass and its annotations.

Workers read recordings, and can import no package of ours, so no library does this.
"""

import dataclasses
import difflib
import functools
import types
import typing
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal, TypeVar

from harness.results.errors import BadInputError

_Record = TypeVar("_Record")
_TYPE_NAMES = {
    str: "text in quotes",
    list: "a list",
    dict: "a table",
    float: "a number",
    int: "a whole number",
    bool: "true or false",
}


def check_schema(document: object, supported: int, path: Path, kind: str) -> None:
    """Raise BadInputError unless `document` has a schema number that this release reads."""
    schema = document.get("schema") if isinstance(document, Mapping) else None
    if not isinstance(schema, int) or isinstance(schema, bool) or schema < 1:
        raise BadInputError(f"{path} is not {kind}: it has no `schema` number. This release reads schema {supported}.")
    if schema > supported:
        raise BadInputError(f"{path} has schema {schema}, and this release reads {supported}. Upgrade the harness.")


def read_record(kind: type[_Record], stored: object, name: str = "it", *, is_by_hand: bool = False) -> _Record:
    """Return a dataclass from its JSON object or TOML table.

    Args:
        kind: The dataclass.
        stored: The object.
        name: What an error calls it.
        is_by_hand: Whether people write it, so that an unknown key is a mistake and not that of a later release.

    Raises:
        ValueError: It does not fit. The message names the key.
    """
    fields = _fields(kind)  # type: ignore[arg-type]
    if not isinstance(stored, dict):
        raise ValueError(f"{name} must be a table, with keys from {', '.join(fields)}")
    values = {}
    for key, value in stored.items():
        if key in fields:
            values[key] = _read_value(fields[key].type, value, f"`{key}`", is_by_hand)
        elif is_by_hand:
            raise ValueError(
                f"`{key}` is not a key; use {' or '.join(difflib.get_close_matches(key, fields) or fields)}"
            )
    for key, field in fields.items():
        is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        is_blank = is_by_hand and not str(values.get(key)).strip()
        if is_required and (key not in values or is_blank):
            raise ValueError(f"{name} has no `{key}`" + ("; add one" if is_by_hand else ""))
    return kind(**values)


@functools.cache
def _fields(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(kind)}


def _read_value(annotation: Any, stored: Any, name: str, is_by_hand: bool) -> Any:
    if type(stored) is annotation:
        return stored
    kind, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind is types.UnionType:  # `X | list[X]`, or `X | None`, whose None is a key that is left out.
        is_the_list = isinstance(stored, list) and typing.get_origin(arguments[1]) is list
        return _read_value(arguments[1] if is_the_list else arguments[0], stored, name, is_by_hand)
    if kind is Literal:
        return _choose({word: word for word in arguments}, stored, name)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return _choose(_members(kind), stored, name)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return read_record(kind, stored, name, is_by_hand=is_by_hand)
    if kind not in _TYPE_NAMES:  # Any JSON.
        return stored
    if type(stored) is not kind and (kind, type(stored)) != (float, int):
        raise ValueError(f"{name} must be {_TYPE_NAMES[kind]}")
    if kind is list:
        return [_read_value(arguments[0], item, f"an item of {name}", is_by_hand) for item in stored]
    if kind is dict:
        return {key: _read_value(arguments[1], item, f"`{key}`", is_by_hand) for key, item in stored.items()}
    return stored


@functools.cache
def _members(kind: type[Enum]) -> dict[str, Enum]:
    return {member.value: member for member in kind}


def _choose(choices: Mapping[str, object], stored: object, name: str) -> object:
    if not isinstance(stored, str) or stored not in choices:
        raise ValueError(f"{name} must be one of {', '.join(filter(None, choices))}")
    return choices[stored]

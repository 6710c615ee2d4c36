"""The TOML files that users write: a `schema` number, and a list of tables."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import tomlkit
from tomlkit.exceptions import TOMLKitError

from harness.results.errors import BadInputError
from harness.results.files import read_text
from harness.results.schema import check_schema

_Table = TypeVar("_Table")


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """Return a file with its comments and its order, for editing."""
    try:
        return tomlkit.parse(read_text(path))
    except (TOMLKitError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid TOML: {error}. Correct it there.") from None


def read_tables(path: Path, kind: str, schema: int, name: str, parse: Callable[[object], _Table]) -> list[_Table]:
    """Return what `parse` makes of each [[name]] table, or raise a BadInputError that names the table at fault."""
    document = read_document(path).unwrap()
    check_schema(document, schema, path, kind)
    tables = document.get(name, [])
    if set(document) - {"schema", name} or not isinstance(tables, list):
        raise BadInputError(f"{path} may hold only `schema` and [[{name}]] tables; it has {sorted(document)}.")
    parsed = []
    for number, table in enumerate(tables, 1):
        try:
            parsed.append(parse(table))
        except (ValueError, BadInputError) as error:
            raise BadInputError(f"{path}, {name} {number}: {str(error).removesuffix('.')}.") from None
    return parsed

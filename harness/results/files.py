"""Reading the files that users give us, and writing ours without ever leaving half of one."""

import codecs
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.results.errors import BadInputError


def read_text(path: Path) -> str:
    """Read UTF-8, or the UTF-16 that a PowerShell redirect writes."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path, remedy: str) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid JSON ({error}). {remedy}") from None


def check_schema(document: Any, supported: int, path: Path, kind: str) -> None:
    found = document.get("schema") if isinstance(document, Mapping) else None
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise BadInputError(f"{path} is not {kind}: it has no `schema` number. This release reads schema {supported}.")
    if found > supported:
        raise BadInputError(f"{path} has schema {found}, and this release reads {supported}. Upgrade the harness.")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}. Choose another place, or free space.") from None

"""Reading the files that users give us, and writing ours without ever leaving half of one."""

import json
import stat
import uuid
from pathlib import Path
from typing import Any

from harness.results.errors import BadInputError


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, or raise BadInputError."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    """Return the text of a file in any encoding that JSON may have, such as the UTF-16 of a PowerShell redirect."""
    content = read_bytes(path)
    try:
        return content.decode(json.detect_encoding(content)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise BadInputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path, remedy: str) -> Any:
    """Return the value in a JSON file, or raise a BadInputError that ends with `remedy`."""
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid JSON ({error}). {remedy}") from None


def write_text(path: Path, text: str, is_private: bool = False) -> None:
    """Write `text` as UTF-8, as `write_bytes` does."""
    write_bytes(path, text.encode(errors="backslashreplace"), is_private)


def write_bytes(path: Path, content: bytes, is_private: bool = False) -> None:
    """Write `content` whole or not at all, making the folders above it.

    A link stays a link, and a file that is replaced keeps its permissions. Only its owner can read a private one.
    """
    try:
        place = path.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        temporary = place.with_name(f".{place.name}.{uuid.uuid4().hex}.tmp")
        try:
            temporary.touch(0o600 if is_private else 0o666)
            if place.exists() and not is_private:
                temporary.chmod(place.stat().st_mode | stat.S_IWUSR)
            temporary.write_bytes(content)
            temporary.replace(place)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}. Choose another place, or free space.") from None

"""Files of requests: .npz, TFRecord, or TF Serving's JSON, with one request in the file or one on each line."""

import base64
import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.request import RequestsBySignature
from harness.results.errors import BadInputError
from harness.results.files import read_text, write_text

_MOST_BYTES = 256 << 20
_RECORDS_IN_A_REQUEST = 256
_ZIP_MAGIC, _GZIP_MAGIC = b"PK", b"\x1f\x8b"
_RECORD_HEADER_BYTES, _RECORD_FOOTER_BYTES = 12, 4
_REMEDY = "Give an .npz, a TFRecord file, or JSON requests with `instances`, `inputs` or `examples`."
_READING_ERRORS = (
    OSError,
    ValueError,
    EOFError,
    RuntimeError,  # Too deep a nesting, or an archive that is encrypted or packed in an unknown way.
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
)


class Form(Enum):
    """How a request lays out its values. Each value is the key that TF Serving's JSON has for it."""

    ROWS = "instances"
    COLUMNS = "inputs"
    EXAMPLES = "examples"


@dataclass(frozen=True)
class RawRequest:
    """A request as it was read, before it is fitted to a signature. `content` is whatever the file held."""

    form: Form
    content: Any
    signature: str | None = None


def read_requests(path: Path) -> list[RawRequest]:
    """Return the requests in a file, whose format is told from its content, or raise BadInputError."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is over the limit of {_MOST_BYTES >> 20} MiB")
        requests = _parse(path)
        if not requests:
            raise ValueError("it is empty")
    except _READING_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInputError(f"Cannot read inputs from {path}: {cause}. {_REMEDY}") from None
    return requests


def save_requests(path: Path, requests: RequestsBySignature) -> None:
    """Write requests as TF Serving's JSON in column form, one on each line."""
    lines = [
        json.dumps({"signature_name": signature, "inputs": request}, default=_as_json) + "\n"
        for signature in requests
        for request in requests[signature]
    ]
    write_text(path, "".join(lines))


def _parse(path: Path) -> list[RawRequest]:
    content = path.read_bytes()
    if content.startswith(_ZIP_MAGIC):
        return [RawRequest(Form.COLUMNS, _read_npz(path))]
    if content.startswith(_GZIP_MAGIC):
        return _record_requests(zlib.decompressobj(wbits=31).decompress(content, _MOST_BYTES))
    if content[4:8] == b"\0\0\0\0":  # The high half of the first record's length.
        return _record_requests(content)
    return [_json_request(document) for document in _json_documents(read_text(path))]


def _read_npz(path: Path) -> Array | dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise ValueError(f"it unpacks to over {_MOST_BYTES >> 20} MiB")
    with np.load(path, allow_pickle=False) as arrays:
        if arrays.files == ["arr_0"]:  # It was saved with no name.
            return arrays["arr_0"]
        return dict(arrays)


def _record_requests(content: bytes) -> list[RawRequest]:
    records = list(_records(content))
    starts = range(0, len(records), _RECORDS_IN_A_REQUEST)
    return [RawRequest(Form.COLUMNS, records[start : start + _RECORDS_IN_A_REQUEST]) for start in starts]


def _records(content: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(content):
        (length,) = struct.unpack_from("<Q", content, position)
        start = position + _RECORD_HEADER_BYTES
        position = start + length + _RECORD_FOOTER_BYTES
        if position > len(content):
            raise ValueError("its last record is cut short")
        yield content[start : start + length]


def _json_documents(text: str) -> Iterator[object]:
    """Yield each JSON value of a text that holds several, and the items of one that is a list."""
    decoder = json.JSONDecoder(object_hook=_decode_b64)
    text = text.strip()
    position = 0
    while position < len(text):
        document, position = decoder.raw_decode(text, position)
        if isinstance(document, list):
            yield from document
        else:
            yield document
        while text[position : position + 1].isspace():
            position += 1


def _decode_b64(item: dict[str, object]) -> bytes | dict[str, object]:
    """Return the bytes that `{"b64": ...}` stands for, in either alphabet, and any other object as it is."""
    encoded = item.get("b64")
    if len(item) != 1 or not isinstance(encoded, str):
        return item
    digits = "".join(encoded.split()).rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)


def _json_request(document: object) -> RawRequest:
    if not isinstance(document, dict) or sum(form.value in document for form in Form) != 1:
        raise ValueError("a request must have just one of those keys")
    form = next(form for form in Form if form.value in document)
    content = document[form.value]
    if form is not Form.COLUMNS and not (isinstance(content, list) and content):
        raise ValueError(f"`{form.value}` is not a list of rows")
    if form is Form.EXAMPLES:
        context = document.get("context", {})
        if not all(isinstance(features, dict) for features in (*content, context)):
            raise ValueError("an example is not an object")
        content = [context | features for features in content]
    return RawRequest(form, content, str(document.get("signature_name") or "") or None)


def _as_json(value: bytes | complex | Array) -> object:
    if isinstance(value, complex):
        return value.real
    if not isinstance(value, bytes):
        return value.tolist()
    if value.isascii() and value.decode().isprintable():
        return value.decode()
    return {"b64": base64.b64encode(value).decode()}

"""Files of requests: NumPy's, TFRecord, TF Serving's logs, or its JSON. Any may be compressed with gzip or zlib."""

import gzip
import io
import json
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.json_requests import format_request, parse_requests
from harness.models.inputs.prediction_logs import NotALogError, read_log
from harness.models.inputs.raw import Form, RawRequest
from harness.models.inputs.records import read_records, starts_with_record
from harness.models.inputs.request import RequestsBySignature
from harness.results.errors import BadInputError
from harness.results.files import read_bytes, write_text

__all__ = ["Form", "RawRequest", "read_requests", "save_requests"]

MOST_BYTES = 256 << 20
_RECORDS_IN_A_REQUEST = 256
_ZLIB_CHUNK = 1 << 16
_NPZ_MAGIC, _NPY_MAGIC, _GZIP_MAGIC = b"PK", b"\x93NUMPY", b"\x1f\x8b"
_ZLIB_MAGICS = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_OTHER_PACKINGS = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}

_FORMATS = "Give an .npz or .npy, a TFRecord file, a warmup file, or TF Serving's JSON requests."
_WRITE_AGAIN = "Copy or write the file again."


class _UnreadableError(Exception):
    """A file is invalid. The message is the cause and then the remedy."""


def read_requests(path: Path) -> list[RawRequest]:
    """Return the requests in a file, whose format is detected from its content, or raise BadInputError."""
    try:
        requests = _parse(_unpacked(_read(path)))
        if not requests:
            raise _UnreadableError(f"it is empty. {_FORMATS}")
    except _UnreadableError as error:
        raise BadInputError(f"Cannot read inputs from {path}: {error}") from None
    return requests


def save_requests(path: Path, requests: RequestsBySignature, are_real: bool) -> None:
    """Write requests as TF Serving's JSON in column form, one on each line. Real ones are for their owner alone.

    Raises:
        BadInputError: The file holds a line that would be lost.
    """
    lines = [format_request(signature, request) for signature in requests for request in requests[signature]]
    if path.exists() and not set(read_bytes(path).splitlines()) <= {line.encode() for line in lines}:
        raise BadInputError(f"--save-inputs would replace what {path} holds. Delete it, or name a new file.")
    write_text(path, "".join(f"{line}\n" for line in lines), is_private=are_real)


def _read(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)  # A pipe has no size.
    except OSError as error:
        raise _UnreadableError(f"{error.strerror}. Check the path.") from None
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise _UnreadableError(
            f"it holds more than the limit of {MOST_BYTES >> 20} MiB, unpacked. Give a sample of it."
        )


def _unpacked(content: bytes) -> bytes:
    """Return all that a compressed file holds. Several that were joined, as by `cat`, count as one."""
    if starts_with_record(content):  # Its length may look like any of the magic numbers below.
        return content
    try:
        if content.startswith(_GZIP_MAGIC):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
        elif content.startswith(_ZLIB_MAGICS):
            content = _inflate(content)
    except (OSError, EOFError, zlib.error) as error:
        raise _UnreadableError(f"it is cut short or damaged ({error}). {_WRITE_AGAIN}") from None
    _check_size(len(content))
    return content


def _inflate(content: bytes) -> bytes:
    inflated = bytearray()
    stream = zlib.decompressobj()
    for start in range(0, len(content), _ZLIB_CHUNK):
        chunk = content[start : start + _ZLIB_CHUNK]
        while chunk:
            if stream.eof:
                stream = zlib.decompressobj()
            inflated += stream.decompress(chunk)
            _check_size(len(inflated))
            chunk = stream.unused_data
    if not stream.eof:
        raise EOFError("the zlib stream has no end")
    return bytes(inflated)


def _parse(content: bytes) -> list[RawRequest]:
    if starts_with_record(content):
        return _record_requests(_records(content))
    if content.startswith((_NPZ_MAGIC, _NPY_MAGIC)):
        return [RawRequest(Form.COLUMNS, _arrays(content))]
    if content[4:8] == b"\0\0\0\0":  # The high half of a record's length.
        raise _UnreadableError(f"it looks like a TFRecord file, and record 1 is damaged. {_WRITE_AGAIN}")
    for magic, packing in _OTHER_PACKINGS.items():
        if content.startswith(magic):
            raise _UnreadableError(f"it is packed with {packing}. Unpack it, or pack it with gzip.")
    try:
        return parse_requests(content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError:
        raise _UnreadableError(f"it is of no known format, nor UTF-8 text. {_FORMATS} Save JSON as UTF-8.") from None
    except RecursionError:
        raise _UnreadableError(f"its lists nest too deep. {_FORMATS}") from None
    except (ValueError, OverflowError) as error:
        raise _UnreadableError(f"{error}. {_FORMATS}") from None


def _arrays(content: bytes) -> Array | dict[str, Array]:
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        members = loaded.zip.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            raise _UnreadableError("it is a zip archive of other things than arrays. Unzip it, and give one file.")
        _check_size(sum(member.file_size for member in members))
        if loaded.files == ["arr_0"]:  # It was saved with no name.
            return loaded["arr_0"]
        return dict(loaded)
    except (
        ValueError,
        OSError,
        EOFError,
        RuntimeError,  # The archive is encrypted, or packed in an unknown way.
        MemoryError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        remedy = (
            "Save it again with numpy.savez, and strings as `array.astype(str)`, since objects are never unpickled."
        )
        raise _UnreadableError(f"NumPy refuses it ({error}). {remedy}") from None


def _records(content: bytes) -> list[bytes]:
    try:
        return list(read_records(content))
    except ValueError as error:
        raise _UnreadableError(f"{error}. {_WRITE_AGAIN}") from None


def _record_requests(records: list[bytes]) -> list[RawRequest]:
    if _is_log(records[0]):
        return _logged_requests(records)
    starts = range(0, len(records), _RECORDS_IN_A_REQUEST)
    batches = [records[start : start + _RECORDS_IN_A_REQUEST] for start in starts]
    return [RawRequest(Form.COLUMNS, np.array(batch, object)) for batch in batches]


def _is_log(record: bytes) -> bool:
    try:
        read_log(record)
    except ValueError as error:
        return not isinstance(error, NotALogError)
    return True


def _logged_requests(records: list[bytes]) -> list[RawRequest]:
    remedy = "Write each record as a PredictionLog of a Predict, Classify, Regress or MultiInference request."
    requests = []
    for number, record in enumerate(records, 1):
        try:
            requests += read_log(record).requests
        except NotALogError:
            raise _UnreadableError(f"record {number} is no PredictionLog with a request. {remedy}") from None
        except ValueError as error:
            raise _UnreadableError(f"record {number}: {error}. {remedy}") from None
    return requests

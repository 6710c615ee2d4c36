"""A user's own inputs: .npz, TFRecord, or TF Serving's JSON requests, one in the file or one on each line."""

import base64
import json
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.models import examples
from harness.models.flow import Scope
from harness.models.making import MOST_ELEMENTS, CannotMakeError, Request, numpy_dtype
from harness.models.needs import needs_of
from harness.models.reading import Model
from harness.models.specs import Spec, specs_of
from harness.results.errors import BadInputError
from harness.results.files import read_text, write_text

_LARGEST_FILE = 256 << 20
_RECORDS_IN_A_BATCH = 256
_FORMS = "Give an .npz, a TFRecord file, or JSON requests with `instances`, `inputs` or `examples`."


@dataclass(frozen=True)
class Given:
    """One request as it was read. `form` is `inputs`, `instances` or `examples`."""

    form: str
    content: Any
    signature: str | None = None


def read(path: Path) -> list[Given]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"it is over the limit of {_LARGEST_FILE >> 20} MiB")
        content = path.read_bytes()
        if content.startswith(b"PK"):
            found = [Given("inputs", _arrays(path))]
        elif content.startswith(b"\x1f\x8b") or content[4:8] == b"\0\0\0\0":
            records = list(_records(_unzipped(content)))
            found = [
                Given("inputs", records[start : start + _RECORDS_IN_A_BATCH])
                for start in range(0, len(records), _RECORDS_IN_A_BATCH)
            ]
        else:
            found = [_given(request) for request in _documents(read_text(path))]
        if not found:
            raise ValueError("it is empty")
    except (
        OSError,
        ValueError,
        EOFError,
        RecursionError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        NotImplementedError,
    ) as error:
        raise BadInputError(
            f"Cannot read inputs from {path}: {getattr(error, 'strerror', None) or error}. {_FORMS}"
        ) from None
    return found


def _arrays(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_FILE:
            raise ValueError(f"it unpacks to over {_LARGEST_FILE >> 20} MiB")
    with np.load(path, allow_pickle=False) as stored:
        return stored["arr_0"] if stored.files == ["arr_0"] else dict(stored)


def _unzipped(content: bytes) -> bytes:
    return (
        zlib.decompressobj(wbits=31).decompress(content, _LARGEST_FILE) if content.startswith(b"\x1f\x8b") else content
    )


def _records(content: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(content):
        end = start + 12 + struct.unpack_from("<Q", content, start)[0]
        if end + 4 > len(content):
            raise ValueError("its last record is cut short")
        yield content[start + 12 : end]
        start = end + 4


def _documents(text: str) -> Iterator[Any]:
    decoder, text, start = json.JSONDecoder(object_hook=_with_bytes), text.strip(), 0
    while start < len(text):
        document, start = decoder.raw_decode(text, start)
        yield from document if isinstance(document, list) else [document]
        while text[start : start + 1].isspace():
            start += 1


def _with_bytes(item: dict[str, Any]) -> Any:
    if list(item) != ["b64"] or not isinstance(item["b64"], str):
        return item
    digits = "".join(item["b64"].split()).rstrip("=").replace("-", "+").replace("_", "/")
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)


def _given(request: Any) -> Given:
    forms = [form for form in ("instances", "inputs", "examples") if isinstance(request, dict) and form in request]
    if len(forms) != 1:
        raise ValueError("a request must have just one of those keys")
    content = request[forms[0]]
    if forms[0] != "inputs" and not (isinstance(content, list) and content):
        raise ValueError(f"`{forms[0]}` is not a list of rows")
    if forms[0] == "examples":
        if not all(isinstance(each, dict) for each in (*content, request.get("context", {}))):
            raise ValueError("an example is not an object")
        content = [{**request.get("context", {}), **each} for each in content]
    return Given(forms[0], content, str(request["signature_name"]) if request.get("signature_name") else None)


def fitted(model: Model, given: list[Given]) -> dict[str, list[Request]]:
    """By signature. A request that names none goes to each signature that it fits."""
    found: dict[str, list[Request]] = {}
    for number, each in enumerate(given, 1):
        problems = []
        names = [name for name in model.graph.signatures if each.signature in (None, name)]
        for name in names:
            try:
                request = _request(model, name, each)
            except (ValueError, TypeError, OverflowError, CannotMakeError) as error:
                problems.append(f"{name}: {error}")
            else:
                found.setdefault(name, []).append(request)
        if len(problems) == len(names):
            problems.sort(key=lambda problem: ": it takes " in problem)  # First those whose names do fit.
            cause = "; ".join(problems[:3]) or f"its signatures are {list(model.graph.signatures)}"
            raise BadInputError(f"Request {number} does not fit {model.given}: {cause}. See `tfharness inspect`.")
    return found


def _request(model: Model, signature: str, given: Given) -> Request:
    infos, content = model.graph.inputs(signature), given.content
    specs = specs_of(infos)
    if given.form == "examples":
        features = [
            needs_of(Scope(model.graph), info.name, model.folder / "assets").features for info in infos.values()
        ]
        content = [
            _example(row, {key: spec for each in features for key, (spec, _) in each.items()}) for row in content
        ]
    elif given.form == "instances" and isinstance(content[0], dict):
        if not all(isinstance(row, dict) and set(row) == set(content[0]) for row in content):
            raise ValueError("the instances differ in their keys")
        content = {name: [row[name] for row in content] for name in content[0]}
    if not isinstance(content, dict):
        content = dict.fromkeys(list(specs)[:1], content)
    if set(content) != set(specs):
        raise ValueError(f"it takes {list(specs)}, and got {list(content)}")
    return {
        name: _parts(name, content[name], spec) if spec.kind else _array(name, content[name], spec)
        for name, spec in specs.items()
    }


def _example(row: Mapping[str, Any], features: Mapping[str, Spec]) -> bytes:
    if unknown := sorted(set(row) - set(features)):
        raise ValueError(f"its examples have the features {sorted(features)}, and not {unknown}")
    return examples.serialize(
        {
            key: (features[key].dtype, _array(key, value, Spec(features[key].dtype, None)).ravel().tolist())
            for key, value in row.items()
        }
    )


def _parts(name: str, parts: Any, spec: Spec) -> list[Any]:
    dtypes = ["int64", spec.dtype, "int64"] if spec.kind == "sparse" else [spec.dtype, "int64"]
    if not isinstance(parts, list) or len(parts) != len(dtypes):
        raise ValueError(f"{name} is {spec.kind}, so give the list of its {len(dtypes)} parts")
    return [_array(name, part, Spec(dtype, None)) for part, dtype in zip(parts, dtypes, strict=True)]


def _array(name: str, value: Any, spec: Spec) -> Any:
    if spec.dtype == "string":
        items = np.array(value, object)
        if not all(isinstance(item, str | bytes) for item in items.flat):
            raise ValueError(f"{name} must hold strings")
        array = np.array([item.encode() if isinstance(item, str) else item for item in items.flat], object).reshape(
            items.shape
        )
    else:
        written = np.asarray(value)
        if written.dtype.kind not in "biufc":
            raise ValueError(f"{name} must hold numbers")
        with np.errstate(all="ignore"):
            array = written.astype(numpy_dtype(spec.dtype))
        if array.dtype.kind not in "fc" and not np.array_equal(array, written):
            raise ValueError(f"{name} has values that {spec.dtype} cannot hold")
    if not spec.takes(array.shape) or math.prod(array.shape) > MOST_ELEMENTS:
        raise ValueError(f"{name} is {spec}, and got the shape {list(array.shape)}")
    return array


def as_json(signature: str, request: Request) -> str:
    """In TF Serving's column form."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return (
                value.decode()
                if value.isascii() and value.decode().isprintable()
                else {"b64": base64.b64encode(value).decode()}
            )
        return value.real if isinstance(value, complex) else value.tolist()

    return json.dumps({"signature_name": signature, "inputs": request}, default=plain)


def save(path: Path, by_signature: Mapping[str, list[Request]]) -> None:
    write_text(
        path, "".join(f"{as_json(name, request)}\n" for name, requests in by_signature.items() for request in requests)
    )

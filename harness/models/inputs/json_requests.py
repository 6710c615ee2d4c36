"""The JSON of TF Serving's REST API: the requests in a text, and the text of a request."""

import base64
import binascii
import json
import math
import re
from collections.abc import Iterator

from harness.compat.types import Array
from harness.models.inputs.raw import Form, RawRequest
from harness.models.inputs.request import Request

_FORMS = (Form.ROWS, Form.COLUMNS, Form.EXAMPLES)
_COMPLEX = "$complex"  # Ours: TF Serving's JSON has no way to write one.
_BLANK = re.compile(r"\s*")


def parse_requests(text: str) -> list[RawRequest]:
    """Return the requests of a text that holds one, several in a row, or a list of them, or raise ValueError."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=_float)
    requests: list[RawRequest] = []
    position = _skip_blanks(text, 0)
    while position < len(text):
        try:
            document, end = decoder.raw_decode(text, position)
            requests += _requests_in(document)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not JSON at line {error.lineno}, column {error.colno} ({error.msg})") from None
        except ValueError as error:
            line = text.count("\n", 0, position) + 1
            raise ValueError(f"in the request at line {line}, {error}") from None
        position = _skip_blanks(text, end)
    return requests


def format_request(signature: str, request: Request) -> str:
    """Return a request in column form, on one line."""
    return json.dumps({"signature_name": signature, "inputs": request}, default=_as_json)


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    assert blanks is not None
    return blanks.end()


def _float(digits: str) -> float:
    number = float(digits)
    if math.isinf(number):
        raise ValueError(f"{digits[:30]} is too large for any float")
    return number


def _object(pairs: list[tuple[str, object]]) -> bytes | complex | dict[str, object]:
    """Return the bytes or the complex number that an object stands for, and any other as a dict."""
    match pairs:
        case [("b64", str(encoded))]:
            return _decode_b64(encoded)
        case [(key, [int(real) | float(real), int(imaginary) | float(imaginary)])] if key == _COMPLEX:
            return complex(real, imaginary)
    members = dict(pairs)
    if len(members) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"an object has the key {max(keys, key=keys.count)!r} twice")
    return members


def _decode_b64(encoded: str) -> bytes:
    digits = "".join(encoded.split()).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("a `b64` is not standard base64, which has + and / and neither - nor _") from None


def _requests_in(document: object) -> Iterator[RawRequest]:
    if isinstance(document, list):
        yield from map(_request, document)
    else:
        yield _request(document)


def _request(document: object) -> RawRequest:
    if not isinstance(document, dict) or sum(form.value in document for form in _FORMS) != 1:
        raise ValueError("there must be an object with just one of the keys `instances`, `inputs` and `examples`")
    signature = document.get("signature_name", "")
    if not isinstance(signature, str):
        raise ValueError("`signature_name` is not a string")
    form = next(form for form in _FORMS if form.value in document)
    content = document[form.value]
    if form is not Form.COLUMNS and not (isinstance(content, list) and content):
        raise ValueError(f"`{form.value}` is not a list of one or more rows")
    if form is Form.EXAMPLES:
        context = document.get("context", {})
        if not all(isinstance(features, dict) for features in (*content, context)):
            raise ValueError("an example or the context is not an object")
        content = [context | features for features in content]
    return RawRequest(form, content, signature or None)


def _as_json(value: bytes | complex | Array) -> object:
    if isinstance(value, complex):
        return {_COMPLEX: [value.real, value.imag]}
    if not isinstance(value, bytes):
        return value.tolist()
    if value.isascii() and value.decode().isprintable():
        return value.decode()
    return {"b64": base64.b64encode(value).decode()}

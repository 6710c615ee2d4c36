"""Keeping the text of a user's real request out of results, which people share."""

import contextlib
from collections.abc import Iterator

from google.protobuf.message import DecodeError

from harness.models.inputs.request import Request, parts_of
from harness.portability.protos import message
from harness.results.secrets import HIDDEN

_SHORTEST_HIDDEN = 3  # A shorter text says little, and is part of most sentences.


def without_text_of(request: Request, error: str) -> str:
    """Return an error of TensorFlow's with each string of `request` that it quotes hidden."""
    texts = {text.decode(errors="replace").strip() for text in _strings_in(request)}
    for text in sorted(texts, key=len, reverse=True):
        if len(text) >= _SHORTEST_HIDDEN:
            error = error.replace(text, HIDDEN)
    return error


def _strings_in(request: Request) -> Iterator[bytes]:
    for value in request.values():
        for part in parts_of(value):
            if part.dtype == object:
                for text in part.flat:
                    yield text
                    yield from _features_in(text)


def _features_in(text: bytes) -> Iterator[bytes]:
    """Yield the strings in a serialized `tf.Example`, if `text` is one."""
    with contextlib.suppress(DecodeError):
        for feature in message("Example").FromString(text).features.feature.values():
            yield from feature.bytes_list.value

"""A worker's end of the conversation with its supervisor.

A worker is a module with `serve(request, channel)`. The request, the orders that it receives and the messages that it
sends are dataclasses, from a module that both sides can import. They hold only the standard library's types, since
the two sides may have different versions of any other package. They may be different Pythons too.
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

Message = TypeVar("Message")

_PROTOCOL = 5  # The newest that Python 3.10 reads.


@dataclass(frozen=True)
class Channel:
    """`send(message)` tells the supervisor something, and `receive(kind)` waits for its next order."""

    send: Callable[[object], None]
    _next_order: Callable[[], object]
    has_order: Callable[[], bool]

    def receive(self, kind: type[Message]) -> Message:
        """Return the supervisor's next order. If the supervisor is gone, this process is killed."""
        return expect(self._next_order(), kind)


def expect(message: object, kind: type[Message]) -> Message:
    """Return `message`, or raise TypeError if it is not of `kind`."""
    if not isinstance(message, kind):
        raise TypeError(f"A {type(message).__name__} came where a {kind.__name__} was due.")
    return message


def send(connection: Connection, message: object) -> None:
    """Send a message in a form that any supported Python reads with `connection.recv`."""
    content = io.BytesIO()
    _PortablePickler(content, _PROTOCOL).dump(message)
    connection.send_bytes(content.getbuffer())


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Path):  # Python 3.13 defines its class in a module that others lack.
            return _path_from, (str(value),)
        return NotImplemented


def _path_from(text: str) -> Path:
    return Path(text)

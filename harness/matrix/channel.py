"""A worker's end of the conversation with its supervisor.

A worker is a module with `serve(request, channel)`. The request, the orders that it receives and the messages that it
sends are dataclasses, from a module that both sides can import. They hold only the standard library's types, since
the two sides may have different versions of any other package.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Message = TypeVar("Message")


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

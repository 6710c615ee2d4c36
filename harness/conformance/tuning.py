"""Settings of the interpreter that make graph building cheaper, and change nothing that it computes."""

import gc
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

# Python's own are (700, 10, 10). With these, all garbage is still found about once in a million new objects.
_COLLECTION_THRESHOLDS = (50_000, 2, 5)
# CPython rounds a block of frames up to a power of two, so a frame of just over 256 KiB leaves as much again free.
_SLOTS_OF_A_LARGE_FRAME = 2**15


def collect_garbage_less_often() -> None:
    """Let many objects gather before each collection, as most of those in a graph live until the case ends."""
    gc.set_threshold(*_COLLECTION_THRESHOLDS)


def call_with_room_for_frames(function: Callable[[], _Result]) -> _Result:
    """Return `function()`, called where a deep stack needs no more memory from the system.

    CPython 3.11 keeps frames in blocks of 16 KiB, and maps and unmaps one whenever a call crosses into the next.
    TensorFlow's stacks span several blocks, and cross them all the time.
    """

    def call() -> _Result:
        return function()

    call.__code__ = call.__code__.replace(co_stacksize=_SLOTS_OF_A_LARGE_FRAME)
    return call()

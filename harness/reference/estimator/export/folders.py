"""Numbered folders of exports, in which a watching server never sees half of one."""

import contextlib
import time
import uuid
from collections.abc import Callable

import tensorflow as tf

_files = tf.io.gfile


def versions(base: str) -> list[int]:
    """The timestamps of the exports in `base`, oldest first."""
    names = [name.rstrip("/") for name in _files.listdir(base)] if _files.isdir(base) else []
    return sorted(int(name) for name in names if len(name) == 10 and name.isdecimal())


def publish(base: str, write: Callable[[str], None]) -> str:
    """Have `write` fill a hidden folder, and then rename it to a timestamp later than any other."""
    staging = _files.join(base, f".unfinished-{uuid.uuid4().hex}")
    _files.makedirs(base)
    try:
        write(staging)
        while True:
            folder = _files.join(base, str(max([int(time.time()), *(version + 1 for version in versions(base))])))
            with contextlib.suppress(tf.errors.AlreadyExistsError):  # Another process took that number.
                _files.rename(staging, folder)
                return folder
    finally:
        if _files.exists(staging):
            _files.rmtree(staging)


def keep_newest(base: str, count: int | None) -> None:
    for version in versions(base)[:-count] if count else ():
        hidden = _files.join(base, f".deleted-{uuid.uuid4().hex}")
        with contextlib.suppress(tf.errors.NotFoundError):
            _files.rename(_files.join(base, str(version)), hidden)
            _files.rmtree(hidden)

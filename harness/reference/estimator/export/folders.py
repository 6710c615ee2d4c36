"""Numbered folders of exports, in which a watching server never sees half of one."""

import contextlib
import time
import uuid
from collections.abc import Callable

import tensorflow as tf

from harness.reference._folders import removed_on_exit, rename_folder

_gfile = tf.io.gfile
_TIMESTAMP_DIGITS = 10


def list_versions(base: str) -> list[int]:
    """Return the timestamps of the exports in `base`, oldest first."""
    if not _gfile.isdir(base):
        return []
    names = [name.rstrip("/") for name in _gfile.listdir(base)]
    return sorted(int(name) for name in names if len(name) == _TIMESTAMP_DIGITS and name.isdecimal())


def publish_version(base: str, write: Callable[[str], None]) -> str:
    """Have `write` fill a hidden folder, rename it to a timestamp later than any other, and return its path."""
    staging = _gfile.join(base, f".unfinished-{uuid.uuid4().hex}")
    _gfile.makedirs(base)
    with removed_on_exit(staging):
        write(staging)
        while True:
            folder = _gfile.join(base, str(next_version(base)))
            with contextlib.suppress(tf.errors.AlreadyExistsError):  # Another process took that number.
                rename_folder(staging, folder)
                return folder


def keep_newest_versions(base: str, count: int) -> None:
    """Delete all but the newest `count` exports. Each is hidden first, so that none is seen half deleted."""
    for version in list_versions(base)[:-count]:
        hidden = _gfile.join(base, f".deleted-{uuid.uuid4().hex}")
        with contextlib.suppress(tf.errors.NotFoundError):
            rename_folder(_gfile.join(base, str(version)), hidden)
            _gfile.rmtree(hidden)


def next_version(base: str) -> int:
    """Return the time, or one more than the newest version in `base` if that is later."""
    now = int(time.time())
    newest = max(list_versions(base), default=0)
    return max(now, newest + 1)

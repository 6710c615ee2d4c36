"""Numbered folders of exports, in which a watching server never sees half of one."""

import contextlib
import time
import uuid
from collections.abc import Callable

import tensorflow as tf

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
    try:
        write(staging)
        while True:
            folder = _gfile.join(base, str(next_version(base)))
            with contextlib.suppress(tf.errors.AlreadyExistsError):  # Another process took that number.
                _rename_folder(staging, folder)
                return folder
    finally:
        if _gfile.exists(staging):
            _gfile.rmtree(staging)


def keep_newest_versions(base: str, count: int) -> None:
    """Delete all but the newest `count` exports. Each is hidden first, so that none is seen half deleted."""
    for version in list_versions(base)[:-count]:
        hidden = _gfile.join(base, f".deleted-{uuid.uuid4().hex}")
        with contextlib.suppress(tf.errors.NotFoundError):
            _rename_folder(_gfile.join(base, str(version)), hidden)
            _gfile.rmtree(hidden)


def _rename_folder(source: str, target: str) -> None:
    """Rename a folder with all that it holds. `ram://` renames only the folder's own entry, so its files follow."""
    _gfile.rename(source, target)
    for parent, _, names in list(_gfile.walk(source, topdown=False)):
        new_parent = target + parent.removeprefix(source)
        _gfile.makedirs(new_parent)
        for name in names:
            _gfile.rename(_gfile.join(parent, name), _gfile.join(new_parent, name))
        if parent != source:
            _gfile.remove(parent)


def next_version(base: str) -> int:
    """Return the time, or one more than the newest version in `base` if that is later."""
    now = int(time.time())
    newest = max(list_versions(base), default=0)
    return max(now, newest + 1)

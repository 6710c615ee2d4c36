"""Keeping a new model as private as the one that it replaces. Only local files have modes."""

import contextlib
import os
import posixpath
import stat
import uuid
from pathlib import Path

import tensorflow as tf


def is_local(path: str) -> bool:
    """Return whether `path` has no scheme, such as `gs://`."""
    return "://" not in path


def make_private_folder(parent: str, suffix: str) -> str:
    """Make a hidden folder in `parent` that only its owner can enter, and return its path."""
    folder = posixpath.join(parent, f".{uuid.uuid4().hex}{suffix}")
    tf.io.gfile.makedirs(folder)
    if is_local(folder):
        _remove_bits(Path(folder), stat.S_IRWXG | stat.S_IRWXO)
    return folder


def restrict_like_old_files(staging: str, target: str, old_files: set[str], new_files: set[str]) -> None:
    """Take from each new file the access that the old file of its name, or else any old file, did not give."""
    if not is_local(target):
        return
    old_statuses = {name: Path(target, name).stat() for name in old_files}
    for name in new_files:
        path = Path(staging, name)
        for old_status in [old_statuses[name]] if name in old_statuses else old_statuses.values():
            _restrict(path, old_status)


def _restrict(path: Path, old: os.stat_result) -> None:
    denied = ~old.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    group_matters = (old.st_mode & stat.S_IRWXG) >> 3 != old.st_mode & stat.S_IRWXO
    if group_matters and path.stat().st_gid != old.st_gid:
        try:
            os.chown(path, -1, old.st_gid)
        except PermissionError:  # This user is not in that group, and the file's own group are other people.
            denied |= stat.S_IRWXG
    _remove_bits(path, denied)


def _remove_bits(path: Path, bits: int) -> None:
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & bits:
        # A mount that has one mode for all its files may refuse. The old files then had that mode too.
        with contextlib.suppress(PermissionError):
            path.chmod(mode & ~bits)

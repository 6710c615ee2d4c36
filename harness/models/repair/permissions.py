"""Keeping a copy of a model from anyone who could not read what it was made from."""

import contextlib
import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

_OWNER, _GROUP, _OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO


def restrict(copy: Path, source: Path, brought_in: Sequence[Path], destination: Path) -> None:
    """Take from each file and folder of `copy` the permissions that its originals do not give.

    Args:
        copy: The finished copy, in a folder that only its owner can enter.
        source: The folder of the model that it was made from.
        brought_in: The files from outside `source` that are now its assets, or constants of its graph.
        destination: Where it will go. The folders above that keep their own guard.
    """
    all_files = [*(path for path in source.rglob("*") if path.is_file()), *brought_in]
    for path in [copy, *copy.rglob("*")]:
        original = source / path.relative_to(copy)
        if path == copy / "saved_model.pb":
            originals = [*source.glob("saved_model.pb*"), *brought_in]
        elif path == copy and destination.exists():
            originals = [source, destination]
        elif original.exists():
            originals = [original]
        elif path.is_dir():
            originals = [source]
        else:
            originals = all_files
        _restrict_to(path, originals, destination)


def restrict_file(copy: Path, source: Path, destination: Path) -> None:
    """Do the same for a model that is one file."""
    _restrict_to(copy, [source], destination)


def _restrict_to(path: Path, originals: Sequence[Path], destination: Path) -> None:
    with contextlib.suppress(PermissionError):  # Then it keeps the user's own group, which gets what others get.
        os.chown(path, -1, originals[0].stat().st_gid)
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    for original in originals:
        mode &= _OWNER | _granted(original, status.st_gid)
        guards = [folder for folder in original.resolve().parents if folder not in destination.parents]
        mode &= _OWNER | _let_through(guards, status.st_gid)
    path.chmod(mode)


def _granted(path: Path, group: int) -> int:
    """Return what `path` allows the members of `group` and all others, as the bits of a mode."""
    status = path.stat()
    for_others = status.st_mode & _OTHERS
    if status.st_gid == group and not _has_access_list(path):
        return status.st_mode & _GROUP | for_others
    return for_others << 3 | for_others


def _let_through(folders: Iterable[Path], group: int) -> int:
    """Return the bits of those who can enter each of `folders`."""
    bits = _GROUP | _OTHERS
    for folder in folders:
        granted = _granted(folder, group)
        if not granted & stat.S_IXGRP:
            bits &= ~_GROUP
        if not granted & stat.S_IXOTH:
            bits &= ~_OTHERS
    return bits


def _has_access_list(path: Path) -> bool:
    """Return whether it has a POSIX ACL. The group's bits of its mode are then that list's mask, and no grant."""
    with contextlib.suppress(AttributeError, OSError):  # Not every system or file system has them.
        return "system.posix_acl_access" in os.listxattr(path)
    return False

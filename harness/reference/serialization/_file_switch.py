"""Two ways to replace a model's files inside a folder that must itself stay where it is.

Files are named by their paths from the folder, such as `variables/variables.index`.
"""

import contextlib
import os
import posixpath
import shutil
import uuid
from pathlib import Path

import tensorflow as tf

_gfile = tf.io.gfile


def can_link_in(folder: Path) -> bool:
    """Return whether the file system of `folder` has both symbolic and hard links."""
    symbolic, hard = folder / ".symbolic", folder / ".hard"
    try:
        symbolic.symlink_to(".")
        hard.hardlink_to(folder / "saved_model.pb")
    except OSError:
        return False
    finally:
        symbolic.unlink(missing_ok=True)
        hard.unlink(missing_ok=True)
    return os.name == "posix"


def switch_at_once(staging: Path, target: Path, old_files: set[str], new_files: set[str]) -> None:
    """Replace `old_files` by those in `staging`, so that at every moment `target` holds one whole model.

    A rename changes one name, and a model has several. So each file first becomes a link to itself through
    `current`, which points at the old model. One rename points `current` at the new model, and then the links become
    plain files again.
    """
    switch = target / f".{uuid.uuid4().hex}.switch"
    current = switch / "current"
    names = sorted(old_files | new_files)
    linked = []
    (switch / "old").mkdir(parents=True)
    try:
        staging.rename(switch / "new")
        current.symlink_to("old")
        for name in names:
            if (target / name).exists():
                _put_file(target / name, switch / "old" / name)
            linked.append(name)
            _put_link(current / name, target / name)
        _put_link(switch / "new", current)
    finally:
        for name in linked:
            if (current / name).exists():
                _put_file(current / name, target / name)
            else:
                (target / name).unlink(missing_ok=True)
        shutil.rmtree(switch, ignore_errors=True)


def switch_one_by_one(staging: str, target: str, old_files: set[str], new_files: set[str]) -> None:
    """Replace `old_files` by those in `staging`, where there are no links.

    The graph is the first file to leave and the last to arrive, so a mix of two models never loads. An error puts the
    old files back. A kill leaves those that had left in a hidden folder.
    """
    aside = posixpath.join(target, f".{uuid.uuid4().hex}.old")
    moves = [(target, aside, name) for name in sorted(old_files, key=_is_graph, reverse=True)]
    moves += [(staging, target, name) for name in sorted(new_files, key=_is_graph)]
    done = []
    try:
        for source, destination, name in moves:
            is_there_already = source == staging and _gfile.exists(posixpath.join(target, name))
            if not is_there_already:  # If it is, it is a file of the user's with the same content.
                _move(source, destination, name)
                done.append((source, destination, name))
    except BaseException:
        for source, destination, name in reversed(done):
            _move(destination, source, name)
        _remove_folder(aside)
        raise
    _remove_folder(aside)


def _put_file(source: Path, destination: Path) -> None:
    """Make `destination` a plain file with the content of `source`, in one step."""
    temporary = _temporary_beside(destination)
    try:
        temporary.hardlink_to(source.resolve())
    except OSError:  # A link in the folder leads to another disk, or the file is another user's.
        shutil.copy2(source, temporary)
    temporary.replace(destination)
    temporary.unlink(missing_ok=True)  # A rename between two names of one file leaves both.


def _put_link(source: Path, destination: Path) -> None:
    """Make `destination` a relative symbolic link to `source`, in one step."""
    temporary = _temporary_beside(destination)
    temporary.symlink_to(os.path.relpath(source, destination.parent.resolve()))
    temporary.replace(destination)


def _temporary_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def _is_graph(name: str) -> bool:
    return name.startswith("saved_model.")


def _move(source_folder: str, destination_folder: str, name: str) -> None:
    destination = posixpath.join(destination_folder, name)
    _gfile.makedirs(posixpath.dirname(destination))
    _gfile.rename(posixpath.join(source_folder, name), destination)


def _remove_folder(folder: str) -> None:
    with contextlib.suppress(tf.errors.NotFoundError):
        _gfile.rmtree(folder)

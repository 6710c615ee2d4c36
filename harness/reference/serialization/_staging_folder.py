"""A folder whose files take an old export's place only when they are complete, so that a full disk loses nothing."""

import contextlib
import os
import posixpath
import re
import uuid
from collections.abc import Iterator

import tensorflow as tf
from google.protobuf.message import DecodeError

from harness.compat.protos import saved_model
from harness.reference._folders import removed_on_exit, rename_folder
from harness.reference.serialization._errors import UnusablePathError
from harness.reference.serialization._file_switch import ASIDE_SUFFIX, switch_files
from harness.reference.serialization._permissions import is_local, make_private_folder, restrict_like_old_files

_gfile = tf.io.gfile
_MODEL_FILES = (
    "saved_model.pb",
    "fingerprint.pb",
    "keras_metadata.pb",
    "debug/saved_model_debug_info.pb",
    "variables/variables.index",
)
_SHARD = re.compile(r"variables\.data-\d+-of-\d+")
_LEFT_BY_A_KILL = re.compile(rf"\.[0-9a-f]{{32}}{re.escape(ASIDE_SUFFIX)}")


@contextlib.contextmanager
def staging_folder(export_dir: str) -> Iterator[str]:
    """Yield a hidden folder to write a model in, whose files then replace those of the model in `export_dir`.

    `export_dir` stays the same folder, and its other files are not touched.

    Raises:
        ValueError: `export_dir` is a file, or a file of the user's there has the name of one of the new model's.
    """
    target = export_dir.removeprefix("file://")
    if is_local(target):
        target = os.path.realpath(target)
    if _gfile.exists(target) and not _gfile.isdir(target):
        raise UnusablePathError(None, None, f"{export_dir} is a file. Give a folder to save the model in.")

    is_new_folder = is_local(target) and not _gfile.exists(target)
    if is_new_folder:  # It appears whole, by one rename, so a server that watches its parent never sees half of it.
        staging = posixpath.join(posixpath.dirname(target), f".{uuid.uuid4().hex}.tmp")
        _gfile.makedirs(staging)
    else:
        staging = make_private_folder(target, ".tmp")
    with removed_on_exit(staging):
        yield staging
        if is_new_folder and not _gfile.exists(target):
            rename_folder(staging, target)
            return
        old_files = _files_of_model(target)
        new_files = set(_files_under(staging))
        _require_no_loss(target, new_files - old_files)
        restrict_like_old_files(staging, target, old_files, new_files)
        switch_files(staging, target, old_files, new_files)


def users_asset_names(export_dir: str) -> set[str]:
    """Return the names in the folder's `assets` that are not those of its model's assets."""
    names = set(_entries(posixpath.join(export_dir, "assets")))
    if names:  # Else there is no need to read the graph.
        names -= _asset_names(export_dir)
    return names


def _files_under(folder: str) -> Iterator[str]:
    """Yield the path, from `folder`, of each file at any depth."""
    for entry in _entries(folder):
        path = posixpath.join(folder, entry)
        if _gfile.isdir(path):
            yield from (f"{entry}/{name}" for name in _files_under(path))
        else:
            yield entry


def _entries(folder: str) -> list[str]:
    if not _gfile.isdir(folder):
        return []
    return [name.rstrip("/") for name in _gfile.listdir(folder)]  # Object stores end a folder's name with a slash.


def _files_of_model(folder: str) -> set[str]:
    """Return the files that were written as part of the model in `folder`, with the assets that its graph names."""
    if not _holds_a_model(folder):
        return set()
    names = set(_MODEL_FILES)
    names |= {f"variables/{name}" for name in _entries(posixpath.join(folder, "variables")) if _SHARD.fullmatch(name)}
    if assets := _entries(posixpath.join(folder, "assets")):
        names |= {f"assets/{name}" for name in _asset_names(folder).intersection(assets)}
    return {name for name in names if _is_file(posixpath.join(folder, name))}


def _holds_a_model(folder: str) -> bool:
    """Return whether the folder has a graph, or had one when a save was killed."""
    return any(
        name in ("saved_model.pb", "saved_model.pbtxt") or _LEFT_BY_A_KILL.fullmatch(name) for name in _entries(folder)
    )


def _is_file(path: str) -> bool:
    return _gfile.exists(path) and not _gfile.isdir(path)


def _asset_names(folder: str) -> set[str]:
    try:
        with _gfile.GFile(posixpath.join(folder, "saved_model.pb"), "rb") as file:
            graphs = saved_model.SavedModel.FromString(file.read()).meta_graphs
    except (tf.errors.NotFoundError, DecodeError):
        return set()
    return {asset.filename for graph in graphs for asset in graph.asset_file_def}


def _require_no_loss(target: str, added_files: set[str]) -> None:
    for name in sorted(added_files):
        path = posixpath.join(target, name)
        if _gfile.exists(path):
            raise UnusablePathError(
                None, None, f"{path} is part of no model, and the new model has a file of that name. Move it away."
            )

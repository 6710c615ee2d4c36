"""A folder whose files take an old export's place only when they are complete, so that a full disk loses nothing."""

import contextlib
import os
import posixpath
import uuid
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError

from harness.compat.protos import saved_model
from harness.reference.serialization._file_switch import can_link_in, switch_at_once, switch_one_by_one

_gfile = tf.io.gfile
_MODEL_FILES = (
    "saved_model.pb",
    "saved_model.pbtxt",
    "fingerprint.pb",
    "keras_metadata.pb",
    "debug/saved_model_debug_info.pb",
    "variables/variables.index",
)


@contextlib.contextmanager
def staging_folder(export_dir: str) -> Iterator[str]:
    """Yield a hidden folder to write a model in, whose files then replace those of the model in `export_dir`.

    `export_dir` stays the same folder, and its other files are not touched.

    Raises:
        ValueError: `export_dir` is a file, or a file of the user's there has the name of one of the new model's.
    """
    target = export_dir.removeprefix("file://")
    is_local = "://" not in target
    if is_local:
        target = os.path.realpath(target)
    if _gfile.exists(target) and not _gfile.isdir(target):
        raise ValueError(f"{export_dir} is a file. Give a folder to save the model in.")

    staging = _make_local_staging(Path(target)) if is_local else _make_remote_staging(target)
    try:
        yield staging
        if is_local and not Path(target).exists():
            Path(staging).rename(target)
            return
        old_files = _files_of_model(target)
        new_files = set(_files_under(staging))
        _require_no_loss(staging, target, new_files - old_files)
        if is_local and can_link_in(Path(staging)):
            switch_at_once(Path(staging), Path(target), old_files, new_files)
        else:
            switch_one_by_one(staging, target, old_files, new_files)
    finally:
        with contextlib.suppress(tf.errors.OpError):  # It is gone if all went well.
            _gfile.rmtree(staging)


def _make_local_staging(target: Path) -> str:
    """Make a folder from which a rename reaches `target`: beside it if that will do, and else inside it."""
    name = f".{uuid.uuid4().hex}.tmp"
    beside, inside = target.parent / name, target / name
    if not target.exists():
        beside.mkdir(parents=True)
        return str(beside)
    inside.mkdir()
    try:
        return str(inside.rename(beside))
    except OSError:  # The target is a mount point, or its parent is read-only.
        return str(inside)


def _make_remote_staging(target: str) -> str:
    staging = posixpath.join(target, f".{uuid.uuid4().hex}.tmp")
    _gfile.makedirs(staging)
    return staging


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
    names = set(_MODEL_FILES)
    for name in _entries(posixpath.join(folder, "variables")):
        if name.startswith("variables.data-"):
            names.add(f"variables/{name}")
    if assets := _entries(posixpath.join(folder, "assets")):
        names |= {f"assets/{name}" for name in _asset_names(folder).intersection(assets)}
    return {name for name in names if _gfile.exists(posixpath.join(folder, name))}


def _asset_names(folder: str) -> set[str]:
    try:
        with _gfile.GFile(posixpath.join(folder, "saved_model.pb"), "rb") as file:
            graphs = saved_model.SavedModel.FromString(file.read()).meta_graphs
    except (tf.errors.NotFoundError, DecodeError):
        return set()
    return {asset.filename for graph in graphs for asset in graph.asset_file_def}


def _require_no_loss(staging: str, target: str, added_files: set[str]) -> None:
    for name in sorted(added_files):
        path = posixpath.join(target, name)
        if _gfile.exists(path) and (_gfile.isdir(path) or _read(path) != _read(posixpath.join(staging, name))):
            raise ValueError(f"{path} is not the old model's, and the new one has another of that name. Move it away.")


def _read(path: str) -> bytes:
    with _gfile.GFile(path, "rb") as file:
        return file.read()

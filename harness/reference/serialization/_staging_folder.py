"""A folder that takes an old export's place only when it is complete, so that a kill or a full disk loses nothing."""

import contextlib
import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from harness.compat.protos import saved_model

_GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")
_MODEL_FILE_PATTERNS = (
    *_GRAPH_FILES,
    "fingerprint.pb",
    "keras_metadata.pb",
    "debug/saved_model_debug_info.pb",
    "variables/variables.index",
    "variables/variables.data-*",
)
# Linux's constants for renameat2.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


@contextlib.contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden folder beside `target` to write in, which then takes its place and its other files.

    Raises:
        ValueError: `target` holds something other than a SavedModel.
    """
    is_model = any((target / name).is_file() for name in _GRAPH_FILES)
    if target.exists() and not is_model and (not target.is_dir() or any(target.iterdir())):
        raise ValueError(f"{target} is neither empty nor a SavedModel. Give a new folder, or one to write over.")
    staging = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    staging.mkdir(parents=True)
    try:
        yield staging
        if is_model:
            _carry_over(target, staging)
            _swap(staging, target)
        else:
            staging.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _carry_over(old: Path, new: Path) -> None:
    """Put in `new` every file that is not the old model's own: assets.extra, and whatever else the user keeps there."""
    model_files = _files_of_model(old)
    shutil.copymode(old, new)
    for path in sorted(set(old.rglob("*")) - model_files):
        copy = new / path.relative_to(old)
        if path.is_dir() and not path.is_symlink():
            copy.mkdir(exist_ok=True)
        elif copy.is_dir() or (copy.exists() and copy.read_bytes() != path.read_bytes()):
            raise ValueError(f"{path} is not the old model's, and the new one has another of that name. Move it away.")
        elif not copy.exists():
            _link_or_copy(path, copy)


def _files_of_model(folder: Path) -> set[Path]:
    """Return the files that were written as part of the model in `folder`, with the assets that its graph names."""
    files = {path for pattern in _MODEL_FILE_PATTERNS for path in folder.glob(pattern)}
    with contextlib.suppress(OSError, DecodeError):
        graphs = saved_model.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
        files |= {folder / "assets" / asset.filename for graph in graphs for asset in graph.asset_file_def}
    return files


def _link_or_copy(source: Path, destination: Path) -> None:
    try:
        os.link(source, destination, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, destination, follow_symlinks=False)


def _exchange_at_once(one: Path, other: Path) -> bool:
    """Swap two folders in one step, and return whether this system could."""
    if os.name != "posix":
        return False
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return renameat2 is not None and renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


def _swap(one: Path, other: Path) -> None:
    """Swap two folders. Where that takes several renames, a kill between them leaves the old export hidden."""
    if _exchange_at_once(one, other):
        return
    aside = other.rename(one.with_suffix(".old"))
    try:
        one.rename(other)
    except BaseException:
        aside.rename(other)
        raise
    aside.rename(one)

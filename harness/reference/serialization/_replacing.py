"""Putting a new export in the place of an old one, so that a kill or a full disk leaves one of them whole."""

import contextlib
import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from harness.compat.protos import saved_model

_GRAPHS = ("saved_model.pb", "saved_model.pbtxt")
_OF_ANY_MODEL = (
    *_GRAPHS,
    "fingerprint.pb",
    "keras_metadata.pb",
    "debug/saved_model_debug_info.pb",
    "variables/variables.index",
    "variables/variables.data-*",
)
_AT_CWD, _EXCHANGE = -100, 2


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target` to write in, which then takes its place along with its other files."""
    is_model = any((target / name).is_file() for name in _GRAPHS)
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
    """Every file that is not the old model's own: assets.extra, and whatever else the user keeps there."""
    own = {path for pattern in _OF_ANY_MODEL for path in old.glob(pattern)}
    with contextlib.suppress(OSError, DecodeError):
        graphs = saved_model.SavedModel.FromString((old / _GRAPHS[0]).read_bytes()).meta_graphs
        own |= {old / "assets" / asset.filename for graph in graphs for asset in graph.asset_file_def}
    shutil.copymode(old, new)
    for path in sorted(set(old.rglob("*")) - own):
        copy = new / path.relative_to(old)
        if path.is_dir() and not path.is_symlink():
            copy.mkdir(exist_ok=True)
        elif copy.is_dir() or (copy.exists() and copy.read_bytes() != path.read_bytes()):
            raise ValueError(f"{path} is not the old model's, and the new one has another of that name. Move it away.")
        elif not copy.exists():
            try:
                os.link(path, copy, follow_symlinks=False)
            except OSError:
                shutil.copy2(path, copy, follow_symlinks=False)


def _swap(one: Path, other: Path) -> None:
    """In one step where the system can. Elsewhere, a kill between two renames leaves the old export hidden."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if exchange and exchange(_AT_CWD, bytes(one), _AT_CWD, bytes(other), _EXCHANGE) == 0:
        return
    aside = other.rename(one.with_suffix(".old"))
    try:
        one.rename(other)
    except BaseException:
        aside.rename(other)
        raise
    aside.rename(one)

"""Replacing a model's files inside a folder that must itself stay where it is.

Files are named by their paths from the folder, such as `variables/variables.index`.
"""

import posixpath
from typing import NamedTuple

import tensorflow as tf

from harness.reference.serialization._permissions import make_private_folder

_gfile = tf.io.gfile
ASIDE_SUFFIX = ".old"


class _Move(NamedTuple):
    source: str
    destination: str


def switch_files(staging: str, target: str, old_files: set[str], new_files: set[str]) -> None:
    """Replace `old_files` in `target` by the `new_files` in `staging`.

    The graph is the first file to leave and the last to arrive, so a mix of two models never loads. An error puts the
    old files back. A kill leaves those that had left in a hidden folder.
    """
    aside = make_private_folder(target, ASIDE_SUFFIX)
    moves = _moves(target, aside, sorted(old_files, key=_is_graph, reverse=True))
    moves += _moves(staging, target, sorted(new_files, key=_is_graph))
    begun = []
    try:
        for move in moves:
            begun.append(move)  # First, since Ctrl-C may come right after the rename.
            _gfile.makedirs(posixpath.dirname(move.destination))
            _gfile.rename(move.source, move.destination)
    except BaseException:
        for move in reversed(begun):
            if _gfile.exists(move.destination):
                _gfile.rename(move.destination, move.source, overwrite=True)
        _gfile.rmtree(aside)  # Not in a `finally`: if a file cannot be put back, this is its only copy.
        raise
    _gfile.rmtree(aside)


def _moves(source: str, destination: str, names: list[str]) -> list[_Move]:
    return [_Move(posixpath.join(source, name), posixpath.join(destination, name)) for name in names]


def _is_graph(name: str) -> bool:
    return name == "saved_model.pb"

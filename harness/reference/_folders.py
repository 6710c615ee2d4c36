"""Writing a folder whole or not at all: it is filled under a hidden name, and then renamed."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

_gfile = tf.io.gfile


@contextlib.contextmanager
def removed_on_exit(staging: str) -> Iterator[None]:
    """Enter a block after which the folder `staging` is deleted, unless the block has renamed it."""
    try:
        yield
    finally:
        with contextlib.suppress(tf.errors.OpError):
            _gfile.rmtree(staging)


def rename_folder(source: str, target: str) -> None:
    """Rename a folder with all that it holds. `ram://` renames only the folder's own entry, so its files follow."""
    _gfile.rename(source, target)
    for parent, _, names in list(_gfile.walk(source, topdown=False)):
        new_parent = target + parent.removeprefix(source)
        _gfile.makedirs(new_parent)
        for name in names:
            _gfile.rename(_gfile.join(parent, name), _gfile.join(new_parent, name))
        if parent != source:
            _gfile.remove(parent)

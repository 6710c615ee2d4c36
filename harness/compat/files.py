"""Writing a file whole or not at all, on any file system that TensorFlow knows."""

import os

import tensorflow as tf
from tensorflow.python.lib.io import file_io


def write_atomically(path: str, text: str) -> None:
    """Write `text` to `path`, and make its folder if need be. A reader sees the old file or the new one."""
    tf.io.gfile.makedirs(os.path.dirname(path))  # noqa: PTH120
    file_io.atomic_write_string_to_file(path, text)

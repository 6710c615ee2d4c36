"""The small files that a search keeps beside its checkpoints."""

import os

import tensorflow as tf


def write_text(path: str, text: str) -> None:
    """Write the file whole or not at all, and make its folder if need be."""
    tf.io.gfile.makedirs(os.path.dirname(path))  # noqa: PTH120
    with tf.io.gfile.GFile(f"{path}.tmp", "w") as file:
        file.write(text)
    tf.io.gfile.rename(f"{path}.tmp", path, overwrite=True)

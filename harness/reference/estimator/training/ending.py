"""The empty file by which the chief tells the other tasks that its training has ended, even short of `max_steps`."""

import contextlib
import time
from collections.abc import Iterator

import tensorflow as tf

from harness.reference.estimator._config import RunConfig


@contextlib.contextmanager
def marking_the_end(config: RunConfig) -> Iterator[None]:
    """On a cluster, remove the file for the time of the block, and write it if the block ends well."""
    if not config.cluster_spec:
        yield
        return
    with contextlib.suppress(tf.errors.NotFoundError):
        tf.io.gfile.remove(_path_of_mark(config))
    yield
    with tf.io.gfile.GFile(_path_of_mark(config), "w") as file:
        file.write("")


class EndMark:
    """The file, as seen by a task that starts now."""

    def __init__(self, config: RunConfig) -> None:
        self._path = _path_of_mark(config)
        self._version_at_start = self._version()
        self._last_time_for_a_chief = time.monotonic() + config.session_creation_timeout_secs

    def is_set(self) -> bool:
        """Return whether training has ended.

        A file that was there from the start may be an earlier run's, which the chief is about to remove. So it counts
        only once `session_creation_timeout_secs` have passed.
        """
        version = self._version()
        if version is None:
            self._version_at_start = None
            return False
        return version != self._version_at_start or time.monotonic() > self._last_time_for_a_chief

    def _version(self) -> int | None:
        try:
            return tf.io.gfile.stat(self._path).mtime_nsec
        except tf.errors.NotFoundError:
            return None


def _path_of_mark(config: RunConfig) -> str:
    return tf.io.gfile.join(config.model_dir, "training_ended")

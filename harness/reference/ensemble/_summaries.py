"""Summaries that belong to one subnetwork or ensemble. Each has a folder, so TensorBoard draws them over each other."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

_v1 = tf.compat.v1


class Summary:
    """What builders and ensemblers are given. With no `folder`, it keeps nothing."""

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder
        self.ops: list[tf.Tensor] = []

    def scalar(self, name: str, tensor: Any, family: str | None = None, description: str | None = None) -> Any:
        return self._add(name, family, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tf.reshape(tensor, [])))

    def histogram(
        self, name: str, values: Any, family: str | None = None, buckets: Any = None, description: str | None = None
    ) -> Any:
        def summarize(tag: str) -> tf.Tensor:
            numbers = tf.cast(values, tf.float32)  # A NaN would stop the other candidates' training too.
            return tf.raw_ops.HistogramSummary(tag=tag, values=tf.where(tf.math.is_finite(numbers), numbers, 0.0))

        return self._add(name, family, summarize)

    def image(
        self, name: str, tensor: Any, max_outputs: int = 3, family: str | None = None, description: str | None = None
    ) -> Any:
        return self._add(
            name, family, lambda tag: tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)
        )

    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
        encoding: str | None = None,
        description: str | None = None,
    ) -> Any:
        rate = tf.cast(sample_rate, tf.float32)
        return self._add(
            name,
            family,
            lambda tag: tf.raw_ops.AudioSummaryV2(tag=tag, tensor=tensor, sample_rate=rate, max_outputs=max_outputs),
        )

    @contextlib.contextmanager
    def current_scope(self) -> Iterator[None]:
        """Takes the summaries that `tf.compat.v1.summary` makes meanwhile."""
        with taking_summaries() as taken:
            yield
        self.ops += taken if self.folder else []

    def _add(self, name: str, family: str | None, make: Any) -> Any:
        if self.folder is None:
            return None
        self.ops.append(make(f"{family}/{name}" if family else name))
        return self.ops[-1]


@contextlib.contextmanager
def taking_summaries() -> Iterator[list[tf.Tensor]]:
    """Keeps new summaries out of the graph's own, and lists them on leaving."""
    collection = _v1.get_collection_ref(_v1.GraphKeys.SUMMARIES)
    count, taken = len(collection), list[tf.Tensor]()
    try:
        yield taken
    finally:
        taken += collection[count:]
        del collection[count:]


class SummaryWriter(tf.compat.v1.train.SessionRunHook):
    """Writes at the first step, and then every `pace` steps."""

    def __init__(self, summaries: Sequence[Summary], pace: int) -> None:
        self._merged = {each.folder: _v1.summary.merge(each.ops, collections=[]) for each in summaries if each.ops}
        self._pace, self._runs = pace, 0

    def begin(self) -> None:
        self._step = _v1.train.get_global_step()
        self._writers = {folder: _v1.summary.FileWriter(folder) for folder in self._merged}

    def after_create_session(self, session: tf.compat.v1.Session, coord: Any) -> None:
        self._start = session.run(self._step)

    def before_run(self, run_context: Any) -> Any:
        return None if self._runs % self._pace else _v1.train.SessionRunArgs(self._merged)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self._runs += 1
        for folder, serialized in (run_values.results or {}).items():
            summary = _v1.Summary.FromString(serialized)
            for value in summary.value:
                value.tag = re.sub(r"^adanet/iteration_\d+/[^/]+/", "", value.tag)
            self._writers[folder].add_summary(summary, self._start + self._runs)

    def end(self, session: tf.compat.v1.Session) -> None:
        for writer in self._writers.values():
            writer.close()

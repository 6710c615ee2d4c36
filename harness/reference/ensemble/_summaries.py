"""Summaries that belong to one subnetwork or ensemble. Each has a folder, so TensorBoard draws them over each other."""

import contextlib
from collections.abc import Callable, Iterator

import tensorflow as tf

from harness.compat.summary_writers import taking_tf2_summaries
from harness.compat.types import TensorLike
from harness.reference.ensemble._summary_tags import Retagging, number_from_rivals

_v1 = tf.compat.v1


class Summary:
    """The summaries of one subnetwork or ensemble, which its builder or ensembler adds to.

    Each method takes a `name`, and a `family` to put before it where TF 2 behaviour is off. It returns the summary op,
    or None if summaries are not kept. `description`, `buckets` and `encoding` have no effect.

    Args:
        folder: Where the summaries will be written. With none, they are not kept.

    Attributes:
        ops: The summary ops so far.
        retaggings: For each of them, what to leave out of its tags.
    """

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder
        self.ops: list[tf.Tensor] = []
        self.retaggings: list[Retagging] = []
        self._entered_scopes: list[str] = []

    def scalar(
        self, name: str, tensor: TensorLike, family: str | None = None, description: str | None = None
    ) -> tf.Tensor | None:
        """Add a summary of `tensor`, which holds one number."""
        return self._add(name, family, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tf.reshape(tensor, [])))

    def histogram(
        self,
        name: str,
        values: TensorLike,
        family: str | None = None,
        buckets: int | None = None,
        description: str | None = None,
    ) -> tf.Tensor | None:
        """Add a histogram of `values`, in which one that is not finite counts as 0."""

        def summarize(tag: str) -> tf.Tensor:
            numbers = tf.cast(values, tf.float32)  # A NaN would stop the other candidates' training too.
            return tf.raw_ops.HistogramSummary(tag=tag, values=tf.where(tf.math.is_finite(numbers), numbers, 0.0))

        return self._add(name, family, summarize)

    def image(
        self,
        name: str,
        tensor: TensorLike,
        max_outputs: int = 3,
        family: str | None = None,
        description: str | None = None,
    ) -> tf.Tensor | None:
        """Add the first `max_outputs` images of `tensor`, whose axes are batch, height, width and channels."""
        return self._add(
            name, family, lambda tag: tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)
        )

    def audio(
        self,
        name: str,
        tensor: TensorLike,
        sample_rate: TensorLike,
        max_outputs: int = 3,
        family: str | None = None,
        encoding: str | None = None,
        description: str | None = None,
    ) -> tf.Tensor | None:
        """Add the first `max_outputs` clips of `tensor`, which has `sample_rate` frames to a second."""
        rate = tf.cast(sample_rate, tf.float32)
        return self._add(
            name,
            family,
            lambda tag: tf.raw_ops.AudioSummaryV2(tag=tag, tensor=tensor, sample_rate=rate, max_outputs=max_outputs),
        )

    @contextlib.contextmanager
    def current_scope(self) -> Iterator[None]:
        """Take the summaries that `tf.compat.v1.summary` makes meanwhile. Tags start below the present name scope."""
        name_scope = _v1.get_default_graph().get_name_scope()
        self._entered_scopes.append(name_scope)
        try:
            with taking_summaries() as taken:
                yield
        finally:
            self._entered_scopes.pop()
        self._keep(taken, name_scope)

    @contextlib.contextmanager
    def _user_scope(self) -> Iterator[None]:
        """Do as `current_scope` does, and take the summaries of TF 2's `tf.summary` as well."""
        if self.folder is None:
            with self.current_scope():
                yield
            return
        with self.current_scope(), taking_tf2_summaries(self.folder) as taken:
            yield
        self._keep(taken, _v1.get_default_graph().get_name_scope())

    def _keep(self, ops: list[tf.Tensor], name_scope: str) -> None:
        if self.folder:
            self.ops += ops
            own_names = {summary.op.name for summary in self.ops}
            self.retaggings += [Retagging(name_scope, number_from_rivals(summary.op, own_names)) for summary in ops]

    def _add(self, name: str, family: str | None, make: Callable[[str], tf.Tensor]) -> tf.Tensor | None:
        if self.folder is None:
            return None
        name_scope = _v1.get_default_graph().get_name_scope()
        parts = (family, name_scope, family, name.removeprefix("/"))  # As tf.compat.v1.summary joins them.
        op = make("/".join(part for part in parts if part))
        self._keep([op], self._entered_scopes[-1] if self._entered_scopes else name_scope)
        return op


@contextlib.contextmanager
def taking_summaries() -> Iterator[list[tf.Tensor]]:
    """Keep new summaries out of the graph's own. The list that this yields holds them once it is left."""
    collection = _v1.get_collection_ref(_v1.GraphKeys.SUMMARIES)
    size_at_start = len(collection)
    taken: list[tf.Tensor] = []
    try:
        yield taken
    finally:
        taken += collection[size_at_start:]
        del collection[size_at_start:]

"""`tf.summary.scalar` and its kin. TensorFlow leaves them to TensorBoard, and from 2.22 on no longer installs it.

Each writes the tensor and the plugin's name that TensorBoard's dashboards read.
"""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator

import tensorflow as tf

from harness.compat.summary_namespaces import replace_summary_functions
from harness.compat.types import TensorLike

_summary = tf.compat.v2.summary
_HAS_TENSORBOARD = importlib.util.find_spec("tensorboard") is not None
_DEFAULT_BUCKETS = 30
_WAV_ENCODING = b"\x10\x0b"  # The audio plugin's own proto, with `encoding: WAV`.


def scalar(name: str, data: TensorLike, step: TensorLike | None = None, description: str | None = None) -> tf.Tensor:
    """Write one number with the default writer, and return whether it was written."""

    def number() -> tf.Tensor:
        tf.debugging.assert_scalar(data)
        return tf.cast(data, tf.float32)

    return _write("scalars", name, number, step, description)


def text(name: str, data: TensorLike, step: TensorLike | None = None, description: str | None = None) -> tf.Tensor:
    """Write a tensor of Markdown strings, and return whether it was written."""
    return _write("text", name, lambda: tf.convert_to_tensor(data, tf.string), step, description)


def histogram(
    name: str,
    data: TensorLike,
    step: TensorLike | None = None,
    buckets: int | None = None,
    description: str | None = None,
) -> tf.Tensor:
    """Write how many of the values fall in each of `buckets` equal ranges, and return whether it was written."""
    count = _DEFAULT_BUCKETS if buckets is None else buckets
    return _write("histograms", name, lambda: _bucket_rows(data, count), step, description)


def image(
    name: str, data: TensorLike, step: TensorLike | None = None, max_outputs: int = 3, description: str | None = None
) -> tf.Tensor:
    """Write the first images of a [count, height, width, channels] tensor, and return whether they were written."""

    def size_and_files() -> tf.Tensor:
        images = tf.image.convert_image_dtype(tf.ensure_shape(data, [None] * 4), tf.uint8, saturate=True)
        width_and_height = tf.as_string([tf.shape(images)[2], tf.shape(images)[1]])
        files = tf.map_fn(tf.io.encode_png, images[:max_outputs], fn_output_signature=tf.string)
        return tf.concat([width_and_height, files], axis=0)

    return _write("images", name, size_and_files, step, description)


def audio(
    name: str,
    data: TensorLike,
    sample_rate: TensorLike,
    step: TensorLike | None = None,
    max_outputs: int = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> tf.Tensor:
    """Write the first clips of a [count, frames, channels] tensor, and return whether they were written."""
    if encoding not in (None, "wav"):
        raise ValueError(f"The encoding is {encoding!r}. Audio summaries have only 'wav'.")

    def files_and_labels() -> tf.Tensor:
        clips = tf.ensure_shape(data, [None] * 3)[:max_outputs]
        files = tf.map_fn(lambda clip: tf.audio.encode_wav(clip, sample_rate), clips, fn_output_signature=tf.string)
        return tf.stack([files, tf.fill(tf.shape(files), "")], axis=1)

    return _write("audio", name, files_and_labels, step, description, _WAV_ENCODING)


def stand_in_for_tensorboard() -> Callable[[], None]:
    """Put these functions in `tf.summary` if TensorBoard is absent, and return a function that undoes it."""
    if _HAS_TENSORBOARD:
        return lambda: None
    functions = (scalar, text, histogram, image, audio)
    return replace_summary_functions({function.__name__: function for function in functions})


@contextlib.contextmanager
def standing_in_for_tensorboard() -> Iterator[None]:
    """Have `tf.summary` work in this block, with or without TensorBoard."""
    undo = stand_in_for_tensorboard()
    try:
        yield
    finally:
        undo()


def _write(
    plugin: str,
    name: str,
    make_tensor: Callable[[], tf.Tensor],
    step: TensorLike | None,
    description: str | None,
    plugin_content: bytes = b"",
) -> tf.Tensor:
    """Write a summary. With no writer, or at a step that is not recorded, its tensor is not even computed."""
    metadata = tf.compat.v1.SummaryMetadata(
        summary_description=description, plugin_data={"plugin_name": plugin, "content": plugin_content}
    )
    with _summary.experimental.summary_scope(name, f"{plugin}_summary") as (tag, _):
        return _summary.write(tag, make_tensor, step, metadata)


def _bucket_rows(data: TensorLike, count: int) -> tf.Tensor:
    """Return a row of (left edge, right edge, number of values) for each bucket. Equal values all go in the last."""
    values = tf.cast(tf.reshape(data, [-1]), tf.float64)
    is_empty = tf.equal(tf.size(values), 0)
    zero = tf.constant(0, tf.float64)
    low = tf.where(is_empty, zero, tf.reduce_min(values))
    high = tf.where(is_empty, zero, tf.reduce_max(values))
    width = (high - low) / tf.cast(count, tf.float64)
    last = tf.cast(count - 1, tf.float64)
    positions = tf.where(width > 0, tf.minimum(tf.floor((values - low) / width), last), last)
    sizes = tf.math.unsorted_segment_sum(tf.ones_like(values), tf.cast(positions, tf.int32), count)
    edges = tf.linspace(low, high, count + 1)
    return tf.stack([edges[:-1], edges[1:], sizes], axis=1)

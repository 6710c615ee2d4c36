"""Event files, which TensorBoard, early stopping and BestExporter read."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from harness.compat.types import PathLike

Summary = tf.compat.v1.Summary


def writer_for(folder: str) -> tf.compat.v1.summary.FileWriter:
    """Return the folder's one writer, which users' hooks share."""
    return tf.compat.v1.summary.FileWriterCache.get(folder)


def write_metrics(folder: str, metrics: Mapping[str, object], step: int) -> None:
    """Add one event to the folder's file, with each metric that is a number, an array, text or a summary."""
    summary = Summary()
    for name, metric in metrics.items():
        summary.value.extend(_summary_values(str(name), metric))
    writer = writer_for(folder)
    writer.add_summary(summary, step)
    writer.flush()


def read_metrics(pattern: str) -> dict[int, dict[str, float]]:
    """Return the numbers in the event files that match, by step and then by name, in the order of the steps."""
    metrics_by_step: dict[int, dict[str, float]] = defaultdict(dict)
    for event in _read_events(pattern):
        for value in event.summary.value:
            if value.HasField("simple_value"):
                metrics_by_step[event.step][value.tag] = value.simple_value
    return dict(sorted(metrics_by_step.items()))


def read_folder_metrics(folder: PathLike) -> dict[int, dict[str, float]]:
    """Return the numbers in all of a folder's event files, as `read_metrics` does."""
    return read_metrics(tf.io.gfile.join(os.fsdecode(folder), "events.out.tfevents.*"))


def _read_events(pattern: str) -> Iterator[tf.compat.v1.Event]:
    with contextlib.suppress(tf.errors.NotFoundError):
        for path in sorted(tf.io.gfile.glob(pattern)):
            with contextlib.suppress(tf.errors.DataLossError):  # The last record of a run that was killed.
                yield from tf.compat.v1.train.summary_iterator(path)


def _summary_values(tag: str, metric: object) -> list[tf.compat.v1.Summary.Value]:
    if isinstance(metric, bytes):  # A serialized summary, or just text.
        with contextlib.suppress(DecodeError):
            values = list(Summary.FromString(metric).value)
            for index, value in enumerate(values):
                value.tag = f"{tag}/{index}"
            return values
    if isinstance(metric, int | float | np.integer | np.floating):
        return [Summary.Value(tag=tag, simple_value=float(metric))]
    if isinstance(metric, np.ndarray | str):
        return [Summary.Value(tag=tag, tensor=tf.make_tensor_proto(metric))]
    return []

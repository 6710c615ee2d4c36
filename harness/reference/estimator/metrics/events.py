"""Event files, which TensorBoard, early stopping and BestExporter read."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

Summary = tf.compat.v1.Summary


def writer_for(folder: str) -> tf.compat.v1.summary.FileWriter:
    """The folder's one writer, which users' hooks share."""
    return tf.compat.v1.summary.FileWriterCache.get(folder)


def write_metrics(folder: str, metrics: Mapping[Any, Any], step: int) -> None:
    summary = Summary(value=[value for tag, metric in metrics.items() for value in _values(str(tag), metric)])
    writer = writer_for(folder)
    writer.add_summary(summary, step)
    writer.flush()


def _values(tag: str, metric: Any) -> list[Any]:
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


def read_metrics(pattern: str) -> dict[int, dict[str, float]]:
    """The numbers in the event files that match, in the order of their steps."""
    by_step: dict[int, dict[str, float]] = defaultdict(dict)
    with contextlib.suppress(tf.errors.NotFoundError):
        for path in sorted(tf.io.gfile.glob(pattern)):
            with contextlib.suppress(tf.errors.DataLossError):  # The last record of a run that was killed.
                for event in tf.compat.v1.train.summary_iterator(path):
                    for value in event.summary.value:
                        if value.HasField("simple_value"):
                            by_step[event.step][value.tag] = value.simple_value
    return dict(sorted(by_step.items()))

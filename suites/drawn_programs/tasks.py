"""A head with drawn arguments, and labels and weights that suit it."""

from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from .drawing import Call

WORDS = ["ant", "bee", "cat", "dog"]


@dataclass
class Task:
    head: Call
    width: int
    labels: object
    features: dict = field(default_factory=dict)

    def label_tensors(self):
        return tf.nest.map_structure(_tensor, self.labels)


@dataclass
class SparseLabels:
    """Which classes each example has, and the id or the word of each class."""

    is_present: np.ndarray
    classes: np.ndarray


def _tensor(labels):
    if isinstance(labels, SparseLabels):
        indices = np.argwhere(labels.is_present)
        return tf.SparseTensor(indices, labels.classes[indices[:, -1]], labels.is_present.shape)
    return tf.constant(labels)


def absolute_error(labels, logits):
    return tf.abs(tf.cast(labels, tf.float32) - logits)


def scaled_distance(labels, logits, features):
    return features["scale"] * tf.reduce_sum(tf.square(tf.cast(labels, tf.float32) - logits), -1, keepdims=True)


def plus_one(weights):
    return weights + 1


def doubled(logits):
    return 2 * logits


def regression(draw, batch):
    width = draw.one_of(1, 1, 2, 3)
    kind, options, labels = draw.one_of(
        ("RegressionHead", {"loss_fn": [absolute_error], "inverse_link_fn": [doubled]}, (-2, 2)),
        ("PoissonRegressionHead", {"compute_full_loss": [False, True]}, (0, 4)),
    )
    head = Call(f"estimator.{kind}", label_dimension=width, **draw.some_of(**options))
    return Task(head, width, draw.floats((*batch, width), *labels))


def logistic_regression(draw, batch):
    return Task(Call("estimator.LogisticRegressionHead"), 1, draw.floats((*batch, 1), 0, 1))


def binary(draw, batch):
    options = draw.some_of(
        thresholds=[[0.5], [0.25, 0.7]], label_vocabulary=[WORDS[:2]], loss_fn=[absolute_error, scaled_distance]
    )
    classes = options.get("label_vocabulary") or draw.one_of([0, 1], np.float32([0, 1]))
    return Task(Call("estimator.BinaryClassHead", **options), 1, draw.array((*batch, 1), classes))


def multi_class(draw, batch):
    width = draw.one_of(3, 4)
    options = draw.some_of(label_vocabulary=[WORDS[:width]], loss_fn=[None, scaled_distance])
    labels = draw.array((*batch, 1), options.get("label_vocabulary") or range(width))
    return Task(Call("estimator.MultiClassHead", n_classes=width, **options), width, labels)


def multi_label(draw, batch):
    width = draw.one_of(2, 3)
    options = draw.some_of(thresholds=[[0.4], [0.3, 0.6]], label_vocabulary=[WORDS[:width]], loss_fn=[scaled_distance])
    classes = options.get("label_vocabulary") or list(range(width))
    options |= draw.some_of(classes_for_class_based_metrics=[[0], classes[-1:]])
    labels = draw.array((*batch, width), [0, 1])
    if "label_vocabulary" in options or draw.chance():
        labels = SparseLabels(labels, np.array(classes))
    return Task(Call("estimator.MultiLabelHead", n_classes=width, **options), width, labels)


SINGLE_TASKS = [regression, binary, multi_class, multi_label, logistic_regression]


def single_task(draw, batch, kind, **fixed):
    """A task of that kind, with the arguments that every head takes. `batch` is the shape before the last axis."""
    task = kind(draw, batch)
    weight = f"{fixed.get('name', 'the')}_weight"
    weight_columns = [weight, Call("columns.numeric_column", weight, normalizer_fn=plus_one)]
    task.head.keywords |= draw.some_of(weight_column=weight_columns, loss_reduction=["sum"], name=["task"]) | fixed
    task.features["scale"] = np.full((*batch, 1), 0.5, np.float32)
    if "weight_column" in task.head.keywords:
        task.features[weight] = draw.array(draw.one_of(batch, (*batch, 1)), [0, 0.5, 1, 2, 3], np.float32)
    if kind is not multi_label and task.labels.shape[-1] == 1 and draw.chance():
        task.labels = task.labels[..., 0]
    return task


def multi_task(draw, batch):
    reduction = draw.one_of("sum", "sum_over_batch_size")
    names = draw.one_of(["b", "a"], ["a", "c", "b"])
    tasks = [single_task(draw, batch, draw.choice(SINGLE_TASKS), name=name, loss_reduction=reduction) for name in names]
    options = draw.some_of(head_weights=[[0.5, 2.0, 1.5][: len(names)]])
    return Task(
        Call("estimator.MultiHead", [task.head for task in tasks], **options),
        sum(task.width for task in tasks),
        {name: task.labels for name, task in zip(names, tasks, strict=True)},
        {name: value for task in tasks for name, value in task.features.items()},
    )

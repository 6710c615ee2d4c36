"""The classes of a classifier: their names, their ids, and the predictions and signatures that list them.

Java and Go clients fetch an export's tensors by name, so the ops here get the names that Estimator gave them. Where it
gave none, the name follows from the op's type and its order.
"""

from collections.abc import Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.reference.estimator.export import ClassificationOutput, ExportOutput, PredictOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Predictions

Vocabulary: TypeAlias = Sequence[str] | None
"""The name of each class, or None if the labels are the classes' ids."""


def check_vocabulary(vocabulary: Vocabulary, count: int) -> None:
    """Raise ValueError unless the vocabulary, if there is one, names `count` classes."""
    if vocabulary is None:
        return
    are_distinct = isinstance(vocabulary, list | tuple) and len(set(vocabulary)) == len(vocabulary)
    if not are_distinct or tf.get_static_value(count) not in (None, len(vocabulary)):
        raise ValueError(f"label_vocabulary is {vocabulary!r}. Give a list of {count} different names.")


def class_ids_of(labels: tf.Tensor, count: int, vocabulary: Vocabulary) -> tf.Tensor:
    """Return the id of each label's class."""
    if (labels.dtype == tf.string) != (vocabulary is not None):
        raise ValueError(f"The labels are {labels.dtype.name}. Give strings with a label_vocabulary, or else ids.")
    if vocabulary is not None:
        pairs = tf.lookup.KeyValueTensorInitializer(list(vocabulary), tf.range(len(vocabulary), dtype=tf.int64))
        labels = tf.lookup.StaticHashTable(pairs, default_value=-1).lookup(labels)
    if labels.dtype == tf.bool:
        labels = tf.cast(labels, tf.int64)
    return checks.checked_label_range(labels, count)


def chosen_classes(class_logits: tf.Tensor, vocabulary: Vocabulary) -> Predictions:
    """Return the probabilities and the most likely class, from logits that have a column for each class."""
    last_axis = tf.constant(-1)
    ids = tf.expand_dims(tf.argmax(class_logits, last_axis, name="class_ids"), last_axis)
    if vocabulary:  # A table would give the same, and need initializing.
        names = tf.gather(list(vocabulary), ids, name="hash_table_Lookup/LookupTableFindV2")
    else:
        names = tf.strings.as_string(ids, name="str_classes")
    return {"probabilities": tf.nn.softmax(class_logits, name="probabilities"), "class_ids": ids, "classes": names}


def listed_classes(logits: tf.Tensor, count: int, vocabulary: Vocabulary) -> Predictions:
    """Return the predictions that list the ids and the names of all the classes."""
    return {"all_class_ids": all_class_ids(logits, count), "all_classes": all_classes(logits, count, vocabulary)}


def all_class_ids(logits: tf.Tensor, n_classes: int) -> tf.Tensor:
    """Return the ids of all the classes, once for each example."""
    return _once_for_each_example(tf.range(n_classes), logits)


def all_classes(logits: tf.Tensor, n_classes: int, label_vocabulary: Vocabulary = None) -> tf.Tensor:
    """Return the names of all the classes, once for each example."""
    if label_vocabulary:
        return _once_for_each_example(tf.constant(list(label_vocabulary)), logits)
    return _once_for_each_example(tf.strings.as_string(tf.range(n_classes)), logits)


def classification_output(
    scores: tf.Tensor, n_classes: int, label_vocabulary: Vocabulary = None
) -> ClassificationOutput:
    """Return the output that serves each class's score beside its name."""
    return ClassificationOutput(scores, all_classes(scores, n_classes, label_vocabulary))


def classifier_outputs(predictions: Predictions, count: int, vocabulary: Vocabulary) -> dict[str, ExportOutput]:
    """Return the outputs that every classifier serves, by signature name."""
    classification = classification_output(predictions["probabilities"], count, vocabulary)
    return {DEFAULT_SIGNATURE: classification, "classification": classification, "predict": PredictOutput(predictions)}


def _once_for_each_example(row: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    return tf.tile(tf.expand_dims(row, 0), [tf.shape(batch)[0], 1])

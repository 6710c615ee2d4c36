"""The classes of a classifier: their names, their ids, and the predictions that list them."""

from collections.abc import Sequence

import tensorflow as tf

from harness.reference.estimator.heads import checks


class ClassLabels:
    """A count of classes, whose labels are their ids, or the names in a vocabulary."""

    def __init__(self, count: int, vocabulary: Sequence[str] | None) -> None:
        if vocabulary is not None:
            is_valid = isinstance(vocabulary, list | tuple) and len(set(vocabulary)) == len(vocabulary) == count
            if not is_valid:
                raise ValueError(f"label_vocabulary is {vocabulary!r}. Give a list of {count} different names.")
        self._count = count
        self._vocabulary = vocabulary

    def ids_of(self, labels: tf.Tensor) -> tf.Tensor:
        """Return the id of each label's class."""
        if (labels.dtype == tf.string) != (self._vocabulary is not None):
            raise ValueError(f"The labels are {labels.dtype.name}. Give strings with a label_vocabulary, or else ids.")
        if self._vocabulary is not None:
            pairs = tf.lookup.KeyValueTensorInitializer(list(self._vocabulary), tf.range(self._count, dtype=tf.int64))
            labels = tf.lookup.StaticHashTable(pairs, default_value=-1).lookup(labels)
        if labels.dtype == tf.bool:
            labels = tf.cast(labels, tf.int64)
        return checks.checked_label_range(labels, self._count)

    def predictions(self, class_logits: tf.Tensor) -> dict[str, tf.Tensor]:
        """Return the probabilities and the classes, from logits that have a column for each class."""
        ids = list(range(self._count))
        names = list(self._vocabulary or map(str, ids))
        chosen_ids = most_likely_class(class_logits)
        once_for_each_example = tf.stack([tf.shape(class_logits)[0], 1])
        return {
            "probabilities": tf.nn.softmax(class_logits, name="probabilities"),
            "class_ids": chosen_ids,
            "classes": tf.gather(names, chosen_ids),
            "all_class_ids": tf.tile([ids], once_for_each_example),
            "all_classes": tf.tile([names], once_for_each_example),
        }


def most_likely_class(class_logits: tf.Tensor) -> tf.Tensor:
    """Return the id of the highest logit, with a last axis of 1."""
    last_axis = tf.constant(-1)
    return tf.expand_dims(tf.argmax(class_logits, last_axis), last_axis)

"""The classes of a classifier: their names, their ids, and the predictions that list them."""

from collections.abc import Sequence

import tensorflow as tf

from harness.reference.estimator.heads import shapes


class Classes:
    def __init__(self, count: int, vocabulary: Sequence[str] | None) -> None:
        if vocabulary is not None and not (
            isinstance(vocabulary, list | tuple) and len(set(vocabulary)) == len(vocabulary) == count
        ):
            raise ValueError(f"label_vocabulary is {vocabulary!r}. Give a list of {count} different names.")
        self._count, self._vocabulary = count, vocabulary

    def ids_of(self, labels: tf.Tensor) -> tf.Tensor:
        if (labels.dtype == tf.string) != (self._vocabulary is not None):
            raise ValueError(f"The labels are {labels.dtype.name}. Give strings with a label_vocabulary, or else ids.")
        if self._vocabulary is not None:
            pairs = tf.lookup.KeyValueTensorInitializer(list(self._vocabulary), tf.range(self._count, dtype=tf.int64))
            labels = tf.lookup.StaticHashTable(pairs, default_value=-1).lookup(labels)
        return shapes.within_classes(tf.cast(labels, tf.int64) if labels.dtype == tf.bool else labels, self._count)

    def predictions(self, class_logits: tf.Tensor) -> dict[str, tf.Tensor]:
        """From logits that have a column for each class."""
        ids = list(range(self._count))
        names = list(self._vocabulary or map(str, ids))
        chosen, rows = most_likely(class_logits), tf.stack([tf.shape(class_logits)[0], 1])
        return {
            "probabilities": tf.nn.softmax(class_logits, name="probabilities"),
            "class_ids": chosen,
            "classes": tf.gather(names, chosen),
            "all_class_ids": tf.tile([ids], rows),
            "all_classes": tf.tile([names], rows),
        }


def most_likely(class_logits: tf.Tensor) -> tf.Tensor:
    last = tf.constant(-1)
    return tf.expand_dims(tf.argmax(class_logits, last), last)

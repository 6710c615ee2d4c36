"""Classes and their scores, from serialized examples."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.base import ExportOutput, is_float_tensor, serialized_examples


class ClassificationOutput(ExportOutput):
    def __init__(self, scores: tf.Tensor | None = None, classes: tf.Tensor | None = None) -> None:
        if scores is None and classes is None:
            raise ValueError("A ClassificationOutput has nothing in it. Give scores, classes or both.")
        if scores is not None and not is_float_tensor(scores):
            raise ValueError(f"`scores` is {scores!r}. Cast it to a float tensor.")
        if classes is not None and not (isinstance(classes, tf.Tensor) and classes.dtype == tf.string):
            raise ValueError(f"`classes` is {classes!r}. Make it a string tensor, with tf.strings.as_string.")
        self._scores, self._classes = scores, classes

    @property
    def scores(self) -> tf.Tensor | None:
        return self._scores

    @property
    def classes(self) -> tf.Tensor | None:
        return self._classes

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        examples = serialized_examples(receiver_tensors)
        return tf.compat.v1.saved_model.classification_signature_def(examples, self.classes, self.scores)

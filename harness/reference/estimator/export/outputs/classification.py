"""Classes and their scores, from serialized examples."""

from collections.abc import Mapping

import tensorflow as tf

from harness.compat.types import AnyTensor
from harness.reference.estimator.export.outputs.base import (
    ExportOutput,
    SignatureDef,
    is_float_tensor,
    serialized_examples,
)


class ClassificationOutput(ExportOutput):
    """The outputs for TF Serving's Classify call, whose one input is serialized `tf.Example`s.

    Args:
        scores: A float tensor with a score for each example and class.
        classes: A string tensor with the name of the class that each score is for.

    Raises:
        ValueError: Neither is given, or one has the wrong dtype.
    """

    def __init__(self, scores: tf.Tensor | None = None, classes: tf.Tensor | None = None) -> None:
        if scores is None and classes is None:
            raise ValueError("A ClassificationOutput has nothing in it. Give scores, classes or both.")
        if scores is not None and not is_float_tensor(scores):
            raise ValueError(f"`scores` is {scores!r}. Cast it to a float tensor.")
        if classes is not None and not (isinstance(classes, tf.Tensor) and classes.dtype == tf.string):
            raise ValueError(f"`classes` is {classes!r}. Make it a string tensor, with tf.strings.as_string.")
        self._scores = scores
        self._classes = classes

    @property
    def scores(self) -> tf.Tensor | None:
        """The scores, if there are any."""
        return self._scores

    @property
    def classes(self) -> tf.Tensor | None:
        """The names of the classes, if there are any."""
        return self._classes

    def as_signature_def(self, receiver_tensors: Mapping[str, AnyTensor]) -> SignatureDef:
        examples = serialized_examples(receiver_tensors)
        return tf.compat.v1.saved_model.classification_signature_def(examples, self.classes, self.scores)

"""The head that picks one of three or more classes."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.by_mode import DEFAULT_KEY
from harness.reference.estimator.export.outputs.classification import ClassificationOutput
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.heads.classes import Classes, most_likely
from harness.reference.estimator.heads.single import BY_BATCH_SIZE, Batch, SingleHead
from harness.reference.estimator.metrics.streaming import Mean


class MultiClassHead(SingleHead):
    """Softmax cross-entropy, unless there is a `loss_fn`."""

    def __init__(
        self,
        n_classes: int,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = BY_BATCH_SIZE,
        loss_fn: Callable[..., tf.Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if n_classes is None or n_classes < 3:
            raise ValueError(f"n_classes is {n_classes}. Give 3 or more, or use BinaryClassHead.")
        super().__init__(n_classes, 1, weight_column, loss_reduction, loss_fn, name)
        self._classes = Classes(n_classes, label_vocabulary)

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": logits, **self._classes.predictions(logits)}

    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        if labels.dtype.is_floating:
            raise ValueError(f"The labels are {labels.dtype.name}. Cast the class ids to integers.")
        return self._classes.ids_of(labels)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(tf.squeeze(labels, -1), tf.int64)
        return tf.expand_dims(tf.nn.sparse_softmax_cross_entropy_with_logits(ids, logits), -1)

    def _metrics(self) -> dict[str, Any]:
        return {"accuracy": Mean()}

    def _observations(self, batch: Batch) -> dict[str, tuple[Any, ...]]:
        return {"accuracy": (tf.equal(most_likely(batch.logits), tf.cast(batch.labels, tf.int64)), batch.weights)}

    def _export_outputs(self, features: Any, logits: Any, predictions: dict[Any, tf.Tensor]) -> dict[str, Any]:
        classification = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {DEFAULT_KEY: classification, "classification": classification, "predict": PredictOutput(predictions)}

"""The head that picks one of two classes, from one logit."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.reference.estimator.export.outputs.by_mode import DEFAULT_KEY
from harness.reference.estimator.export.outputs.classification import ClassificationOutput
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.export.outputs.regression import RegressionOutput
from harness.reference.estimator.heads.classes import Classes
from harness.reference.estimator.heads.single import BY_BATCH_SIZE, Batch, SingleHead
from harness.reference.estimator.metrics.streaming import Auc, MajorityShare, Mean


class BinaryClassHead(SingleHead):
    """Sigmoid cross-entropy, unless there is a `loss_fn`. Each of `thresholds` adds accuracy, precision and recall."""

    def __init__(
        self,
        weight_column: Any = None,
        thresholds: Sequence[float] | None = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = BY_BATCH_SIZE,
        loss_fn: Callable[..., tf.Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if not all(0 < threshold < 1 for threshold in thresholds or ()):
            raise ValueError(f"thresholds is {thresholds}. Give probabilities between 0 and 1.")
        super().__init__(1, 1, weight_column, loss_reduction, loss_fn, name)
        self._thresholds = {f"/positive_threshold_{threshold:g}": threshold for threshold in thresholds or ()}
        self._classes = Classes(2, label_vocabulary)

    def _predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        by_class = self._classes.predictions(tf.concat([tf.zeros_like(logits), logits], axis=-1))
        return {"logits": logits, "logistic": tf.sigmoid(logits, name="logistic"), **by_class}

    def _numeric_labels(self, labels: tf.Tensor) -> tf.Tensor:
        return tf.cast(self._classes.ids_of(labels), tf.float32)

    def _losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)

    def _metrics(self) -> dict[str, Any]:
        rates = [name + suffix for suffix in ("", *self._thresholds) for name in ("accuracy", "precision", "recall")]
        means = {name: Mean() for name in (*rates, "prediction/mean", "label/mean")}
        return {**means, "accuracy_baseline": MajorityShare(), "auc": Auc("ROC"), "auc_precision_recall": Auc("PR")}

    def _observations(self, batch: Batch) -> dict[str, tuple[Any, ...]]:
        labels, weights, logistic = batch.labels, batch.weights, tf.sigmoid(batch.logits)
        observations: dict[str, tuple[Any, ...]] = {
            "prediction/mean": (logistic, weights),
            **dict.fromkeys(("label/mean", "accuracy_baseline"), (labels, weights)),
            **dict.fromkeys(("auc", "auc_precision_recall"), (labels, logistic, weights)),
        }
        decisions = {"": batch.logits > 0, **{suffix: logistic > level for suffix, level in self._thresholds.items()}}
        positive = tf.cast(labels > 0, tf.float32)
        for suffix, decision in decisions.items():
            chosen = tf.cast(decision, tf.float32)
            observations[f"accuracy{suffix}"] = (tf.equal(chosen, labels), weights)
            observations[f"precision{suffix}"] = (positive, weights * chosen)
            observations[f"recall{suffix}"] = (chosen, weights * positive)
        return observations

    def _export_outputs(self, features: Any, logits: Any, predictions: dict[Any, tf.Tensor]) -> dict[str, Any]:
        classification = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {
            DEFAULT_KEY: classification,
            "classification": classification,
            "regression": RegressionOutput(predictions["logistic"]),
            "predict": PredictOutput(predictions),
        }

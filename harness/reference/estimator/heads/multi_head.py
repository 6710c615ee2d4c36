"""Several tasks at once. Logits, labels and predictions go by the name of each head."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_KEY
from harness.reference.estimator.export.outputs.predict import PredictOutput
from harness.reference.estimator.heads import shapes
from harness.reference.estimator.heads.base import Head, Losses, total
from harness.reference.estimator.metrics.streaming import Mean


class MultiHead(Head):
    """The loss is the weighted sum of the heads'. One tensor of logits is split among them in order."""

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        self._heads = {head.name: head for head in heads or () if head.name is not None}
        if not heads or len(self._heads) != len(heads):
            raise ValueError("A MultiHead needs heads, each with a name of its own. Pass name= to each.")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError(f"There are {len(heads)} heads and {len(head_weights)} head_weights. Give one for each.")
        self._weights = dict(zip(self._heads, head_weights or [1.0] * len(heads), strict=True))

    @property
    def name(self) -> str:
        return "_".join(self._heads)

    @property
    def logits_dimension(self) -> int:
        return sum(head.logits_dimension for head in self._heads.values())

    @property
    def loss_reduction(self) -> str:
        reductions = {head.loss_reduction for head in self._heads.values()}
        if len(reductions) > 1:
            raise ValueError(f"The heads reduce their losses differently: {sorted(reductions)}. Give them one way.")
        return reductions.pop()

    def predictions(self, logits: Any, keys: Sequence[str] | None = None) -> dict[Any, tf.Tensor]:
        logits = self._split(logits)
        by_head = {name: head.predictions(logits[name]) for name, head in self._heads.items()}
        return {(name, key): value for name, predictions in by_head.items() for key, value in predictions.items()}

    def loss(
        self,
        labels: Any,
        logits: Any,
        features: Any = None,
        mode: str | None = None,
        regularization_losses: Losses = None,
    ) -> tf.Tensor:
        losses = self._head_losses(features, logits, labels)
        if mode == ModeKeys.TRAIN:
            with tf.compat.v1.name_scope(""):
                for name, loss in losses.items():
                    tf.compat.v1.summary.scalar(f"loss/{name}", loss)
        return total([*(loss * self._weights[name] for name, loss in losses.items()), *(regularization_losses or ())])

    def metrics(self, regularization_losses: Losses = None) -> dict[str, Any]:
        metrics: dict[str, Any] = {f"loss/{name}": Mean() for name in self._heads}
        for head in self._heads.values():
            metrics |= head.metrics()
        if regularization_losses is not None:
            metrics[self._summary_key("regularization_loss")] = Mean()
        return metrics

    def update_metrics(
        self,
        eval_metrics: dict[str, Any],
        features: Any,
        logits: Any,
        labels: Any,
        regularization_losses: Losses = None,
    ) -> dict[str, Any]:
        logits = self._split(logits)
        for name, loss in self._head_losses(features, logits, labels).items():
            eval_metrics[f"loss/{name}"].update_state(loss)
            self._heads[name].update_metrics(eval_metrics, features, logits[name], labels[name])
        if regularization_losses is not None:
            eval_metrics[self._summary_key("regularization_loss")].update_state(total(regularization_losses))
        return eval_metrics

    def _export_outputs(self, features: Any, logits: Any, predictions: dict[Any, tf.Tensor]) -> dict[str, Any]:
        logits = self._split(logits)
        outputs: dict[str, Any] = {"predict": PredictOutput(predictions)}
        for name, head in self._heads.items():
            for key, output in head.create_estimator_spec(
                features, ModeKeys.PREDICT, logits[name]
            ).export_outputs.items():
                outputs[name if key == DEFAULT_KEY else f"{name}/{key}"] = output
        return {DEFAULT_KEY: outputs[next(iter(self._heads))], **outputs}

    def _head_losses(self, features: Any, logits: Any, labels: Any) -> dict[str, tf.Tensor]:
        logits, labels = self._split(logits), self._for_each_head("labels", labels)
        return {name: head.loss(labels[name], logits[name], features) for name, head in self._heads.items()}

    def _split(self, logits: Any) -> dict[str, tf.Tensor]:
        if isinstance(logits, dict):
            return self._for_each_head("logits", logits)
        widths = [head.logits_dimension for head in self._heads.values()]
        return dict(zip(self._heads, tf.split(shapes.checked_logits(logits, sum(widths)), widths, -1), strict=True))

    def _for_each_head(self, role: str, values: Any) -> dict[str, tf.Tensor]:
        if not isinstance(values, dict) or not set(self._heads) <= set(values):
            found = list(values) if isinstance(values, dict) else f"a {type(values).__name__}"
            raise ValueError(f"The {role} must be a dict with the keys {list(self._heads)}, and are {found}.")
        return values

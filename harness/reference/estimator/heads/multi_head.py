"""Several tasks at once. Logits, labels and predictions go by the name of each head."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator.export import ExportOutput, PredictOutput
from harness.reference.estimator.export.outputs.by_mode import DEFAULT_SIGNATURE
from harness.reference.estimator.heads import checks
from harness.reference.estimator.heads.base import Head, Losses, Metrics, Predictions, add_loss_summaries, sum_of
from harness.reference.estimator.heads.overrides import refuse_overrides
from harness.reference.estimator.metrics.streaming import Mean


class MultiHead(Head):
    """A head for several tasks, whose loss is the weighted sum of theirs.

    The labels are a dict by the name of each head. So are the logits, or they are one tensor that is split among the
    heads in order. The predictions go by (head, name), and the first head gives the default signature.

    Args:
        heads: A head for each task, each with a name of its own.
        head_weights: The weight of each head's loss. By default, 1.

    Raises:
        ValueError: There are no heads, a name is missing or repeated, or the count of weights is wrong.
    """

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        refuse_overrides(self, "_split_logits", "_check_logits_and_labels", "_merge_predict_export_outputs")
        self._heads = tuple(heads or ())
        self._head_weights = tuple(head_weights or ())
        if not heads or len(self._head_by_name) != len(heads):
            raise ValueError("A MultiHead needs heads, each with a name of its own. Pass name= to each.")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError(f"There are {len(heads)} heads and {len(head_weights)} head_weights. Give one for each.")

    @property
    def _head_by_name(self) -> dict[str, Head]:
        return {head.name: head for head in self._heads if head.name is not None}

    @property
    def name(self) -> str:
        return "_".join(self._head_by_name)

    @property
    def logits_dimension(self) -> int:
        return sum(head.logits_dimension for head in self._heads)

    @property
    def loss_reduction(self) -> str:
        reductions = {head.loss_reduction for head in self._heads}
        if len(reductions) > 1:
            raise ValueError(f"The heads reduce their losses differently: {sorted(reductions)}. Give them one way.")
        return reductions.pop()

    def predictions(self, logits: Tensors, keys: Sequence[str] | None = None) -> Predictions:
        """Return every head's predictions, by (head, name). `keys` has no effect."""
        predictions = {}
        with tf.name_scope("merge_pred"):
            logits_by_head = self._logits_by_head(logits)
            for name, head in self._head_by_name.items():
                for key, tensor in head.predictions(logits_by_head[name]).items():
                    predictions[name, key] = tensor
        return predictions

    def loss(
        self,
        labels: Tensors,
        logits: Tensors,
        features: Tensors | None = None,
        mode: str | None = None,
        regularization_losses: Losses | None = None,
    ) -> tf.Tensor:
        loss_by_head = self._loss_by_head(features, logits, labels, mode)
        weights = self._head_weights or [1.0] * len(self._heads)
        terms = [loss * weight for loss, weight in zip(loss_by_head.values(), weights, strict=True)]
        terms.extend(regularization_losses or ())
        return sum_of(terms)

    def metrics(self, regularization_losses: Losses | None = None) -> Metrics:
        metrics: Metrics = {f"loss/{name}": Mean() for name in self._head_by_name}
        for head in self._heads:
            metrics |= head.metrics()
        if regularization_losses is not None:
            metrics[self._summary_key("regularization_loss")] = Mean()
        return metrics

    def update_metrics(
        self,
        eval_metrics: Metrics,
        features: Tensors,
        logits: Tensors,
        labels: Tensors,
        regularization_losses: Losses | None = None,
    ) -> Metrics:
        logits_by_head = self._logits_by_head(logits)
        for name, loss in self._loss_by_head(features, logits_by_head, labels).items():
            eval_metrics[f"loss/{name}"].update_state(loss)
            self._head_by_name[name].update_metrics(eval_metrics, features, logits_by_head[name], labels[name])
        if regularization_losses is not None:
            eval_metrics[self._summary_key("regularization_loss")].update_state(sum_of(regularization_losses))
        return eval_metrics

    def _export_outputs(self, features: Tensors, logits: Tensors, predictions: Predictions) -> dict[str, ExportOutput]:
        logits_by_head = self._logits_by_head(logits)
        outputs: dict[str, ExportOutput] = {}
        served_tensors: dict[str, tf.Tensor] = {}
        for name, head in self._head_by_name.items():
            spec = head.create_estimator_spec(features=features, mode=ModeKeys.PREDICT, logits=logits_by_head[name])
            for key, output in spec.export_outputs.items():
                if key == DEFAULT_SIGNATURE:
                    outputs[name] = output
                else:
                    outputs[f"{name}/{key}"] = output
            predict = spec.export_outputs.get("predict")
            if not isinstance(predict, PredictOutput):
                predict = PredictOutput(spec.predictions)
            served_tensors |= {f"{name}/{key}": tensor for key, tensor in predict.outputs.items()}
        first_head = next(iter(self._head_by_name))
        return {DEFAULT_SIGNATURE: outputs[first_head], "predict": PredictOutput(served_tensors), **outputs}

    def _add_summaries(
        self,
        features: Tensors,
        logits: Tensors,
        labels: Tensors,
        loss: tf.Tensor,
        regularization_losses: Losses | None,
    ) -> None:
        add_loss_summaries(loss, regularization_losses)
        logits_by_head = self._logits_by_head(logits)
        for name, head in self._head_by_name.items():  # A head adds its summaries as it builds a spec to train with.
            head.create_estimator_spec(
                features=features,
                mode=ModeKeys.TRAIN,
                logits=logits_by_head[name],
                labels=labels[name],
                train_op_fn=lambda _: tf.no_op(),
            )

    def _loss_by_head(
        self, features: Tensors | None, logits: Tensors, labels: Tensors, mode: str | None = None
    ) -> dict[str, tf.Tensor]:
        logits = self._logits_by_head(logits)
        labels = self._checked_by_head("labels", labels)
        return {
            name: head.loss(labels=labels[name], logits=logits[name], features=features, mode=mode)
            for name, head in self._head_by_name.items()
        }

    def _logits_by_head(self, logits: Tensors) -> dict[str, tf.Tensor]:
        if isinstance(logits, dict):
            return self._checked_by_head("logits", logits)
        logits = checks.checked_logits(logits, self.logits_dimension)
        logits_by_head = {}
        start = 0
        with tf.name_scope("split_logits"):  # An export's clients know the parts as split_logits/Slice, Slice_1...
            for name, head in self._head_by_name.items():
                logits_by_head[name] = _columns(logits, start, head.logits_dimension)
                start += head.logits_dimension
        return logits_by_head

    def _checked_by_head(self, role: str, tensors: Tensors) -> dict[str, tf.Tensor]:
        problem = f"The {role} must be a dict with the keys {list(self._head_by_name)}, and are"
        if not isinstance(tensors, dict):
            raise ValueError(f"{problem} a {type(tensors).__name__}.")
        if not set(self._head_by_name) <= set(tensors):
            raise ValueError(f"{problem} {list(tensors)}.")
        return tensors


def _columns(logits: tf.Tensor, start: int, width: int) -> tf.Tensor:
    batch_axes = tf.rank(logits) - 1
    begin = tf.concat([tf.fill([batch_axes], 0), [start]], axis=0)
    size = tf.concat([tf.fill([batch_axes], -1), [width]], axis=0)
    columns = tf.slice(logits, begin, size)
    if logits.shape.rank is not None:
        columns.set_shape(logits.shape[:-1].concatenate([tf.get_static_value(width)]))
    return columns

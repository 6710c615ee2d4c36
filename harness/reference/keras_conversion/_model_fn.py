"""The `model_fn` of a converted model."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.reference.estimator import EstimatorSpec, ModeKeys
from harness.reference.estimator.export import PredictOutput
from harness.reference.estimator.training.evaluation import OwnLoss
from harness.reference.keras_conversion import _data
from harness.reference.keras_conversion import _twin as steps
from harness.reference.keras_conversion._mirror import Mirror


@dataclass
class ModelFn:
    twin: steps.Twin
    checkpoint_format: str
    metric_names: Mapping[str, str] | None
    export_outputs: Mapping[str, Any]
    tell: Callable[[str], None] = warnings.warn

    def __call__(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        model, mirror = self.twin.model, Mirror(self.twin, self.checkpoint_format)
        inputs, weights = _data.model_inputs(model, self.twin.input_names, _tensors(features), self.tell)
        outputs = mirror.call(steps.predict, inputs)
        parts: dict[str, Any] = {"predictions": _data.by_output_name(model, outputs)}
        if mode == ModeKeys.PREDICT:
            parts["export_outputs"] = self._export_outputs(parts["predictions"])
        else:
            given = {"labels": _tensors(labels), "sample weights": weights}
            labels, weights = (_data.for_outputs(role, model, each, outputs, self.tell) for role, each in given.items())
            batch = (inputs,) if labels is None else (inputs, labels) if weights is None else (inputs, labels, weights)
            if mode == ModeKeys.TRAIN:
                loss = mirror.call(steps.train, batch)
                parts |= {"loss": loss, "train_op": loss.op}
            else:
                parts["eval_metric_ops"] = self._metrics(mirror, batch, list(parts["predictions"]))
                parts["loss"] = mirror.call(steps.test_alone, batch, metrics="alone")
        return EstimatorSpec(mode, scaffold=tf.compat.v1.train.Scaffold(init_feed_dict=mirror.initial_values), **parts)

    def _metrics(self, mirror: Mirror, batch: Any, outputs: list[str]) -> dict[str, Any]:
        update = mirror.call(steps.test, batch, metrics="running")
        values = mirror.call(steps.results, (), metrics="running")
        metrics = {"loss": OwnLoss(values.pop("loss"), update)} if "loss" in values else {}
        # Keras 2 puts the output's name on a metric object each time that it compiles it.
        repeated = re.compile(f"^((?:{'|'.join(map(re.escape, outputs))})_)\\1+")
        values = {repeated.sub(r"\1", name): value for name, value in values.items()}
        names = self.metric_names or {name: name for name in values}
        if set(names) != set(values) or len({"loss", *names.values()}) <= len(names):
            raise ValueError(f"metric_names_map must give a new name to each of {list(values)}, and is {names}.")
        return {**metrics, **{names[name]: (value, update) for name, value in values.items()}}

    def _export_outputs(self, predictions: dict[str, tf.Tensor]) -> dict[str, Any]:
        if not set(self.export_outputs) <= set(predictions):
            raise KeyError(
                f"export_outputs has {list(self.export_outputs)}, and the model's outputs are {list(predictions)}."
            )
        more = {name: kind(predictions[name]) for name, kind in self.export_outputs.items()}
        return {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: PredictOutput(predictions), **more}


def _tensors(data: Any) -> Any:
    """An input_fn may return arrays."""
    return None if data is None else tf.nest.map_structure(lambda x: x if tf.is_tensor(x) else tf.constant(x), data)

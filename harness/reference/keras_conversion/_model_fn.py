"""The `model_fn` of a converted model."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import Nest, TensorLike
from harness.reference.estimator import EstimatorSpec, ModeKeys
from harness.reference.estimator._types import MetricPair, Scaffold, Warn
from harness.reference.estimator.export import ExportOutput, PredictOutput
from harness.reference.estimator.metrics.ops import LossMetric
from harness.reference.keras_conversion import _steps, _structures
from harness.reference.keras_conversion._checkpoint_names import CheckpointFormat
from harness.reference.keras_conversion._mirror import Mirror
from harness.reference.keras_conversion._twin import Twin

ExportOutputClass: TypeAlias = Callable[[tf.Tensor], ExportOutput]


@dataclass(frozen=True)
class ConversionOptions:
    """The arguments of `model_to_estimator` that shape the graphs."""

    checkpoint_format: CheckpointFormat
    metric_names_map: Mapping[str, str] | None
    export_outputs: Mapping[str, ExportOutputClass]


@dataclass
class KerasModelFn:
    """A `model_fn` that calls the twin's steps on the current graph's variables."""

    twin: Twin
    options: ConversionOptions
    warn_once: Warn

    def __call__(self, features: Nest, labels: Nest, mode: str) -> EstimatorSpec:
        model = self.twin.model
        mirror = Mirror(self.twin, self.options.checkpoint_format)
        features, weights = _structures.split_sample_weights(_as_tensors(features), self.twin.input_names)
        inputs = _structures.arrange_features(model, features, self.twin.input_names, self.warn_once)
        outputs = mirror.call(_steps.predict, inputs)
        predictions = _structures.outputs_by_name(model, outputs)
        if mode == ModeKeys.PREDICT:
            export_outputs = self._export_outputs(predictions)
            return EstimatorSpec(mode, predictions, export_outputs=export_outputs, scaffold=_scaffold(mirror))

        labels = _structures.arrange_labels(model, _as_tensors(labels), outputs, self.warn_once)
        weights = _structures.arrange_sample_weights(model, weights, outputs, self.warn_once)
        batch = _keras_batch(inputs, labels, weights)
        if mode == ModeKeys.TRAIN:
            loss = mirror.call(_steps.train, batch)
            return EstimatorSpec(mode, predictions, loss, train_op=loss.op, scaffold=_scaffold(mirror))

        metrics = self._metrics(mirror, batch, output_names=list(predictions))
        loss = mirror.call(_steps.test_alone, batch, metric_set="alone")
        return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics, scaffold=_scaffold(mirror))

    def _metrics(self, mirror: Mirror, batch: _steps.Batch, output_names: list[str]) -> dict[str, MetricPair]:
        update = mirror.call(_steps.test, batch, metric_set="running")
        values = mirror.call(_steps.results, (), metric_set="running")
        metrics: dict[str, MetricPair] = {}
        if "loss" in values:
            metrics["loss"] = LossMetric(values.pop("loss"), update)
        values = {_without_repeated_prefix(name, output_names): value for name, value in values.items()}
        new_names = self._new_metric_names(list(values))
        for name, value in values.items():
            metrics[new_names[name]] = (value, update)
        return metrics

    def _new_metric_names(self, names: list[str]) -> Mapping[str, str]:
        new_names = self.options.metric_names_map or {name: name for name in names}
        are_distinct = len(set(new_names.values()) - {"loss"}) == len(new_names)
        if set(new_names) != set(names) or not are_distinct:
            raise ValueError(f"metric_names_map must give a new name to each of {names}, and is {new_names}.")
        return new_names

    def _export_outputs(self, predictions: dict[str, tf.Tensor]) -> dict[str, ExportOutput]:
        classes = self.options.export_outputs
        if not set(classes) <= set(predictions):
            raise KeyError(f"export_outputs has {list(classes)}, and the model's outputs are {list(predictions)}.")
        requested = {name: output_class(predictions[name]) for name, output_class in classes.items()}
        return {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: PredictOutput(predictions), **requested}


def _scaffold(mirror: Mirror) -> Scaffold:
    return Scaffold(init_feed_dict=mirror.initial_values)


def _keras_batch(inputs: Nest, labels: Nest, weights: Nest) -> _steps.Batch:
    if labels is None:
        return (inputs,)
    if weights is None:
        return (inputs, labels)
    return (inputs, labels, weights)


def _without_repeated_prefix(metric_name: str, output_names: Iterable[str]) -> str:
    """Return the name with its output's prefix once. Keras 2 adds it each time that it compiles a metric object."""
    any_output = "|".join(re.escape(name) for name in output_names)
    return re.sub(rf"^((?:{any_output})_)\1+", r"\1", metric_name)


def _as_tensors(data: Nest) -> Nest:
    """Return the data with a tensor for each array, as an input_fn may return arrays."""
    if data is None:
        return None
    return tf.nest.map_structure(_as_tensor, data)


def _as_tensor(value: TensorLike) -> tf.Tensor:
    if tf.is_tensor(value):
        return value
    return tf.constant(value)

"""The `model_fn` of a converted model."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.types import Nest, TensorLike
from harness.reference._checkpoint_graph import OBJECT_GRAPH_KEY, VALUE_SUFFIX
from harness.reference._replicas import replica_count
from harness.reference.estimator import EstimatorSpec, ModeKeys, RunConfig
from harness.reference.estimator._types import MetricPair, Scaffold, Warn
from harness.reference.estimator.export import ExportOutput, PredictOutput
from harness.reference.estimator.metrics.ops import LossMetric
from harness.reference.keras_conversion import _replicated, _steps, _structures
from harness.reference.keras_conversion._checkpoint_names import CheckpointFormat
from harness.reference.keras_conversion._graph_model import GraphModel
from harness.reference.keras_conversion._object_graph import ObjectGraph
from harness.reference.keras_conversion._saver import KerasSaver
from harness.reference.keras_conversion._split_step import SplitStep
from harness.reference.keras_conversion._traced_model import TracedModel

ExportOutputClass: TypeAlias = Callable[[tf.Tensor], ExportOutput]
_SAVERS = tf.compat.v1.GraphKeys.SAVERS


@dataclass(frozen=True)
class ConversionOptions:
    """The arguments of `model_to_estimator` that shape the graphs.

    Attributes:
        lost_settings: The optimizer's settings that are missing from the legacy one whose state the folder holds.
    """

    checkpoint_format: CheckpointFormat
    metric_names_map: Mapping[str, str] | None
    export_outputs: Mapping[str, ExportOutputClass]
    lost_settings: Sequence[str]


@dataclass
class KerasModelFn:
    """A `model_fn` that calls the traced model's steps on the current graph's variables."""

    traced: TracedModel
    options: ConversionOptions
    warn_once: Warn
    split_step: SplitStep = field(default_factory=SplitStep)

    def __call__(self, features: Nest, labels: Nest, mode: str, config: RunConfig) -> EstimatorSpec:
        model = self.traced.model
        graph_model = GraphModel(self.traced, self.options.checkpoint_format)
        features, weights = _structures.split_sample_weights(_as_tensors(features), self.traced.input_names)
        inputs = _structures.arrange_features(model, features, self.traced.input_names, self.warn_once)
        outputs = graph_model.call(_steps.predict, inputs)
        predictions = _structures.outputs_by_name(model, outputs)
        if mode == ModeKeys.PREDICT:
            export_outputs = self._export_outputs(predictions)
            scaffold = self._scaffold(graph_model, mode, config)
            return EstimatorSpec(mode, predictions, export_outputs=export_outputs, scaffold=scaffold)

        labels = _structures.arrange_labels(model, _as_tensors(labels), outputs, self.warn_once)
        weights = _structures.arrange_sample_weights(model, weights, outputs, self.warn_once)
        batch = _keras_batch(inputs, labels, weights)
        if mode == ModeKeys.TRAIN:
            loss, train_op = self._train(graph_model, batch, config)
            return EstimatorSpec(mode, predictions, loss, train_op, scaffold=self._scaffold(graph_model, mode, config))

        update = graph_model.call(_steps.test, batch, metric_set="running")
        if replica_count() > 1:
            values = _replicated.summed_results(graph_model, metric_set="running")
            loss = _replicated.call_on_own_metrics(graph_model, _steps.test_alone, batch)
        else:
            values = graph_model.call(_steps.results, (), metric_set="running")
            loss = graph_model.call(_steps.test_alone, batch, metric_set="alone")
        values = dict(values)
        if not self.traced.tracks_loss_in(_steps.test, batch):  # Then the Estimator averages what the step returns.
            values.pop("loss", None)
        metrics = self._metrics(values, update, output_names=list(predictions))
        return EstimatorSpec(
            mode, predictions, loss, eval_metric_ops=metrics, scaffold=self._scaffold(graph_model, mode, config)
        )

    def _train(self, graph_model: GraphModel, batch: _steps.Batch, config: RunConfig) -> tuple[tf.Tensor, tf.Operation]:
        """Return the loss and the train op."""
        if self.options.lost_settings:
            raise ValueError(
                f"A legacy optimizer trained this model_dir, and it has no {self.options.lost_settings}. Compile "
                "without them to go on as before, or restore the weights into the model and use a new model_dir."
            )
        if replica_count() > 1:
            return _replicated.train_together(graph_model, self.split_step, batch)
        if config.num_ps_replicas:
            loss = _replicated.call_on_own_metrics(graph_model, _steps.train, batch)
        else:
            loss = graph_model.call(_steps.train, batch)
        return loss, loss.op

    def _scaffold(self, graph_model: GraphModel, mode: str, config: RunConfig) -> Scaffold:
        extra_tensors = {}
        if self.options.checkpoint_format == "checkpoint":
            extra_tensors = self._object_graph_tensors(graph_model, mode)
        saver = KerasSaver(list(graph_model.saved.values()), extra_tensors, config)
        # A user's CheckpointSaverHook looks in the collection, and so does a Scaffold that has no saver.
        if mode != ModeKeys.PREDICT and not tf.compat.v1.get_collection(_SAVERS):
            tf.compat.v1.add_to_collection(_SAVERS, saver)
        scaffold = Scaffold(init_feed_dict=graph_model.initial_values)
        if config.is_chief:  # Its saver sets every variable, so the checks for unset ones, slow to build, can go.
            none_unset = tf.constant([], tf.string)
            scaffold = Scaffold(ready_op=none_unset, ready_for_local_init_op=none_unset, copy_from_scaffold=scaffold)
        if mode == ModeKeys.EVAL:  # InMemoryEvaluatorHook refuses a Scaffold that has a saver.
            return scaffold
        return Scaffold(saver=saver, copy_from_scaffold=scaffold)

    def _object_graph_tensors(self, graph_model: GraphModel, mode: str) -> dict[str, tf.Tensor]:
        """Return what a checkpoint needs beside the graph's variables, for `tf.train.Checkpoint` to restore from it."""
        with eagerly():
            object_graph = ObjectGraph(self.traced.model)
        if mode == ModeKeys.TRAIN:
            self._warn_of_untracked_weights(object_graph)
        keys, tensors = {}, {}
        for handle_id, saved in graph_model.saved.items():
            keys[handle_id] = saved.variable.op.name
            if not keys[handle_id].endswith(VALUE_SUFFIX):  # The global step, which is the optimizer's count.
                keys[handle_id] += VALUE_SUFFIX
                tensors[keys[handle_id]] = saved.variable.read_value()
        with tf.device("/cpu:0"):
            return {**tensors, OBJECT_GRAPH_KEY: tf.constant(object_graph.serialize(keys))}

    def _warn_of_untracked_weights(self, object_graph: ObjectGraph) -> None:
        tracked_ids = {id(variable.handle) for variable in object_graph.variables_outside_the_optimizer()}
        untracked = [weight for weight in self.traced.weights() if id(weight.handle) not in tracked_ids]
        if untracked:
            self.warn_once(
                "The checkpoints hold every weight, but tf.train.Checkpoint(model).restore will miss "
                f"{len(untracked)}, such as {keras_models.variable_name(untracked[0])}, as TensorFlow sees no "
                "attribute that leads to them. Give each layer an attribute of its own, or read them with "
                "get_variable_value."
            )

    def _metrics(
        self, values: dict[str, tf.Tensor], update: tf.Tensor, output_names: list[str]
    ) -> dict[str, MetricPair]:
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

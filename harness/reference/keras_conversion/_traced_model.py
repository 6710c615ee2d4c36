"""A private model whose steps are traced and never run, so that its variables keep the user's values."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.keras import backend_variable, is_metric, keras_of
from harness.compat.types import Array, KerasModel, Nest
from harness.reference.finalizers import create_keras_metric

KerasLayer: TypeAlias = KerasModel
ConcreteFunction: TypeAlias = tf.types.experimental.ConcreteFunction
Step: TypeAlias = Callable[["TracedModel", Nest], Nest]
"""One of the functions in `_steps`."""


class TracedModel:
    """A copy of the user's model, compiled in the same way with an optimizer and metrics of its own.

    Attributes:
        model: The copy.
        input_names: The names of its inputs, in their structure, or None if it does not declare them.
    """

    def __init__(
        self,
        model: KerasModel,
        optimizer: Nest,
        custom_objects: Mapping[str, object],
        users_global_step: tf.Variable | None,
    ) -> None:
        arguments = keras_models.compile_arguments(model) or {}
        del arguments["optimizer"]
        self._users_global_step = users_global_step
        keras = keras_of(model)
        self._custom_object_scope = functools.partial(keras.utils.custom_object_scope, dict(custom_objects))
        with self._custom_object_scope():
            self.model = _uncompiled_copy(model)
            arguments = {name: tf.nest.map_structure(_copy_if_metric, value) for name, value in arguments.items()}
            keras.Model.compile(self.model, optimizer, **arguments)
        self.input_names = keras_models.ends(self.model, "inputs")  # A Sequential makes one up when it is built.
        self._values_at_conversion = {id(variable): variable.numpy() for variable in self.variables()}
        self._functions: dict[Step, tf.types.experimental.GenericFunction] = {}

    def variables(self) -> list[tf.Variable]:
        """Return the model's variables, without those of its metrics."""
        metric_ids = {id(variable) for variable in keras_models.metric_variables(self.model)}
        variables = [backend_variable(variable) for variable in keras_models.variables_so_far(self.model)]
        return [variable for variable in variables if id(variable) not in metric_ids]

    def weights(self) -> list[tf.Variable]:
        """Return the model's variables, without those of its metrics and the seeds that Keras 3 keeps."""
        if not self.model.built:
            return []
        weight_ids = {id(keras_models.as_tf_variable(weight)) for weight in self.model.weights}
        return [variable for variable in self.variables() if id(variable) in weight_ids]

    def metric_variables(self) -> list[tf.Variable]:
        """Return the variables that the model's metrics have so far."""
        with eagerly():
            return keras_models.metric_variables(self.model)

    def tracks_loss_in(self, step: Step, data: Nest) -> bool:
        """Return whether the step updates the metric named `loss`. Keras 3 has one even if a user's step does not."""
        captured_ids = {id(capture) for capture in self.trace(step, data).captured_inputs}
        with eagerly():
            variables = [each for metric in self.model.metrics if metric.name == "loss" for each in metric.variables]
        return any(id(backend_variable(variable).handle) in captured_ids for variable in variables)

    def optimizer_variables(self) -> list[tf.Variable]:
        """Return the variables that the model's optimizers have so far."""
        return [
            variable
            for optimizer in keras_models.optimizers_of(self.model)
            for variable in keras_models.optimizer_variables(optimizer)
        ]

    def step_counters(self) -> list[tf.Variable]:
        """Return the variables that stand for the global step: the optimizer's count, and what a v1 schedule reads."""
        with eagerly():
            counters = [keras_models.iteration_count(keras_models.optimizers_of(self.model)[0])]
        if hasattr(self._users_global_step, "handle"):
            counters.append(self._users_global_step)
        return counters

    def initial_value(self, variable: tf.Variable) -> Array:
        """Return a variable's value as it was at the conversion. The user may have trained on since."""
        if id(variable) in self._values_at_conversion:
            return self._values_at_conversion[id(variable)]
        with eagerly():
            return variable.numpy()

    def trace(self, step: Step, data: Nest) -> ConcreteFunction:
        """Return the step's trace for data of these shapes and dtypes. Each is traced once."""
        specs = tf.nest.map_structure(tf.type_spec_from_value, data)
        with eagerly(), self._custom_object_scope():
            if step not in self._functions:
                self._functions[step] = tf.function(step)
            return self._functions[step].get_concrete_function(self, specs)


def _uncompiled_copy(model: KerasModel) -> KerasModel:
    if model.built:  # It shares the layers, so that lambdas, vocabularies and adapted statistics need no config.
        return keras_models.uncompiled_shallow_copy(model)
    keras = keras_of(model)
    if type(model) is keras.Sequential:
        return keras.Sequential([_layer_to_build(layer) for layer in model.layers], name=model.name)
    try:
        copy = keras_models.rebuilt(model)
    except (NotImplementedError, TypeError, ValueError) as error:
        raise ValueError(
            f"{model.name!r} is not built, and its config cannot copy it. Call it on a batch first."
        ) from error
    for layer, layer_copy in zip(keras_models.layers_in(model), keras_models.layers_in(copy), strict=False):
        _carry_state(layer, layer_copy)
    return copy


def _layer_to_build(layer: KerasLayer) -> KerasLayer:
    """Return a copy of a layer that has learned nothing and has a config, and otherwise the layer itself."""
    if layer.built or any(keras_models.lookup_tables(layer)) or keras_models.has_feature_columns(layer):
        return layer
    if keras_models.is_model(layer):
        return _uncompiled_copy(layer)
    with contextlib.suppress(NotImplementedError, TypeError, ValueError):
        return type(layer).from_config(layer.get_config())
    return layer


def _carry_state(layer: KerasLayer, copy: KerasLayer) -> None:
    """Give a layer's copy its weights, or raise ValueError if the copy has no place for them or lacks a vocabulary."""
    weights, copied_weights = keras_models.own_weights(layer), keras_models.own_weights(copy)
    has_same_weights = [weight.shape for weight in weights] == [weight.shape for weight in copied_weights]
    if not has_same_weights or _table_sizes(layer) != _table_sizes(copy):
        raise ValueError(
            f"The model is not built, and its config does not hold what the layer {layer.name!r} has learned. "
            "Call the model on a batch first."
        )
    for weight, copied_weight in zip(weights, copied_weights, strict=True):
        copied_weight.assign(weight)


def _table_sizes(layer: KerasLayer) -> list[int]:
    return [int(table.size()) for table in keras_models.lookup_tables(layer)]


def _copy_if_metric(argument: object) -> object:
    """Return a copy of a metric, which Keras would rename and build. One that cannot be copied is shared."""
    if is_metric(argument):
        with contextlib.suppress(TypeError):
            return create_keras_metric(argument)
    return argument

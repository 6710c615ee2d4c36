"""A private model whose steps are traced and never run, so that its variables keep the user's values."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.keras import backend_variable, is_metric, keras_of
from harness.compat.types import Array, KerasModel, Nest, Optimizer
from harness.reference.finalizers import create_keras_metric

ConcreteFunction: TypeAlias = tf.types.experimental.ConcreteFunction
Step: TypeAlias = Callable[["Twin", Nest], Nest]
"""One of the functions in `_steps`."""


class Twin:
    """A copy of the user's model, compiled in the same way with an optimizer and metrics of its own.

    Attributes:
        model: The copy.
        input_names: The names of its inputs, in their structure, or None if it does not declare them.
    """

    def __init__(self, model: KerasModel, custom_objects: Mapping[str, object]) -> None:
        arguments = keras_models.compile_arguments(model)
        if arguments is None or arguments["optimizer"] is None:
            raise ValueError(
                f"Expected a compiled model, and {model.name!r} has no optimizer. Call model.compile(optimizer, loss)."
            )
        keras = keras_of(model)
        self._custom_object_scope = functools.partial(keras.utils.custom_object_scope, dict(custom_objects))
        with self._custom_object_scope():
            self.model = _uncompiled_copy(model)
            optimizer = arguments.pop("optimizer")
            arguments = {name: tf.nest.map_structure(_copy_if_metric, value) for name, value in arguments.items()}
            keras.Model.compile(self.model, _fresh_optimizer(optimizer), **arguments)
        self.input_names = keras_models.ends(self.model, "inputs")  # A Sequential makes one up when it is built.
        self._values_at_conversion = {id(variable): variable.numpy() for variable in self.variables()}
        self._functions: dict[Step, tf.types.experimental.GenericFunction] = {}

    def variables(self) -> list[tf.Variable]:
        """Return the model's variables, less those of its metrics."""
        metric_ids = {id(variable) for variable in keras_models.metric_variables(self.model)}
        variables = [
            backend_variable(weight) for weight in keras_models.variables_so_far(self.model) if hasattr(weight, "numpy")
        ]
        return [variable for variable in variables if id(variable) not in metric_ids]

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
        return keras_models.uncompiled_twin(model)
    try:
        return keras_models.rebuilt(model)
    except (NotImplementedError, TypeError, ValueError) as error:
        raise ValueError(
            f"{model.name!r} is not built, and its config cannot copy it. Call it on a batch first."
        ) from error


def _copy_if_metric(argument: object) -> object:
    """Return a copy of a metric, which Keras would rename and build. One that cannot be copied is shared."""
    if is_metric(argument):
        with contextlib.suppress(TypeError):
            return create_keras_metric(argument)
    return argument


def _fresh_optimizer(optimizer: Optimizer) -> Optimizer:
    """Return an optimizer with the same settings and no state."""
    config = optimizer.get_config()
    attributes = vars(optimizer)
    legacy_learning_rate = attributes.get("_hyper", {}).get("learning_rate")
    learning_rate = attributes.get("_learning_rate", legacy_learning_rate)
    if callable(learning_rate):  # A schedule has no state, and its class need not be registered.
        config["learning_rate"] = learning_rate
    return type(optimizer).from_config(config)

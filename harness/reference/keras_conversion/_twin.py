"""A private model whose steps are traced and never run, so that its variables keep the user's values."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.keras import backend_variable, is_metric, keras_of
from harness.reference.finalizers import create_keras_metric


class Twin:
    def __init__(self, model: Any, custom_objects: Mapping[str, Any]) -> None:
        arguments = keras_models.compile_arguments(model)
        if arguments is None or arguments["optimizer"] is None:
            raise ValueError(
                f"Expected a compiled model, and {model.name!r} has no optimizer. Call model.compile(optimizer, loss)."
            )
        keras = keras_of(model)
        self._scope = functools.partial(keras.utils.custom_object_scope, dict(custom_objects))
        with self._scope():
            # A built model shares its layers, so that lambdas, vocabularies and adapted statistics need no config.
            self.model = keras_models.uncompiled_twin(model) if model.built else _rebuilt(model)
            optimizer = arguments.pop("optimizer")
            fresh = {name: tf.nest.map_structure(_fresh, value) for name, value in arguments.items()}
            keras.Model.compile(self.model, _fresh_optimizer(optimizer), **fresh)
        self.input_names = keras_models.ends(self.model, "inputs")  # A Sequential makes one up when it is built.
        self._values = {id(variable): variable.numpy() for variable in self.variables()}
        self._functions = {step: tf.function(step) for step in (predict, train, test, test_alone, results)}

    def variables(self) -> list[tf.Variable]:
        """The model's own, less those of its metrics."""
        metrics = {id(variable) for variable in keras_models.metric_variables(self.model)}
        own = [backend_variable(each) for each in keras_models.variables_so_far(self.model) if hasattr(each, "numpy")]
        return [variable for variable in own if id(variable) not in metrics]

    def initial_value(self, variable: tf.Variable) -> Any:
        """As it was at the conversion. The user may have trained on since."""
        with eagerly():
            return self._values[id(variable)] if id(variable) in self._values else variable.numpy()

    def trace(self, step: Callable[..., Any], data: Any) -> Any:
        specs = tf.nest.map_structure(tf.type_spec_from_value, data)
        with eagerly(), self._scope():
            return self._functions[step].get_concrete_function(self, specs)


def predict(twin: Twin, features: Any) -> Any:
    return twin.model.predict_step((features,))


def train(twin: Twin, batch: Any) -> tf.Tensor:
    return _loss_of(twin.model, twin.model.train_step, batch)


def test(twin: Twin, batch: Any) -> tf.Tensor:
    twin.model.test_step(batch)
    return tf.constant([])


def test_alone(twin: Twin, batch: Any) -> tf.Tensor:
    return _loss_of(twin.model, twin.model.test_step, batch)


def results(twin: Twin, _: Any) -> dict[str, tf.Tensor]:
    by_output = {tracker.name for tracker in keras_models.loss_trackers(twin.model)} - {"loss"}
    return {name: value for name, value in twin.model.get_metrics_result().items() if name not in by_output}


def _loss_of(model: Any, step: Callable[[Any], Any], batch: Any) -> tf.Tensor:
    """Keras reports a running mean, so the loss of one batch needs a fresh start."""
    model.reset_metrics()
    logs = step(batch)
    if "loss" not in logs:
        raise ValueError(f"The model's {step.__name__} returns {list(logs)}. An Estimator needs `loss` among them.")
    return logs["loss"]


def _rebuilt(model: Any) -> Any:
    try:
        return keras_models.rebuilt(model)
    except (NotImplementedError, TypeError, ValueError) as error:
        raise ValueError(
            f"{model.name!r} is not built, and its config cannot copy it. Call it on a batch first."
        ) from error


def _fresh(argument: Any) -> Any:
    """Keras renames and builds the metric objects that it is given. One that cannot be copied is shared."""
    if is_metric(argument):
        with contextlib.suppress(TypeError):
            return create_keras_metric(argument)
    return argument


def _fresh_optimizer(optimizer: Any) -> Any:
    config = optimizer.get_config()
    schedule = vars(optimizer).get("_learning_rate", vars(optimizer).get("_hyper", {}).get("learning_rate"))
    if callable(schedule):  # A schedule has no state, and its class need not be registered.
        config["learning_rate"] = schedule
    return type(optimizer).from_config(config)

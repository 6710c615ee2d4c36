"""Compiling a Keras 3 model as the Keras 2 one was, and giving its optimizer the old state."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import tensorflow as tf

from harness.compat.keras_graphs import slots_by_place
from harness.compat.types import KerasModel, KerasVariable, Nest, Optimizer
from harness.findings import Finding, FindingKind
from harness.models.repair.keras.blueprint import Training, Weight
from harness.models.repair.keras.objects import Maker

keras = tf.keras

COMPILE_CARRIED = FindingKind("compile_carried", "It is compiled with the same optimizer, loss and metrics.")
STATE_CARRIED = FindingKind("state_carried", "The optimizer's state after {steps:,} steps carried over.")
STATE_LOST = FindingKind(
    "state_lost", "The optimizer's state did not carry over, so it starts afresh: {reason}.", is_warning=True
)
NO_STATE = FindingKind("no_state", "Keras 2 finds no state of the optimizer's in the file, so it starts afresh.")

_OWNER = "compile"


def compile_like(model: KerasModel, training: Training, maker: Maker) -> None:
    """Compile the model. If an argument has no equal, that raises before the model is changed."""
    old = training.arguments
    arguments = {
        "optimizer": _optimizer(old["optimizer"], maker),
        "loss": _objects(old["loss"], keras.losses, maker),
        "loss_weights": old["loss_weights"],
    }
    for name in ("metrics", "weighted_metrics"):
        is_for_each_output = isinstance(old[name], list) and not any(isinstance(each, list) for each in old[name])
        if is_for_each_output and len(model.outputs) > 1:  # Keras 3 wants a list for each output.
            arguments[name] = [_objects(old[name], keras.metrics, maker) for _ in model.outputs]
        else:
            arguments[name] = _objects(old[name], keras.metrics, maker)
    model.compile(**arguments)


def give_state(
    model: KerasModel, training: Training, weights: Sequence[tuple[KerasVariable, Weight]], is_scaled: bool
) -> Finding:
    """Set the state of a compiled model's optimizer if that can be done whole, and return what became of it."""
    if not training.steps:
        return NO_STATE.at()
    if not training.has_slots:
        return STATE_LOST.at(reason=f"that of this {type(model.optimizer).__name__} is not translated")
    if is_scaled:
        return STATE_LOST.at(reason="it does not fit the weights that were scaled")
    variables = model.trainable_variables
    model.optimizer.build(variables)
    old_slots = {id(variable): weight.slots for variable, weight in weights}
    slots = list(zip(variables, slots_by_place(model.optimizer, variables), strict=True))
    if any(old_slots.get(id(variable), {}).keys() - new.keys() for variable, new in slots):
        return STATE_LOST.at(reason="Keras 3 keeps other slots")
    for variable, new in slots:
        for name, values in old_slots.get(id(variable), {}).items():
            new[name].assign(values.unpack().reshape(new[name].shape))
    model.optimizer.iterations.assign(training.steps)
    return STATE_CARRIED.at(steps=training.steps)


def _optimizer(old: Mapping[str, Any], maker: Maker) -> Optimizer:
    config = dict(old["config"])
    if "inner_optimizer" in config:
        inner = _optimizer(config["inner_optimizer"], maker)
        if not config["dynamic"]:
            raise ValueError("Keras 3 has no fixed loss scale")
        return keras.optimizers.LossScaleOptimizer(inner, config["initial_scale"], config["dynamic_growth_steps"])
    schedules = keras.optimizers.schedules
    if isinstance(rate := config["learning_rate"], dict):
        config["learning_rate"] = maker.make(schedules, rate["class_name"], rate["config"], _OWNER)
    elif config.get("decay") and old["class_name"] != "Nadam":  # A legacy optimizer's own schedule.
        config["learning_rate"] = schedules.InverseTimeDecay(rate, 1, config.pop("decay"))
    return maker.make(keras.optimizers, old["class_name"], config, _OWNER)


def _objects(old: Nest, namespace: ModuleType, maker: Maker) -> Nest:
    """Return a nest of losses or of metrics."""
    match old:
        case {"class_name": "MeanMetricWrapper", "config": {"fn": str(function), "name": name}}:
            return _function_as_a_metric(function, name, maker)
        case {"class_name": "LossFunctionWrapper", "config": {"fn": str(function)}}:
            return maker.function(namespace, function)
        case {"class_name": class_name, "config": config}:
            if config.get("reduction") == "auto":
                config = {**config, "reduction": "sum_over_batch_size"}
            return maker.make(namespace, class_name, {key: config[key] for key in config if key != "fn"}, _OWNER)
        case dict():
            return {key: _objects(each, namespace, maker) for key, each in old.items()}
        case list():
            return [_objects(each, namespace, maker) for each in old]
        case "accuracy" | "acc" | "crossentropy" | "ce" | None:  # `compile` picks these by the shapes.
            return old
    return maker.function(namespace, old)


def _function_as_a_metric(function: str, name: str, maker: Maker) -> Any:
    """An `.h5` file holds a metric that was given as a function, or by a word such as "accuracy", in a wrapper."""
    metric = keras.metrics.get(maker.function(keras.metrics, function))
    if not isinstance(metric, keras.metrics.Metric):
        return keras.metrics.MeanMetricWrapper(metric, name=name)
    return type(metric)(name=name)

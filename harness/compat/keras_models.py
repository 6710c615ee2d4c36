"""Keras models: their compile state, their ends, and their files."""

import inspect
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.compat.keras import backend_variable, keras_major, keras_of

_COMPILE_STATE = (
    "optimizer",
    "compiled_loss",
    "compiled_metrics",
    "_compile_loss",
    "_compile_metrics",
    "_loss_tracker",
)


def is_in_v1_graph(model: Any) -> bool:
    return any(base.__module__.endswith("training_v1") for base in type(model).__mro__)


def compile_arguments(model: Any) -> dict[str, Any] | None:
    """What `compile` was given, with the optimizer as it now stands. None if it was never called."""
    stored = getattr(model, "_compile_config", None)
    if stored is None or not getattr(model, "compiled", True):
        return None
    given = {name: stored.config.get(name) for name in ("loss", "loss_weights", "metrics", "weighted_metrics")}
    return {**given, "optimizer": model.optimizer}


def uncompiled_twin(model: Any) -> Any:
    """A model of the same class over the same layers, which can be compiled without changing `model`."""
    twin = object.__new__(type(model))
    copies = {name: type(v)(v) if type(v) in (list, dict, set) else v for name, v in vars(model).items()}
    vars(twin).update(copies, **{name: None for name in _COMPILE_STATE if name in copies})
    vars(twin).pop("_obj_reference_counts_dict", None)
    if keras_major(model) == 3:
        trackers = [vars(model).get(name) for name in _COMPILE_STATE]
        vars(twin).update(compiled=False, _metrics=[m for m in model._metrics if not any(m is t for t in trackers)])
    return twin


def rebuilt(model: Any) -> Any:
    """A new model from the config. Keras adds keys there that a subclass's `__init__` may not take."""
    config = model.get_config()
    parameters = inspect.signature(type(model).__init__).parameters
    if "layers" not in config and not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        config = {name: value for name, value in config.items() if name in parameters}
    return type(model).from_config(config)


def ends(model: Any, side: str) -> Any:
    """The names of the `inputs` or `outputs`, in the structure that the model has them. None for a subclass."""
    functional = vars(model).get("_functional") or model
    structure = getattr(functional, f"_{side}_struct" if keras_major(model) == 3 else f"_nested_{side}", None)
    if structure is None:
        return None
    if side == "outputs":
        return tf.nest.pack_sequence_as(structure, list(functional.output_names))
    return tf.nest.map_structure(lambda tensor: tensor._keras_history[0].name, structure)


def has_object_paths(model: Any) -> bool:
    """Whether TensorFlow's object graph leads to each of its variables by a stable path, as in Keras 2."""
    return keras_major(model) == 2


def loss_trackers(model: Any) -> list[Any]:
    """The metrics that Keras adds for the loss of each output."""
    return list(getattr(vars(model).get("_compile_loss") or vars(model).get("compiled_loss"), "metrics", []))


def variables_so_far(model: Any) -> list[Any]:
    """A Sequential of Keras 2 raises if it is asked before it is built."""
    return model.variables if model.built else []


def metric_variables(model: Any) -> list[tf.Variable]:
    return [backend_variable(variable) for metric in model.metrics for variable in metric.variables]


def optimizer_variables(optimizer: Any) -> list[tf.Variable]:
    listed = optimizer.variables if isinstance(optimizer.variables, list) else optimizer.variables()
    settings = [each for each in vars(optimizer).get("_hyper", {}).values() if isinstance(each, tf.Variable)]
    return [backend_variable(variable) for variable in (*listed, *settings)]


def iteration_count(optimizer: Any) -> tf.Variable:
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    return backend_variable(inner._iterations if vars(inner).get("_iterations") is not None else inner.iterations)


def lookup_tables(model: Any) -> Iterator[Any]:
    for layer in model._flatten_layers():
        yield from (value for value in vars(layer).values() if isinstance(value, tf.lookup.StaticHashTable))


def major_that_wrote(path: Path) -> int:
    """A folder is a SavedModel, which only Keras 2 can open as a model."""
    if path.is_dir():
        return 2
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return int(json.loads(archive.read("metadata.json"))["keras_version"][0])
    import h5py  # Every Keras requires it.

    with h5py.File(path, "r") as file:
        return int(tf.compat.as_text(file.attrs["keras_version"])[0])


def is_model(value: Any) -> bool:
    keras = keras_of(value)
    return keras is not None and isinstance(value, keras.Model)

"""Keras models: their compile state, their ends, and their files."""

import inspect
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import lookup_ops

from harness.compat import optimizers
from harness.compat.keras import backend_variable, is_metric, keras_3_variable_class, keras_major, keras_of
from harness.compat.types import KerasMetric, KerasModel, KerasVariable, Nest, Optimizer

_TABLES_WITH_BUCKETS = (lookup_ops.IdTableWithHashBuckets, tf.lookup.StaticVocabularyTable)
_COMPILE_STATE = (
    "optimizer",
    "compiled_loss",
    "compiled_metrics",
    "_compile_loss",
    "_compile_metrics",
    "_loss_tracker",
)


def is_in_v1_graph(model: KerasModel) -> bool:
    """Return whether Keras 2 built the model in a v1 graph, which gives it other base classes."""
    return any(base.__module__.endswith("training_v1") for base in type(model).__mro__)


def compile_arguments(model: KerasModel) -> dict[str, Any] | None:
    """Return what `compile` was given, with the optimizer as it now stands, or None if it was never called."""
    stored = getattr(model, "_compile_config", None)
    if stored is None or not getattr(model, "compiled", True):
        return None
    arguments = {name: stored.config.get(name) for name in ("loss", "loss_weights", "metrics", "weighted_metrics")}
    return {**arguments, "optimizer": model.optimizer}


def uncompiled_shallow_copy(model: KerasModel) -> KerasModel:
    """Return a model of the same class over the same layers, which can be compiled without changing `model`."""
    copied = object.__new__(type(model))
    for name, value in vars(model).items():
        if name in _COMPILE_STATE:
            vars(copied)[name] = None
        elif type(value) in (list, dict, set):
            vars(copied)[name] = value.copy()
        else:
            vars(copied)[name] = value
    vars(copied).pop("_obj_reference_counts_dict", None)
    if has_feature_columns(model):  # Columns shape their own features, whatever shape the Inputs declare.
        vars(copied)["_manual_input_spec"] = None
    if keras_major(model) == 3:
        compiled_ids = {id(vars(model).get(name)) for name in _COMPILE_STATE}
        other_metrics = [metric for metric in model._metrics if id(metric) not in compiled_ids]
        vars(copied).update(compiled=False, _metrics=other_metrics)
    return copied


def rebuilt(model: KerasModel) -> KerasModel:
    """Return a new model from the config. Keras adds keys there that a subclass's `__init__` may not take."""
    config = model.get_config()
    parameters = inspect.signature(type(model).__init__).parameters
    takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if "layers" not in config and not takes_any_keyword:
        config = {name: value for name, value in config.items() if name in parameters}
    return type(model).from_config(config)


def ends(model: KerasModel, side: str) -> Nest:
    """Return the names of the `inputs` or `outputs`, in the model's own structure, or None for a subclass."""
    functional = vars(model).get("_functional") or model
    if keras_major(model) == 3:
        structure = getattr(functional, f"_{side}_struct", None)
    else:
        structure = getattr(functional, f"_nested_{side}", None)
    if structure is None:
        return None
    if side == "outputs":
        return tf.nest.pack_sequence_as(structure, list(functional.output_names))
    return tf.nest.map_structure(lambda tensor: tensor._keras_history[0].name, structure)


def has_object_paths(model: KerasModel) -> bool:
    """Return whether TensorFlow's object graph leads to each of its variables by a stable path, as in Keras 2."""
    return keras_major(model) == 2


def loss_trackers(model: KerasModel) -> list[KerasMetric]:
    """Return the metrics that Keras adds for the loss of each output."""
    compiled_loss = vars(model).get("_compile_loss") or vars(model).get("compiled_loss")
    return list(getattr(compiled_loss, "metrics", []))


def variables_so_far(model: KerasModel) -> list[KerasVariable]:
    """Return the model's variables, or none before it is built, when a Sequential of Keras 2 would raise."""
    if not model.built:
        return []
    # A lookup layer of Keras 2 lists a stand-in for its vocabulary.
    return [variable for variable in model.variables if as_tf_variable(variable) is not None]


def layers_in(model: KerasModel) -> list[KerasModel]:
    """Return a model or a layer, and the layers in it at any depth, without the metrics."""
    return [layer for layer in model._flatten_layers() if not is_metric(layer)]


def own_weights(layer: KerasModel) -> list[tf.Variable]:
    """Return the weights that a layer holds itself, and not through the layers in it."""
    if keras_major(layer) == 3:
        weights = [*layer._trainable_variables, *layer._non_trainable_variables]
    else:
        weights = [*layer._trainable_weights, *layer._non_trainable_weights]
    return [backend_variable(weight) for weight in weights if as_tf_variable(weight) is not None]


def as_tf_variable(value: object) -> tf.Variable | None:
    """Return the `tf.Variable` behind a variable of either Keras, or None for any other object."""
    if isinstance(value, tf.Variable):
        return value
    if keras_major(value) == 3 and isinstance(value, keras_3_variable_class()):
        return backend_variable(value)
    return None


def variable_name(variable: KerasVariable) -> str:
    """Return the name that Keras gives a variable, with those of its layers."""
    return getattr(variable, "path", variable.name).removesuffix(":0")


def optimizers_of(model: KerasModel) -> list[Optimizer]:
    """Return the model's optimizers. A WideDeepModel of Keras 2 may have two."""
    return tf.nest.flatten(model.optimizer)


def metric_variables(model: KerasModel) -> list[tf.Variable]:
    """Return the variables of all the model's metrics."""
    return [backend_variable(variable) for metric in model.metrics for variable in metric.variables]


def optimizer_variables(optimizer: Optimizer) -> list[tf.Variable]:
    """Return the optimizer's variables, with those in which a legacy optimizer keeps its hyperparameters."""
    if v1_optimizer := optimizers.v1_optimizer_in(optimizer):
        return [optimizer.iterations, *optimizers.v1_variables(v1_optimizer)]
    variables = optimizer.variables
    if not isinstance(variables, list):  # The legacy optimizers have a method.
        variables = variables()
    settings = vars(getattr(optimizer, "inner_optimizer", optimizer)).get("_hyper", {})
    hyperparameters = [value for value in settings.values() if isinstance(value, tf.Variable)]
    return [backend_variable(variable) for variable in (*variables, *hyperparameters)]


def iteration_count(optimizer: Optimizer) -> tf.Variable:
    """Return the variable that counts the optimizer's steps, or those of the optimizer that it wraps."""
    inner: Optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    if vars(inner).get("_iterations") is not None:
        return backend_variable(inner._iterations)
    return backend_variable(inner.iterations)


def lookup_tables(model: KerasModel) -> Iterator[tf.lookup.StaticHashTable]:
    """Yield the static tables that the model's layers and their feature columns hold, at any depth."""
    for layer in model._flatten_layers():
        held = list(vars(layer).values())
        for resources in getattr(vars(layer).get("_state_manager"), "_cols_to_resources_map", {}).values():
            held.extend(resources.values())
        for value in held:
            if isinstance(value, tf.lookup.StaticHashTable):
                yield value
            elif isinstance(value, _TABLES_WITH_BUCKETS) and value._table is not None:
                yield value._table


def vocabulary_file_arguments(table: tf.lookup.StaticHashTable) -> dict[str, Any] | None:
    """Return the arguments of the TextFileInitializer that filled an eager table, or None if something else did."""
    initializer = table._initializer
    if not isinstance(initializer, tf.lookup.TextFileInitializer):
        return None
    return {
        "filename": os.fsdecode(initializer._filename.asset_path.numpy()),
        "key_dtype": initializer.key_dtype,
        "key_index": initializer._key_index,
        "value_dtype": initializer.value_dtype,
        "value_index": initializer._value_index,
        "vocab_size": initializer._vocab_size,
        "delimiter": initializer._delimiter,
        "value_index_offset": initializer._offset,
    }


def has_feature_columns(model: KerasModel) -> bool:
    """Return whether a model or a layer is, or holds, a DenseFeatures or a SequenceFeatures."""
    return any("_feature_columns" in vars(layer) for layer in model._flatten_layers())


def major_that_wrote(path: Path) -> int:
    """Return the major version of the Keras that saved a `.keras` or an `.h5` file."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return int(json.loads(archive.read("metadata.json"))["keras_version"][0])
    import h5py  # Every Keras requires it.

    with h5py.File(path, "r") as file:
        return int(tf.compat.as_text(file.attrs["keras_version"])[0])


def is_model(value: object) -> bool:
    """Return whether `value` is a model of either Keras."""
    keras = keras_of(value)
    return keras is not None and isinstance(value, keras.Model)

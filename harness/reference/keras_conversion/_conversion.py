"""The conversion.

Keras 3 does not work in a v1 graph, and Keras 2 works differently there. So Keras's own steps are traced eagerly, on a
copy of the model that never runs, and each Estimator graph calls those traces on variables of its own.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import tensorflow as tf

from harness.compat import keras_models, optimizers
from harness.compat.functions import eagerly
from harness.compat.keras import load_keras
from harness.compat.types import Array, KerasModel, Nest, PathLike
from harness.reference._checkpoint_graph import VALUE_SUFFIX
from harness.reference._unsupported import refuse
from harness.reference.estimator import Estimator, EstimatorSpec, RunConfig
from harness.reference.estimator._config import completed_config
from harness.reference.estimator._types import Scaffold
from harness.reference.keras_conversion._checkpoint_names import (
    UPSTREAM_STEP_NAME,
    CheckpointFormat,
    format_in,
    has_legacy_optimizer,
)
from harness.reference.keras_conversion._model_fn import ConversionOptions, ExportOutputClass, KerasModelFn
from harness.reference.keras_conversion._traced_model import TracedModel


def model_to_estimator(
    keras_model: KerasModel | None = None,
    keras_model_path: str | os.PathLike[str] | None = None,
    custom_objects: Mapping[str, object] | None = None,
    model_dir: PathLike | None = None,
    config: RunConfig | None = None,
    checkpoint_format: CheckpointFormat = "checkpoint",
    metric_names_map: Mapping[str, str] | None = None,
    export_outputs: Mapping[str, ExportOutputClass] | None = None,
) -> Estimator:
    """Return an Estimator that starts from the model's weights, with a fresh optimizer. The model is left untouched.

    Args:
        keras_model: A compiled model of Keras 2 or Keras 3.
        keras_model_path: In its place, the path of a saved one, on any file system of `tf.io.gfile`.
        custom_objects: The user's own layers, losses and metrics, by name.
        model_dir, config: As for Estimator.
        checkpoint_format: "checkpoint" writes what `tf.train.Checkpoint(model).restore` reads, and "saver" names the
            variables as Keras does. A `model_dir` that already has a checkpoint keeps its format.
        metric_names_map: A new name for each of the model's metrics.
        export_outputs: For an output's name, the class, such as RegressionOutput, of one more signature.

    Raises:
        ValueError: There is not exactly one model, it is not a compiled Keras model, or the format is unknown.
        NotImplementedError: The model was built in a v1 graph.

    Example:
        model.compile("adam", "mse")
        estimator = model_to_estimator(model, model_dir="models/prices")
        estimator.train(input_fn, steps=100)
    """
    if (keras_model is None) == (keras_model_path is None):
        raise ValueError("There must be one model to convert. Give either keras_model or keras_model_path.")
    if checkpoint_format not in ("checkpoint", "saver"):
        raise ValueError(f"checkpoint_format is {checkpoint_format!r}. Use 'checkpoint' or 'saver'.")
    users_global_step = tf.compat.v1.train.get_global_step()
    with eagerly():
        if keras_model_path is not None:
            keras_model = _load_model(os.fsdecode(keras_model_path), custom_objects)
        if keras_model is None or not keras_models.is_model(keras_model):
            raise ValueError(f"keras_model is a {type(keras_model).__name__}. Give a compiled keras.Model.")
        if keras_models.is_in_v1_graph(keras_model):
            refuse("A Keras model built in a v1 graph", "Build it eagerly, or save it and give keras_model_path.")
        if keras_models.compile_arguments(keras_model) is None or keras_model.optimizer is None:
            raise ValueError(
                f"Expected a compiled model, and {keras_model.name!r} has no optimizer. "
                "Call model.compile(optimizer, loss)."
            )
        config = completed_config(config, model_dir)
        stored_names = _names_in(tf.train.latest_checkpoint(config.model_dir))
        traced = TracedModel(
            keras_model, _optimizer_for(keras_model, stored_names), custom_objects or {}, users_global_step
        )
        saved_format = format_in(stored_names, traced.model, checkpoint_format)
    lost_settings = []
    if has_legacy_optimizer(stored_names, keras_model):
        lost_settings = optimizers.settings_that_legacy_lacks(keras_model.optimizer)
    options = ConversionOptions(saved_format, metric_names_map, export_outputs or {}, lost_settings)
    return KerasEstimator(traced, options, config)


class KerasEstimator(Estimator):
    """An Estimator whose variables start from a Keras model's weights. `model_to_estimator` makes one."""

    _starts_trained = True

    def __init__(self, traced: TracedModel, options: ConversionOptions, config: RunConfig) -> None:
        super().__init__(KerasModelFn(traced, options, self._warn_once), config=config)
        if UPSTREAM_STEP_NAME in _names_in(self.latest_checkpoint()):  # Upstream's conversion began the folder.
            self._step_name = UPSTREAM_STEP_NAME

    def get_variable_value(self, name: str) -> Array:
        """Return a variable's value in the newest checkpoint.

        Args:
            name: One of `get_variable_names()`, with or without its `/.ATTRIBUTES/VARIABLE_VALUE`.

        Raises:
            ValueError: There is no checkpoint.
        """
        if name + VALUE_SUFFIX in self.get_variable_names():
            name += VALUE_SUFFIX
        return super().get_variable_value(name)

    def _export_all_saved_models(self, *args: Any, **kwargs: Any) -> bytes:
        """Export with the model's saver in each Scaffold. That of the eval graph has it only in the collection."""

        def model_fn(features: Nest, labels: Nest, mode: str, config: RunConfig) -> EstimatorSpec:
            spec = self.model_fn(features, labels, mode, config)
            savers = tf.compat.v1.get_collection_ref(tf.compat.v1.GraphKeys.SAVERS)
            if not savers:
                return spec
            return spec._replace(scaffold=Scaffold(saver=savers.pop(), copy_from_scaffold=spec.scaffold))

        return self._with_model_fn(model_fn)._export_all_saved_models(*args, **kwargs)


def _names_in(checkpoint: str | None) -> set[str]:
    if not checkpoint:
        return set()
    return set(tf.compat.v1.train.NewCheckpointReader(checkpoint).get_variable_to_shape_map())


def _optimizer_for(model: KerasModel, stored_names: set[str]) -> Nest:
    """Return an optimizer like the model's, with no state. For upstream's folders, it is of the legacy kind."""
    if not has_legacy_optimizer(stored_names, model):
        return tf.nest.map_structure(optimizers.fresh_copy, model.optimizer)
    return tf.nest.map_structure(optimizers.fresh_legacy_copy, model.optimizer)


def _load_model(path: str, custom_objects: Mapping[str, object] | None) -> KerasModel:
    if tf.io.gfile.isdir(path):  # A SavedModel, which only Keras 2 can open as a model.
        return _keras_for(path, major=2).models.load_model(path, custom_objects=custom_objects)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(path).name)  # Keras reads an archive or an HDF5 file only from a local disk.
        try:
            tf.io.gfile.copy(path, str(copy))
            major = keras_models.major_that_wrote(copy)
        except (tf.errors.OpError, OSError, KeyError, ValueError) as error:
            raise ValueError(
                f"{path} is not a saved Keras model ({error}). Give a .keras file, an .h5 file or a SavedModel."
            ) from None
        return _keras_for(path, major).models.load_model(str(copy), custom_objects=custom_objects)


def _keras_for(path: str, major: int) -> ModuleType:
    keras = load_keras(major)
    if keras is None:
        package = "tf-keras" if major == 2 else "it"
        raise ValueError(f"Keras {major} wrote {path}, and is not installed. Install {package}.")
    return keras

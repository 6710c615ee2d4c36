"""The conversion.

Keras 3 does not work in a v1 graph, and Keras 2 works differently there. So Keras's own steps are traced eagerly, on a
twin of the model that never runs, and each Estimator graph calls those traces on variables of its own.
"""

import os
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.keras import load_keras
from harness.compat.types import KerasModel, PathLike
from harness.reference._unsupported import refuse
from harness.reference.estimator import Estimator, RunConfig
from harness.reference.estimator._config import completed_config
from harness.reference.keras_conversion._checkpoint_names import CheckpointFormat, format_in
from harness.reference.keras_conversion._model_fn import ConversionOptions, ExportOutputClass, KerasModelFn
from harness.reference.keras_conversion._twin import Twin

_UPSTREAM_STEP_NAME = "estimator_global_step/.ATTRIBUTES/VARIABLE_VALUE"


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
        keras_model_path: In its place, the local path of a saved one.
        custom_objects: The user's own layers, losses and metrics, by name.
        model_dir, config: As for Estimator.
        checkpoint_format: "checkpoint" names the variables by their place in the model, and "saver" as Keras does.
            A `model_dir` that already has a checkpoint keeps its format.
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
    with eagerly():
        if keras_model_path is not None:
            keras_model = _load_model(Path(keras_model_path), custom_objects)
        if not keras_models.is_model(keras_model):
            raise ValueError(f"keras_model is a {type(keras_model).__name__}. Give a compiled keras.Model.")
        if keras_models.is_in_v1_graph(keras_model):
            refuse("A Keras model built in a v1 graph", "Build it eagerly, or save it and give keras_model_path.")
        twin = Twin(keras_model, custom_objects or {})
        config = completed_config(config, model_dir)
        saved_format = format_in(tf.train.latest_checkpoint(config.model_dir), twin.model, checkpoint_format)
    options = ConversionOptions(saved_format, metric_names_map, export_outputs or {})
    return KerasEstimator(twin, options, config)


class KerasEstimator(Estimator):
    """An Estimator whose variables start from a Keras model's weights. `model_to_estimator` makes one."""

    _starts_trained = True

    def __init__(self, twin: Twin, options: ConversionOptions, config: RunConfig) -> None:
        super().__init__(KerasModelFn(twin, options, self._warn_once), config=config)
        self._step_name = _step_name_in(self.latest_checkpoint())


def _step_name_in(checkpoint: str | None) -> str:
    """Return the name of the global step, which is unusual in a folder that upstream's conversion began."""
    if checkpoint and tf.train.load_checkpoint(checkpoint).has_tensor(_UPSTREAM_STEP_NAME):
        return _UPSTREAM_STEP_NAME
    return "global_step"


def _load_model(path: Path, custom_objects: Mapping[str, object] | None) -> KerasModel:
    try:
        major = keras_models.major_that_wrote(path)
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a saved Keras model ({error}). Give a local .keras or .h5 file.") from None
    keras = load_keras(major)
    if keras is None:
        package = "tf-keras" if major == 2 else "it"
        raise ValueError(f"Keras {major} wrote {path}, and is not installed. Install {package}.")
    return keras.models.load_model(str(path), custom_objects=custom_objects)

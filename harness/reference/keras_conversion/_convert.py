"""The conversion.

Keras 3 does not work in a v1 graph, and Keras 2 works differently there. So Keras's own steps are traced eagerly, on a
twin of the model that never runs, and each Estimator graph calls those traces on variables of its own.
"""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import eagerly
from harness.compat.keras import load_keras
from harness.reference._unsupported import refuse
from harness.reference.estimator import Estimator, RunConfig
from harness.reference.estimator._program import Program
from harness.reference.keras_conversion._model_fn import ModelFn
from harness.reference.keras_conversion._twin import Twin

_UPSTREAMS_STEP = "estimator_global_step/.ATTRIBUTES/VARIABLE_VALUE"


def model_to_estimator(
    keras_model: Any = None,
    keras_model_path: Any = None,
    custom_objects: Mapping[str, Any] | None = None,
    model_dir: Any = None,
    config: RunConfig | None = None,
    checkpoint_format: str = "checkpoint",
    metric_names_map: Mapping[str, str] | None = None,
    export_outputs: Mapping[str, Any] | None = None,
) -> Estimator:
    """An Estimator that starts from the model's weights, with a fresh optimizer. The model is left untouched.

    `checkpoint_format` names the variables by their place in the model ("checkpoint") or as Keras does ("saver").
    `export_outputs` maps an output's name to the class, such as RegressionOutput, of one more signature.
    """
    if (keras_model is None) == (keras_model_path is None):
        raise ValueError("There must be one model to convert. Give either keras_model or keras_model_path.")
    if checkpoint_format not in ("checkpoint", "saver"):
        raise ValueError(f"checkpoint_format is {checkpoint_format!r}. Use 'checkpoint' or 'saver'.")
    with eagerly():
        model = _load(Path(keras_model_path), custom_objects) if keras_model is None else keras_model
        if not keras_models.is_model(model):
            raise ValueError(f"keras_model is a {type(model).__name__}. Give a compiled keras.Model.")
        if keras_models.is_in_v1_graph(model):
            refuse("A Keras model built in a v1 graph", "Build it eagerly, or save it and give keras_model_path.")
        twin = Twin(model, custom_objects or {})
    return KerasEstimator(twin, model_dir, config, checkpoint_format, metric_names_map, export_outputs or {})


class KerasEstimator(Estimator):
    """An Estimator whose variables start from a Keras model's weights."""

    def __init__(
        self,
        twin: Twin,
        model_dir: Any,
        config: RunConfig | None,
        checkpoint_format: str,
        metric_names: Mapping[str, str] | None,
        export_outputs: Mapping[str, Any],
    ) -> None:
        model_fn = ModelFn(twin, checkpoint_format, metric_names, export_outputs, self._warn_once)
        super().__init__(model_fn, model_dir, config)
        checkpoint = self.latest_checkpoint()
        is_upstreams = checkpoint and tf.train.load_checkpoint(checkpoint).has_tensor(_UPSTREAMS_STEP)
        self._step_name = _UPSTREAMS_STEP if is_upstreams else "global_step"

    def _new_program(self) -> Program:
        return dataclasses.replace(super()._new_program(), starts_trained=True, step_name=self._step_name)


def _load(path: Path, custom_objects: Mapping[str, Any] | None) -> Any:
    try:
        major = keras_models.major_that_wrote(path)
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a saved Keras model ({error}). Give a local .keras or .h5 file.") from None
    keras = load_keras(major)
    if keras is None:
        raise ValueError(
            f"Keras {major} wrote {path}, and is not installed. Install {'tf-keras' if major == 2 else 'it'}."
        )
    return keras.models.load_model(str(path), custom_objects=custom_objects)

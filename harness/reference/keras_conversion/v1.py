"""`tf.compat.v1.keras.estimator`, whose conversion names the variables as Keras does unless told otherwise."""

import os
from collections.abc import Mapping

from harness.compat.types import KerasModel, PathLike
from harness.reference.estimator import Estimator, RunConfig
from harness.reference.keras_conversion import _conversion
from harness.reference.keras_conversion._checkpoint_names import CheckpointFormat
from harness.reference.keras_conversion._model_fn import ExportOutputClass

__all__ = ["model_to_estimator"]


def model_to_estimator(
    keras_model: KerasModel | None = None,
    keras_model_path: str | os.PathLike[str] | None = None,
    custom_objects: Mapping[str, object] | None = None,
    model_dir: PathLike | None = None,
    config: RunConfig | None = None,
    checkpoint_format: CheckpointFormat = "saver",
    metric_names_map: Mapping[str, str] | None = None,
    export_outputs: Mapping[str, ExportOutputClass] | None = None,
) -> Estimator:
    """Return an Estimator that starts from the model's weights.

    This is `tf.keras.estimator.model_to_estimator`, with "saver" as the default `checkpoint_format`.
    """
    return _conversion.model_to_estimator(
        keras_model,
        keras_model_path,
        custom_objects,
        model_dir,
        config,
        checkpoint_format,
        metric_names_map,
        export_outputs,
    )

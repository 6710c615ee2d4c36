"""The TPUEstimator, on a CPU or a GPU."""

import enum
import math
from collections.abc import Callable
from typing import Any, NoReturn, cast

import tensorflow as tf

from harness.compat.types import Nest, PathLike, Tensors
from harness.reference._arguments import call_with, parameter_names
from harness.reference._unsupported import refuse
from harness.reference.estimator._estimator import Estimator, check_model_fn
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec, ModelFn
from harness.reference.estimator._types import Params
from harness.reference.estimator._warm_start import WarmStartSettings
from harness.reference.estimator.tpu._config import RunConfig, loop_length, tpu_config_of
from harness.reference.estimator.tpu._hooks import SpeedHook
from harness.reference.estimator.tpu._program import BatchSizeProgram, set_param
from harness.reference.estimator.tpu._spec import TPUEstimatorSpec

_RESERVED_PARAMS = ("batch_size", "context")
_NO_TPU_GRAPH_WARNING = (
    "A graph for a TPU is not supported by tf-export-harness, so the export has the tag `serve`, and not `serve,tpu` "
    "as well. Pass export_to_tpu=False to say that none is wanted."
)


class ExportSavedModelApiVersion(enum.Enum):
    """Who wraps an exported model for a TPU: the TPUEstimator in V1, and the `model_fn` in V2."""

    V1 = 1
    V2 = 2


class TPUEstimator(Estimator):
    """An Estimator for programs that are written for a TPU, and run here with `use_tpu=False`.

    The `input_fn` and the `model_fn` must take `params`. Both find their mode's batch size in `params["batch_size"]`,
    unless that size is None or the graph is for export. The `model_fn` also finds `params["use_tpu"]`, which is False.

    Args:
        model_fn: As for an Estimator, though it may return a TPUEstimatorSpec.
        model_dir, warm_start_from: As for an Estimator.
        config: A `tpu.RunConfig`.
        params: Hyperparameters, without the keys `batch_size` and `context`.
        use_tpu: Must be False.
        train_batch_size, eval_batch_size, predict_batch_size: The batch size of each mode.
        batch_axis, eval_on_tpu, embedding_config_spec, export_saved_model_api_version: Of no effect without a TPU.
        export_to_tpu: Whether an export is to have a graph for a TPU. It has none, so this brings a warning.
        export_to_cpu: Whether an export is to have the ordinary graphs. An export without them is refused.

    Raises:
        ValueError: `config` is of another class, `params` has a reserved key, or the `model_fn` has the wrong
            parameters.
        NotImplementedError: `use_tpu` is set.

    Example:
        estimator = TPUEstimator(model_fn, "models/bert", RunConfig(), use_tpu=False, train_batch_size=32)
        estimator.train(lambda params: dataset.batch(params["batch_size"]), max_steps=1000)
    """

    def __init__(
        self,
        model_fn: Callable[..., TPUEstimatorSpec | EstimatorSpec] | None = None,
        model_dir: PathLike | None = None,
        config: RunConfig | None = None,
        params: Params = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Nest = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: PathLike | WarmStartSettings | None = None,
        embedding_config_spec: object = None,
        export_saved_model_api_version: ExportSavedModelApiVersion | int = ExportSavedModelApiVersion.V1,
    ) -> None:
        if not isinstance(config, RunConfig):
            raise ValueError(f"config is {config!r}. Give a tf.compat.v1.estimator.tpu.RunConfig.")
        for name in _RESERVED_PARAMS:
            if params is not None and name in params:
                raise ValueError(f"params has {name!r}, which the TPUEstimator sets itself. Leave it out.")
        self._tpu_model_fn = cast(ModelFn, model_fn)
        check_model_fn(self._tpu_model_fn, params)
        if export_saved_model_api_version not in (*ExportSavedModelApiVersion, 1, 2):
            raise ValueError(f"export_saved_model_api_version is {export_saved_model_api_version!r}. Give 1 or 2.")
        if use_tpu:
            refuse_tpu()

        self._batch_sizes: dict[str, int | None] = {
            ModeKeys.TRAIN: train_batch_size,
            ModeKeys.EVAL: eval_batch_size,
            ModeKeys.PREDICT: predict_batch_size,
        }
        self._export_to_tpu = export_to_tpu
        self._export_to_cpu = export_to_cpu
        self._steps_between_logs = config.log_step_count_steps
        quiet_config = config.replace(log_step_count_steps=None)  # The SpeedHook logs in the training loop's place.
        super().__init__(self._estimator_spec, model_dir, quiet_config, params, warm_start_from)

    def _new_program(self) -> Program:
        return BatchSizeProgram(**vars(super()._new_program()), batch_sizes=self._batch_sizes)

    def _export_all_saved_models(self, *args: Any, **kwargs: Any) -> bytes:
        if not self._export_to_cpu and not self._export_to_tpu:
            raise ValueError("export_to_cpu and export_to_tpu are both False, so no graph is left. Set export_to_cpu.")
        if not self._export_to_cpu:
            refuse("An export for a TPU alone (export_to_cpu=False)", "Leave export_to_cpu at its default.")
        if self._export_to_tpu:
            self._warn_once(_NO_TPU_GRAPH_WARNING)
        return super()._export_all_saved_models(*args, **kwargs)

    def _estimator_spec(
        self, features: Tensors, labels: Tensors | None, mode: str, config: RunConfig, params: Params
    ) -> EstimatorSpec:
        """Call the user's `model_fn`, and return its spec as a plain Estimator takes it."""
        model_fn = self._tpu_model_fn
        if "params" not in parameter_names(model_fn):
            raise ValueError("The model_fn has no `params` parameter, where a TPUEstimator puts batch_size. Add it.")
        if labels is not None and "labels" not in parameter_names(model_fn):
            raise ValueError("The input_fn gives labels, and the model_fn has no `labels` parameter. Add it.")
        set_param(params, "use_tpu", False)
        spec: object = call_with(model_fn, features=features, labels=labels, mode=mode, params=params, config=config)
        if isinstance(spec, TPUEstimatorSpec):
            spec = spec.as_estimator_spec()
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"The model_fn returned a {type(spec).__name__}. Return a TPUEstimatorSpec.")
        if mode == ModeKeys.TRAIN and (timer := self._log_timer()):
            folder = self.model_dir if self._config.save_summary_steps else None
            speed_hook = SpeedHook(timer, self._batch_sizes[ModeKeys.TRAIN], folder)
            return spec._replace(training_hooks=[*spec.training_hooks, speed_hook])
        return spec

    def _log_timer(self) -> tf.compat.v1.train.SecondOrStepTimer | None:
        """Return when to log the speed, if ever. As upstream has it, a step counts as one loop of a TPU's."""
        loop = loop_length(tpu_config_of(self._config).iterations_per_loop)
        if loop.unit == "seconds":
            return tf.compat.v1.train.SecondOrStepTimer(every_secs=loop.value)
        if self._steps_between_logs is None:
            return None
        return tf.compat.v1.train.SecondOrStepTimer(every_steps=math.ceil(self._steps_between_logs / loop.value))


def refuse_tpu() -> NoReturn:
    """Raise NotImplementedError for a program that asks for a real TPU."""
    refuse("Running on a TPU (use_tpu=True, which is the default)", "Pass use_tpu=False, to run on a CPU or a GPU.")

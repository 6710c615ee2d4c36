"""The Estimator: its arguments, and which loop each method starts."""

import copy
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from harness.reference._arguments import call_with, check_parameters, parameter_names
from harness.reference.estimator._checks import check_limits, require_positive
from harness.reference.estimator._config import RunConfig, agreed_folder
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec, checked_hooks
from harness.reference.estimator._warm_start import settings_from
from harness.reference.estimator.export import saved_model
from harness.reference.estimator.training import evaluation, loop, prediction

_Function = Callable[..., Any]


class Estimator:
    """Trains, evaluates and exports the graphs of a `model_fn`. All of its state is in `model_dir`."""

    def __init__(
        self,
        model_fn: _Function,
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        if not callable(model_fn):
            raise ValueError(f"model_fn is {model_fn!r}. Give a function that returns an EstimatorSpec.")
        check_parameters(model_fn, "The model_fn", ["features"], ["labels", "mode", "params", "config", "self"])
        if params is not None and "params" not in parameter_names(model_fn):
            raise ValueError("The Estimator was given params, and the model_fn has no `params` parameter. Add it.")
        self._model_fn = model_fn
        self._config = _completed(RunConfig() if config is None else config, model_dir)
        self._params = copy.deepcopy(params or {})
        self._warm_start_settings = settings_from(warm_start_from)
        self._warnings_given: set[str] = set()

    @property
    def model_dir(self) -> str:
        return self._config.model_dir

    @property
    def config(self) -> RunConfig:
        return self._config

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> _Function:
        """The `model_fn` with its params bound: a function of features, labels, mode and config."""
        return self._call_model_fn

    def latest_checkpoint(self) -> str | None:
        return tf.train.latest_checkpoint(self._config.model_dir)

    def eval_dir(self, name: str | None = None) -> str:
        return tf.io.gfile.join(self.model_dir, f"eval_{name}" if name else "eval")

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in tf.train.list_variables(self._trained_checkpoint())]

    def get_variable_value(self, name: str) -> Any:
        return tf.train.load_variable(self._trained_checkpoint(), name)

    def train(
        self,
        input_fn: _Function,
        hooks: Iterable[Any] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[Any] | None = None,
    ) -> "Estimator":
        """Train `steps` more steps, or up to the global step `max_steps`, or else until the input ends."""
        check_limits(steps, max_steps)
        hooks = checked_hooks(hooks)
        listeners = checked_hooks(saving_listeners, tf.compat.v1.train.CheckpointSaverListener)
        if max_steps is None or loop.saved_step(self._new_program()) < max_steps:
            loop.train(
                self._new_program(), input_fn, hooks, listeners, lambda start: max_steps or start + (steps or math.inf)
            )
        return self

    def evaluate(
        self,
        input_fn: _Function,
        steps: int | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: Any = None,
        name: str | None = None,
    ) -> dict[Any, Any]:
        """The metrics, `loss` and `global_step`. They are also written to `eval_dir(name)`."""
        require_positive(steps=steps)
        checkpoint = self._checkpoint(checkpoint_path)
        return evaluation.evaluate(
            self._new_program(), input_fn, steps, checked_hooks(hooks), checkpoint, self.eval_dir(name)
        )

    def predict(
        self,
        input_fn: _Function,
        predict_keys: Collection[Any] | None = None,
        hooks: Iterable[Any] | None = None,
        checkpoint_path: Any = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        checkpoint = self._checkpoint(checkpoint_path)
        for batch in prediction.predict_batches(
            self._new_program(), input_fn, predict_keys, checked_hooks(hooks), checkpoint
        ):
            yield from prediction.single_examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: _Function,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Any = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Export one mode to a new timestamped folder in `export_dir_base`, and give that folder."""
        receivers = {experimental_mode: serving_input_receiver_fn}
        return self.experimental_export_all_saved_models(
            export_dir_base, receivers, assets_extra, as_text, checkpoint_path
        )

    def experimental_export_all_saved_models(
        self,
        export_dir_base: Any,
        input_receiver_fn_map: Mapping[str, _Function],
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Any = None,
    ) -> bytes:
        """Export a graph for each mode of the map, tagged `train`, `eval` or `serve`."""
        checkpoint = self._checkpoint(checkpoint_path)
        return saved_model.export(
            self._new_program(), export_dir_base, input_receiver_fn_map, assets_extra, as_text, checkpoint
        )

    def export_savedmodel(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: _Function,
        assets_extra: Mapping[str, Any] | None = None,
        as_text: bool = False,
        checkpoint_path: Any = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """The name that `tf.compat.v1.estimator` has for `export_saved_model`."""
        receivers, checkpoint = {ModeKeys.PREDICT: serving_input_receiver_fn}, self._checkpoint(checkpoint_path)
        return saved_model.export(
            self._new_program(), export_dir_base, receivers, assets_extra, as_text, checkpoint, strip_default_attrs
        )

    def _new_program(self) -> Program:
        """Return the settings as they are now, for one call. A subclass overrides this to run differently."""
        return Program(self._model_fn, self._config, self._params, self._warm_start_settings, self._warn_once)

    def _with_model_fn(self, model_fn: _Function) -> "Estimator":
        """Return a plain Estimator that runs `model_fn`, with this one's folder, settings and record of warnings."""
        plain = Estimator(model_fn, config=self._config, warm_start_from=self._warm_start_settings)
        plain._params = self._params
        plain._warnings_given = self._warnings_given
        return plain

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig | None = None) -> EstimatorSpec:
        return self._new_program().call_model_fn(features, labels, mode, config)

    def _warn_once(self, message: str) -> None:
        """Warn of a result that is upstream's, and is probably not what the user meant."""
        if message not in self._warnings_given:
            self._warnings_given.add(message)
            warnings.warn(message, stacklevel=2)

    def _checkpoint(self, given: Any) -> str | None:
        return os.fsdecode(given) if given else self.latest_checkpoint()

    def _trained_checkpoint(self) -> str:
        if checkpoint := self.latest_checkpoint():
            return checkpoint
        raise ValueError(f"{self.model_dir} has no checkpoint. Train first, or check model_dir.")


def add_metrics(estimator: Estimator, metric_fn: _Function) -> Estimator:
    """An Estimator on the same folder whose evaluation also has the metrics of `metric_fn`."""
    check_parameters(metric_fn, "The metric_fn", optional=["features", "labels", "predictions", "config"])

    def model_fn(features: Any, labels: Any, mode: str, config: RunConfig, params: Any) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        added = call_with(metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config)
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **added})

    return Estimator(model_fn, None, estimator.config, estimator.params, estimator._warm_start_settings)


def _completed(config: RunConfig, model_dir: Any) -> RunConfig:
    if not isinstance(config, RunConfig):
        raise ValueError(
            f"config is a {type(config).__name__}. Give a RunConfig from the same module as the Estimator."
        )
    session_config = config.session_config
    if session_config is None:
        session_config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
        session_config.graph_options.rewrite_options.meta_optimizer_iterations = 1
    folder = agreed_folder(model_dir, config.model_dir, "the RunConfig")
    if not folder:
        folder = tempfile.mkdtemp()
        tf.get_logger().warning("No model_dir was given, so the model goes to %s", folder)
    return config.replace(model_dir=os.fsdecode(folder), session_config=session_config)

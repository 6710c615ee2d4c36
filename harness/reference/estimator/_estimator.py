"""The Estimator: its settings, and which loop each method starts."""

import copy
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping

import tensorflow as tf

from harness.compat.checkpoints import open_checkpoint
from harness.compat.types import Array, Nest, PathLike, Tensors
from harness.reference._arguments import call_with, check_parameters, parameter_names
from harness.reference.estimator._checks import check_limits, checked_hooks, checked_listeners, require_positive
from harness.reference.estimator._config import RunConfig, completed_config
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._private_members import ConfigSetting, refuse_ignored_members
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec, ModelFn
from harness.reference.estimator._types import EvalResult, Hook, InputFn, Listener, MetricFn, Params, PredictionKey
from harness.reference.estimator._warm_start import WarmStartSettings, as_warm_start_settings
from harness.reference.estimator.distribution.placement import require_trainer, training_placement
from harness.reference.estimator.export import saved_model
from harness.reference.estimator.export.receivers import InputReceiverFn
from harness.reference.estimator.training import evaluation, loop, prediction


class Estimator:
    """Trains, evaluates and exports the graphs of a `model_fn`. All that it has learned is in `model_dir`.

    Args:
        model_fn: A function that returns an EstimatorSpec. It takes `features`, and any of `labels`, `mode`,
            `params` and `config`. Each method calls it anew, in a new graph.
        model_dir: The folder for checkpoints and event files. By default it is the config's, or a temporary one.
        config: The settings of the run.
        params: Hyperparameters. The `model_fn` and each `input_fn` get a copy.
        warm_start_from: A checkpoint, a SavedModel or WarmStartSettings to start from while `model_dir` has no
            checkpoint.

    Raises:
        ValueError: The `model_fn` has the wrong parameters, `model_dir` differs from the config's, or a subclass
            overrides a private method of upstream's that is never called here.

    Example:
        estimator = Estimator(model_fn, "models/ranker", params={"units": 8})
        estimator.train(train_input_fn, max_steps=1000)
        print(estimator.evaluate(eval_input_fn)["loss"])
    """

    # Libraries read and write these, as they do _model_fn, _config, _params and _warm_start_settings.
    _model_dir = ConfigSetting("model_dir")
    _session_config = ConfigSetting("session_config")
    _device_fn = ConfigSetting("device_fn")
    _train_distribution = ConfigSetting("train_distribute")
    _eval_distribution = ConfigSetting("eval_distribute")

    # A subclass may change these. Program says what they mean.
    _starts_trained = False
    _step_name = "global_step"
    _survives_nan_weights = False

    def __init__(
        self,
        model_fn: ModelFn,
        model_dir: PathLike | None = None,
        config: RunConfig | None = None,
        params: Params = None,
        warm_start_from: PathLike | WarmStartSettings | None = None,
    ) -> None:
        type(self)._assert_members_are_not_overridden(self)
        check_model_fn(model_fn, params)
        # The only copy of the settings. Each call reads them afresh, through _new_program.
        self._model_fn = model_fn
        self._config = completed_config(config, model_dir)
        self._model_dir = self._config.model_dir
        self._session_config = self._config.session_config
        self._params = copy.deepcopy(params or {})
        self._warm_start_settings = as_warm_start_settings(warm_start_from)
        self._warnings_given: set[str] = set()
        self._is_constructed = True
        tf.get_logger().info("Using config: %s", vars(self._config))

    @property
    def model_dir(self) -> str:
        """The folder of the checkpoints and event files."""
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        """A copy of the settings of the run, with `model_dir` and `session_config` filled in."""
        session_config = copy.deepcopy(self._session_config)
        return RunConfig.replace(self._config, model_dir=self._model_dir, session_config=session_config)

    @property
    def params(self) -> Params:
        """A copy of the hyperparameters."""
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> ModelFn:
        """The `model_fn` with its params bound: a function of features, labels, mode and config."""
        return self._call_model_fn

    def latest_checkpoint(self) -> str | None:
        """Return the path of the newest checkpoint in `model_dir`, or None if there is none."""
        return tf.train.latest_checkpoint(self._model_dir)

    def eval_dir(self, name: str | None = None) -> str:
        """Return the folder of an evaluation's event files.

        Args:
            name: The name that was given to `evaluate`, if any.
        """
        if name:
            return tf.io.gfile.join(self.model_dir, f"eval_{name}")
        return tf.io.gfile.join(self.model_dir, "eval")

    def get_variable_names(self) -> list[str]:
        """Return the names of the variables in the newest checkpoint.

        Raises:
            ValueError: There is no checkpoint.
        """
        return sorted(open_checkpoint(self._trained_checkpoint()).get_variable_to_shape_map())

    def get_variable_value(self, name: str) -> Array:
        """Return a variable's value in the newest checkpoint.

        Args:
            name: One of `get_variable_names()`.

        Raises:
            ValueError: There is no checkpoint.
        """
        return open_checkpoint(self._trained_checkpoint()).get_tensor(name.removesuffix(":0"))

    def train(
        self,
        input_fn: InputFn,
        hooks: Iterable[Hook] | None = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[Listener] | None = None,
    ) -> "Estimator":
        """Train on from the newest checkpoint, and return this Estimator. With no limit, train until the input ends.

        Args:
            input_fn: A function that returns a dataset of (features, labels), or such a pair of tensors.
            hooks: SessionRunHooks to run around each step.
            steps: How many more steps to train.
            max_steps: The global step at which to stop. If the checkpoint has reached it, nothing is done.
            saving_listeners: CheckpointSaverListeners to call around each checkpoint.

        Raises:
            ValueError: Both limits are given, one is not above 0, the train_op can never reach the limit, or a new
                model's input has no batch.
            NanLossDuringTrainingError: The loss became NaN, or weights that were to be saved are no longer finite.
            NotImplementedError: The strategy does not fit TF_CONFIG's cluster.
        """
        check_limits(steps, max_steps)
        hooks = checked_hooks(hooks)
        listeners = checked_listeners(saving_listeners)
        program = self._new_program()
        require_trainer(program.config)
        placement = training_placement(program.config)
        if max_steps is None or program.saved_step() < max_steps:
            loop.train(program, placement, input_fn, hooks, listeners, loop.StepLimit(steps, max_steps))
        else:
            tf.get_logger().info("Skipping training: the checkpoint has reached max_steps, %d.", max_steps)
        return self

    def evaluate(
        self,
        input_fn: InputFn,
        steps: int | None = None,
        hooks: Iterable[Hook] | None = None,
        checkpoint_path: PathLike | None = None,
        name: str | None = None,
    ) -> EvalResult:
        """Return the value of each metric, with `loss` and `global_step`, and write them to `eval_dir(name)`.

        Args:
            input_fn: A function that returns a dataset of (features, labels), or such a pair of tensors.
            steps: How many batches to read. By default, all of them.
            hooks: SessionRunHooks to run around each batch.
            checkpoint_path: The checkpoint to evaluate. By default, the newest.
            name: A name that keeps this evaluation's event files apart from those of other data.

        Raises:
            ValueError: `steps` is not above 0, a metric is named `loss` or `global_step`, the input has no batch,
                or there is no checkpoint and the weights would be random.
        """
        require_positive(steps=steps)
        checkpoint = self._checkpoint(checkpoint_path)
        hooks = checked_hooks(hooks)
        return evaluation.evaluate(self._new_program(), input_fn, steps, hooks, checkpoint, self.eval_dir(name))

    def predict(
        self,
        input_fn: InputFn,
        predict_keys: Collection[PredictionKey] | None = None,
        hooks: Iterable[Hook] | None = None,
        checkpoint_path: PathLike | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Nest]:
        """Yield the predictions, as arrays or dicts of them, until the input ends.

        Args:
            input_fn: A function that returns a dataset of features, or tensors. Labels are ignored.
            predict_keys: The predictions to compute, if they are a dict. By default, all of them.
            hooks: SessionRunHooks to run around each batch.
            checkpoint_path: The checkpoint to use. By default, the newest.
            yield_single_examples: Whether to split each batch into its examples.

        Raises:
            ValueError: `predict_keys` matches nothing, the predictions to split differ in length, or there is no
                checkpoint and the weights would be random.
        """
        checkpoint = self._checkpoint(checkpoint_path)
        hooks = checked_hooks(hooks)
        for batch in prediction.predict_batches(self._new_program(), input_fn, predict_keys, hooks, checkpoint):
            if yield_single_examples:
                yield from prediction.single_examples(batch)
            else:
                yield batch

    def export_saved_model(
        self,
        export_dir_base: PathLike,
        serving_input_receiver_fn: InputReceiverFn,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Export one mode as a SavedModel, and return its folder.

        Args:
            export_dir_base: The folder in which to make a new one, named by a timestamp.
            serving_input_receiver_fn: A function that returns the graph's input receiver.
            assets_extra: Files to copy, by their path under `assets.extra`.
            as_text: Whether to write the graph as a text proto.
            checkpoint_path: The checkpoint to export. By default, the newest.
            experimental_mode: The mode to export.

        Raises:
            ValueError: There is no checkpoint, or it lacks a variable of the graph.
        """
        receiver_fns = {experimental_mode: serving_input_receiver_fn}
        return self.experimental_export_all_saved_models(
            export_dir_base, receiver_fns, assets_extra, as_text, checkpoint_path
        )

    def experimental_export_all_saved_models(
        self,
        export_dir_base: PathLike,
        input_receiver_fn_map: Mapping[str, InputReceiverFn],
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
    ) -> bytes:
        """Export several modes as one SavedModel, tagged `train`, `eval` and `serve`, and return its folder.

        Args:
            export_dir_base: The folder in which to make a new one, named by a timestamp.
            input_receiver_fn_map: For each mode to export, a function that returns its input receiver.
            assets_extra: Files to copy, by their path under `assets.extra`.
            as_text: Whether to write the graphs as a text proto.
            checkpoint_path: The checkpoint to export. By default, the newest.

        Raises:
            ValueError: The map is empty or has a key that is no mode, or no checkpoint has the graphs' variables.
        """
        return self._export_all_saved_models(
            export_dir_base,
            input_receiver_fn_map,
            assets_extra=assets_extra,
            as_text=as_text,
            checkpoint_path=checkpoint_path,
            strip_default_attrs=True,
        )

    def export_savedmodel(
        self,
        export_dir_base: PathLike,
        serving_input_receiver_fn: InputReceiverFn,
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """Export the predict mode, and return its folder. This is `tf.compat.v1.estimator`'s `export_saved_model`.

        Args:
            export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path: As for
                `export_saved_model`.
            strip_default_attrs: Whether to leave out the ops' attributes that have their default values.

        Raises:
            ValueError: There is no checkpoint, or it lacks a variable of the graph.
        """
        return self._export_all_saved_models(
            export_dir_base,
            {ModeKeys.PREDICT: serving_input_receiver_fn},
            assets_extra=assets_extra,
            as_text=as_text,
            checkpoint_path=checkpoint_path,
            strip_default_attrs=strip_default_attrs,
        )

    def _export_all_saved_models(
        self,
        export_dir_base: PathLike,
        input_receiver_fn_map: Mapping[str, InputReceiverFn],
        assets_extra: Mapping[str, PathLike] | None = None,
        as_text: bool = False,
        checkpoint_path: PathLike | None = None,
        strip_default_attrs: bool = True,
    ) -> bytes:
        """Do the work of every export method. Upstream lets a subclass override this, so its name is upstream's."""
        checkpoint = self._checkpoint(checkpoint_path)
        options = saved_model.ExportOptions(assets_extra, as_text, strip_default_attrs)
        return saved_model.export(self._new_program(), export_dir_base, input_receiver_fn_map, checkpoint, options)

    def _create_and_assert_global_step(self, graph: tf.Graph) -> tf.Variable:
        """Add the global step to a new graph. Upstream lets a subclass override this, too."""
        collections = [tf.compat.v1.GraphKeys.GLOBAL_VARIABLES, tf.compat.v1.GraphKeys.GLOBAL_STEP]
        with graph.as_default():
            return tf.compat.v1.get_variable(
                self._step_name,
                [],
                tf.int64,
                tf.zeros_initializer(),
                trainable=False,
                collections=collections,
                aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
            )

    def _assert_members_are_not_overridden(self) -> None:
        """Refuse early what each call would refuse. Libraries switch this off by its name, while they construct."""
        refuse_ignored_members(self, __name__)

    def _new_program(self) -> Program:
        """Return the settings as they are now, for one call. A subclass overrides this to run differently."""
        refuse_ignored_members(self, __name__)
        return Program(
            self._model_fn,
            self.config,
            self._params,
            as_warm_start_settings(self._warm_start_settings),
            self._warn_once,
            self._create_and_assert_global_step,
            self._starts_trained,
            self._step_name,
            self._survives_nan_weights,
        )

    def _with_model_fn(self, model_fn: ModelFn) -> "Estimator":
        """Return a plain Estimator that runs `model_fn`, with this one's folder, settings and record of warnings."""
        plain = Estimator(model_fn, config=self.config, warm_start_from=self._warm_start_settings)
        plain._params = self._params
        plain._starts_trained = self._starts_trained
        plain._step_name = self._step_name
        plain._survives_nan_weights = self._survives_nan_weights
        plain._warnings_given = self._warnings_given
        return plain

    def _call_input_fn(self, input_fn: InputFn, mode: str) -> Nest:
        """Return what an `input_fn` gives. Libraries call this, and nothing here does."""
        with tf.device("/cpu:0"):
            return call_with(input_fn, mode=mode, params=self.params, config=self.config)

    def _call_model_fn(
        self, features: Tensors, labels: Tensors | None, mode: str, config: RunConfig | None = None
    ) -> EstimatorSpec:
        return self._new_program().call_model_fn(features, labels, mode, config)

    def _warn_once(self, message: str) -> None:
        """Warn of a result that is upstream's, and is probably not what the user meant."""
        if message not in self._warnings_given:
            self._warnings_given.add(message)
            warnings.warn(message, stacklevel=2)

    def _checkpoint(self, checkpoint_path: PathLike | None) -> str | None:
        """Return the checkpoint that was asked for, or else the newest."""
        if checkpoint_path:
            return os.fsdecode(checkpoint_path)
        return self.latest_checkpoint()

    def _trained_checkpoint(self) -> str:
        """Return the newest checkpoint, or raise ValueError if there is none."""
        checkpoint = self.latest_checkpoint()
        if not checkpoint:
            raise ValueError(f"{self.model_dir} has no checkpoint. Train first, or check model_dir.")
        return checkpoint


def add_metrics(estimator: Estimator, metric_fn: MetricFn) -> Estimator:
    """Return an Estimator on the same folder whose evaluation has more metrics.

    Args:
        estimator: The Estimator to extend. It is not changed.
        metric_fn: A function of any of `features`, `labels`, `predictions` and `config` that returns metrics by
            name. One with the name of an existing metric replaces it.

    Raises:
        ValueError: `metric_fn` has any other parameter.
    """
    check_parameters(metric_fn, "The metric_fn", optional=["features", "labels", "predictions", "config"])

    def model_fn(features: Tensors, labels: Tensors, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        added = call_with(metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config)
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **added})

    return estimator._with_model_fn(model_fn)


def check_model_fn(model_fn: ModelFn, params: Params) -> None:
    """Raise ValueError unless an Estimator with these params could call `model_fn`."""
    if not callable(model_fn):
        raise ValueError(f"model_fn is {model_fn!r}. Give a function that returns an EstimatorSpec.")
    check_parameters(model_fn, "The model_fn", ["features"], ["labels", "mode", "params", "config", "self"])
    if params is not None and "params" not in parameter_names(model_fn):
        raise ValueError("The Estimator was given params, and the model_fn has no `params` parameter. Add it.")

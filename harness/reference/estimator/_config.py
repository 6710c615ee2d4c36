"""How an Estimator runs: where it saves, and how often."""

import copy
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from harness.compat.strategies import is_strategy
from harness.compat.types import PathLike
from harness.reference._arguments import parameter_names
from harness.reference._unsupported import refuse
from harness.reference.estimator._cluster import read_tf_config, task_in

_UNSET: Any = object()
_CHECKPOINT_INTERVALS = ("save_checkpoints_steps", "save_checkpoints_secs")
_DEFAULT_CHECKPOINT_SECS = 600


class _Rule(NamedTuple):
    """What a setting must be, unless it is None."""

    description: str
    holds: Callable[[Any], bool]


_INTEGER = _Rule("an integer", lambda value: isinstance(value, int))
_NOT_NEGATIVE = _Rule("0 or more", lambda value: value >= 0)
_POSITIVE = _Rule("more than 0", lambda value: value > 0)
_STRATEGY = _Rule("a strategy of tf.distribute", is_strategy)
_RULES = {
    "train_distribute": _STRATEGY,
    "eval_distribute": _STRATEGY,
    "model_dir": _Rule("a path", bool),
    "tf_random_seed": _INTEGER,
    "session_config": _Rule("a tf.compat.v1.ConfigProto", lambda value: isinstance(value, tf.compat.v1.ConfigProto)),
    "device_fn": _Rule("a function of `op`", lambda value: callable(value) and parameter_names(value) == ["op"]),
    "protocol": _Rule("grpc or grpc+verbs", lambda value: value in ("grpc", "grpc+verbs")),
    "experimental_max_worker_delay_secs": _INTEGER,
    "save_summary_steps": _NOT_NEGATIVE,
    "keep_checkpoint_max": _NOT_NEGATIVE,
    "save_checkpoints_steps": _NOT_NEGATIVE,
    "save_checkpoints_secs": _NOT_NEGATIVE,
    "keep_checkpoint_every_n_hours": _POSITIVE,
    "log_step_count_steps": _POSITIVE,
    "session_creation_timeout_secs": _POSITIVE,
}


class _ReadOnly:
    """An attribute that gives the value of the private one of its name, which libraries write to."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, config: object, owner: type | None = None) -> Any:
        if config is None:
            return self
        return getattr(config, f"_{self._name}")

    def __set__(self, config: object, value: object) -> None:
        raise AttributeError(f"The {self._name} of a RunConfig cannot be set. `replace` makes a changed copy.")


class RunConfig:
    """The settings of a run. Each argument becomes a read-only attribute, and `replace` makes a changed copy.

    The other attributes, such as `task_type` and `is_chief`, come from the TF_CONFIG environment variable.

    Args:
        model_dir: The folder for checkpoints and event files.
        tf_random_seed: The seed of every graph.
        save_summary_steps: The steps between summaries. None or 0 writes none.
        save_checkpoints_steps: The steps between checkpoints.
        save_checkpoints_secs: The seconds between checkpoints: 600 if neither interval is given.
        session_config: The options of every session.
        keep_checkpoint_max: How many of the newest checkpoints to keep. None or 0 keeps all.
        keep_checkpoint_every_n_hours: The hours between the older checkpoints that are kept as well.
        log_step_count_steps: The steps between log lines.
        train_distribute, eval_distribute: The strategy to train with, and the one to evaluate with.
        device_fn: A function of `op` that places each op of the train graph, unless there is a strategy. By default,
            the variables go to the parameter servers in turn.
        protocol: That of this task's server.
        experimental_distribute: Refused unless None.
        experimental_max_worker_delay_secs: The longest that a worker waits for its turn to join: 60 by default.
        session_creation_timeout_secs: How long a worker waits for the chief to set the variables.
        checkpoint_save_graph_def: Whether to write the graph beside the checkpoints.

    Raises:
        ValueError: A setting is out of range, both intervals are given, or TF_CONFIG is unsound or names another
            `model_dir`.
        NotImplementedError: There is an `experimental_distribute`, or a TPUStrategy.
    """

    model_dir = _ReadOnly()
    tf_random_seed = _ReadOnly()
    save_summary_steps = _ReadOnly()
    save_checkpoints_steps = _ReadOnly()
    save_checkpoints_secs = _ReadOnly()
    session_config = _ReadOnly()
    keep_checkpoint_max = _ReadOnly()
    keep_checkpoint_every_n_hours = _ReadOnly()
    log_step_count_steps = _ReadOnly()
    train_distribute = _ReadOnly()
    device_fn = _ReadOnly()
    protocol = _ReadOnly()
    eval_distribute = _ReadOnly()
    experimental_distribute = _ReadOnly()
    experimental_max_worker_delay_secs = _ReadOnly()
    session_creation_timeout_secs = _ReadOnly()
    checkpoint_save_graph_def = _ReadOnly()

    # From TF_CONFIG.
    cluster_spec = _ReadOnly()
    task_type = _ReadOnly()
    task_id = _ReadOnly()
    global_id_in_cluster = _ReadOnly()
    is_chief = _ReadOnly()
    num_worker_replicas = _ReadOnly()
    num_ps_replicas = _ReadOnly()
    master = _ReadOnly()
    evaluation_master = _ReadOnly()
    service = _ReadOnly()

    def __init__(
        self,
        model_dir: PathLike | None = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET,
        save_checkpoints_secs: float | None = _UNSET,
        session_config: tf.compat.v1.ConfigProto | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: tf.distribute.Strategy | None = None,
        device_fn: Callable[[tf.Operation], str] | None = None,
        protocol: str | None = None,
        eval_distribute: tf.distribute.Strategy | None = None,
        experimental_distribute: object = None,
        experimental_max_worker_delay_secs: int | None = None,
        session_creation_timeout_secs: float = 7200,
        checkpoint_save_graph_def: bool = True,
    ) -> None:
        settings = dict(locals())  # Every argument, by name.
        del settings["self"]
        if save_checkpoints_steps is _UNSET and save_checkpoints_secs is _UNSET:
            settings["save_checkpoints_secs"] = _DEFAULT_CHECKPOINT_SECS
        for interval in _CHECKPOINT_INTERVALS:
            if settings[interval] is _UNSET:
                settings[interval] = None
        tf_config = read_tf_config()
        settings["model_dir"] = agreed_model_dir(model_dir, tf_config.get("model_dir"), "TF_CONFIG")
        _check_settings(settings)
        task = task_in(tf_config, has_strategy=train_distribute is not None)
        if session_config is None and train_distribute is None and task.device_filters():
            settings["session_config"] = default_session_config()
            settings["session_config"].device_filters.extend(task.device_filters())
        _store(self, {**settings, **vars(task), "service": tf_config.get("service")})

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in _SETTING_NAMES)
        return f"RunConfig({arguments})"

    def replace(self, **kwargs: object) -> "RunConfig":
        """Return a copy with other settings. Setting one checkpoint interval clears the other.

        Args:
            **kwargs: Any of the constructor's arguments.

        Raises:
            ValueError: A name is not a setting, or a value is out of range.
        """
        for name in kwargs:
            if name not in _SETTING_NAMES:
                raise ValueError(f"{name} is not a setting of RunConfig. It has {', '.join(_SETTING_NAMES)}.")
        changes: dict[str, Any] = {}
        if any(kwargs.get(interval) is not None for interval in _CHECKPOINT_INTERVALS):
            changes = dict.fromkeys(_CHECKPOINT_INTERVALS)
        changes.update(kwargs)
        if "model_dir" in changes:
            changes["model_dir"] = plain_path(changes["model_dir"])
        _check_settings(changes)
        changed = copy.copy(self)
        _store(changed, {"session_config": copy.deepcopy(self.session_config), **changes})
        return changed


_SETTING_NAMES = parameter_names(RunConfig)


def completed_config(config: RunConfig | None, model_dir: PathLike | None) -> RunConfig:
    """Return a copy of the config, or of the default one, that has a `model_dir` and a `session_config`.

    Raises:
        ValueError: `config` is not a RunConfig, or names another `model_dir`.
    """
    if config is None:
        config = RunConfig()
    if not isinstance(config, RunConfig):
        raise ValueError(
            f"config is a {type(config).__name__}. Give a RunConfig from the same module as the Estimator."
        )
    folder = agreed_model_dir(model_dir, config.model_dir, "the RunConfig")
    if not folder:
        folder = tempfile.mkdtemp()
        tf.get_logger().warning("No model_dir was given. Using temporary folder: %s", folder)
    session_config = config.session_config or default_session_config()
    return RunConfig.replace(config, model_dir=os.fsdecode(folder), session_config=session_config)


def default_session_config() -> tf.compat.v1.ConfigProto:
    """Return the options of a session for which the user has given none."""
    session_config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    session_config.graph_options.rewrite_options.meta_optimizer_iterations = 1
    return session_config


def refuse_stray_strategy(config: RunConfig) -> None:
    """Raise NotImplementedError if a strategy is in scope that the config knows nothing of, and so would be ignored."""
    if tf.distribute.has_strategy() and config.train_distribute is None and config.eval_distribute is None:
        refuse("An Estimator in a strategy's scope", "Leave the scope, and give the strategy as train_distribute.")


def agreed_model_dir(given: PathLike | None, other: PathLike | None, other_source: str) -> str | bytes | None:
    """Return the folder that either place names, or raise ValueError if they name different ones."""
    given_path = plain_path(given)
    other_path = plain_path(other)
    if given_path is None:
        return other_path
    if other_path is not None and given_path != other_path:
        raise ValueError(
            f"model_dir is {given_path!r} here and {other_path!r} in {other_source}. Give it in one place."
        )
    return given_path


def plain_path(path: PathLike | None) -> str | bytes | None:
    """Return a path object as a string, and anything else as it is."""
    if isinstance(path, os.PathLike):
        return os.fspath(path)
    return path


def _check_settings(settings: Mapping[str, object]) -> None:
    """Raise an error if any of these settings, which need not be all, is wrong."""
    _refuse_strategies(settings)
    for name, rule in _RULES.items():
        if settings.get(name) is not None and not rule.holds(settings[name]):
            raise ValueError(f"{name} is {settings[name]!r}. It must be {rule.description}.")
    if all(settings.get(interval) is not None for interval in _CHECKPOINT_INTERVALS):
        raise ValueError(f"Checkpoints can have only one interval. Give {' or '.join(_CHECKPOINT_INTERVALS)}.")


def _refuse_strategies(settings: Mapping[str, object]) -> None:
    if settings.get("experimental_distribute") is not None:
        refuse("experimental_distribute", "Give train_distribute and eval_distribute, and the cluster in TF_CONFIG.")
    for name in ("train_distribute", "eval_distribute"):
        if isinstance(settings.get(name), tf.compat.v2.distribute.experimental.ParameterServerStrategy):
            raise ValueError(f"{name} is TF 2's ParameterServerStrategy, which no Estimator can use. Use compat.v1's.")
        if type(settings.get(name)).__name__.startswith("TPUStrategy"):
            refuse(f"A TPUStrategy ({name})", "Use a MirroredStrategy, on CPUs or GPUs.")


def _store(config: RunConfig, values: Mapping[str, object]) -> None:
    for name, value in values.items():
        setattr(config, f"_{name}", value)

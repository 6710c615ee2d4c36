"""How an Estimator runs: where it saves, and how often."""

import copy
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from harness.compat.types import PathLike
from harness.reference._arguments import parameter_names
from harness.reference._unsupported import refuse
from harness.reference.estimator._cluster import require_single_process

_UNSET: Any = object()
_CHECKPOINT_PACES = ("save_checkpoints_steps", "save_checkpoints_secs")
_DEFAULT_CHECKPOINT_SECS = 600
_STRATEGIES = ("train_distribute", "eval_distribute", "experimental_distribute")

_Settings = dict[str, Any]


class _Rule(NamedTuple):
    """What a setting must be, unless it is None."""

    description: str
    holds: Callable[[Any], bool]


_INTEGER = _Rule("an integer", lambda value: isinstance(value, int))
_NOT_NEGATIVE = _Rule("0 or more", lambda value: value >= 0)
_POSITIVE = _Rule("more than 0", lambda value: value > 0)
_RULES = {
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


class RunConfig:
    """The settings of a run. Each argument becomes a read-only attribute, and `replace` makes a changed copy.

    Args:
        model_dir: The folder for checkpoints and event files.
        tf_random_seed: The seed of every graph.
        save_summary_steps: The steps between summaries. None or 0 writes none.
        save_checkpoints_steps: The steps between checkpoints.
        save_checkpoints_secs: The seconds between checkpoints: 600 if neither pace is given.
        session_config: The options of every session.
        keep_checkpoint_max: How many of the newest checkpoints to keep. None or 0 keeps all.
        keep_checkpoint_every_n_hours: The hours between the older checkpoints that are kept as well.
        log_step_count_steps: The steps between log lines.
        train_distribute, eval_distribute, experimental_distribute: Refused unless None.
        device_fn: A function of `op` that places each op of the train graph.
        protocol, experimental_max_worker_delay_secs, session_creation_timeout_secs: Checked, and of no use to one
            process.
        checkpoint_save_graph_def: Whether to write the graph beside the checkpoints.

    Raises:
        ValueError: A setting is out of range, both paces are given, or TF_CONFIG names another `model_dir`.
        NotImplementedError: There is a distribution strategy, or TF_CONFIG describes a cluster.
    """

    # The answers for the only task of a run.
    master = ""
    evaluation_master = ""
    is_chief = True
    task_type = "worker"
    task_id = 0
    global_id_in_cluster = 0
    num_ps_replicas = 0
    num_worker_replicas = 1
    service = None
    cluster_spec = tf.train.ClusterSpec({})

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
        for pace in _CHECKPOINT_PACES:
            if settings[pace] is _UNSET:
                settings[pace] = None
        tf_config = require_single_process()
        settings["model_dir"] = agreed_model_dir(model_dir, tf_config.get("model_dir"), "TF_CONFIG")
        self._settings = _checked_settings(settings)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_settings"][name]
        except KeyError:
            raise AttributeError(f"RunConfig has no attribute {name!r}") from None

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get("_settings", ()):
            raise AttributeError(f"A RunConfig cannot be changed. Use config.replace({name}=...).")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"RunConfig({arguments})"

    def replace(self, **kwargs: object) -> "RunConfig":
        """Return a copy with other settings. Setting one pace of checkpoints clears the other.

        Args:
            **kwargs: Any of the constructor's arguments.

        Raises:
            ValueError: A name is not a setting, or a value is out of range.
        """
        for name in kwargs:
            if name not in self._settings:
                raise ValueError(f"{name} is not a setting of RunConfig. It has {', '.join(self._settings)}.")
        settings = dict(self._settings)
        if any(kwargs.get(pace) is not None for pace in _CHECKPOINT_PACES):
            settings.update(dict.fromkeys(_CHECKPOINT_PACES))
        settings.update(kwargs)
        changed = copy.copy(self)
        changed._settings = _checked_settings(settings)
        return changed


def agreed_model_dir(given: PathLike | None, other: PathLike | None, other_source: str) -> str | bytes | None:
    """Return the folder that either place names, or raise ValueError if they name different ones."""
    given_path = _plain_path(given)
    other_path = _plain_path(other)
    if given_path is None:
        return other_path
    if other_path is not None and given_path != other_path:
        raise ValueError(
            f"model_dir is {given_path!r} here and {other_path!r} in {other_source}. Give it in one place."
        )
    return given_path


def _plain_path(path: PathLike | None) -> str | bytes | None:
    if isinstance(path, os.PathLike):
        return os.fspath(path)
    return path


def _checked_settings(settings: _Settings) -> _Settings:
    for name in _STRATEGIES:
        if settings[name] is not None:
            refuse(f"A distribution strategy ({name})", "Leave it out, and train on one device.")
    for name, rule in _RULES.items():
        if settings[name] is not None and not rule.holds(settings[name]):
            raise ValueError(f"{name} is {settings[name]!r}. It must be {rule.description}.")
    if all(settings[pace] is not None for pace in _CHECKPOINT_PACES):
        raise ValueError(f"Checkpoints have two paces. Give {' or '.join(_CHECKPOINT_PACES)}.")
    return {**settings, "model_dir": _plain_path(settings["model_dir"])}

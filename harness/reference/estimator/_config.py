"""How an Estimator runs: where it saves, and how often."""

import copy
import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.reference._arguments import parameter_names
from harness.reference._unsupported import refuse
from harness.reference.estimator._cluster import lone_task

_UNSET: Any = object()
_PACE = ("save_checkpoints_steps", "save_checkpoints_secs")
_RULES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "model_dir": (bool, "a path"),
    "tf_random_seed": (lambda value: isinstance(value, int), "an integer"),
    "session_config": (lambda value: isinstance(value, tf.compat.v1.ConfigProto), "a tf.compat.v1.ConfigProto"),
    "device_fn": (lambda value: callable(value) and parameter_names(value) == ["op"], "a function of `op`"),
    "protocol": (lambda value: value in ("grpc", "grpc+verbs"), "grpc or grpc+verbs"),
    "experimental_max_worker_delay_secs": (lambda value: isinstance(value, int), "an integer"),
    **dict.fromkeys(("save_summary_steps", "keep_checkpoint_max", *_PACE), (lambda value: value >= 0, "0 or more")),
    **dict.fromkeys(
        ("keep_checkpoint_every_n_hours", "log_step_count_steps", "session_creation_timeout_secs"),
        (lambda value: value > 0, "more than 0"),
    ),
}


class RunConfig:
    """Each argument is a read-only attribute. With neither pace given, a checkpoint is saved every 600 seconds."""

    # The answers for the only task of a run.
    master = evaluation_master = ""
    is_chief = True
    task_type = "worker"
    task_id = global_id_in_cluster = num_ps_replicas = 0
    num_worker_replicas = 1
    service = None
    cluster_spec = tf.train.ClusterSpec({})

    def __init__(
        self,
        model_dir: Any = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET,
        save_checkpoints_secs: float | None = _UNSET,
        session_config: Any = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Any = None,
        protocol: str | None = None,
        eval_distribute: Any = None,
        experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: int | None = None,
        session_creation_timeout_secs: float = 7200,
        checkpoint_save_graph_def: bool = True,
    ) -> None:
        settings = {name: None if value is _UNSET else value for name, value in locals().items() if name != "self"}
        if save_checkpoints_steps is _UNSET and save_checkpoints_secs is _UNSET:
            settings["save_checkpoints_secs"] = 600
        settings["model_dir"] = agreed_folder(model_dir, lone_task().get("model_dir"), "TF_CONFIG")
        self._settings = _checked(settings)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_settings"][name]
        except KeyError:
            raise AttributeError(f"RunConfig has no attribute {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_settings", ()):
            raise AttributeError(f"A RunConfig cannot be changed. Use config.replace({name}=...).")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"RunConfig({', '.join(f'{name}={value!r}' for name, value in self._settings.items())})"

    def replace(self, **kwargs: Any) -> "RunConfig":
        """A copy with these settings. Setting one pace of checkpoints clears the other."""
        if unknown := [name for name in kwargs if name not in self._settings]:
            raise ValueError(f"{unknown[0]} is not a setting of RunConfig. It has {', '.join(self._settings)}.")
        cleared = dict.fromkeys(_PACE) if any(kwargs.get(name) is not None for name in _PACE) else {}
        changed = copy.copy(self)
        changed._settings = _checked({**self._settings, **cleared, **kwargs})
        return changed


def agreed_folder(given: Any, other: Any, source: str) -> Any:
    given, other = (os.fspath(path) if isinstance(path, os.PathLike) else path for path in (given, other))
    if None not in (given, other) and given != other:
        raise ValueError(f"model_dir is {given!r} here and {other!r} in {source}. Give it in one place.")
    return other if given is None else given


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    for name in ("train_distribute", "eval_distribute", "experimental_distribute"):
        if settings[name] is not None:
            refuse(f"A distribution strategy ({name})", "Leave it out, and train on one device.")
    for name, (holds, wanted) in _RULES.items():
        if settings[name] is not None and not holds(settings[name]):
            raise ValueError(f"{name} is {settings[name]!r}. It must be {wanted}.")
    if all(settings[name] is not None for name in _PACE):
        raise ValueError(f"Checkpoints have two paces. Give {' or '.join(_PACE)}.")
    return {**settings, "model_dir": agreed_folder(settings["model_dir"], None, "")}

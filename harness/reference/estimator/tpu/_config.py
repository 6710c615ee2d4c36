"""The settings of a TPUEstimator."""

import collections
import numbers
import re
from collections.abc import Sequence
from typing import Any, Final, Literal, NamedTuple

import tensorflow as tf

from harness.compat.types import Nest
from harness.reference._unsupported import refuse
from harness.reference.estimator import _config
from harness.reference.estimator._cluster import TaskType, read_tf_config

_CORES_PER_REPLICA = (1, 2, 4, 8, 16, 32, 64, 128)
_SECONDS_BY_SUFFIX = {"s": 1, "m": 60, "h": 3600}
_Fields = collections.namedtuple(
    "_Fields",
    "iterations_per_loop num_shards num_cores_per_replica per_host_input_for_training tpu_job_name "
    "initial_infeed_sleep_secs input_partition_dims eval_training_input_configuration "
    "experimental_host_call_every_n_steps experimental_allow_per_host_v2_parallel_get_next experimental_feed_hook",
)


class InputPipelineConfig:
    """The ways to share a batch among a TPU's hosts and cores. One device is given the whole batch."""

    PER_SHARD_V1: Final = 1
    PER_HOST_V1: Final = 2
    PER_HOST_V2: Final = 3
    BROADCAST: Final = 4
    SLICED: Final = 5


class LoopLength(NamedTuple):
    """How long a TPU would train between two visits to its host."""

    value: int
    unit: Literal["count", "seconds"]


class TPUConfig(_Fields):
    """How to use a TPU, as a named tuple. Without one the fields are checked and kept, and change no result.

    Args:
        iterations_per_loop: A number of steps, or a time such as `30s`, `5m` or `1h`. It sets how often to log.
        num_shards: The number of replicas.
        num_cores_per_replica: A power of 2, up to 128.
        per_host_input_for_training: One of `InputPipelineConfig`. True is PER_HOST_V1, and False is PER_SHARD_V1.
        tpu_job_name: By default, the `tpu_worker_job_name` of TF_CONFIG's `service`.
        initial_infeed_sleep_secs: The seconds to wait before the first batch.
        input_partition_dims: How to split the features, and perhaps the labels, among a replica's cores.
        eval_training_input_configuration: PER_HOST_V1, or SLICED, with which only a TPU can evaluate or predict.
        experimental_host_call_every_n_steps: Without a TPU, a `host_call` runs at every step.
        experimental_allow_per_host_v2_parallel_get_next, experimental_feed_hook: How to feed a TPU.

    Raises:
        ValueError: A setting is out of range, or `input_partition_dims` lacks the settings that it needs.
        TypeError: A count is not an integer.
    """

    def __new__(
        cls,
        iterations_per_loop: int | str = 2,
        num_shards: int | None = None,
        num_cores_per_replica: int | None = None,
        per_host_input_for_training: bool | int = True,
        tpu_job_name: str | None = None,
        initial_infeed_sleep_secs: int | None = None,
        input_partition_dims: Sequence[Nest] | None = None,
        eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1,
        experimental_host_call_every_n_steps: int = 1,
        experimental_allow_per_host_v2_parallel_get_next: bool = False,
        experimental_feed_hook: type | None = None,
    ) -> "TPUConfig":
        if per_host_input_for_training is True:
            per_host_input_for_training = InputPipelineConfig.PER_HOST_V1
        elif per_host_input_for_training is False:
            per_host_input_for_training = InputPipelineConfig.PER_SHARD_V1
        service = read_tf_config().get("service") or {}
        config = super().__new__(
            cls,
            iterations_per_loop,
            num_shards,
            num_cores_per_replica,
            per_host_input_for_training,
            tpu_job_name or service.get("tpu_worker_job_name"),
            initial_infeed_sleep_secs,
            input_partition_dims,
            eval_training_input_configuration,
            experimental_host_call_every_n_steps,
            experimental_allow_per_host_v2_parallel_get_next,
            experimental_feed_hook,
        )
        _check_ranges(config)
        _check_partition_dims(config)
        return config


class RunConfig(_config.RunConfig):
    """The settings of a TPUEstimator's run.

    Args:
        tpu_config: A TPUConfig.
        evaluation_master: The address of the server to evaluate on. By default, `master`.
        master: The address of the server to train on. An Estimator refuses any but the empty one, this process.
        cluster: A cluster resolver that gives `master`.
        **kwargs: The arguments of the plain RunConfig.

    Raises:
        ValueError: Both `master` and `cluster` are given.
        NotImplementedError: `cluster` names any machine.
    """

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: tf.distribute.cluster_resolver.ClusterResolver | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._session_config = kwargs.get("session_config")  # With none of the device filters that TF_CONFIG brings.
        self._tpu_config = tpu_config or TPUConfig()
        self._cluster = cluster
        if cluster is not None:
            if master is not None:
                raise ValueError("`master` and `cluster` both say where to run. Give one of them.")
            if cluster.cluster_spec():
                refuse("A TPU cluster", "Leave out `cluster`, and run on this machine's CPU or GPU.")
            master = cluster.master()
        if master is not None:
            self._master = master
        if evaluation_master is not None:
            self._evaluation_master = evaluation_master
        elif not self.evaluation_master and self.task_type != TaskType.EVALUATOR:
            self._evaluation_master = self.master

    @property
    def tpu_config(self) -> TPUConfig:
        """How a TPU would be used."""
        return self._tpu_config

    @property
    def cluster(self) -> tf.distribute.cluster_resolver.ClusterResolver | None:
        """The cluster resolver that was given, if any."""
        return self._cluster

    def replace(self, **kwargs: Any) -> "RunConfig":
        """Return a copy with other settings: `tpu_config`, or any of the plain RunConfig's."""
        tpu_config = kwargs.pop("tpu_config", self._tpu_config)
        changed = super().replace(**kwargs)
        assert isinstance(changed, RunConfig)
        changed._tpu_config = tpu_config
        return changed


def tpu_config_of(config: _config.RunConfig) -> TPUConfig:
    """Return a config's TPUConfig, or the default one if a library has put a plain RunConfig in its place."""
    if isinstance(config, RunConfig):
        return config.tpu_config
    return TPUConfig()


def loop_length(iterations_per_loop: int | str) -> LoopLength:
    """Return a TPUConfig's `iterations_per_loop` in steps or in seconds, or raise ValueError if it is neither."""
    match = re.fullmatch(r"([1-9]\d*)([smh]?)", str(iterations_per_loop))
    if not match:
        raise ValueError(
            f"iterations_per_loop is {iterations_per_loop!r}. Give a number above 0, or a time such as '30s' or '5m'."
        )
    number, suffix = match.groups()
    if suffix:
        return LoopLength(int(number) * _SECONDS_BY_SUFFIX[suffix], "seconds")
    return LoopLength(int(number), "count")


def require_count(value: object, name: str) -> None:
    """Raise TypeError unless `value` is an integer, and ValueError unless it is above 0."""
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}. Give an integer.")
    if int(value) <= 0:
        raise ValueError(f"{name} is {value}. Give a number above 0.")


def _check_ranges(config: TPUConfig) -> None:
    loop_length(config.iterations_per_loop)
    if config.num_shards is not None:
        require_count(config.num_shards, "num_shards")
    if config.initial_infeed_sleep_secs:
        require_count(config.initial_infeed_sleep_secs, "initial_infeed_sleep_secs")
    if config.num_cores_per_replica not in (None, *_CORES_PER_REPLICA):
        raise ValueError(f"num_cores_per_replica is {config.num_cores_per_replica}. Give one of {_CORES_PER_REPLICA}.")
    if config.eval_training_input_configuration not in (InputPipelineConfig.PER_HOST_V1, InputPipelineConfig.SLICED):
        raise ValueError(
            f"eval_training_input_configuration is {config.eval_training_input_configuration!r}. "
            "Give InputPipelineConfig.PER_HOST_V1 or InputPipelineConfig.SLICED."
        )


def _check_partition_dims(config: TPUConfig) -> None:
    if config.input_partition_dims is None:
        return
    if len(config.input_partition_dims) not in (1, 2):
        raise ValueError(
            f"input_partition_dims has {len(config.input_partition_dims)} parts. Give [features] or [features, labels]."
        )
    if config.per_host_input_for_training != InputPipelineConfig.PER_HOST_V2 or config.num_cores_per_replica is None:
        raise ValueError(
            "input_partition_dims needs num_cores_per_replica, and per_host_input_for_training=PER_HOST_V2. Set both."
        )

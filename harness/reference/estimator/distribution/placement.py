"""Where an Estimator trains: alone, through parameter servers, or in step with other workers."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Final

import tensorflow as tf

from harness.compat import strategies
from harness.reference._unsupported import refuse
from harness.reference.estimator._cluster import TaskType, own_master, serving_task_count
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._types import Hook, Listener, Scaffold
from harness.reference.estimator.distribution.lockstep import (
    LockstepCheckpointHook,
    LockstepSessionCreator,
    LostWorkerWatch,
)
from harness.reference.estimator.distribution.peers import PeerWatch
from harness.reference.estimator.distribution.replicas import OneReplica, Replicas, StrategyReplicas
from harness.reference.estimator.distribution.server import confine_server_of_strategy, start_server
from harness.reference.estimator.training.checkpoints import CheckpointHook
from harness.reference.estimator.training.session import Session, add_default_saver, skip_needless_checks

_train = tf.compat.v1.train
_SECS_BETWEEN_READY_CHECKS: Final = 3


class Placement:
    """Training in one process, on one device or on those of a strategy. A subclass trains on a cluster.

    Attributes:
        replicas: What builds the model.
        computes_summaries: Whether this task runs the summaries' ops. Only the chief writes what they give.
    """

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._session_config = config.session_config
        self.computes_summaries = config.is_chief
        self.replicas: Replicas = OneReplica(config.device_fn)
        if config.train_distribute is not None:
            self._session_config = config.train_distribute.update_config_proto(config.session_config)
            self.replicas = StrategyReplicas(config.train_distribute, ModeKeys.TRAIN)

    def start_server(self) -> None:
        """Start this task's server, if it needs one and has none yet."""

    def checkpoint_hook(self, scaffold: Scaffold, listeners: Sequence[Listener]) -> CheckpointHook | None:
        """Return the hook that saves, or None if this task has no part in that."""
        if not self._config.is_chief:
            return None
        return CheckpointHook(self._config, scaffold, listeners)

    @contextlib.contextmanager
    def watching_peers(self) -> Iterator[list[Hook]]:
        """Yield the hooks that this placement adds to a session, which is opened and closed in the block."""
        yield []

    def open_session(self, program: Program, scaffold: Scaffold, hooks: Sequence[Hook]) -> Session:
        """Return a session on the current graph, in which every variable is set."""
        if self._config.is_chief:
            skip_needless_checks(scaffold)
        add_default_saver(self._config, scaffold)
        return Session(hooks, self._session_creator(program, scaffold))

    def _session_creator(self, program: Program, scaffold: Scaffold) -> tf.compat.v1.train.SessionCreator:
        return _train.ChiefSessionCreator(scaffold, "", self._session_config, self._config.model_dir)


class ClusterPlacement(Placement):
    """Training as one task of a cluster, through its server."""

    def __init__(self, config: RunConfig) -> None:
        strategy = config.train_distribute
        if strategy is not None and not strategies.knows_its_cluster(strategy):  # It was made before TF_CONFIG was set.
            strategy.configure(cluster_spec=config.cluster_spec, task_type=config.task_type, task_id=config.task_id)
        super().__init__(config)
        self._master = own_master(config.cluster_spec, config.task_type, config.task_id)

    @contextlib.contextmanager
    def watching_peers(self) -> Iterator[list[Hook]]:
        with PeerWatch(self._config) as watch:
            yield [watch]


class ParameterServerPlacement(ClusterPlacement):
    """The variables are on the parameter servers. The chief sets and saves them, and each task trains asynchronously.

    If a task is lost, the session is made anew: the chief restores the last checkpoint, and the workers wait for that.
    """

    def __init__(self, config: RunConfig) -> None:
        super().__init__(config)
        if config.train_distribute is None:
            own_device = f"/job:{config.task_type}/task:{config.task_id}"
            setter = _train.replica_device_setter(config.num_ps_replicas, worker_device=own_device)
            self.replicas = OneReplica(config.device_fn or setter)

    def start_server(self) -> None:
        start_server(self._config, tf.compat.v1.ConfigProto(gpu_options=self._session_config.gpu_options))

    def _session_creator(self, program: Program, scaffold: Scaffold) -> tf.compat.v1.train.SessionCreator:
        config = self._config
        if config.is_chief:
            return _train.ChiefSessionCreator(scaffold, self._master, self._session_config, config.model_dir)
        if not config.num_ps_replicas and not config.device_fn:
            tf.get_logger().warning(
                "The cluster has no ps, so this worker may wait in vain for the chief's variables. "
                "Add one to TF_CONFIG, or train with a MultiWorkerMirroredStrategy."
            )
        return _WorkerSessionCreator(scaffold, self._master, self._session_config, config.session_creation_timeout_secs)


class LockstepPlacement(ClusterPlacement):
    """Every worker has a copy of the variables, and they take each step together."""

    def __init__(self, config: RunConfig) -> None:
        super().__init__(config)
        self.computes_summaries = True  # One may be of a sum over all the workers.

    def start_server(self) -> None:
        if strategies.has_own_server(self._config.train_distribute):
            confine_server_of_strategy(self._config)
        else:
            server_config = copy.deepcopy(self._session_config)
            del server_config.device_filters[:]
            start_server(self._config, server_config)

    @contextlib.contextmanager
    def watching_peers(self) -> Iterator[list[Hook]]:
        with super().watching_peers() as hooks, LostWorkerWatch(self._config) as watch:
            yield [*hooks, watch]

    def checkpoint_hook(self, scaffold: Scaffold, listeners: Sequence[Listener]) -> CheckpointHook:
        return LockstepCheckpointHook(self._config, scaffold, listeners)

    def _session_creator(self, program: Program, scaffold: Scaffold) -> tf.compat.v1.train.SessionCreator:
        self.start_server()  # For a program that calls `train` itself.
        return LockstepSessionCreator(program, scaffold, self._master, self._session_config)


class _WorkerSessionCreator(tf.compat.v1.train.SessionCreator):
    """Waits for the chief to set the variables. TensorFlow's own creator looks only every 30 seconds."""

    def __init__(
        self, scaffold: Scaffold, master: str, session_config: tf.compat.v1.ConfigProto, timeout_secs: float
    ) -> None:
        self._master = master
        self._timeout_secs = timeout_secs
        self._scaffold = scaffold
        self._session_config = session_config

    def create_session(self) -> tf.compat.v1.Session:
        scaffold = self._scaffold.finalize()
        manager = _train.SessionManager(
            scaffold.local_init_op,
            scaffold.ready_op,
            scaffold.ready_for_local_init_op,
            recovery_wait_secs=_SECS_BETWEEN_READY_CHECKS,
            local_init_feed_dict=scaffold.local_init_feed_dict,
        )
        return manager.wait_for_session(self._master, self._session_config, self._timeout_secs)


def training_placement(config: RunConfig) -> Placement:
    """Return where a task with this config trains, or serves variables.

    Raises:
        NotImplementedError: The config names another process's server, or its strategy does not fit its cluster.
    """
    require_own_master(config, config.master)
    strategy = config.train_distribute
    has_peers = serving_task_count(config.cluster_spec) > 1
    if not has_peers and (config.num_worker_replicas > 1 or config.num_ps_replicas or not config.is_chief):
        refuse("A task with peers that its RunConfig has no cluster for", "Describe the cluster in TF_CONFIG.")
    if strategy is None:
        if has_peers:
            return ParameterServerPlacement(config)
        return Placement(config)
    if strategies.is_multi_worker_mirrored(strategy) and config.cluster_spec:
        return LockstepPlacement(config)
    if strategies.uses_parameter_servers(strategy) and config.num_ps_replicas:
        return ParameterServerPlacement(config)
    if has_peers:
        refuse(
            f"A {type(strategy).__name__} on the TF_CONFIG cluster {config.cluster_spec.as_dict()}",
            "Use a MultiWorkerMirroredStrategy, or add a ps and use tf.compat.v1's ParameterServerStrategy.",
        )
    if strategies.knows_its_cluster(strategy):
        refuse(f"A {type(strategy).__name__} whose cluster is not in TF_CONFIG", "Describe the cluster there.")
    return Placement(config)


def evaluation_replicas(config: RunConfig) -> Replicas:
    """Return what builds the model for an evaluation, which always runs in this process.

    Raises:
        NotImplementedError: The config asks for other processes.
    """
    require_own_master(config, config.evaluation_master)
    strategy = config.eval_distribute
    if strategy is None:
        return OneReplica()
    if strategies.workers_in_step(strategy) > 1:
        refuse("An evaluation on several workers (eval_distribute)", "Leave that to an evaluator task.")
    return StrategyReplicas(strategy, ModeKeys.EVAL)


def require_trainer(config: RunConfig) -> None:
    """Raise ValueError if the config is that of a task which never trains."""
    if config.task_type in (TaskType.EVALUATOR, TaskType.PS):
        raise ValueError(
            f"TF_CONFIG makes this task the {config.task_type}, which does not train. Call train_and_evaluate."
        )


def require_own_master(config: RunConfig, address: str | None) -> None:
    """Raise NotImplementedError unless `address`, a config's `master` or `evaluation_master`, means this process."""
    if address and address not in ("local", own_master(config.cluster_spec, config.task_type, config.task_id)):
        refuse(f"A session on the server {address}", "Leave the master out of TF_CONFIG and of the RunConfig.")

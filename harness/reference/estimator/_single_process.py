"""The refusal of anything but one process on one device. A task of a cluster must never quietly train alone."""

import tensorflow as tf

from harness.reference._unsupported import refuse
from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._config import RunConfig


def require_local_training(config: RunConfig) -> None:
    """Raise NotImplementedError if the config is that of one task among several, or of a remote session."""
    has_peers = config.num_worker_replicas > 1 or config.num_ps_replicas > 0
    if has_peers or not config.is_chief or _count_tasks(config.cluster_spec) > 1:
        refuse("Training on a TF_CONFIG cluster", "Unset TF_CONFIG to train on this machine alone.")
    require_local_session(config.master)


def require_trainer(config: RunConfig) -> None:
    """Raise ValueError if the config is that of a task which never trains."""
    if config.task_type in (TaskType.EVALUATOR, TaskType.PS):
        raise ValueError(f"TF_CONFIG makes this task the {config.task_type}, which does not train. Unset TF_CONFIG.")


def require_local_session(address: str | None) -> None:
    """Raise NotImplementedError unless `address`, a config's `master` or `evaluation_master`, means this process."""
    if address and address != "local":
        refuse(f"A session on the server {address}", "Leave the master out of TF_CONFIG and of the RunConfig.")


def _count_tasks(cluster: tf.train.ClusterSpec | None) -> int:
    if not cluster:
        return 0
    return sum(cluster.num_tasks(job) for job in cluster.jobs)

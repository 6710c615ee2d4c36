"""TF_CONFIG: the cluster that it describes, and this process's place in it."""

import json
import os
from dataclasses import dataclass
from typing import Any, Final, TypedDict

import tensorflow as tf

_IN_THIS_PROCESS = ""  # The address of a session that needs no server.


class TaskType:
    """The jobs that have a meaning. `master` is an older name for a chief that also evaluates."""

    CHIEF: Final = "chief"
    MASTER: Final = "master"
    WORKER: Final = "worker"
    PS: Final = "ps"
    EVALUATOR: Final = "evaluator"


class TaskName(TypedDict, total=False):
    """The job of this process, and its number in that job."""

    type: str
    index: int


class TfConfig(TypedDict, total=False):
    """The contents of the TF_CONFIG environment variable."""

    cluster: dict[str, list[str]]
    task: TaskName
    model_dir: str
    service: dict[str, Any]
    session_master: str
    eval_session_master: str


@dataclass(frozen=True)
class Task:
    """This process's place in the cluster, by RunConfig's names. The defaults are those of a process that is alone."""

    cluster_spec: tf.train.ClusterSpec
    task_type: str = TaskType.WORKER
    task_id: int = 0
    global_id_in_cluster: int | None = 0
    is_chief: bool = True
    num_worker_replicas: int = 1
    num_ps_replicas: int = 0
    master: str = _IN_THIS_PROCESS
    evaluation_master: str = _IN_THIS_PROCESS

    def device_filters(self) -> list[str]:
        """Return the tasks that this one's sessions talk to. With none, they talk to all."""
        if not self.cluster_spec:
            return []
        peers_by_job: dict[str, list[str]] = {
            TaskType.CHIEF: ["chief"],
            TaskType.MASTER: ["master"],
            TaskType.WORKER: [f"worker/task:{self.task_id}"],
            TaskType.PS: ["worker", "chief", "master"],
        }
        if self.task_type not in peers_by_job:
            return []
        return [f"/job:{peer}" for peer in (TaskType.PS, *peers_by_job[self.task_type])]


def read_tf_config() -> TfConfig:
    """Return TF_CONFIG, which is empty if it is not set.

    Raises:
        ValueError: It is not a JSON object, or its `task` is not one.
        TypeError: Its `service` is not an object.
    """
    try:
        tf_config: TfConfig = json.loads(os.environ.get("TF_CONFIG") or "{}")
    except ValueError as error:
        raise ValueError(f"TF_CONFIG is not JSON ({error}). Correct it, or unset it.") from None
    if not isinstance(tf_config, dict) or not isinstance(tf_config.get("task") or {}, dict):
        raise ValueError(f"TF_CONFIG is {tf_config!r}. Give a JSON object whose `cluster` and `task` are objects.")
    if not isinstance(tf_config.get("service"), dict | None):
        raise TypeError(f"The `service` of TF_CONFIG is {tf_config['service']!r}. Give a JSON object.")
    return tf_config


def task_in(tf_config: TfConfig, has_strategy: bool) -> Task:
    """Return this process's place, or raise ValueError if the cluster is unsound or has no such place.

    Under a strategy a cluster needs no chief: its first worker then does a chief's work.
    """
    cluster = tf.train.ClusterSpec(tf_config.get("cluster") or {})
    if not cluster:
        return _lone_task(tf_config)
    chief_job = _chief_job(cluster, has_strategy)
    job, index = _job_and_index(tf_config.get("task") or {})
    if job == TaskType.EVALUATOR:
        if chief_job == TaskType.MASTER:
            raise ValueError(
                "TF_CONFIG has a master, which evaluates, and an evaluator too. Rename `master` to `chief`."
            )
        return _evaluator_task(tf_config, index)

    # Tasks are numbered from the chief, through the other jobs by name, to the parameter servers.
    jobs = sorted(cluster.jobs, key=lambda name: (name != chief_job, name == TaskType.PS, name))
    tasks = [(name, number) for name in jobs for number in range(cluster.num_tasks(name))]
    if (job, index) not in tasks:
        raise ValueError(f"TF_CONFIG names {job} {index}, and its cluster is {cluster.as_dict()}. Name one of those.")
    own_address = _IN_THIS_PROCESS
    if len(tasks) > 1 or has_strategy:
        own_address = own_master(cluster, job, index)
    return Task(
        cluster,
        job,
        index,
        global_id_in_cluster=tasks.index((job, index)),
        is_chief=(job, index) == (chief_job, 0),
        num_worker_replicas=sum(name in (chief_job, TaskType.WORKER) for name, _ in tasks),
        num_ps_replicas=sum(name == TaskType.PS for name, _ in tasks),
        master=tf_config.get("session_master", own_address),
    )


def own_master(cluster: tf.train.ClusterSpec, job: str, index: int) -> str:
    """Return the address of a session on the task's own server."""
    if not cluster or job not in cluster.jobs:
        return _IN_THIS_PROCESS
    return f"grpc://{cluster.job_tasks(job)[index]}"


def serving_task_count(cluster: tf.train.ClusterSpec) -> int:
    """Return how many tasks train or hold variables: all but the evaluator."""
    if not cluster:
        return 0
    return sum(cluster.num_tasks(job) for job in cluster.jobs if job != TaskType.EVALUATOR)


def _lone_task(tf_config: TfConfig) -> Task:
    name = tf_config.get("task") or {}
    if name.get("type", TaskType.WORKER) != TaskType.WORKER or int(name.get("index", 0)) != 0:
        raise ValueError(f"TF_CONFIG names the task {name}, and has no cluster. Alone, a process is worker 0.")
    return Task(
        tf.train.ClusterSpec({}),
        master=tf_config.get("session_master", _IN_THIS_PROCESS),
        evaluation_master=tf_config.get("eval_session_master", _IN_THIS_PROCESS),
    )


def _evaluator_task(tf_config: TfConfig, index: int) -> Task:
    """Return the place of an evaluator, which only reads checkpoints, and so stands outside the cluster."""
    return Task(
        tf.train.ClusterSpec({}),
        TaskType.EVALUATOR,
        index,
        global_id_in_cluster=None,
        is_chief=False,
        num_worker_replicas=0,
        evaluation_master=tf_config.get("eval_session_master", _IN_THIS_PROCESS),
    )


def _chief_job(cluster: tf.train.ClusterSpec, has_strategy: bool) -> str:
    jobs = [job for job in (TaskType.CHIEF, TaskType.MASTER) if job in cluster.jobs]
    if has_strategy and not jobs and TaskType.WORKER in cluster.jobs:
        return TaskType.WORKER
    if len(jobs) != 1 or cluster.num_tasks(jobs[0]) != 1:
        raise ValueError(f"The cluster of TF_CONFIG is {cluster.as_dict()}. Give it exactly one chief, or one master.")
    return jobs[0]


def _job_and_index(name: TaskName) -> tuple[str, int]:
    if not name.get("type") or name.get("index") is None or int(name["index"]) < 0:
        raise ValueError(f"TF_CONFIG has a cluster, and the task {name}. Give it a `type`, and an `index` from 0 up.")
    return name["type"], int(name["index"])

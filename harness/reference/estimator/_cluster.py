"""TF_CONFIG, which may describe only this one process. A cluster must never quietly train alone."""

import json
import os
from typing import TypedDict

import tensorflow as tf

from harness.reference._unsupported import refuse

# The job of each task in the cluster, and this task's own job, wherever there is just one process.
_SINGLE_PROCESS: tuple[tuple[list[str], str], ...] = (([], "worker"), (["chief"], "chief"), (["master"], "master"))


class Task(TypedDict, total=False):
    """This process's place in the cluster."""

    type: str
    index: int


class TfConfig(TypedDict, total=False):
    """The contents of the TF_CONFIG environment variable."""

    cluster: dict[str, list[str]]
    task: Task
    model_dir: str


def require_single_process() -> TfConfig:
    """Return TF_CONFIG, after refusing a cluster or a distribution strategy."""
    if tf.distribute.has_strategy():
        refuse("A distribution strategy", "Leave its scope, and train on one device.")
    try:
        tf_config: TfConfig = json.loads(os.environ.get("TF_CONFIG") or "{}")
        cluster = tf_config.get("cluster") or {}
        task = tf_config.get("task") or {}
        job_of_each_task = [job for job, addresses in cluster.items() for _ in addresses]
        this_job = task.get("type", "worker")
    except (ValueError, AttributeError, TypeError) as error:
        raise ValueError(f"TF_CONFIG is not a JSON object of `cluster` and `task` ({error}). Unset it.") from None
    if (job_of_each_task, this_job) not in _SINGLE_PROCESS:
        refuse("A TF_CONFIG cluster", "Unset TF_CONFIG to train on this machine alone.")
    return tf_config

"""Naming the tasks that this one is waiting for. TensorFlow waits without end, and at most mentions a device."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Final, NamedTuple

import tensorflow as tf

from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._config import RunConfig

_FIRST_WAIT_SECS: Final = 5
_LONGEST_WAIT_SECS: Final = 60
_CONNECT_SECS: Final = 3
_PROBES_AT_A_TIME: Final = 16


class _Peer(NamedTuple):
    job: str
    task_id: int
    address: str

    def answers(self) -> bool:
        """Return whether anything listens at its address."""
        host, _, port = self.address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECS).close()
        except (OSError, OverflowError, ValueError):
            return False
        return True


def silent_tasks(config: RunConfig) -> list[str]:
    """Return the tasks of the cluster whose servers do not answer, each as in `ps 0 at host:2222`."""
    cluster = config.cluster_spec
    peers = [
        _Peer(job, task_id, cluster.task_address(job, task_id))
        for job in cluster.jobs
        if job != TaskType.EVALUATOR
        for task_id in cluster.task_indices(job)
    ]
    with ThreadPoolExecutor(_PROBES_AT_A_TIME) as pool:
        answers = list(pool.map(_Peer.answers, peers))
    silent = [peer for peer, answer in zip(peers, answers, strict=True) if not answer]
    return [f"{peer.job} {peer.task_id} at {peer.address}" for peer in silent]


class PeerWatch(tf.compat.v1.train.SessionRunHook):
    """Inside `with`, logs the tasks that do not answer whenever this one has ended no step for a while.

    It only looks: whether to wait, and how to reconnect, is left to TensorFlow.
    """

    def __init__(self, config: RunConfig) -> None:
        self._config = config
        self._has_stepped = False
        self._has_ended = threading.Event()

    def __enter__(self) -> "PeerWatch":
        threading.Thread(target=self._watch, name="PeerWatch", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._has_ended.set()

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._has_stepped = True

    def _watch(self) -> None:
        wait_secs = _FIRST_WAIT_SECS
        while not self._has_ended.wait(wait_secs):
            if self._has_stepped:
                self._has_stepped = False
                wait_secs = _FIRST_WAIT_SECS
                continue
            if silent := silent_tasks(self._config):
                tf.get_logger().warning("Training is waiting, and there is no answer from %s.", ", ".join(silent))
            wait_secs = min(2 * wait_secs, _LONGEST_WAIT_SECS)

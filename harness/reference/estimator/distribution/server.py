"""This task's TensorFlow server. One cannot be stopped, so it lives as long as the process does."""

import tensorflow as tf

from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._config import RunConfig

_servers_by_address: dict[str, tf.distribute.Server] = {}


def start_server(config: RunConfig, server_config: tf.compat.v1.ConfigProto) -> None:
    """Start the server, unless an earlier call has.

    Raises:
        OSError: Its port cannot be had.
    """
    address = config.cluster_spec.task_address(config.task_type, config.task_id)
    if address in _servers_by_address:
        return
    # An evaluator starts no server, and nothing may wait for it.
    jobs = {job: tasks for job, tasks in config.cluster_spec.as_dict().items() if job != TaskType.EVALUATOR}
    tf.get_logger().info("Starting the server of %s %d, for %s.", config.task_type, config.task_id, address)
    try:
        _servers_by_address[address] = tf.distribute.Server(
            jobs, config.task_type, config.task_id, config.protocol, server_config
        )
    except tf.errors.OpError as error:
        raise OSError(
            f"{config.task_type} {config.task_id} cannot serve at {address}: {error.message}. "
            "See that its address in TF_CONFIG has a port, and that no other process holds that port."
        ) from None

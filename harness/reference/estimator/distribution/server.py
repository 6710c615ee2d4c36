"""This task's TensorFlow server. One cannot be stopped, so it lives as long as the process does."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from harness.reference.estimator._cluster import TaskType
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator.distribution.confinement import (
    CannotConfineError,
    confine,
    interface_for,
    is_all_on_loopback,
)

_EVERY_INTERFACE = ("0.0.0.0", "::")

_servers_by_address: dict[str, tf.distribute.Server] = {}
_strategy_addresses: set[str] = set()


def start_server(config: RunConfig, server_config: tf.compat.v1.ConfigProto) -> None:
    """Start the server on the interface of its address, unless an earlier call has.

    Raises:
        OSError: Its port cannot be had, or the cluster is all on loopback and the server cannot be kept to that.
    """
    address = _own_address(config)
    if address in _servers_by_address:
        return
    tf.get_logger().info("Starting the server of %s %d, for %s.", config.task_type, config.task_id, address)
    interface = _interface_of(config)
    try:
        # It listens from here on, and answers no request until `start`.
        server = tf.distribute.Server(
            _serving_jobs(config), config.task_type, config.task_id, config.protocol, server_config, start=False
        )
    except tf.errors.OpError as error:
        raise OSError(
            f"{config.task_type} {config.task_id} cannot serve at {address}: {error.message}. "
            "See that its address in TF_CONFIG has a port, and that no other process holds that port."
        ) from None
    if interface:
        with _refusing_an_open_loopback(config):
            confine(_port_of(server.target), interface)
    server.start()
    _servers_by_address[address] = server


def confine_server_of_strategy(config: RunConfig) -> None:
    """Keep the server that a MultiWorkerMirroredStrategy has started by itself to the interface of its address.

    Raises:
        OSError: The cluster is all on loopback, and the server cannot be kept to that.
    """
    address = _own_address(config)
    if address in _strategy_addresses:
        return
    if interface := _interface_of(config):
        with _refusing_an_open_loopback(config):
            confine(_port_of(address), interface)
    _strategy_addresses.add(address)


def _interface_of(config: RunConfig) -> str | None:
    """Return the interface to listen on, or None for all of them."""
    host = _host_of(_own_address(config))
    if host not in _EVERY_INTERFACE:
        with _refusing_an_open_loopback(config):
            return interface_for(host, _hosts(config))
    return None


@contextlib.contextmanager
def _refusing_an_open_loopback(config: RunConfig) -> Iterator[None]:
    """If the server cannot be confined, refuse a cluster that no other host is part of, and warn of any other."""
    try:
        yield
    except CannotConfineError as reason:
        problem = (
            f"The server at {_own_address(config)} cannot be kept to one network interface, since {reason}. "
            "Anyone who reaches its port can run code here."
        )
        if is_all_on_loopback(_hosts(config)):
            raise OSError(
                f"{problem} Run the cluster in a container, or to accept that, give its tasks the host 0.0.0.0."
            ) from None
        tf.get_logger().warning("%s Let only the cluster's tasks reach it.", problem)


def _serving_jobs(config: RunConfig) -> dict[str, list[str] | dict[int, str]]:
    """Return the addresses by job. An evaluator starts no server, and nothing may wait for it."""
    return {job: tasks for job, tasks in config.cluster_spec.as_dict().items() if job != TaskType.EVALUATOR}


def _hosts(config: RunConfig) -> list[str]:
    cluster = config.cluster_spec
    return [
        _host_of(cluster.task_address(job, task_id))
        for job in _serving_jobs(config)
        for task_id in cluster.task_indices(job)
    ]


def _own_address(config: RunConfig) -> str:
    return config.cluster_spec.task_address(config.task_type, config.task_id)


def _host_of(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")


def _port_of(address: str | bytes) -> int:
    return int(tf.compat.as_str(address).rpartition(":")[2])

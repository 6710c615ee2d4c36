"""On which interfaces a task's server takes connections. Upstream's takes them on all."""

from pathlib import Path

import pytest

LISTENERS = Path(__file__).with_name("listeners.py")
ALL = ["loopback", "a", "b"]

pytestmark = pytest.mark.usefixtures("only_the_reference")

# By the host of the server and that of the chief.
INTERFACES = {
    "127.0.0.1 127.0.0.1": ["loopback"],
    "localhost 192.0.2.2": ["loopback"],
    "[::1] [::1]": ["loopback"],
    "192.0.2.1 192.0.2.2": ["a"],
    "192.0.2.1 198.51.100.1": ["a"],  # The chief is on this host.
    "node not-yet-known": ["a"],
    "own-name own-name": ["loopback"],
    "own-name 192.0.2.2": ALL,  # Only this host takes its own name for loopback.
    "192.0.2.1 198.51.100.2": ALL,  # The chief comes in by the other interface.
    "203.0.113.1 203.0.113.2": ALL,  # As the address of a Kubernetes service, no interface has it.
    "0.0.0.0 127.0.0.1": ALL,
}


def test_a_server_listens_on_the_interface_of_its_address(cluster_of):
    task = cluster_of("by_address", *INTERFACES, script=LISTENERS, ps=1).start("ps")
    assert task.result() == INTERFACES
    assert task.log.count("cannot be kept to one network interface") == 3


def test_a_connection_from_before_the_server_was_confined_is_cut_off(cluster_of):
    assert cluster_of("too_early", script=LISTENERS, ps=1).start("ps").result() == {"is_cut_off": True}


def test_a_cluster_on_loopback_that_cannot_be_confined_is_refused_before_it_listens(cluster_of):
    result = cluster_of("with_no_way_to_confine", script=LISTENERS, ps=1).start("ps").result()
    assert "0.0.0.0" in result.pop("refusal")
    assert result == {"refused": [], "with_other_hosts": ALL}


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_worker_in_step_listens_on_the_interface_of_its_address(cluster_of, mode):
    worker = cluster_of("worker_in_step", mode, script=LISTENERS, worker=1).start("worker")
    assert worker.result()["answering"] == ["loopback"]

from pathlib import Path

import pytest
from network import Cluster, private_network

PROGRAMS = Path(__file__).with_name("programs.py")


@pytest.fixture
def cluster_of(estimator, implementation, tmp_path):
    """`cluster_of("name", chief=1, ps=2)` is a Cluster for a function of programs.py. Its tasks end with the case."""
    if implementation not in ("reference", "upstream"):
        pytest.skip("a task cannot be started on this implementation")
    clusters = []
    with private_network() as in_namespace:

        def make(*arguments, script=PROGRAMS, **jobs):
            clusters.append(Cluster(in_namespace, implementation, tmp_path, script, *arguments, **jobs))
            return clusters[-1]

        yield make
        for cluster in clusters:
            for task in cluster.tasks:
                task.kill()


@pytest.fixture
def only_the_reference(implementation):
    if implementation != "reference":
        pytest.skip("upstream does not promise this")

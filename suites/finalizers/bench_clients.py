"""A round of federated evaluation: each client sends the states of four metrics, and the server pools them."""

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..timing import sizes
from .metrics import fed, state_of

RESULTS = {"BinaryAccuracy": 0.5, "Precision": 0.5, "Recall": 0.5, "AUC": 0.75}


def metrics_and_clients(count):
    constructors = {name: getattr(load_keras(2).metrics, name) for name in RESULTS}
    states = {name: state_of(fed(make(), [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])) for name, make in constructors.items()}
    return constructors, [tf.nest.map_structure(tf.identity, states) for _ in range(count)]


def pooling(finalizers, implementation, constructors):
    """Upstream's own sum needs its runtime, so it gets the usual way without that."""
    if implementation != "upstream":
        return finalizers.sum_then_finalize(constructors)
    built = {name: make() for name, make in constructors.items()}
    finalize = {name: finalizers.create_keras_metric_finalizer(lambda name=name: built[name]) for name in built}

    def pool(clients):
        sums = tf.nest.map_structure(lambda *values: tf.add_n(values), *clients)
        return {name: finalize[name](state) for name, state in sums.items()}

    return pool


@pytest.mark.full
@sizes(1000)
def test_pooling_clients(benchmark, finalizers, implementation, size):
    constructors, clients = metrics_and_clients(size)
    results = benchmark(pooling(finalizers, implementation, constructors), clients)
    assert {name: float(value) for name, value in results.items()} == pytest.approx(RESULTS)

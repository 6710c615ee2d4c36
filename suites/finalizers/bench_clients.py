"""A round of federated evaluation: each client sends the states of four metrics, and the server pools them."""

import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..timing import sizes
from .metrics import fed, state_of

RESULTS = {"BinaryAccuracy": 0.5, "Precision": 0.5, "Recall": 0.5, "AUC": 0.75}


@pytest.mark.full
@sizes(1000)
def test_pooling_clients(benchmark, finalizers, implementation, size):
    constructors = {name: getattr(load_keras(2).metrics, name) for name in RESULTS}
    states = {name: state_of(fed(make(), [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])) for name, make in constructors.items()}
    clients = [tf.nest.map_structure(tf.identity, states) for _ in range(size)]
    if implementation == "upstream":  # Its own sum needs its runtime, so this is the quickest way without that.
        built = {name: make() for name, make in constructors.items()}
        finalize = {name: finalizers.create_keras_metric_finalizer(lambda name=name: built[name]) for name in built}

        def pool(clients):
            sums = tf.nest.map_structure(lambda *values: tf.add_n(values), *clients)
            return {name: finalize[name](state) for name, state in sums.items()}
    else:
        pool = finalizers.sum_then_finalize(constructors)

    results = benchmark(pool, clients)
    assert {name: float(value) for name, value in results.items()} == pytest.approx(RESULTS)

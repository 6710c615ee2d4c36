import numpy as np
import pytest
import tensorflow as tf

from ..timing import sizes
from .metrics import fed, state_of

METRICS = {"Mean": ([1.0, 2.0],), "AUC": ([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])}
RESULTS = {"Mean": 1.5, "AUC": 0.75}


def at_its_best(finalizers, make):
    """Upstream can be called eagerly only on a metric that was built ahead."""
    built = make()
    return finalizers.create_keras_metric_finalizer(lambda: built)


@sizes(200)
def test_one_call(benchmark, finalizers, size):
    def make():
        return tf.keras.metrics.AUC(num_thresholds=size)

    result = benchmark(at_its_best(finalizers, make), state_of(fed(make(), *METRICS["AUC"])))
    assert float(result) == pytest.approx(RESULTS["AUC"])


def time_states(benchmark, finalizers, implementation, name, size, jit_compile):
    make = getattr(tf.keras.metrics, name)
    state = state_of(fed(make(), *METRICS[name]))
    if implementation == "upstream":  # It has no batch form.
        one = at_its_best(finalizers, make)
        one = tf.function(one.python_function, jit_compile=True) if jit_compile else one
        one(state)
        results = benchmark(lambda: [one(state) for _ in range(size)][-1])
    else:
        batch = [tf.repeat(value[None], size, axis=0) for value in state]
        finalizer = finalizers.create_batch_finalizer(make)
        results = benchmark(tf.function(finalizer, jit_compile=True) if jit_compile else finalizer, batch)
        assert len(results) == size
    assert np.allclose(results, RESULTS[name])


@sizes(10_000)
@pytest.mark.parametrize("name", METRICS)
def test_many_states(benchmark, finalizers, implementation, name, size):
    time_states(benchmark, finalizers, implementation, name, size, jit_compile=False)


@sizes(1000, 10_000, 100_000)
@pytest.mark.parametrize("name", METRICS)
def test_many_states_with_xla(benchmark, finalizers, implementation, name, size):
    time_states(benchmark, finalizers, implementation, name, size, jit_compile=True)

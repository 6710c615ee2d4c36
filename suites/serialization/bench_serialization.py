import pytest
import tensorflow as tf

from ..timing import sizes
from .functions import NodeIds

pytestmark = pytest.mark.host


@sizes(20, slow=False)
def test_serializing_a_function(benchmark, serialization, size):
    trace = tf.function(lambda x: x).get_concrete_function(
        {f"in{index}": tf.TensorSpec([None]) for index in range(size)}
    )
    proto = benchmark(serialization.serialize_concrete_function, trace, NodeIds([]))
    benchmark.extra_info["counts"] = {"bytes": proto.ByteSize()}
    assert len(proto.output_signature.dict_value.fields) == size


@sizes(10, slow=False)
def test_tracing_with_cached_variables(benchmark, serialization, size):
    variables, traces = [tf.Variable(1.0, caching_device="/cpu:0") for _ in range(size)], []

    def total(x):
        traces.append(x)
        return x + tf.add_n([each * 1 for each in variables])

    def trace():
        traces.clear()
        return serialization.wrap_cached_variables(
            tf.function(total, autograph=False).get_concrete_function(tf.TensorSpec([]))
        )

    wrapped = benchmark(trace)
    benchmark.extra_info["counts"] = {"ops": len(wrapped.graph.get_operations()), "traces": len(traces)}
    variables[0].assign(2.0)
    assert wrapped(tf.constant(0.0)) == size + 1

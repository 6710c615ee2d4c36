import pytest
import tensorflow as tf

from ..timing import bytes_in, sizes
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


def many_variables(count, width=4):
    root = tf.Module()
    root.weights = [tf.Variable(tf.fill([width], float(index))) for index in range(count)]
    root.serve = tf.function(lambda x: x + root.weights[-1][0], [tf.TensorSpec([])])
    return root


def many_functions(count):
    root = tf.Module()
    root.steps = [tf.function(lambda x, index=index: x + float(index), autograph=False) for index in range(count)]
    for step in root.steps:
        step.get_concrete_function(tf.TensorSpec([]))
    root.serve = tf.function(lambda x: root.steps[-1](x), [tf.TensorSpec([])])
    return root


def answer(folder):
    return tf.saved_model.load(str(folder)).signatures["serving_default"](x=tf.constant(1.0))["output_0"]


def time_saving(benchmark, serialization, root, count, folder):
    benchmark(serialization.save, root, str(folder), root.serve)
    benchmark.extra_info["counts"] = {"bytes": bytes_in(folder)}
    assert answer(folder) == count


@sizes(1000)
def test_saving_variables(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_variables(size), size, tmp_path)


@sizes(300)
def test_saving_functions(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_functions(size), size, tmp_path)


@sizes(100, 1000)
def test_saving_megabytes(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_variables(10, size * 25_000), 10, tmp_path)


@sizes(100)
@pytest.mark.parametrize("make", [many_variables, many_functions])
def test_loading_and_the_first_call(benchmark, serialization, make, size, tmp_path):
    root = make(size)
    serialization.save(root, str(tmp_path), root.serve)
    assert benchmark(answer, tmp_path) == size

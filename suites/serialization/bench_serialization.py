import numpy as np
import pytest
import tensorflow as tf

from harness.compat.keras import load_keras

from ..loaders import session_loader
from ..timing import bytes_in, sizes
from .functions import NodeIds

pytestmark = pytest.mark.host
SCALAR = tf.TensorSpec([])


@sizes(20)
def test_serializing_a_function(benchmark, serialization, size):
    trace = tf.function(lambda x: x).get_concrete_function(
        {f"in{index}": tf.TensorSpec([None]) for index in range(size)}
    )
    proto = benchmark(serialization.serialize_concrete_function, trace, NodeIds([]))
    benchmark.extra_info["counts"] = {"bytes": proto.ByteSize()}
    assert len(proto.output_signature.dict_value.fields) == size


@sizes(10)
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
    root.serve = tf.function(lambda x: x + root.weights[-1][0], [SCALAR])
    return root


def table_of(value):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [value]), 0.0)


def step_that_adds(offset, weight, table):
    return tf.function(lambda x: x * weight + table[tf.cast(x, tf.int32)] + offset, [SCALAR], autograph=False)


def many_functions(count):
    """Each function captures the same variable and the same table."""
    root = tf.Module()
    root.weight, root.table = tf.Variable(0.5), table_of(0.5)
    root.steps = [step_that_adds(float(index), root.weight, root.table) for index in range(count)]
    root.serve = tf.function(lambda x: root.steps[-1](x), [SCALAR])
    return root


def many_weighted_functions(count):
    """Each function captures a variable of its own, and the same table."""
    root = tf.Module()
    root.weights, root.table = [tf.Variable(0.5) for _ in range(count)], table_of(0.5)
    root.steps = [step_that_adds(float(index), weight, root.table) for index, weight in enumerate(root.weights)]
    root.serve = tf.function(lambda x: root.steps[-1](x), [SCALAR])
    return root


def many_tables(count):
    """Each function captures a variable and a table of its own."""
    root = tf.Module()
    root.weights = [tf.Variable(1.0) for _ in range(count)]
    root.tables = [table_of(float(index)) for index in range(count)]
    root.steps = [step_that_adds(0.0, weight, table) for weight, table in zip(root.weights, root.tables, strict=True)]
    root.serve = tf.function(lambda x: root.steps[-1](x), [SCALAR])
    return root


def fitted_model(keras, layer_count):
    """Residual blocks of four layers, after one step of Adam."""
    x = y = keras.Input([1])
    for _ in range(layer_count // 4):
        branch = keras.layers.BatchNormalization()(keras.layers.Dense(1)(y))
        y = keras.layers.Add()([y, keras.layers.ReLU()(branch)])
    model = keras.Model(x, y)
    model.compile("adam", "mse", run_eagerly=True)
    model.fit(np.array([[0.0], [1.0]]), np.ones([2, 1]), verbose=0)
    return model


def answer(folder):
    return tf.saved_model.load(str(folder)).signatures["serving_default"](x=tf.constant(1.0))["output_0"]


def served_answer(folder):
    """The same from a session, which is far quicker to load."""
    with session_loader(folder) as call:
        return call(x=1.0)["output_0"]


def time_saving(benchmark, serialization, root, count, folder):
    benchmark(serialization.save, root, str(folder), root.serve)
    benchmark.extra_info["counts"] = {"bytes": bytes_in(folder)}
    assert served_answer(folder) == count


@sizes(1000)
def test_saving_variables(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_variables(size), size, tmp_path)


@sizes(300)
def test_saving_functions(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_functions(size), size, tmp_path)


@pytest.mark.full
@sizes(300)
def test_saving_functions_with_their_own_variables(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_weighted_functions(size), size, tmp_path)


@sizes(30)
def test_saving_tables(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_tables(size), size, tmp_path)


@sizes(20)
@pytest.mark.parametrize("major", [2, pytest.param(3, marks=pytest.mark.full)], ids=["keras2", "keras3"])
def test_saving_a_fitted_keras_model(benchmark, serialization, major, size, tmp_path):
    model = fitted_model(load_keras(major) or pytest.skip(f"this runtime has no Keras {major}"), size)
    serve = tf.function(lambda x: model(tf.reshape(x, [1, 1]))[0, 0], [SCALAR])
    benchmark(serialization.save, model, str(tmp_path), serve)
    benchmark.extra_info["counts"] = {"bytes": bytes_in(tmp_path)}
    assert served_answer(tmp_path) == pytest.approx(serve(1.0).numpy(), rel=1e-4)


@sizes(100, 1000)
def test_saving_megabytes(benchmark, serialization, size, tmp_path):
    time_saving(benchmark, serialization, many_variables(10, size * 25_000), 10, tmp_path)


@sizes(100)
@pytest.mark.parametrize("make", [many_variables, many_functions])
def test_loading_and_the_first_call(benchmark, serialization, make, size, tmp_path):
    root = make(size)
    serialization.save(root, str(tmp_path), root.serve)
    assert benchmark(answer, tmp_path) == size

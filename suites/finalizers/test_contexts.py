"""Where a finalizer can be called."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from .metrics import double_in_place, halve_if_large, scalars, with_result

# Each kind of result(), and the factor by which it multiplies a total above 10.
KINDS = {
    "reads": (lambda keras: with_result(keras, lambda metric: metric.total / 2), 0.5),
    "branches": (lambda keras: with_result(keras, halve_if_large), 0.5),
    "writes": (lambda keras: with_result(keras, double_in_place), 2.0),
}


@pytest.fixture(params=KINDS)
def kind(request, keras):
    make, factor = KINDS[request.param]
    return make(keras), factor


def test_eagerly(finalizers, kind, assert_matches):
    metric, factor = kind
    assert_matches(finalizers.create_keras_metric_finalizer(metric)(scalars(40)), 40 * factor)


def test_made_and_called_twice_inside_a_function(finalizers, keras, assert_matches):
    @tf.function
    def both(first, second):
        finalizer = finalizers.create_keras_metric_finalizer(keras.metrics.Mean)
        return finalizer(first), finalizer(second)

    assert_matches(both(scalars(3, 2), scalars(8, 2)), [1.5, 4.0])


def test_in_a_v1_graph_with_nothing_to_initialize(finalizers, kind, assert_matches):
    metric, factor = kind
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        total = tf.compat.v1.placeholder(tf.float32, [])
        result = finalizers.create_keras_metric_finalizer(metric)([total])
        assert_matches(session.run(result, {total: 40}), 40 * factor)
        assert tf.compat.v1.global_variables() + tf.compat.v1.local_variables() == []


def test_state_by_name_in_a_v1_graph_and_then_eagerly(finalizers, keras, assert_matches):
    finalizer = finalizers.create_keras_metric_finalizer(lambda: keras.metrics.AUC(multi_label=True, num_thresholds=2))
    state = {"true_positives": [[1], [0]], "false_positives": [[1], [0]]}
    state |= {"true_negatives": [[0], [1]], "false_negatives": [[0], [1]]}
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        assert_matches(session.run(finalizer(dict(zip(state, scalars(*state.values()), strict=True)))), 0.5)
    assert_matches(finalizer(dict(zip(state, scalars(*state.values()), strict=True))), 0.5)


def test_after_a_saved_model_round_trip_with_no_variable_to_share(finalizers, kind, tmp_path, assert_matches):
    metric, factor = kind
    module = tf.Module()
    finalizer = finalizers.create_keras_metric_finalizer(metric)
    module.finalize = tf.function(lambda total: finalizer([total]), input_signature=[tf.TensorSpec([])])
    tf.saved_model.save(module, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    assert_matches(loaded.finalize(40.0), 40 * factor)
    assert "VarHandleOp" not in str(loaded.finalize.concrete_functions[0].graph.as_graph_def())


def test_compiled_with_xla(finalizers, keras, assert_matches):
    finalizer = tf.function(finalizers.create_keras_metric_finalizer(keras.metrics.Mean), jit_compile=True)
    assert_matches(finalizer(scalars(3, 2)), 1.5)


def test_threads_get_their_own_answers(finalizers, kind):
    metric, factor = kind
    finalizer = finalizers.create_keras_metric_finalizer(metric)
    assert wrong_answers(lambda total: finalizer([total]), factor) == 0


def test_a_call_made_while_another_runs_keeps_apart(finalizers, keras, assert_matches):
    """The race between threads, forced: one call runs to its end while another is inside result()."""
    interruptions = []

    def interrupt(_):
        return interruptions.pop()() if interruptions else np.float32(0)

    def result(metric):
        with tf.control_dependencies([tf.numpy_function(interrupt, [metric.total + 0], tf.float32)]):
            return tf.identity(tf.convert_to_tensor(metric.total))

    in_order = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1)
    with tf.Graph().as_default(), tf.compat.v1.Session(config=in_order) as session:
        total = tf.compat.v1.placeholder(tf.float32, [])
        finalized = finalizers.create_keras_metric_finalizer(with_result(keras, result))([total])
        interruptions.append(lambda: session.run(finalized, {total: 2}))
        assert_matches(session.run(finalized, {total: 1}), 1.0)
    assert interruptions == []


def wrong_answers(finalize, factor):
    def count(total):
        return sum(float(finalize(tf.constant(total))) != total * factor for _ in range(200))

    with ThreadPoolExecutor(4) as pool:
        return sum(pool.map(count, [20.0, 40.0, 60.0, 80.0]))

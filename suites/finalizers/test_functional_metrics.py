"""Metrics as the three pure functions `initialize`, `update` and `finalize`."""

import collections
import contextlib

import numpy as np
import pytest
import tensorflow as tf

from .metrics import counters_of, fed, nested_with_dict_result, scalars, state_of

BatchOutput = collections.namedtuple("BatchOutput", "predictions")
LABELS = np.float32([0, 0, 1, 1])
OUTPUT = BatchOutput(np.float32([0.1, 0.6, 0.4, 0.9]))


def after_one_batch(finalizers, constructor):
    initialize, update, finalize = finalizers.create_functional_metric_fns(constructor)
    return finalize(update(initialize(), LABELS, OUTPUT))


def with_update(keras, update, initializer="zeros", decorate=lambda method: method):
    """A metric of one variable, which `update(total, y_pred)` changes."""

    class Custom(keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="custom")
            self.total = self.add_weight(name="total", shape=(), initializer=initializer)

        @decorate
        def update_state(self, y_true, y_pred, sample_weight=None):
            update(self.total, y_pred)

        def result(self):
            return tf.convert_to_tensor(self.total)

    return Custom


def add_up(total, scores):
    total.assign_add(tf.reduce_sum(scores))


@pytest.mark.parametrize("name", ["AUC", "MeanSquaredError", "Precision"])
def test_the_state_is_a_tuple_that_follows_the_metrics_variables(finalizers, keras, name, assert_matches):
    metric = getattr(keras.metrics, name)()
    initialize, update, finalize = finalizers.create_functional_metric_fns(type(metric))
    state = initialize()
    for rows in (slice(0, 3), slice(3, 4)):
        assert type(state) is tuple
        assert_matches(list(state), state_of(metric), same_dtype=True)
        state = update(state=state, labels=LABELS[rows], batch_output=BatchOutput(OUTPUT.predictions[rows]))
        fed(metric, LABELS[rows], OUTPUT.predictions[rows])
    assert_matches(finalize(state=state), metric.result(), same_dtype=True)


@pytest.mark.parametrize("form", ["dict_of_constructors", "constructor_of_dict"])
def test_several_metrics_keep_their_names_and_order(finalizers, keras, form, assert_matches):
    examples, batches = counters_of(finalizers, keras)
    kinds = collections.OrderedDict(seen=examples, error=keras.metrics.MeanAbsoluteError, batches=batches)
    constructors = {
        "dict_of_constructors": kinds,
        "constructor_of_dict": lambda: collections.OrderedDict((name, kind()) for name, kind in kinds.items()),
    }
    initialize, update, finalize = finalizers.create_functional_metric_fns(constructors[form])
    state = update(update(initialize(), LABELS, OUTPUT), LABELS, OUTPUT)
    assert type(state) is collections.OrderedDict
    assert list(state) == list(finalize(state)) == ["seen", "error", "batches"]
    assert_matches(state, {"seen": (8,), "error": (0.7, 2.0), "batches": (2,)})
    assert_matches(finalize(state), {"seen": 8, "error": 0.35, "batches": 2})


def test_the_functions_reduce_a_dataset_in_a_v1_graph_with_no_variable(finalizers, keras, assert_matches):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        initialize, update, finalize = finalizers.create_functional_metric_fns(keras.metrics.AUC)
        batches = tf.data.Dataset.from_tensor_slices((LABELS, OUTPUT)).batch(3)
        result = finalize(batches.reduce(initialize(), lambda state, batch: update(state, *batch)))
        assert_matches(session.run(result), 0.75)
    assert "VarHandleOp" not in str(graph.as_graph_def())


def test_an_update_leaves_nothing_behind(finalizers, keras, assert_matches):
    initialize, update, _ = finalizers.create_functional_metric_fns(with_update(keras, add_up, initializer="ones"))
    assert_matches([update(initialize(), LABELS, OUTPUT) for _ in range(2)], [(3.0,), (3.0,)])
    assert_matches(initialize(), (1.0,))


def test_inner_metrics_are_updated(finalizers, keras, assert_matches):
    assert_matches(after_one_batch(finalizers, nested_with_dict_result(keras)), {"precision": 0.5, "recall": 0.5})


def test_an_update_state_that_is_a_tf_function(finalizers, keras, assert_matches):
    assert_matches(after_one_batch(finalizers, with_update(keras, add_up, decorate=tf.function)), 2.0)


def test_an_update_that_writes_inside_a_branch_is_right_or_refused(finalizers, keras, assert_matches):
    def add_if_large(total, scores):
        if tf.reduce_max(scores) > 5:
            total.assign(7.0)

    with contextlib.suppress(ValueError, TypeError):
        assert_matches(after_one_batch(finalizers, with_update(keras, add_if_large)), 0.0)


@pytest.mark.usefixtures("only_the_reference")
def test_the_refusal_of_a_write_inside_a_branch_names_it(finalizers, keras):
    def add_if_large(total, scores):
        tf.cond(tf.reduce_max(scores) > 5, lambda: tf.identity(total.assign(7.0)), lambda: 0.0)

    with pytest.raises(ValueError, match="inside a branch"):
        after_one_batch(finalizers, with_update(keras, add_if_large))


def test_an_update_through_the_variables_handle_is_right_or_refused(finalizers, keras, assert_matches):
    def add_one(total, scores):
        tf.raw_ops.AssignAddVariableOp(resource=total.handle, value=1.0)

    initialize, update, _ = finalizers.create_functional_metric_fns(with_update(keras, add_one))
    with contextlib.suppress(ValueError, AttributeError):
        assert_matches(update(initialize(), LABELS, OUTPUT), (1.0,))


def test_an_update_does_not_broadcast_a_variable(finalizers, keras):
    with pytest.raises((ValueError, NotImplementedError)):  # Keras 3.9 raises the second while it words the first.
        after_one_batch(finalizers, with_update(keras, lambda total, scores: total.assign_add(scores)))


def test_a_metric_that_makes_variables_in_its_update_is_refused(finalizers, keras):
    with pytest.raises(ValueError):
        after_one_batch(finalizers, with_update(keras, lambda total, scores: tf.Variable(1.0)))


def test_a_metric_that_is_built_by_its_constructor(finalizers, keras, assert_matches):
    def built():
        metric = fed(keras.metrics.AUC(multi_label=True), [[0, 0]], [[0, 0]])
        metric.reset_state()
        return metric

    initialize, update, finalize = finalizers.create_functional_metric_fns(built)
    state = update(initialize(), np.float32([[0, 1], [1, 0]]), BatchOutput(np.float32([[0.2, 0.1], [0.9, 0.8]])))
    assert_matches(finalize(state), (1.0 + 0.0) / 2)


def test_weights_do_not_count(finalizers, keras, assert_matches):
    """In a counter."""
    examples, _ = counters_of(finalizers, keras)
    initialize, update, finalize = finalizers.create_functional_metric_fns(examples)
    assert_matches(finalize(update(initialize(), LABELS, OUTPUT, sample_weight=LABELS * 5)), 4)


def test_weights_are_not_dropped_in_silence(finalizers, keras, assert_matches):
    initialize, update, finalize = finalizers.create_functional_metric_fns(keras.metrics.TruePositives)
    assert_matches(finalize(update(initialize(), LABELS, OUTPUT, LABELS * 5)), 5.0)


def test_an_update_needs_predictions_and_a_metric_that_takes_them(finalizers, keras):
    initialize, update, _ = finalizers.create_functional_metric_fns(keras.metrics.Mean)
    with pytest.raises(ValueError, match="predictions"):
        update(initialize(), LABELS, OUTPUT.predictions)
    with pytest.raises(TypeError, match="y_true"):
        update(initialize(), LABELS, OUTPUT)


def test_a_state_of_other_metrics_is_refused(finalizers, keras):
    kinds = collections.OrderedDict(hits=keras.metrics.TruePositives)
    _, update, finalize = finalizers.create_functional_metric_fns(kinds)
    for state in ({"misses": scalars([1])}, {"hits": scalars([1], [1])}, {"hits": scalars([1, 1])}):
        with pytest.raises(ValueError):
            finalize(state)
        with pytest.raises(ValueError):
            update(state, LABELS, OUTPUT)


def test_clients_states_are_summed_and_finalized(finalizers, keras, assert_matches):
    kinds = collections.OrderedDict(hits=keras.metrics.TruePositives, seen=counters_of(finalizers, keras).examples)
    initialize, update, finalize = finalizers.create_functional_metric_fns(kinds)
    state = update(initialize(), LABELS, OUTPUT)
    assert_matches(finalizers.sum_then_finalize(finalize)([state, initialize(), state]), {"hits": 2.0, "seen": 8})

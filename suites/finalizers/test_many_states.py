"""Batches of states, and sums of them."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from .metrics import fed, halve_if_large, nested_with_dict_result, scalars, state_of, with_result


def test_batch_gives_one_result_for_each_state(finalizers, keras, assert_matches):
    finalizer = finalizers.create_batch_finalizer(keras.metrics.Mean)
    assert_matches(finalizer(scalars([3, 8, 5], [2, 2, 0])), [1.5, 4.0, 0.0])
    assert_matches(finalizer({"count": tf.constant([2.0]), "total": tf.constant([3.0])}), [1.5])
    assert finalizer(scalars([], [])).shape == (0,)


def test_a_large_batch_keeps_its_order(finalizers, keras, assert_matches):
    totals = np.arange(450_000, dtype="float32")
    assert_matches(finalizers.create_batch_finalizer(keras.metrics.Mean)([totals, np.full_like(totals, 2)]), totals / 2)


def test_a_large_batch_of_curves_gives_each_its_area(finalizers, keras, assert_matches):
    """The curve goes through (0, 0), (x, y) and (1, 1). An odd number of rows leaves a remainder in any chunking."""
    x, y = np.random.default_rng(0).random([2, 1001, 1], dtype="float32")
    hits, alarms = (np.hstack([np.ones_like(rate), rate.repeat(199, axis=1), np.zeros_like(rate)]) for rate in (y, x))
    batch = {
        "true_positives": hits,
        "false_negatives": 1 - hits,
        "false_positives": alarms,
        "true_negatives": 1 - alarms,
    }
    finalizer = finalizers.create_batch_finalizer(keras.metrics.AUC(num_thresholds=201))
    assert_matches(finalizer(batch), (1 + y - x)[:, 0] / 2)


def test_a_large_batch_with_a_nested_result_that_branches(finalizers, keras, assert_matches):
    class Wide(keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.counts = self.add_weight(name="counts", shape=(100, 300), initializer="zeros")

        def update_state(self, values):
            self.counts.assign_add(values)

        def result(self):
            corner = self.counts[0, :2]
            return {"corner": corner, "is_large": tf.cond(corner[0] > 2, lambda: 1, lambda: 0)}

    batch = np.arange(5, dtype="float32").reshape(5, 1, 1) + np.zeros([100, 300], "float32")
    expected = {"corner": batch[:, 0, :2], "is_large": [0, 0, 0, 1, 1]}
    assert_matches(finalizers.create_batch_finalizer(Wide)([batch]), expected)


def test_batch_of_a_result_that_branches(finalizers, keras, assert_matches):
    finalizer = finalizers.create_batch_finalizer(with_result(keras, halve_if_large))
    assert_matches(finalizer(scalars([4, 40, 6, 60])), [4.0, 20.0, 6.0, 30.0])


def test_batch_with_a_dict_result(finalizers, keras, assert_matches):
    finalizer = finalizers.create_batch_finalizer(nested_with_dict_result(keras))
    state = scalars([[1], [3]], [[1], [1]], [[1], [3]], [[3], [0]])
    assert_matches(finalizer(state), {"precision": [1 / 2, 3 / 4], "recall": [1 / 4, 1.0]})


@pytest.mark.parametrize("state", [([3, 8], [2]), (3, 2), ()], ids=["unequal", "no_axis", "empty"])
def test_batch_needs_one_leading_axis(finalizers, keras, state):
    finalizer = finalizers.create_batch_finalizer(keras.metrics.Mean)
    with pytest.raises(ValueError):
        finalizer(scalars(*state))


def test_batch_of_unknown_length_is_checked_when_run(finalizers, keras, assert_matches):
    finalizer = finalizers.create_batch_finalizer(keras.metrics.Mean)
    traced = tf.function(finalizer, input_signature=[[tf.TensorSpec([None])] * 2])
    assert_matches(traced(scalars([3, 8], [2, 2])), [1.5, 4.0])
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(scalars([3, 8], [2]))


def test_sum_weighs_each_client_by_its_count(finalizers, keras, assert_matches):
    aggregate = finalizers.sum_then_finalize(finalizers.create_keras_metric_finalizer(keras.metrics.Mean))
    assert_matches(aggregate([scalars(1, 1), scalars(15, 3)]), 4.0)
    assert_matches(tf.function(aggregate)([scalars(1, 1), scalars(15, 3)]), 4.0)


def test_sum_of_several_metrics(finalizers, keras, assert_matches):
    aggregate = finalizers.sum_then_finalize({"loss": keras.metrics.Mean(), "examples": keras.metrics.Sum})
    clients = [{"loss": scalars(1, 1), "examples": scalars(1)}, {"examples": scalars(3), "loss": scalars(15, 3)}]
    assert_matches(aggregate(clients), {"loss": 4.0, "examples": 4.0})


def test_sum_goes_by_name_whatever_the_order(finalizers, keras, assert_matches):
    one, three, fifteen = scalars(1, 3, 15)
    clients = [{"total": one, "count": one}, {"count": three, "total": fifteen}]
    aggregate = finalizers.sum_then_finalize(keras.metrics.Mean)
    assert_matches(aggregate(clients), 4.0)
    assert_matches(tf.function(lambda: aggregate(clients))(), 4.0)  # As arguments, the dicts would be sorted.


def test_sum_takes_a_client_whose_metric_never_built(finalizers, keras, assert_matches):
    def make():
        return keras.metrics.AUC(multi_label=True)

    busy = fed(make(), [[0, 1], [1, 0]], [[0.2, 0.1], [0.9, 0.8]])
    assert_matches(finalizers.sum_then_finalize(make())([state_of(make()), state_of(busy)]), (1.0 + 0.0) / 2)


@pytest.mark.parametrize(
    "clients",
    [
        pytest.param(list, id="none"),
        pytest.param(lambda: [{"loss": scalars(1, 1)}, {"loss": scalars(1)}], id="count"),
        pytest.param(lambda: [{"loss": scalars(1, 1)}, {"loss": scalars([1, 1], 1)}], id="shape"),
        pytest.param(lambda: [{"loss": scalars(1, 1)}, {"loss": [tf.constant(1), tf.constant(1)]}], id="dtype"),
        pytest.param(lambda: [{"loss": scalars(1, 1)}, {"cost": scalars(1, 1)}], id="unlike_keys"),
        pytest.param(lambda: [{"cost": scalars(1, 1)}], id="unknown_key"),
        pytest.param(
            lambda: [{"loss": scalars(1, 1)}, {"loss": dict(zip(["total", "count"], scalars(1, 1), strict=True))}],
            id="list_and_dict",
        ),
    ],
)
def test_clients_that_cannot_be_summed_are_a_value_error(finalizers, keras, clients):
    aggregate = finalizers.sum_then_finalize({"loss": keras.metrics.Mean})
    with pytest.raises(ValueError):
        aggregate(clients())


def test_a_sum_needs_finalizers_and_a_list_of_clients(finalizers, keras):
    with pytest.raises(TypeError):
        finalizers.sum_then_finalize("mean")
    with pytest.raises(TypeError):
        finalizers.sum_then_finalize(keras.metrics.Mean)({"total": tf.constant(1.0)})


def test_any_split_of_the_data_gives_the_pooled_result(finalizers, keras, assert_matches):
    metrics = {"mae": keras.metrics.MeanAbsoluteError(), "precision": keras.metrics.Precision()}
    aggregate = finalizers.sum_then_finalize(metrics)

    def client_state(rows):
        for metric in metrics.values():
            metric.reset_state()
            if len(rows):
                fed(metric, rows[:, :1], rows[:, 1:])
        return {name: state_of(metric) for name, metric in metrics.items()}

    @given(
        st.lists(st.tuples(st.sampled_from([0, 1]), st.floats(0, 1, width=16)), min_size=1, max_size=20),
        st.lists(st.integers(0, 20), max_size=3),
    )
    def check(rows, cuts):
        rows = np.array(rows)
        bounds = itertools.pairwise([0, *sorted(cuts), len(rows)])
        labels, scores = rows.T
        pooled = {
            "mae": np.abs(labels - scores).mean(),
            "precision": labels[scores > 0.5].sum() / max(1, sum(scores > 0.5)),
        }
        assert_matches(aggregate([client_state(rows[start:end]) for start, end in bounds]), pooled)

    check()

"""The metrics that count examples and batches."""

import numpy as np
import pytest
import tensorflow as tf

from .metrics import counters_of, in_graph, state_of

LABELS = {
    "array": lambda size: np.zeros([size, 2]),
    "tensor": lambda size: tf.zeros([size]),
    "outputs": lambda size: [tf.zeros([size, 7]), np.zeros([size])],
    "named_outputs": lambda size: {"b": np.zeros([99]), "a": np.zeros([size])},
    "sparse": lambda size: tf.SparseTensor([[0, 0]], [1.0], [size, 9]),
    "ragged": lambda size: tf.RaggedTensor.from_row_lengths([1.0, 2.0], [2] + [0] * (size - 1)),
}


@pytest.mark.parametrize("labels", LABELS)
def test_counters_count_whatever_the_weights(finalizers, keras, labels, assert_matches):
    counters = [kind() for kind in counters_of(finalizers, keras)]
    for counter in counters:
        counter.update_state(LABELS[labels](5))
        counter.update_state(LABELS[labels](3), None, sample_weight=tf.constant([0.0, 0.5, 9.0]))
    assert_matches([counter.result() for counter in counters], [np.int64(8), np.int64(2)], same_dtype=True)


def test_a_counter_is_a_sum_with_a_name_and_a_dtype(finalizers, keras, assert_matches):
    examples, batches = counters_of(finalizers, keras)
    assert [examples().name, batches().name] == ["num_examples", "num_batches"]
    counter = finalizers.create_keras_metric(examples("seen", tf.float32))
    assert isinstance(counter, keras.metrics.Sum)
    assert counter.name == "seen"
    assert_matches(counter(tf.zeros([4]), None), np.float32(4), same_dtype=True)
    counter.reset_state()
    assert_matches(counter.result(), 0.0)


def test_a_count_is_exact_beyond_the_range_of_floats(finalizers, keras, assert_matches):
    counter = counters_of(finalizers, keras).examples()
    counter.total.assign(np.int64(2**60))
    counter.update_state(tf.zeros([3]))
    assert_matches(in_graph(finalizers.create_keras_metric_finalizer(counter), state_of(counter)), 2**60 + 3)


def test_examples_are_not_counted_in_a_list_of_numbers(finalizers, keras):
    with pytest.raises(ValueError, match="NumExamplesCounter"):
        counters_of(finalizers, keras).examples().update_state([1.0, 0.0])


def test_counters_in_a_compiled_model(finalizers, keras):
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
    model.compile(loss="mse", metrics=[kind() for kind in counters_of(finalizers, keras)])
    logs = model.evaluate(np.ones([10, 1]), np.ones([10, 1]), batch_size=4, verbose=0, return_dict=True)
    assert (logs["num_examples"], logs["num_batches"]) == (10, 3)


def test_counts_are_finalized_in_batches_and_summed(finalizers, keras, assert_matches):
    examples = counters_of(finalizers, keras).examples
    counts = np.int64([2**40, 5])
    assert_matches(finalizers.create_batch_finalizer(examples)({"total": counts}), counts, same_dtype=True)
    assert_matches(finalizers.sum_then_finalize(examples())([[count] for count in counts]), 2**40 + 5)


def test_a_counter_that_does_not_exist_is_no_attribute(finalizers):
    assert not hasattr(finalizers, "NumTokensCounter")

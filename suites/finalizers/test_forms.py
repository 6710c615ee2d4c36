"""Less usual arrangements of metrics and states, and the mistakes that go with them."""

import collections

import numpy as np
import pytest
import tensorflow as tf

pytestmark = pytest.mark.usefixtures("only_the_reference")
Output = collections.namedtuple("Output", "predictions")


def test_metrics_may_come_in_a_list(finalizers, keras, assert_matches):
    initialize, update, finalize = finalizers.create_functional_metric_fns(
        lambda: [keras.metrics.MeanAbsoluteError(), keras.metrics.MeanSquaredError()]
    )
    assert_matches(finalize(update(initialize(), tf.constant([1.0]), Output(tf.constant([4.0])))), [3.0, 9.0])


def test_a_tensor_is_no_state_of_one_metric_or_of_several(finalizers, keras):
    for constructor, message in [(keras.metrics.Sum, "Pass a tuple"), ({"sum": keras.metrics.Sum}, r"is for \[\]")]:
        _, _, finalize = finalizers.create_functional_metric_fns(constructor)
        with pytest.raises(ValueError, match=message):
            finalize(tf.constant(1.0))


def test_a_count_is_summed_though_the_two_keras_versions_give_it_other_dtypes(finalizers, assert_matches):
    states = [{"num_samples": tf.constant(2)}, {"num_samples": tf.constant(3.0)}]
    assert_matches(finalizers.sum_then_finalize(lambda state: state["num_samples"])(states), 5)


def test_a_state_of_open_shape_gives_no_hint_to_build_a_metric_by(finalizers, keras):
    finalizer = tf.function(finalizers.create_keras_metric_finalizer(keras.metrics.Sum))
    with pytest.raises(ValueError, match="does not fit Sum"):
        finalizer.get_concrete_function([tf.TensorSpec([None])] * 2)


def test_examples_are_not_counted_in_a_scalar(finalizers, keras):
    with pytest.raises(ValueError, match="no batch axis"):
        finalizers.NumExamplesCounter.for_keras(keras)().update_state(np.array(1.0))


def test_a_subclass_of_a_counter_cannot_change_its_keras(finalizers, keras):
    class Doubled(finalizers.NumBatchesCounter):
        pass

    with pytest.raises(TypeError, match="Doubled is a subclass"):
        Doubled.for_keras(keras)


def test_an_inner_metric_under_two_attributes_is_named_by_the_first(finalizers, keras):
    class Outer(keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.inner = self.same = keras.metrics.Sum()

        def update_state(self, values):
            self.inner.update_state(values)

        def result(self):
            return self.inner.result()

    assert list(finalizers.metric_state(Outer())) == ["inner/total"]

import collections

import pytest
import tensorflow as tf

from .metrics import fed, in_graph, state_of

CREATORS = ["create_keras_metric", "create_keras_metric_finalizer", "create_batch_finalizer"]


def test_a_constructor_gives_its_metric(finalizers, keras):
    metric = finalizers.create_keras_metric(lambda: keras.metrics.Sum(name="clicks"))
    assert (type(metric), metric.name) == (keras.metrics.Sum, "clicks")


def test_a_class_is_a_constructor(finalizers, keras):
    assert type(finalizers.create_keras_metric(keras.metrics.Mean)) is keras.metrics.Mean


def test_an_instance_gives_an_empty_metric_of_the_same_config(finalizers, keras, assert_matches):
    original = fed(keras.metrics.Precision(thresholds=0.8, name="sure"), [1, 0], [0.9, 0.9])
    fresh = finalizers.create_keras_metric(original)
    assert fresh.get_config() == original.get_config()
    assert_matches(state_of(fresh), [[0.0], [0.0]])
    assert_matches(state_of(original), [[1.0], [1.0]])


@pytest.mark.parametrize("arguments", [{"num_thresholds": 5}, {"thresholds": [0.2, 0.3, 0.9]}], ids=["even", "given"])
def test_an_auc_instance_keeps_its_thresholds(finalizers, keras, arguments, assert_matches):
    original = keras.metrics.AUC(**arguments)
    assert_matches(finalizers.create_keras_metric(original).thresholds, original.thresholds)


def test_a_cosine_instance_keeps_its_axis(finalizers, keras, assert_matches):
    fresh = finalizers.create_keras_metric(keras.metrics.CosineSimilarity(axis=0))
    assert_matches(fed(fresh, [[3, 0], [4, 1]], [[1, 0], [0, 1]]).result(), (0.6 + 1.0) / 2)


def test_finalizing_leaves_the_instance_untouched(finalizers, keras, assert_matches):
    original = fed(keras.metrics.Mean(), [1, 2])
    finalizer = finalizers.create_keras_metric_finalizer(original)
    assert_matches(in_graph(finalizer, [tf.constant(9.0), tf.constant(1.0)]), 9.0)
    assert_matches(state_of(original), [3.0, 2.0])


@pytest.mark.parametrize("creator", CREATORS)
@pytest.mark.parametrize("given", [3, "accuracy", None, lambda: 3], ids=["number", "name", "none", "bad_constructor"])
def test_anything_else_is_a_type_error(finalizers, keras, creator, given):
    with pytest.raises(TypeError):
        getattr(finalizers, creator)(given)([tf.constant([1.0])])


def test_a_layer_is_not_a_metric(finalizers, keras):
    with pytest.raises(TypeError):
        finalizers.create_keras_metric(lambda: keras.layers.Dense(1))


def test_an_argument_that_the_config_omits_is_named(finalizers, keras, assert_matches):
    class Scaled(keras.metrics.Sum):
        def __init__(self, factor=1.0, name="scaled", dtype=None):
            super().__init__(name=name, dtype=dtype)
            self.factor = factor

        def result(self):
            return super().result() * self.factor

    with pytest.raises(TypeError, match=r"(?s)(?=.*factor)(?=.*get_config)(?=.*constructor)"):
        finalizers.create_keras_metric(Scaled(3.0))
    finalizer = finalizers.create_keras_metric_finalizer(lambda: Scaled(3.0))
    assert_matches(in_graph(finalizer, [tf.constant(2.0)]), 6.0)


def test_a_keyword_only_argument_that_the_config_omits_is_named(finalizers, keras):
    class Scaled(keras.metrics.Sum):
        def __init__(self, *, factor=1.0, **others):
            super().__init__(**others)

    with pytest.raises(TypeError, match="factor"):
        finalizers.create_keras_metric(Scaled(factor=3.0))


def test_a_config_that_init_rejects_is_a_type_error(finalizers, keras):
    class Fixed(keras.metrics.Sum):
        def __init__(self):
            super().__init__(name="fixed")

    with pytest.raises(TypeError):
        finalizers.create_keras_metric(Fixed())


def test_functional_metrics_take_only_constructors_of_named_metrics(finalizers, keras):
    mean = keras.metrics.Mean
    for constructor in ("mean", mean(), lambda: 1.0, collections.OrderedDict({1: mean})):
        with pytest.raises(TypeError):
            finalizers.create_functional_metric_fns(constructor)

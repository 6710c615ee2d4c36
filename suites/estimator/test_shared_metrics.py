"""Under central storage, the replicas add to the same variables of a metric."""

import numpy as np
import pytest
import tensorflow as tf

from . import two_cpus


@pytest.mark.full
@pytest.mark.usefixtures("only_the_reference")
def test_no_replica_loses_an_update_of_a_converted_models_metric(
    estimator, keras_conversion, keras, tmp_path, assert_matches
):
    x = keras.Input((1,), name="x")
    model = keras.Model(x, keras.layers.Dense(1, kernel_initializer="zeros", name="y")(x))
    model.compile("sgd", "mse", metrics=["mae"])
    config = estimator.RunConfig(**two_cpus.settings("central_storage"))
    converted = keras_conversion.model_to_estimator(model, model_dir=str(tmp_path), config=config)

    def input_fn():
        examples = {"x": np.ones((2, 1), np.float32)}, np.float32([[0], [2]])
        return tf.data.Dataset.from_tensor_slices(examples).repeat(1000).batch(1)

    assert_matches(converted.evaluate(input_fn)["mae"], 1.0)

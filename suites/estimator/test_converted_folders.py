"""The names in a converted model's checkpoints, under each face, and the folders that can be opened."""

import pytest

from . import line


@pytest.fixture
def compiled(keras):
    """The model of `line`."""
    x = keras.Input((1,), name="x")
    model = keras.Model(x, keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="y")(x))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return model


def test_the_v1_face_names_variables_as_keras_does(keras_conversion, compiled, tmp_path):
    model = keras_conversion.v1.model_to_estimator(compiled, model_dir=str(tmp_path)).train(line.batches(1))
    assert model.get_variable_value("y/kernel") == line.weight_after(1)


@pytest.mark.usefixtures("only_the_reference")
def test_a_folder_keeps_its_format_under_the_other_face(keras_conversion, compiled, tmp_path):
    keras_conversion.model_to_estimator(compiled, model_dir=tmp_path).train(line.batches(1))
    model = keras_conversion.v1.model_to_estimator(compiled, model_dir=tmp_path)
    assert next(model.predict(line.batches(1)))["y"] == line.weight_after(1)

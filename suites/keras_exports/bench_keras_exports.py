"""TensorFlow's own export paths, under the Keras that `tf.keras` means. No code of the reference runs here."""

import numpy as np
import pytest
import tensorflow as tf

from harness.bench.clocks import PausableTimer
from harness.compat.lite import custom_ops, keep_tensor_lists

pytestmark = pytest.mark.across_runtimes

keras = tf.keras
CLOCK = PausableTimer()
BATCH = np.random.default_rng(0).normal(size=(1, 8, 8)).astype(np.float32)


def convolutional(x):
    x = keras.layers.Conv2D(8, 3)(keras.layers.Reshape((8, 8, 1))(x))
    return keras.layers.GlobalAveragePooling2D()(keras.layers.BatchNormalization()(x))


def recurrent(x):
    return keras.layers.SimpleRNN(8)(x)


def attention(x):
    x = keras.layers.MultiHeadAttention(2, 4)(x, x)
    return keras.layers.GlobalAveragePooling1D()(x)


@pytest.fixture(params=[convolutional, recurrent, attention])
def model(request):
    x = keras.Input(BATCH.shape[1:], name="x")
    return keras.Model(x, request.param(x))


@pytest.fixture
def exported(model, tmp_path):
    export(model, tmp_path)
    return str(tmp_path)


def export(model, folder):
    if not hasattr(model, "export"):
        pytest.skip("this Keras has no model.export")
    model.export(str(folder))


def answer_of(loaded):
    signature = loaded.signatures["serving_default"]
    (name,) = signature.structured_input_signature[1]
    (output,) = signature(**{name: tf.constant(BATCH)}).values()
    return output


def assert_answers_as(model, output):
    np.testing.assert_allclose(output, model(BATCH), rtol=1e-4, atol=1e-5)


@pytest.mark.host
def test_model_export(benchmark, model, tmp_path):
    benchmark(export, model, tmp_path)
    assert_answers_as(model, answer_of(tf.saved_model.load(str(tmp_path))))


@pytest.mark.host
def test_saved_model_save(benchmark, model, tmp_path):
    benchmark(tf.saved_model.save, model, str(tmp_path))
    assert_answers_as(model, answer_of(tf.saved_model.load(str(tmp_path))))


@pytest.mark.host
def test_saved_model_load(benchmark, model, exported):
    assert_answers_as(model, answer_of(benchmark(tf.saved_model.load, exported)))


@pytest.mark.benchmark(timer=CLOCK)
def test_first_call(benchmark, model, exported):
    """It builds and optimizes the graph of a model that was just loaded."""

    def ask_a_new_copy():
        with CLOCK.paused():
            loaded = tf.saved_model.load(exported)
        return answer_of(loaded)

    assert_answers_as(model, benchmark(ask_a_new_copy))


@pytest.mark.host
def test_keras_file_save(benchmark, model, tmp_path):
    file = str(tmp_path / "model.keras")
    benchmark(model.save, file)
    assert_answers_as(model, keras.models.load_model(file)(BATCH))


@pytest.mark.host
def test_keras_file_load(benchmark, model, tmp_path):
    file = str(tmp_path / "model.keras")
    model.save(file)
    assert_answers_as(model, benchmark(keras.models.load_model, file)(BATCH))


@pytest.mark.host
def test_litert_conversion(benchmark, exported):
    """Later releases come with no interpreter, so the sweeps check its answers. A loop needs Select TF ops."""

    def convert():
        converter = tf.lite.TFLiteConverter.from_saved_model(exported)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        keep_tensor_lists(converter)
        return converter.convert()

    content = benchmark(convert)
    assert content[4:8] == b"TFL3"
    assert all(op.startswith("FlexTensorList") for op in custom_ops(content))

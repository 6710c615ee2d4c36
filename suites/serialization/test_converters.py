"""Ops and Keras layers, converted to LiteRT and to ONNX and held to TensorFlow. The expectations say what breaks."""

import numpy as np
import pytest
import tensorflow as tf

from harness.models.loaders import LoaderError, LoaderName, load_with
from harness.results.status import Status

from .keras_models import by_archive, stack

WIDE = np.float32([[-100, -7.5, -2.5, -1, -0.5, 0], [0.5, 1, 2.5, 6, 30, 100]])
INTEGERS = np.int32([[-100, -7, -6, -1, 0, 1], [2, 3, 7, 255, 256, 2**24 + 1]])
WORDS = np.array([[b"a", b"Bc"], [b"", "é".encode()]], object)


def waves(*shape):
    return np.sin(np.arange(np.prod(shape), dtype="float32")).reshape(shape)


IMAGES = waves(2, 5, 5, 3)
STEPS = waves(2, 3, 2)

OPS = {
    "softplus": (WIDE, tf.nn.softplus),
    "log_sigmoid": (WIDE, tf.math.log_sigmoid),
    "elu_and_selu": (WIDE, lambda x: tf.nn.elu(x) + tf.nn.selu(x)),
    "sigmoid_and_tanh": (WIDE, lambda x: tf.sigmoid(x) + tf.tanh(x)),
    "log_softmax": (WIDE, tf.nn.log_softmax),
    "logsumexp": (WIDE, lambda x: tf.reduce_logsumexp(x, 1)),
    "erf": (WIDE, tf.math.erf),
    "round": (WIDE, tf.round),
    "cast_to_integer": (WIDE, lambda x: tf.cast(x, tf.int32)),
    "divide_no_nan": (WIDE, lambda x: tf.math.divide_no_nan(1.0, x)),
    "float_remainder": (WIDE, lambda x: x % 4),
    "l2_normalize_of_zeros": (WIDE, lambda x: tf.math.l2_normalize(tf.nn.relu(x), 1)),
    "integer_quotient": (INTEGERS, lambda x: x // 3),
    "integer_remainder": (INTEGERS, lambda x: x % 3),
    "integer_mean": (INTEGERS, lambda x: tf.reduce_mean(x, 1)),
    "integer_maximum": (INTEGERS, lambda x: tf.maximum(x, 2)),
    "one_hot_out_of_range": (INTEGERS, lambda x: tf.one_hot(x, 3)),
    "argmax_of_ties": (WIDE, lambda x: tf.argmax(tf.sign(x), 1)),
    "top_k_twice": (WIDE, lambda x: tf.math.top_k(tf.nn.leaky_relu(tf.math.top_k(x, 4).values), 1).values),
    "reverse_cumsum": (WIDE, lambda x: tf.cumsum(x, 1, exclusive=True, reverse=True)),
    "reversed_slice": (WIDE, lambda x: x[:, 4:0:-2]),
    "symmetric_pad": (WIDE, lambda x: tf.pad(x, [[0, 0], [2, 1]], "SYMMETRIC")),
    "resize_bilinear": (IMAGES, lambda x: tf.image.resize(x, [3, 8])),
    "resize_nearest": (IMAGES, lambda x: tf.image.resize(x, [3, 8], "nearest")),
    "average_pool_with_padding": (IMAGES, lambda x: tf.nn.avg_pool2d(x, 2, 2, "SAME")),
    "adjust_contrast": (IMAGES, lambda x: tf.image.adjust_contrast(x, 2.0)),
    "string_equality": (WORDS, lambda x: tf.equal(x, "é")),
    "string_length": (WORDS, tf.strings.length),
}

LAYERS = {
    "dense": (WIDE, lambda layers: [layers.Dense(3, "relu"), layers.Dense(2, "softmax")]),
    "gelu": (WIDE, lambda layers: [layers.Activation("gelu")]),
    "convolution": (IMAGES, lambda layers: [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.MaxPool2D()]),
    "transposed_convolution": (IMAGES, lambda layers: [layers.Conv2DTranspose(2, 3, 2, "same")]),
    "layer_normalization": (STEPS, lambda layers: [layers.LayerNormalization()]),
    "embedding": (np.int32([[0, 2], [1, 1]]), lambda layers: [layers.Embedding(3, 2), layers.GlobalAvgPool1D()]),
    "attention": (STEPS, lambda layers: [lambda x: layers.MultiHeadAttention(2, 2)(x, x)]),
    "gru": (STEPS, lambda layers: [layers.GRU(2)]),
    "bidirectional_lstm": (STEPS, lambda layers: [layers.Bidirectional(layers.LSTM(2))]),
}


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.layer(name)) for name in ("litert", "onnx")])
def converted_answer(request):
    """A function from a SavedModel and its input to the one output that it gives after conversion."""

    def answer(folder, x):
        try:
            (y,) = load_with(LoaderName(request.param), folder, ["serve"]).call("serving_default", {"x": x}).values()
        except LoaderError as error:
            if error.status is Status.UNSUPPORTED:
                pytest.skip(str(error))
            pytest.fail(f"{error.status}: {error}", pytrace=False)
        return y

    return answer


@pytest.fixture(scope="module")
def exported():
    """Exports take seconds, so the two converters share each."""
    return {}


@pytest.mark.parametrize("op", OPS)
def test_an_op_gives_tensorflows_answer(op, converted_answer, folder, assert_matches):
    x, function = OPS[op]
    spec = tf.TensorSpec([None, *x.shape[1:]], tf.constant(x).dtype, "x")
    tf.saved_model.save(tf.Module(), folder, tf.function(lambda x: function(x), [spec], autograph=False))
    assert_matches(converted_answer(folder, x), function(tf.constant(x)), same_dtype=True, atol=1e-5)


@pytest.mark.full
@pytest.mark.parametrize("layer", LAYERS)
def test_a_keras_layer_gives_the_models_answer(
    keras, layer, converted_answer, exported, tmp_path_factory, assert_matches
):
    x, make_layers = LAYERS[layer]
    if (keras, layer) not in exported:
        keras.utils.set_random_seed(0)
        model, batch = stack(keras, x, *make_layers(keras.layers))
        folder = str(tmp_path_factory.mktemp(layer))
        by_archive(keras, model, batch, folder, None)
        exported[keras, layer] = folder, model(x)
    folder, expected = exported[keras, layer]
    assert_matches(converted_answer(folder, x), expected, atol=1e-5)

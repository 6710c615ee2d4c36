"""Keras 3 source that gives the answers of a Keras 2 model. The expectations name these as their proofs."""

import functools

import tensorflow as tf

from ..entry import connected, numbers
from ..models import MODELS

REMEDIES = {}
"""By the name of each remedy, the entry of the model that it mends, with the mended source."""


def remedy(model_name):
    """Register a function that connects a model anew, under the function's name."""

    def register(connect):
        old = MODELS[model_name]
        REMEDIES[connect.__name__] = connected(old.about, old.variant, old.inputs, connect)
        return connect

    return register


def old_hard_sigmoid(x):
    return tf.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)


def with_average(keras, steps):
    return [steps, keras.layers.GlobalAveragePooling1D()(steps)]


def old_merge(keras, merge, inputs):
    """Return `merge(inputs)`, masked wherever any of the inputs is."""

    class Merge(keras.layers.Layer):
        def call(self, inputs):
            return merge(inputs)

        def compute_mask(self, inputs, mask=None):
            masks = [each for each in mask or () if each is not None]
            return functools.reduce(keras.ops.logical_and, masks) if masks else None

    layer = Merge()
    layer.supports_masking = True
    return layer(inputs)


@remedy("hard_sigmoid-in_Dense")
def hard_sigmoid(keras, x):
    return keras.layers.Dense(3, old_hard_sigmoid)(x)


@remedy("ConvLSTM2D-default")
def recurrent_activation(keras, x):
    return keras.layers.ConvLSTM2D(2, 2, recurrent_activation=old_hard_sigmoid)(x)


@remedy("Add-one_masked")
def own_sum(keras, first, second):
    return with_average(keras, old_merge(keras, tf.add_n, [keras.layers.Masking()(first), second]))


@remedy("Multiply-both_masked")
def own_product(keras, *inputs):
    masked = [keras.layers.Masking()(x) for x in inputs]
    return with_average(keras, old_merge(keras, lambda pair: pair[0] * pair[1], masked))


@remedy("Concatenate-both_masked")
def own_concatenation(keras, *inputs):
    masked = [keras.layers.Masking()(x) for x in inputs]
    return with_average(keras, old_merge(keras, lambda pair: tf.concat(pair, -1), masked))


@remedy("SimpleRNN-stacked-masked")
def keep_the_mask(keras, ids):
    first = keras.layers.SimpleRNN(2, return_sequences=True)
    first.supports_masking = True
    return keras.layers.SimpleRNN(2)(first(keras.layers.Embedding(5, 3, mask_zero=True)(ids)))


@remedy("Rescaling-scale=2.0,offset=1.0-masked")
def drop_the_mask(keras, x):
    rescale = keras.layers.Rescaling(2.0, 1.0)
    rescale.supports_masking = False
    return with_average(keras, rescale(keras.layers.Masking()(x)))


@remedy("Softmax-mask")
def additive_mask(keras, x, mask):
    return keras.layers.Softmax()(x - 1e9 * (1.0 - keras.ops.cast(mask, "float32")))


@remedy("StringLookup-output_mode=multi_hot")
def cast_to_float(keras, words):
    lookup = keras.layers.StringLookup(vocabulary=["a", "b", "c"], output_mode="multi_hot")
    return keras.ops.cast(lookup(words), "float32")


@remedy("Discretization-default")
def cast_to_int64(keras, x):
    return keras.ops.cast(keras.layers.Discretization([-1.0, 0.0, 0.5])(x), "int64")


@remedy("Resizing-uint8")
def cast_the_image(keras, image):
    return keras.layers.Resizing(3, 2)(keras.ops.cast(image, "float32"))


@remedy("RandomCrop-default")
def resize_for_inference(keras, image):
    resize = keras.layers.Lambda(lambda x: tf.image.resize(tf.image.resize_with_crop_or_pad(x, 4, 4), (2, 2)))
    return resize(image)


@remedy("UnitNormalization-tiny")
def l2_normalize(keras, x):
    return keras.layers.Lambda(lambda value: tf.math.l2_normalize(value, axis=-1))(x)


@remedy("Layer-tf_variable")
def add_weight(keras, x):
    class Scale(keras.layers.Layer):
        def build(self, input_shape):
            self.scale = self.add_weight(name="scale", shape=(4,))

        def call(self, x):
            return x * self.scale

    return Scale()(x)


@remedy("Embedding-weights")
def constant_initializer(keras, ids):
    return keras.layers.Embedding(5, 2, keras.initializers.Constant(numbers(5, 2)))(ids)


@remedy("ThresholdedReLU-default")
def thresholded_relu(keras, x):
    return keras.layers.ReLU(threshold=1.0)(x)


@remedy("SimpleRNN-time_major=True")
def batch_first(keras, x):
    return keras.layers.SimpleRNN(2)(keras.ops.transpose(x, (1, 0, 2)))


@remedy("BatchNormalization-fused=False-rank4")
def without_the_argument(keras, x):
    return keras.layers.BatchNormalization()(x)


@remedy("AveragePooling2D-no_pool_size")
def pool_size(keras, x):
    return keras.layers.AveragePooling2D(2)(x)


@remedy("SeparableConv1D-padding=causal")
def pad_on_the_left(keras, x):
    return keras.layers.SeparableConv1D(2, 2)(keras.layers.ZeroPadding1D((1, 0))(x))


@remedy("Conv1D-two_batch_axes")
def time_distributed(keras, x):
    return keras.layers.TimeDistributed(keras.layers.Conv1D(2, 2))(x)


@remedy("Resizing-interpolation=gaussian")
def image_resize(keras, image):
    return keras.layers.Lambda(lambda x: tf.image.resize(x, (3, 2), "gaussian"))(image)


@remedy("relu-alpha=0.1")
def negative_slope(keras, x):
    return keras.activations.relu(x, negative_slope=0.1)


@remedy("Model-tf_op")
def keras_ops(keras, x):
    return keras.ops.sum(keras.ops.square(x), axis=1)


@remedy("Dense-slash_in_name")
def name_without_slash(keras, x):
    return keras.layers.Dense(2, name="head_logits")(x)


@remedy("GRU-state_among_inputs")
def initial_state(keras, x, state):
    return keras.layers.GRU(2)(x, initial_state=state)


@remedy("Bidirectional-SimpleRNN,merge_mode=concat,go_backwards=True,return_sequences=True")
def both_directions(keras, x):
    first = keras.layers.SimpleRNN(2, go_backwards=True, return_sequences=True)
    second = keras.layers.SimpleRNN(2, return_sequences=True)
    return keras.layers.Bidirectional(first, backward_layer=second)(x)


@remedy("GaussianNoise-stddev=2.0")
def scaled_noise(keras, x):
    return keras.layers.GaussianNoise(1.0)(x / 2.0) * 2.0


@remedy("StringLookup-output_mode=tf_idf,idf_weights=0.5x1.0x2.0")
def idf_weights(keras, words):
    return keras.layers.StringLookup(vocabulary=["a", "b", "c"], idf_weights=[0.5, 1.0, 2.0], output_mode="tf_idf")(
        words
    )


@remedy("Normalization-default")
def scalar_statistics(keras, x):
    return keras.layers.Normalization(axis=None, mean=0.5, variance=2.0)(x)

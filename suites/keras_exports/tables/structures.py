"""Models of several layers: nested, shared, subclassed, with ops between the layers, and in other precisions."""

import tensorflow as tf

from ..entry import Entry, connected, numbers
from .inputs import GRIDS, IDS, OTHER_ROWS, ROWS, SCALARS, STEPS

# Processors round the terms of a sum at different points, so a few units in the last place of the terms may differ.
_ROUNDING = {"mixed_bfloat16": 3e-2, "mixed_float16": 4e-3, "float16": 4e-3, "float64": 1e-10}


def _sequential(keras):
    layers = keras.layers
    return keras.Sequential([keras.Input((4,)), layers.Dense(3), layers.BatchNormalization(), layers.Dense(2)])


def _sequential_with_input_shape(keras):
    return keras.Sequential([keras.layers.Dense(3, input_shape=(4,)), keras.layers.Dense(2)])


def _deferred(keras):
    return keras.Sequential([keras.layers.Dense(3), keras.layers.Dense(2)])


def _input_layer(**arguments):
    return lambda keras: keras.Sequential([keras.layers.InputLayer(**arguments), keras.layers.Dense(2)])


def _column_given_as_vector(keras):
    x = keras.Input((1,))
    return keras.Model(x, keras.layers.Dense(2)(x))


def _integer_shape(keras):
    x = keras.Input(shape=4)
    return keras.Model(x, keras.layers.Dense(2)(x))


def _list_of_one(keras):
    x = keras.Input((4,))
    return keras.Model([x], [keras.layers.Dense(2)(x)])


def _float_input_given_integers(keras):
    x = keras.Input((4,))
    return keras.Model(x, keras.layers.Identity()(x))


def _block(keras):
    x = keras.Input((4,))
    return keras.Model(x, keras.layers.Dense(4)(keras.layers.BatchNormalization()(x)))


def _nested(keras, x):
    return keras.layers.Dense(2)(_block(keras)(x))


def _frozen(keras, x):
    block = _block(keras)
    block.layers[-1].trainable = False
    return keras.layers.Dense(2)(block(x))


def _shared_layer(keras, first, second):
    shared = keras.layers.Dense(2)
    return keras.layers.Subtract()([shared(first), shared(second)])


def _shared_model(keras, first, second):
    shared = _block(keras)
    return keras.layers.Subtract()([shared(first), shared(second)])


def _flatten_after_a_base(keras):
    x = keras.Input((4,))
    base = keras.Model(x, keras.layers.Reshape((2, 2))(x))
    return keras.Sequential([base, keras.layers.Flatten(), keras.layers.Dense(2)])


def _compiled(keras):
    model = _sequential(keras)
    model.compile("adam", "mse", metrics=["mae"])
    return model


def _two_heads(keras, first, second):
    joined = keras.layers.Concatenate()([first, second])
    return [keras.layers.Dense(2, name="score")(joined), keras.layers.Dense(1, "sigmoid", name="chance")(joined)]


def _named_outputs(keras, x):
    return {"score": keras.layers.Dense(2)(x), "chance": keras.layers.Dense(1, "sigmoid")(x)}


def _subclassed_model(keras):
    class Residual(keras.Model):
        def __init__(self):
            super().__init__()
            self.normalize = keras.layers.BatchNormalization()
            self.dense = keras.layers.Dense(4)
            self.drop = keras.layers.Dropout(0.5)

        def call(self, x, training=None):
            return x + self.drop(self.dense(self.normalize(x)), training=training)

    return Residual()


def _own_layer(make_scale):
    """Return a function that connects a layer whose one weight is `make_scale(layer)`."""

    def connect(keras, x):
        class Scale(keras.layers.Layer):
            def build(self, input_shape):
                self.scale = make_scale(self)

            def call(self, x):
                return tf.multiply(x, self.scale)

        return Scale()(x)

    return connect


def _own_layer_of_layers(keras, x):
    class Block(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.normalize = keras.layers.BatchNormalization()
            self.dense = keras.layers.Dense(4)

        def call(self, x):
            return self.dense(self.normalize(x))

    return Block()(x)


def _wrapper(keras, x):
    class Doubled(keras.layers.Wrapper):
        def call(self, x):
            return 2.0 * self.layer(x)

    return Doubled(keras.layers.Dense(2))(x)


def _function(name, *arguments):
    def connect(keras, first, second):
        return getattr(keras.layers, name.lower())([first, second], *arguments)

    return connected(name, "function", [ROWS, OTHER_ROWS], connect)


def _custom(about, variant, connect):
    return connected(about, variant, [ROWS], connect, is_custom=True)


def _in_policy(policy, name, inputs, *arguments):
    def connect(keras, x):
        return getattr(keras.layers, name)(*arguments, dtype=policy)(x)

    return connected(name, policy, [inputs], connect, rtol=_ROUNDING[policy], atol=_ROUNDING[policy])


ENTRIES = [
    Entry("Sequential", "default", _sequential, [ROWS]),
    Entry("Sequential", "input_shape", _sequential_with_input_shape, [ROWS]),
    Entry("Sequential", "deferred", _deferred, [ROWS]),
    Entry("Sequential", "on_a_base", _flatten_after_a_base, [ROWS]),
    Entry("Sequential", "compiled", _compiled, [ROWS]),
    Entry("InputLayer", "input_shape", _input_layer(input_shape=(4,)), [ROWS]),
    Entry("InputLayer", "batch_input_shape", _input_layer(batch_input_shape=(None, 4)), [ROWS]),
    Entry("Input", "column_given_as_vector", _column_given_as_vector, [SCALARS]),
    Entry("Input", "integer_shape", _integer_shape, [ROWS]),
    Entry("Input", "floats_given_integers", _float_input_given_integers, [IDS]),
    Entry("Model", "list_of_one", _list_of_one, [ROWS]),
    connected("Model", "nested", [ROWS], _nested),
    connected("Model", "nested-frozen", [ROWS], _frozen),
    connected("Sequential", "nested", [ROWS], lambda keras, x: _sequential(keras)(x)),
    connected("Model", "shared_layer", [ROWS, OTHER_ROWS], _shared_layer),
    connected("Model", "shared_model", [ROWS, OTHER_ROWS], _shared_model),
    connected("Model", "two_heads", [ROWS, OTHER_ROWS], _two_heads),
    connected("Model", "named_outputs", [ROWS], _named_outputs),
    connected("Model", "operators", [ROWS, OTHER_ROWS], lambda keras, x, y: abs(x - y) * 2.0 / (y**2 + 1.0)),
    connected("Model", "slice", [STEPS], lambda keras, x: x[:, -1, :2]),
    connected("Model", "integer_division", [IDS], lambda keras, x: x / 2),
    connected("Model", "tf_op", [ROWS], lambda keras, x: tf.reduce_sum(tf.square(x), axis=1)),
    connected("Model", "backend_function", [ROWS], lambda keras, x: keras.backend.mean(x, axis=1)),
    connected("Dense", "slash_in_name", [ROWS], lambda keras, x: keras.layers.Dense(2, name="head/logits")(x)),
    connected("Dropout", "training=False", [ROWS], lambda keras, x: keras.layers.Dropout(0.5)(x, training=False)),
    connected(
        "BatchNormalization",
        "frozen-training=True",
        [ROWS],
        lambda keras, x: keras.layers.BatchNormalization(trainable=False)(x, training=True),
    ),
    connected(
        "BatchNormalization",
        "training=True",
        [numbers(5, 2)],
        lambda keras, x: keras.layers.BatchNormalization()(x, training=True),
    ),
    Entry("Model", "subclassed", _subclassed_model, [ROWS], is_custom=True),
    _custom("Layer", "add_weight", _own_layer(lambda layer: layer.add_weight(name="scale", shape=(4,)))),
    _custom("Layer", "add_weight_by_position", _own_layer(lambda layer: layer.add_weight("scale", (4,)))),
    _custom("Layer", "tf_variable", _own_layer(lambda layer: tf.Variable(lambda: tf.ones(4), name="scale"))),
    _custom("Layer", "of_layers", _own_layer_of_layers),
    _custom("Wrapper", "default", _wrapper),
    _custom("Lambda", "default", lambda keras, x: keras.layers.Lambda(lambda value: tf.square(value))(x)),
    _custom(
        "Lambda", "arguments", lambda keras, x: keras.layers.Lambda(lambda v, by: v * by, arguments={"by": 3.0})(x)
    ),
    *[_function(name) for name in ("Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract")],
    _function("Dot", 1),
    *[_in_policy(policy, "Dense", ROWS, 2) for policy in ("mixed_float16", "mixed_bfloat16", "float16")],
    _in_policy("mixed_float16", "BatchNormalization", STEPS),
    _in_policy("mixed_float16", "LayerNormalization", STEPS),
    _in_policy("mixed_float16", "GroupNormalization", STEPS, 1),
    _in_policy("mixed_float16", "Embedding", IDS, 5, 2),
    _in_policy("mixed_float16", "Softmax", ROWS),
    _in_policy("mixed_float16", "Rescaling", ROWS, 0.5),
    _in_policy("mixed_float16", "Resizing", GRIDS[2], 2, 2),
    _in_policy("float64", "LayerNormalization", STEPS),
    _in_policy("float64", "GRU", STEPS, 2),
]

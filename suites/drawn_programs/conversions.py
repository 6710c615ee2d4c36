"""Programs that convert a compiled Keras model, and then train, evaluate and export it."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from .drawing import Call, build, source, weights_for
from .observed import exported

ROWS = 4


def hidden_layer(draw, name):
    penalties = draw.some_of(kernel_regularizer=["l2"], bias_regularizer=["l1"], kernel_constraint=["non_neg"])
    return draw.one_of(
        Call("keras.layers.Dense", 2, draw.one_of("tanh", "elu"), name=name, **penalties),
        Call("keras.layers.Dense", 3, "tanh", use_bias=False, trainable=draw.chance(0.8), name=name),
        Call("keras.layers.BatchNormalization", momentum=0.5, name=name),
    )


def output(draw, name):
    """A last layer, with a loss, a metric and labels that suit it."""
    width, activation, losses, metrics, labels = draw.one_of(
        (2, None, ["mse", "huber"], ["mae", "mse"], draw.floats((ROWS, 2))),
        (1, "sigmoid", ["binary_crossentropy"], ["binary_accuracy", "mae"], draw.array((ROWS, 1), [0, 1], np.float32)),
        (
            3,
            "softmax",
            ["sparse_categorical_crossentropy"],
            ["sparse_categorical_accuracy"],
            draw.array((ROWS, 1), [0, 1, 2]),
        ),
    )
    layer = Call("keras.layers.Dense", width, activation, name=name)
    return layer, draw.choice(losses), [draw.choice(metrics)], labels


@dataclass
class ConversionProgram:
    features: dict
    labels: dict
    hidden: list
    outputs: list
    compiling: Call
    converting: Call
    sample_weights: np.ndarray | None

    @classmethod
    def drawn(cls, draw, number):
        features = {name: draw.floats((ROWS, 2)) for name in draw.one_of("x", "zx")}
        hidden = [hidden_layer(draw, f"hidden_{index}") for index in range(draw.one_of(1, 2))]
        names = ["y", "ya"][number % 2]
        layers, losses, metrics, labels = zip(*(output(draw, name) for name in names), strict=True)
        optimizer = draw.one_of(
            Call("keras.optimizers.SGD", 0.1, **draw.some_of(momentum=[0.5], clipvalue=[0.05])),
            Call("keras.optimizers.Adam", 0.05, epsilon=0.01, **draw.some_of(amsgrad=[True])),
        )
        compiling = Call("model.compile", optimizer, list(losses), metrics=dict(zip(names, metrics, strict=True)))
        if len(names) > 1:
            compiling.keywords |= draw.some_of(loss_weights=[[0.5, 2.0]])
        converting = Call("model_to_estimator", **draw.some_of(checkpoint_format=["saver"]))
        sample_weights = draw.one_of(None, draw.array((ROWS,), [0.5, 1, 2], np.float32))
        labels = dict(zip(names, labels, strict=True))
        return cls(features, labels, hidden, list(layers), compiling, converting, sample_weights)

    def __str__(self):
        layers = " -> ".join(map(source, [list(self.features), *self.hidden, self.outputs]))
        return f"{layers}; {self.compiling}; {self.converting}; sample weights {self.sample_weights}"

    def run(self, keras_conversion, estimator, keras, folder):
        model = keras_conversion.model_to_estimator(
            self._model(keras), model_dir=str(folder), **self.converting.keywords
        )
        features = self.features
        if self.sample_weights is not None:
            features = {"features": features, "sample_weights": dict.fromkeys(self.labels, self.sample_weights)}

        def batches():
            return tf.data.Dataset.from_tensor_slices((features, self.labels)).batch(2)

        metrics = model.train(batches).evaluate(batches)
        tensors = {name: tf.constant(value) for name, value in self.features.items()}
        export = model.export_saved_model(str(folder), estimator.export.build_raw_serving_input_receiver_fn(tensors))
        return {"metrics": metrics, "export": exported(export, **self.features)}

    def _model(self, keras):
        inputs = [keras.Input((2,), name=name) for name in self.features]
        values = keras.layers.Subtract()(inputs) if len(inputs) > 1 else inputs[0]
        for layer in build(self.hidden, keras=keras):
            values = layer(values)
        model = keras.Model(inputs, [layer(values) for layer in build(self.outputs, keras=keras)])
        for layer in model.layers:
            if isinstance(layer, keras.layers.Dense):
                layer.set_weights([weights_for(layer.name, each.shape) for each in layer.get_weights()])
        build(self.compiling, model=model, keras=keras)
        return model

"""A gated layer, for Keras 2 and Keras 3."""

import tensorflow as tf


@tf.keras.utils.register_keras_serializable("gated")
class Gate(tf.keras.layers.Layer):
    """Multiplies the first half of the last axis by an activation of the second half."""

    def __init__(self, activation="sigmoid", **kwargs):
        super().__init__(**kwargs)
        self.activation = activation

    def call(self, inputs):
        values, gates = tf.split(inputs, 2, axis=-1)
        return values * tf.keras.activations.get(self.activation)(gates)

    def get_config(self):
        return {**super().get_config(), "activation": self.activation}

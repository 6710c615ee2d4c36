"""Writes the Keras 2 files of the tests into the current folder. It runs on TF 2.15."""

import json
from pathlib import Path

import h5py
import numpy as np
import tensorflow as tf

keras, layers = tf.keras, tf.keras.layers
keras.utils.set_random_seed(0)
X, Y = np.arange(12, dtype="float32").reshape(4, 3) / 9, np.float32([[0], [1], [1], [0]])


def functional(name, shape, connect, dtype="float32"):
    x = keras.Input(shape, dtype=dtype, name="x")
    keras.Model(x, connect(x)).save(name)


def with_config(name, edit):
    with h5py.File(name, "a") as file:
        config = json.loads(file.attrs["model_config"])
        edit(config["config"]["layers"])
        file.attrs["model_config"] = json.dumps(config)


def masked(ids):
    steps = layers.Embedding(6, 4, mask_zero=True, embeddings_initializer="he_normal")(ids)
    block = keras.Sequential([layers.SimpleRNN(4, return_sequences=True)], name="block")
    attended = layers.MultiHeadAttention(2, 2)(steps, block(steps), use_causal_mask=True)
    return {"steps": attended, "mean": layers.GlobalAveragePooling1D()(layers.Multiply()([attended, steps]))}


def ops(x):
    first, second = tf.split(layers.Dense(4, name="add_1")(x), 2, axis=-1)
    joined = tf.concat([tf.nn.gelu(first) * [1.0, 2.0], 1.0 - tf.reduce_mean(second, -1, keepdims=True)], axis=-1)
    flat = tf.reshape(tf.transpose(joined, [0, 2, 1]), [tf.shape(x)[0], -1])
    return [flat[:, ::2] + flat[:, 1::2], tf.argmax(flat, axis=1)]


def merged(x):
    total = layers.Add(name="total")([layers.Masking()(x), layers.Reshape((4, 2))(x + 1.0)])
    return layers.Dense(1)(layers.GlobalAveragePooling1D()(total))


def as_a_node(stored_layers):
    """Up to TF 2.3, an op on a symbolic tensor was stored as a node of a graph."""
    node = {"name": "Mul", "op": "Mul", "input": ["x", "y"], "attr": {"T": {"type": "DT_FLOAT"}}}
    stored_layers[-1]["class_name"] = "TensorFlowOpLayer"
    stored_layers[-1]["config"] = {"name": "Mul", "node_def": node, "constants": {"1": 3.0}}


class Scale(layers.Layer):
    def build(self, input_shape):
        self.scale = self.add_weight(name="scale", shape=(3,))

    def call(self, x):
        return x * self.scale


functional("dense.h5", (3,), layers.Dense(2, name="score"))
functional("gate.h5", (3,), lambda x: layers.Dense(1)(layers.Dense(4, "hard_sigmoid", name="gate")(layers.Dense(4)(x))))
functional("gru.h5", (None, 2), layers.GRU(2, recurrent_activation="hard_sigmoid", reset_after=False, name="memory"))
functional("masked.keras", (5,), masked, "int32")
functional("ops.h5", (2, 3), ops)
functional("merged.keras", (4, 2), merged)
functional(
    "merged.h5",
    (4, 2),
    lambda x: layers.GlobalAveragePooling1D()(
        layers.Add(name="total")([layers.Masking()(x), layers.Reshape((4, 2))(x)])
    ),
)
functional("lambda.h5", (3,), layers.Lambda(lambda x: tf.square(x) + 1.0, name="squared"))
functional("lambda.keras", (3,), layers.Lambda(lambda x: x * x + 1.0))
functional("local.h5", (4, 2), layers.LocallyConnected1D(2, 2, name="local"))
functional("grouped.h5", (4, 4), lambda x: layers.GroupNormalization(1, name="groups")(layers.Masking()(x)))
functional("random.h5", (3,), lambda x: layers.Dropout(0.5)(x, training=True))
functional("counts.h5", (2,), layers.IntegerLookup(vocabulary=[1, 2], output_mode="count"), "int64")
functional("cosine.h5", (3,), lambda x: layers.Dot(1, normalize=True)([x, layers.Dense(3)(x)]))
functional("resized.h5", (2, 2, 1), layers.Resizing(1, 1), "uint8")
functional("custom.h5", (3,), Scale(name="scale"))
functional("custom_loss.h5", (3,), layers.Dense(1))
functional("node.h5", (3,), layers.Activation("linear", name="tf_op_layer_Mul"))
with_config("node.h5", as_a_node)

words = layers.TextVectorization(output_mode="tf_idf")
words.adapt(["the cat sat", "the dog"])
functional("words.keras", (1,), lambda x: layers.Dense(1)(words(x)), "string")
bins = layers.Discretization(num_bins=3)
bins.adapt(X)
functional("bins.keras", (3,), bins)
np.save("bins.npy", bins(X))

model = keras.models.load_model("custom_loss.h5")
model.compile("sgd", lambda expected, actual: actual - expected)
model.save("custom_loss.h5")
model.save_weights("weights.h5")

for name, optimizer in {"adam.keras": "adam", "legacy.h5": keras.optimizers.legacy.SGD(0.1, 0.9, decay=0.5)}.items():
    model = keras.Sequential([layers.Dense(2, input_shape=(3,), name="a/b"), layers.Dense(1, "sigmoid")])
    model.compile(optimizer, keras.losses.BinaryCrossentropy(), metrics=["accuracy"])
    model.fit(X, Y, epochs=3, verbose=0)
    model.save(name)
    model.train_on_batch(X, Y)
    np.save(f"{name}.npy", model.get_weights()[0])

# A TF 1 Hub module has no tags and no Saver, and a file that marks it.
v1 = tf.compat.v1
with tf.Graph().as_default(), v1.Session() as session:
    x = v1.placeholder(tf.float32, [None])
    signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x * v1.get_variable("scale", initializer=2.0)})
    session.run(v1.global_variables_initializer())
    builder = v1.saved_model.Builder("hub_module")
    builder.add_meta_graph_and_variables(session, [], {"default": signature})
    builder._saved_model.meta_graphs[0].ClearField("saver_def")
    builder.save()
Path("hub_module/tfhub_module.pb").write_bytes(b"\x08\x03")

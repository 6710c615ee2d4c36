"""An ordinary tf.estimator script. `tfharness run train.py OUT` runs it on releases that have no tf.estimator."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

VOCABULARY = Path(__file__).with_name("colours.txt")
COLUMNS = [
    tf.feature_column.numeric_column("size"),
    tf.feature_column.indicator_column(
        tf.feature_column.categorical_column_with_vocabulary_file("colour", str(VOCABULARY))
    ),
]


def fruit(seed):
    """Made-up fruit, which is ripe if it is red, or large and yellow."""
    random = np.random.default_rng(seed)
    colour, size = random.choice(VOCABULARY.read_text().split(), 512), random.uniform(-1, 1, 512).astype("float32")
    ripe = (colour == "red") | ((colour == "yellow") & (size > 0))
    return tf.data.Dataset.from_tensor_slices(({"colour": colour, "size": size}, np.where(ripe, "ripe", "unripe")))


def model_fn(features, labels, mode, params):
    inputs = tf.compat.v1.feature_column.input_layer(features, COLUMNS)
    hidden = tf.compat.v1.layers.dense(inputs, params["units"], tf.nn.relu)
    logits = tf.keras.layers.Dense(1)(hidden)
    optimizer = tf.compat.v1.train.AdamOptimizer(0.05)
    return tf.estimator.BinaryClassHead(label_vocabulary=["unripe", "ripe"]).create_estimator_spec(
        features,
        mode,
        logits,
        labels,
        train_op_fn=lambda loss: optimizer.minimize(loss, tf.compat.v1.train.get_global_step()),
    )


def main(model_dir):
    tf.keras.utils.set_random_seed(1)  # Keras draws its layers' seeds from Python, and not from the graph.
    model = tf.estimator.Estimator(model_fn, model_dir, tf.estimator.RunConfig(tf_random_seed=1), {"units": 16})
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(
        tf.feature_column.make_parse_example_spec(COLUMNS)
    )
    metrics, exports = tf.estimator.train_and_evaluate(
        model,
        tf.estimator.TrainSpec(lambda: fruit(0).repeat().batch(64), max_steps=300),
        tf.estimator.EvalSpec(lambda: fruit(1).batch(64), exporters=tf.estimator.FinalExporter("final", receiver)),
    )
    if metrics:  # There are none if the folder is trained already.
        print(f"accuracy {metrics['accuracy']:.3f}")
        print(f"exported {exports[0].decode()}")


if __name__ == "__main__":
    main(sys.argv[1])

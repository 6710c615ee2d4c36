"""TF-Ranking's builder of estimators, with its own head and a listwise loss."""

import numpy as np
import tensorflow as tf
import tensorflow_ranking as tfr
from common import ROWS, exercise, report

features = {"length": ROWS[:, :1], "match": np.stack([ROWS, ROWS[::-1]], axis=-1)}
relevance = np.argsort(ROWS).astype("float32")


def score(context_features, example_features, mode):
    joined = tf.concat([context_features["length"], example_features["match"]], axis=1)
    return tf.compat.v1.layers.dense(tf.compat.v1.layers.dense(joined, 4, tf.tanh), 1)


builder = tfr.estimator.EstimatorBuilder(
    context_feature_columns={"length": tf.feature_column.numeric_column("length")},
    example_feature_columns={"match": tf.feature_column.numeric_column("match", 2)},
    scoring_function=score,
    hparams={
        "checkpoint_secs": 120,
        "listwise_inference": True,
        "loss": "softmax_loss",
        "model_dir": "model",
        "num_checkpoints": 2,
        "learning_rate": 0.1,
    },
)
report(**exercise(builder.make_estimator(), features, relevance))

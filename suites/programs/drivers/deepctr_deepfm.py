"""DeepCTR's DeepFM, whose head subclasses a private class."""

from unittest import mock

import numpy as np
import tensorflow as tf
from common import LABELS, ROWS, exercise, report

with mock.patch("threading.Thread.start"):  # At import it starts a thread that asks PyPI for its newest version.
    import deepctr  # noqa: F401
from deepctr.estimator import DeepFMEstimator

features = {"user": np.arange(8)[:, None] % 3, "item": np.arange(8)[:, None] % 5, "price": ROWS[:, :1]}
ids = [tf.feature_column.categorical_column_with_identity(name, 5) for name in ("user", "item")]
price = tf.feature_column.numeric_column("price")
embeddings = [tf.feature_column.embedding_column(column, 4) for column in ids]
estimator = DeepFMEstimator([*ids, price], [*embeddings, price], dnn_hidden_units=(4,), model_dir="model")
report(**exercise(estimator, features, LABELS.astype("float32")))

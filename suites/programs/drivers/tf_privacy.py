"""TF Privacy's classifiers, whose heads override private methods. With no noise, clipping alone shapes the steps."""

import sys

import tensorflow as tf
from common import LABELS, ROWS, exercise, report

sys.skip_tf_privacy_import = True  # Its own switch, which leaves out the parts that are not used here.

from tensorflow_privacy.privacy.estimators import dnn  # noqa: E402
from tensorflow_privacy.privacy.estimators.v1 import dnn as dnn_v1  # noqa: E402
from tensorflow_privacy.privacy.optimizers import dp_optimizer, dp_optimizer_keras  # noqa: E402

CLIPPING = {"l2_norm_clip": 0.1, "noise_multiplier": 0.0, "num_microbatches": 4, "learning_rate": 0.5}
columns = [tf.feature_column.numeric_column("x", 3)]
v2_model = dnn.DNNClassifier([4], columns, "v2", optimizer=lambda: dp_optimizer_keras.DPKerasSGDOptimizer(**CLIPPING))
v1_model = dnn_v1.DNNClassifier(
    [4],
    columns,
    "v1",
    n_classes=3,
    optimizer=lambda: dp_optimizer.DPGradientDescentGaussianOptimizer(**CLIPPING),
    loss_reduction=tf.compat.v1.losses.Reduction.NONE,
)
report(v2=exercise(v2_model, {"x": ROWS}, LABELS), v1=exercise(v1_model, {"x": ROWS}, LABELS))

"""TensorFlow Lattice's canned classifier, which analyses its inputs first and projects its weights at each step."""

import tensorflow as tf
import tensorflow_lattice as tfl
from common import LABELS, ROWS, batches, exercise, report

features = {name: ROWS[:, index] for index, name in enumerate(["age", "income"])}
# Uniform keypoints, since its quantiles use an argument that NumPy has removed.
calibration = {"pwl_calibration_num_keypoints": 3, "pwl_calibration_input_keypoints": "uniform"}
feature_configs = [tfl.configs.FeatureConfig(name, monotonicity="increasing", **calibration) for name in features]
config = tfl.configs.CalibratedLatticeConfig(feature_configs)
tf.io.gfile.mkdir("model")
estimator = tfl.estimators.CannedClassifier(
    config,
    [tf.feature_column.numeric_column(name) for name in features],
    feature_analysis_input_fn=batches(features, LABELS[:, 0], count=1),
    model_dir="model",
    optimizer=tf.keras.optimizers.legacy.Adam(0.05),
)
report(**exercise(estimator, features, LABELS))

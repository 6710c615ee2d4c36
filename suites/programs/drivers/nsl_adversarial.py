"""Neural Structured Learning replaces the private `_model_fn` of a canned estimator."""

import neural_structured_learning as nsl
import tensorflow as tf
from common import ROWS, exercise, report


def optimizer():
    return tf.compat.v1.train.GradientDescentOptimizer(0.05)


columns = [tf.feature_column.numeric_column("x", 3)]
base = tf.compat.v1.estimator.LinearRegressor(columns, "model", optimizer=optimizer)
config = nsl.configs.make_adv_reg_config(multiplier=0.5, adv_step_size=0.2)
estimator = nsl.estimator.add_adversarial_regularization(base, optimizer, config)
report(**exercise(estimator, {"x": ROWS}, ROWS.sum(1, keepdims=True)))

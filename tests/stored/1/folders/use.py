"""Opens a copy of each stored model folder, and trains it on. With no argument, it writes the folders that are absent.

Each model is w * x, from w = 0 towards y = 2 * x at x = 1, by SGD with a rate of 0.25 and a momentum of 0.5. So w goes
to 1 and then to 2; if the optimizer's state were lost, the second step would give 1.5.
"""

import shutil
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from harness.reference import ensemble, estimator
from harness.reference.keras_conversion import model_to_estimator

v1 = tf.compat.v1
CONFIG = estimator.RunConfig(keep_checkpoint_max=1, checkpoint_save_graph_def=False)


def batches():
    return tf.data.Dataset.from_tensors(({"x": [[1.0]]}, [[2.0]])).repeat()


def line(features):
    return features["x"] * v1.get_variable("w", initializer=0.0)


def descend(loss):
    return v1.train.MomentumOptimizer(0.25, 0.5).minimize(loss, v1.train.get_global_step())


def plain(folder):
    def model_fn(features, labels, mode):
        return estimator.RegressionHead().create_estimator_spec(
            features, mode, line(features), labels, train_op_fn=descend
        )

    return estimator.Estimator(model_fn, folder, CONFIG)


def converted(package, folder):
    x = package.Input((1,), name="x")
    model = package.Model(x, package.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="predictions")(x))
    model.compile(package.optimizers.SGD(0.25, 0.5), "mse")
    return model_to_estimator(model, model_dir=folder, config=CONFIG)


class Line(ensemble.Builder):
    name = "line"

    def build_subnetwork(self, features, **_):
        return ensemble.Subnetwork(features["x"], line(features), 1.0)

    def build_subnetwork_train_op(self, loss, **_):
        return descend(loss)


def search(folder):
    generator = ensemble.SimpleGenerator([Line()])
    replay = ensemble.replay.Config([0, 1])
    return ensemble.Estimator(
        estimator.RegressionHead(), generator, 2, model_dir=folder, config=CONFIG, replay_config=replay
    )


# The model, the steps that its folder holds, and its prediction then and after one more.
MODELS = {
    "estimator": (plain, 1, [1.0, 2.0]),
    "keras_2": (lambda folder: converted(tf_keras, folder), 1, [1.0, 2.0]),
    "keras_3": (lambda folder: converted(keras, folder), 1, [1.0, 2.0]),
    "ensemble": (search, 3, [(2 + 1) / 2, (2 + 2) / 2]),
}

for name, (make, steps, expected) in MODELS.items():
    stored = Path(__file__).with_name(name)
    if sys.argv[1:]:
        model = make(shutil.copytree(stored, Path(sys.argv[1], name)))
        before = next(model.predict(batches))["predictions"]
        after = next(model.train(batches, steps=1).predict(batches))["predictions"]
        np.testing.assert_allclose([*before, *after], expected, err_msg=name)
        print(name)
    elif not stored.exists():
        make(stored).train(batches, steps=steps)
        for log in [*stored.rglob("*tfevents*")]:
            log.unlink()

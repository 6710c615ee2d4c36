"""TF-GAN's two estimators: one trains through hooks, and the other subclasses TPUEstimator."""

import inspect
import types

import tensorflow.compat.v1 as tf
import tensorflow_gan as tfgan
from common import ROWS, FixedStart, report, variables_of


def getargspec(function):
    specification = inspect.getfullargspec(function)
    return types.SimpleNamespace(args=specification.args, keywords=specification.varkw)


inspect.getargspec = getargspec  # The library calls it, and Python 3.11 removed it.

NOISE, REAL = ROWS[:, :2], ROWS[:, 2:] + 1
GAN = {
    "generator_fn": lambda noise: tf.layers.dense(tf.layers.dense(noise, 4, tf.tanh), 1),
    "discriminator_fn": lambda data, noise: tf.layers.dense(data, 1),
    "generator_loss_fn": tfgan.losses.minimax_generator_loss,
    "discriminator_loss_fn": tfgan.losses.minimax_discriminator_loss,
    "generator_optimizer": tf.train.AdamOptimizer(0.05),
    "discriminator_optimizer": tf.train.GradientDescentOptimizer(0.05),
}


def pairs(params):
    return tf.data.Dataset.from_tensors((NOISE, REAL)).repeat()


def noise(params):
    return tf.data.Dataset.from_tensors(NOISE)


def results_of(estimator):
    estimator.train(pairs, [FixedStart()], steps=3)
    return {
        "metrics": estimator.evaluate(pairs, steps=1),
        "samples": list(estimator.predict(noise)),
        "variables": variables_of(estimator),
    }


on_a_cpu = {
    "use_tpu": False,
    "eval_on_tpu": False,
    "train_batch_size": 8,
    "eval_batch_size": 8,
    "predict_batch_size": 8,
}
config = tf.estimator.tpu.RunConfig(model_dir="for_a_tpu")
report(
    plain=results_of(tfgan.estimator.GANEstimator("plain", **GAN)),
    for_a_tpu=results_of(tfgan.estimator.TPUGANEstimator(**GAN, **on_a_cpu, config=config)),
)

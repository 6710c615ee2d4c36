"""TF-Hub's exporter writes a trained module beside the SavedModel, in `train_and_evaluate`."""

from pathlib import Path

import tensorflow.compat.v1 as tf
import tensorflow_hub as hub
from common import ROWS, FixedStart, batches, raw_receiver, report


def encoder_fn():
    x = tf.placeholder(tf.float32, [None, 3])
    hub.add_signature(inputs=x, outputs=x @ tf.get_variable("kernel", [3, 1]))


def model_fn(features, labels, mode):
    encoder = hub.Module(hub.create_module_spec(encoder_fn), trainable=True)
    hub.register_module_for_export(encoder, "encoder")
    head = tf.estimator.RegressionHead()
    optimizer = tf.train.GradientDescentOptimizer(0.1)

    def train_op_fn(loss):
        return optimizer.minimize(loss, tf.train.get_global_step())

    return head.create_estimator_spec(features, mode, encoder(features["x"]), labels, train_op_fn=train_op_fn)


input_fn = batches({"x": ROWS}, ROWS.sum(1, keepdims=True))
exporter = hub.LatestModuleExporter("modules", raw_receiver({"x": ROWS}))
metrics, _ = tf.estimator.train_and_evaluate(
    tf.estimator.Estimator(model_fn, "model"),
    tf.estimator.TrainSpec(input_fn, 4, [FixedStart()]),
    tf.estimator.EvalSpec(input_fn, 1, exporters=exporter),
)
(exported,) = Path("model/export/modules").glob("*/encoder")
with tf.Graph().as_default():
    encoded = hub.Module(str(exported))(ROWS)
    with tf.train.MonitoredSession() as session:
        report(metrics=metrics, encoded=session.run(encoded))

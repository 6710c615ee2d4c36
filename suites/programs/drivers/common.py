"""What the drivers share: a start that is the same under any implementation, and the report that they are judged by."""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
ROWS = np.random.RandomState(0).uniform(0, 1, (8, 3)).astype("float32")
LABELS = (ROWS[:, :1] > ROWS[:, 1:2]).astype("int64")


class FixedStart(v1.train.SessionRunHook):
    """Sets each weight from its name. A seed would not do, since an op's own seed depends on its place in the graph."""

    def after_create_session(self, session, coord):
        for variable in session.graph.get_collection(v1.GraphKeys.TRAINABLE_VARIABLES):
            generator = np.random.RandomState(zlib.crc32(variable.op.name.encode()))
            session.run(
                variable.initializer, {variable.initializer.inputs[1]: generator.uniform(-0.3, 0.3, variable.shape)}
            )


def batches(features, labels=None, count=None):
    """Return an input_fn that gives one batch again and again."""
    batch = features if labels is None else (features, labels)
    return lambda: tf.data.Dataset.from_tensors(batch).repeat(count)


def variables_of(estimator):
    return dict(tf.train.list_variables(estimator.model_dir))


def signatures_of(export):
    """Return the names of each signature's inputs and outputs."""
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, ["serve"], os.fsdecode(export)).signature_def
    return {name: [sorted(each.inputs), sorted(each.outputs)] for name, each in signatures.items()}


def raw_receiver(features):
    examples = {name: tf.constant(value) for name, value in features.items()}
    return tf.estimator.export.build_raw_serving_input_receiver_fn(examples)


def exercise(estimator, features, labels):
    """Train, evaluate, predict and export, and return all that came of it."""
    estimator.train(batches(features, labels), [FixedStart()], steps=4)
    return {
        "metrics": estimator.evaluate(batches(features, labels), steps=1),
        "prediction": next(estimator.predict(batches(features, count=1))),
        "variables": variables_of(estimator),
        "signatures": signatures_of(estimator.export_saved_model("export", raw_receiver(features))),
    }


def report(**values):
    def plain(value):
        return value.decode() if isinstance(value, bytes) else value.tolist()

    Path("report.json").write_text(json.dumps(values, default=plain))

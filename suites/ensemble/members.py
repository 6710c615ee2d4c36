"""Builders with fixed weights, so that every number of a search can be worked out."""

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
X = np.float32([[1.0, 0.5], [-1.0, 2.0], [0.5, -1.5], [2.0, 1.0]])
Y = X @ np.float32([[2.0], [-1.0]])
LABELS = {"price": Y, "kind": np.int64([[0], [2], [1], [0]])}


class Linear:
    """Its last layer is scale * x, and its logits are that times a trained kernel that starts at `start`."""

    def __init__(self, adanet, name, start=1.0, rate=0.0, scale=1.0, complexity=1.0, heads=None, **hooks):
        self.adanet, self.name, self.start, self.rate = adanet, name, start, rate
        self.scale, self.complexity, self.heads = scale, complexity, heads
        vars(self).update(hooks)

    def build_subnetwork(self, features, logits_dimension, training, iteration_step, summary, previous_ensemble):
        last_layer = features["x"] * self.scale
        initial = self.start * np.float32([[1.0, 0.5, -1.0, 0.2], [-0.5, 1.0, 0.3, -1.0]])[:, :logits_dimension]
        logits = tf.matmul(last_layer, v1.get_variable("kernel", initializer=initial))
        if self.heads:
            logits = dict(zip(self.heads, tf.split(logits, list(self.heads.values()), 1), strict=True))
            last_layer = dict.fromkeys(self.heads, last_layer)
        return self.adanet.Subnetwork(last_layer, logits, self.complexity)

    def build_subnetwork_train_op(self, subnetwork, loss, var_list, labels, iteration_step, summary, previous_ensemble):
        return v1.train.MomentumOptimizer(self.rate, 0.5).minimize(loss, var_list=var_list)


def logits_of(start):
    """Of a Linear under a head of one logit. At 2, they are Y."""
    return start * Y / 2


def batches(labels=Y, count=None):
    return lambda: tf.data.Dataset.from_tensors(({"x": X}, labels)).repeat(count)


def predicted(model):
    return next(model.predict(batches(count=1), yield_single_examples=False))["predictions"]


def multi_head(estimator):
    return estimator.MultiHead([estimator.RegressionHead(name="price"), estimator.MultiClassHead(3, name="kind")])


HEAD_WIDTHS = {"price": 1, "kind": 3}


def tags_in(folder):
    """The tags in a folder's own event files, with their repeats."""
    v1.summary.FileWriterCache.clear()
    events = [event for path in folder.glob("*.tfevents.*") for event in v1.train.summary_iterator(str(path))]
    return sorted(value.tag for event in events for value in event.summary.value)


def tags_by_folder(model_dir):
    folders = [*model_dir.glob("subnetwork/*"), *model_dir.glob("ensemble/*")]
    return {f"{folder.parent.name}/{folder.name}": tags_in(folder) for folder in folders}


def receiver(estimator):
    return estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.FixedLenFeature([2], tf.float32)})

"""A model whose every number can be worked out by hand: w * x, from w = 0, towards y = 2 * x.

The mean of x * x is 2.5, so each step of 0.1 halves the distance from w to 2.
"""

import glob

import tensorflow as tf

v1 = tf.compat.v1
X, Y = [[1.0], [2.0]], [[2.0], [4.0]]


def weight_after(steps):
    return 2 - 2 * 0.5**steps


def loss_after(steps):
    return 2.5 * (2 - weight_after(steps)) ** 2


def batches(count=None):
    return lambda: tf.data.Dataset.from_tensors(({"x": X}, Y)).repeat(count)


def model_fn_for(estimator, **extras):
    """Each of `extras` is a function of the prediction that gives one more argument of the spec."""

    def model_fn(features, labels, mode):
        predicted = features["x"] * v1.get_variable("w", initializer=0.0)
        spec = {"predictions": {"y": predicted}, **{name: make(predicted) for name, make in extras.items()}}
        if mode != estimator.ModeKeys.PREDICT:
            spec["loss"] = tf.reduce_mean(tf.square(predicted - labels))
        if mode == estimator.ModeKeys.EVAL:
            spec.setdefault("eval_metric_ops", {"mae": v1.metrics.mean_absolute_error(labels, predicted)})
        if mode == estimator.ModeKeys.TRAIN:
            spec["train_op"] = v1.train.MomentumOptimizer(0.1, 0.0).minimize(spec["loss"], v1.train.get_global_step())
        return estimator.EstimatorSpec(mode, **spec)

    return model_fn


def model(estimator, folder, extras=None, warm_start_from=None, **settings):
    config = estimator.RunConfig(**settings)
    return estimator.Estimator(model_fn_for(estimator, **extras or {}), str(folder), config, None, warm_start_from)


def raw_receiver(estimator):
    return estimator.export.build_raw_serving_input_receiver_fn({"x": tf.constant(X)})


def parsing_receiver(estimator):
    return estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.io.FixedLenFeature([1], tf.float32)})


def saved_steps(folder):
    return sorted(int(path.stem.rpartition("-")[2]) for path in folder.glob("model.ckpt-*.index"))


def scalars_in(folder, tag):
    """By step, from the event files."""
    v1.summary.FileWriterCache.clear()
    paths = glob.glob(f"{glob.escape(str(folder))}/*.tfevents.*")  # noqa: PTH207
    events = [event for path in sorted(paths) for event in v1.train.summary_iterator(path)]
    return {event.step: value.simple_value for event in events for value in event.summary.value if value.tag == tag}

"""BERT's classifier, on a TPUEstimator that runs on the CPU."""

import sys
import types

import numpy as np
import tensorflow.compat.v1 as tf
from common import FixedStart, report, signatures_of, variables_of


def layer_norm(inputs, begin_norm_axis, begin_params_axis, scope):
    with tf.variable_scope(scope, "LayerNorm"):
        beta, gamma = (tf.get_variable(name, inputs.shape[-1:]) for name in ("beta", "gamma"))
    mean, variance = tf.nn.moments(inputs, [-1], keepdims=True)
    return tf.nn.batch_normalization(inputs, mean, variance, beta, gamma + 1, 1e-12)


# The library takes this one function from tf.contrib, which TF 2.0 removed.
sys.modules["tensorflow.contrib"] = types.SimpleNamespace(layers=types.SimpleNamespace(layer_norm=layer_norm))
tf.disable_v2_tensorshape()  # It reads `shape[-1].value`.
tf.nn.dropout = lambda x, *_, **__: x  # Its rate on the last layer cannot be set.

from bert import modeling, run_classifier  # noqa: E402

LENGTH = 6
tokens = np.random.RandomState(0).randint(0, 20, (8, LENGTH)).tolist()
examples = [run_classifier.InputFeatures(ids, [1] * LENGTH, [0] * LENGTH, ids[0] % 2) for ids in tokens]
config = modeling.BertConfig(20, 8, 1, 2, 16, max_position_embeddings=LENGTH, type_vocab_size=2)
estimator = tf.estimator.tpu.TPUEstimator(
    run_classifier.model_fn_builder(config, 2, None, 0.01, 4, 1, use_tpu=False, use_one_hot_embeddings=False),
    config=tf.estimator.tpu.RunConfig(model_dir="model", tpu_config=tf.estimator.tpu.TPUConfig(iterations_per_loop=2)),
    use_tpu=False,
    train_batch_size=2,
    eval_batch_size=4,
    predict_batch_size=8,
)
input_fn = run_classifier.input_fn_builder(examples, LENGTH, is_training=False, drop_remainder=False)


def receiver():
    inputs = {name: tf.placeholder(tf.int32, [None, LENGTH]) for name in ("input_ids", "input_mask", "segment_ids")}
    inputs["label_ids"] = tf.placeholder(tf.int32, [None])
    return tf.estimator.export.ServingInputReceiver(inputs, inputs)


estimator.train(input_fn, [FixedStart()], max_steps=4)
estimator._export_to_tpu = False  # As every recipe for serving BERT does.
report(
    metrics=estimator.evaluate(input_fn),
    predictions=[row["probabilities"] for row in estimator.predict(input_fn)],
    variables=variables_of(estimator),
    signatures=signatures_of(estimator.export_saved_model("export", receiver)),
)

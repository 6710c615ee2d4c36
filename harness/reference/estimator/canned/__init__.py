"""The canned estimators. Each is a head on top of one network, or of two whose logits are added.

The networks are plain ops, so they need no Keras. `model_fns` and `estimators` are the `tf.estimator` API, and the
files that end in `_v1` are that of `tf.compat.v1.estimator`.
"""

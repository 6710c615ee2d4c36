"""The names of `tf.estimator` that are not supported, and what to do about each."""

from typing import Any

from harness.reference._unsupported import unsupported


def canned(name: str) -> Any:
    return unsupported(f"The canned estimator tf.estimator.{name}", "Write its model_fn, with a head.")


def for_tpu(name: str) -> Any:
    return unsupported(f"TPU training with tf.estimator.tpu.{name}", "Use Estimator, RunConfig and EstimatorSpec.")

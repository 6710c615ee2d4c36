"""The steps of a Keras model that an Estimator's graphs call. Their names go into those of the traced functions."""

from collections.abc import Callable
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.types import KerasModel, Nest
from harness.reference.keras_conversion._twin import Twin

Batch: TypeAlias = tuple[Nest, ...]
"""The inputs, then the labels if there are any, and then the sample weights if there are any."""


def predict(twin: Twin, features: Nest) -> Nest:
    """Return the model's outputs."""
    return twin.model.predict_step((features,))


def train(twin: Twin, batch: Batch) -> tf.Tensor:
    """Train on a batch, and return its loss."""
    return _loss_of_one_batch(twin.model, twin.model.train_step, batch)


def test(twin: Twin, batch: Batch) -> tf.Tensor:
    """Add a batch to the metrics, and return an empty tensor to fetch."""
    twin.model.test_step(batch)
    return tf.constant([])


def test_alone(twin: Twin, batch: Batch) -> tf.Tensor:
    """Return the loss of a batch, without training. It resets the metrics."""
    return _loss_of_one_batch(twin.model, twin.model.test_step, batch)


def results(twin: Twin, _: Batch) -> dict[str, tf.Tensor]:
    """Return the values of the metrics, less the losses of the separate outputs."""
    output_losses = {tracker.name for tracker in keras_models.loss_trackers(twin.model)} - {"loss"}
    return {name: value for name, value in twin.model.get_metrics_result().items() if name not in output_losses}


def _loss_of_one_batch(model: KerasModel, step: Callable[[Batch], dict[str, tf.Tensor]], batch: Batch) -> tf.Tensor:
    # Keras reports a running mean, so the loss of one batch needs a fresh start.
    model.reset_metrics()
    logs = step(batch)
    if "loss" not in logs:
        raise ValueError(f"The model's {step.__name__} returns {list(logs)}. An Estimator needs `loss` among them.")
    return logs["loss"]

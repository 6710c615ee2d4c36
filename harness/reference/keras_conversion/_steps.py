"""The steps of a Keras model that an Estimator's graphs call. Their names go into those of the traced functions."""

from collections.abc import Callable
from typing import TypeAlias

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.types import KerasModel, Nest
from harness.reference.keras_conversion._traced_model import TracedModel

Batch: TypeAlias = tuple[Nest, ...]
"""The inputs, then the labels if there are any, and then the sample weights if there are any."""


def predict(traced: TracedModel, features: Nest) -> Nest:
    """Return the model's outputs."""
    return traced.model.predict_step((features,))


def train(traced: TracedModel, batch: Batch) -> tf.Tensor:
    """Train on a batch, and return its loss."""
    return _loss_of_one_batch(traced.model, traced.model.train_step, batch)


def test(traced: TracedModel, batch: Batch) -> tf.Tensor:
    """Add a batch to the metrics, and return an empty tensor to fetch."""
    traced.model.test_step(batch)
    return tf.constant([])


def test_alone(traced: TracedModel, batch: Batch) -> tf.Tensor:
    """Return the loss of a batch, without training. It resets the metrics."""
    return _loss_of_one_batch(traced.model, traced.model.test_step, batch)


def results(traced: TracedModel, _: Batch) -> dict[str, tf.Tensor]:
    """Return the values of the metrics, without the losses of the separate outputs."""
    output_losses = {tracker.name for tracker in keras_models.loss_trackers(traced.model)} - {"loss"}
    return {name: value for name, value in traced.model.get_metrics_result().items() if name not in output_losses}


def _loss_of_one_batch(model: KerasModel, step: Callable[[Batch], dict[str, tf.Tensor]], batch: Batch) -> tf.Tensor:
    # Keras reports a running mean, so the loss of one batch needs a fresh start.
    model.reset_metrics()
    logs = step(batch)
    if "loss" not in logs:
        raise ValueError(f"The model's {step.__name__} returns {list(logs)}. An Estimator needs `loss` among them.")
    return logs["loss"]

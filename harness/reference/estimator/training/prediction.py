"""Predictions, as a generator that leaves its consumer in eager mode."""

from collections.abc import Collection, Iterator, Sequence

import tensorflow as tf

from harness.compat.types import Nest, Tensors
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._types import Hook, InputFn, PredictionKey
from harness.reference.estimator.distribution.placement import require_own_master
from harness.reference.estimator.training.session import open_session
from harness.reference.estimator.training.untrained import start_untrained


def predict_batches(
    program: Program,
    input_fn: InputFn,
    keys: Collection[PredictionKey] | None,
    hooks: Sequence[Hook],
    checkpoint: str | None,
) -> Iterator[Nest]:
    """Yield the predictions for each batch of the input, as an array or a dict of them."""
    require_own_master(program.config, program.config.master)
    with program.new_graph() as graph:
        inputs = program.call_input_fn(input_fn, ModeKeys.PREDICT)
        if not _can_end(graph):
            tf.get_logger().warning("The input_fn reads no dataset and no queue, so predict yields forever.")
        spec = program.call_model_fn(inputs.features, None, ModeKeys.PREDICT)
        predictions = spec.predictions
        if keys:
            predictions = _select_predictions(predictions, keys)
        hooks = [*inputs.hooks, *hooks, *spec.prediction_hooks]
        scaffold = spec.scaffold
        if not checkpoint:
            scaffold, guards = start_untrained(program, scaffold, predictions)
            hooks = [*hooks, *guards]
        session = open_session(program.config, scaffold, hooks, checkpoint)
    predict_batch = session.stepper(predictions)
    with session.monitored:
        while not session.monitored.should_stop():
            with graph.as_default():
                batch = predict_batch()
            yield batch


def single_examples(batch: Nest) -> Iterator[Nest]:
    """Return the predictions for each example of a batch."""
    if not isinstance(batch, dict):
        return iter(batch)
    lengths = {key: len(values) for key, values in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The predictions differ in length: {lengths}. Pass yield_single_examples=False.")
    rows = zip(*batch.values(), strict=True)
    return (dict(zip(batch, row, strict=True)) for row in rows)


def _can_end(input_graph: tf.Graph) -> bool:
    if input_graph.get_collection(tf.compat.v1.GraphKeys.QUEUE_RUNNERS):
        return True
    return any(op.type in ("IteratorGetNext", "CountUpTo", "ResourceCountUpTo") for op in input_graph.get_operations())


def _select_predictions(predictions: Tensors, keys: Collection[PredictionKey]) -> dict[PredictionKey, tf.Tensor]:
    if not isinstance(predictions, dict):
        raise ValueError("predict_keys was given, and the predictions are one tensor. Leave it out.")
    wanted = [keys] if isinstance(keys, str) else keys
    selected = {key: tensor for key, tensor in predictions.items() if key in wanted}
    if not selected:
        raise ValueError(f"predict_keys is {keys}, and the predictions have {list(predictions)}. Choose from those.")
    return selected

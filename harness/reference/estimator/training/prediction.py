"""Predictions, as a generator that leaves its consumer in eager mode."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator.training.session import open_session


def predict_batches(
    program: Program,
    input_fn: Callable[..., Any],
    keys: Collection[Any] | None,
    hooks: Sequence[Any],
    checkpoint: str | None,
) -> Iterator[Any]:
    with program.new_graph() as graph:
        inputs = program.call_input_fn(input_fn, ModeKeys.PREDICT)
        spec = program.call_model_fn(inputs.features, None, ModeKeys.PREDICT)
        predictions = _chosen(spec.predictions, keys) if keys else spec.predictions
        if not checkpoint:
            program.start_untrained()
        hooks = [*inputs.hooks, *hooks, *spec.prediction_hooks]
        session = open_session(program.config, spec.scaffold, hooks, checkpoint_filename_with_path=checkpoint)
    step = session.stepper(predictions)
    with session.monitored:
        while not session.monitored.should_stop():
            with graph.as_default():
                batch = step()
            yield batch


def single_examples(batch: Any) -> Iterator[Any]:
    if not isinstance(batch, dict):
        return iter(batch)
    lengths = {key: len(values) for key, values in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The predictions differ in length: {lengths}. Pass yield_single_examples=False.")
    return (dict(zip(batch, example, strict=True)) for example in zip(*batch.values(), strict=True))


def _chosen(predictions: Any, keys: Collection[Any]) -> dict[Any, Any]:
    if not isinstance(predictions, dict):
        raise ValueError("predict_keys was given, and the predictions are one tensor. Leave it out.")
    chosen = {key: value for key, value in predictions.items() if key in ([keys] if isinstance(keys, str) else keys)}
    if not chosen:
        raise ValueError(f"predict_keys is {keys}, and the predictions have {list(predictions)}. Choose from those.")
    return chosen

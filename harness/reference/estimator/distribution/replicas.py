"""A model and its input in the current graph: once, or once for each of a strategy's replicas."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from harness.compat import graphs, strategies
from harness.compat.functions import not_converted
from harness.compat.strategies import Strategy
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program, as_inputs
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Hook, InputFn
from harness.reference.estimator.distribution.inputs import deal_batches
from harness.reference.estimator.distribution.merging import merged_spec

Completion: TypeAlias = Callable[[EstimatorSpec], EstimatorSpec]
"""What a loop checks in, or adds to, the spec of each replica."""


class Model(NamedTuple):
    """The ops of a step, and the hooks that a session needs to read its input."""

    spec: EstimatorSpec
    input_hooks: list[Hook]


class OneReplica:
    """The model is built once. `device_fn` places its ops."""

    def __init__(self, device_fn: Callable[[tf.Operation], str] | None = None) -> None:
        self._device_fn = device_fn

    def scope(self) -> contextlib.AbstractContextManager[object]:
        """Return the context in which the current graph gets all its variables and ops."""
        return tf.compat.v1.device(self._device_fn)

    def build(self, program: Program, input_fn: InputFn, mode: str, complete: Completion) -> Model:
        """Add the input and the model to the current graph."""
        if mode == ModeKeys.TRAIN:
            graphs.create_global_step_read()
        inputs = program.call_input_fn(input_fn, mode)
        spec = program.call_model_fn(inputs.features, inputs.labels, mode)
        return Model(complete(spec), inputs.hooks)


class StrategyReplicas:
    """The model is built on each of a strategy's devices."""

    def __init__(self, strategy: Strategy, mode: str) -> None:
        self._strategy = strategy
        self._mode = mode

    def scope(self) -> contextlib.AbstractContextManager[object]:
        """Return the context in which the current graph gets all its variables and ops."""
        if self._mode == ModeKeys.TRAIN:
            return strategies.training_scope(self._strategy)
        return strategies.graph_scope(self._strategy)

    def build(self, program: Program, input_fn: InputFn, mode: str, complete: Completion) -> Model:
        """Add the input and the replicas to the current graph, and return them as one model."""
        strategies.create_global_step_read(self._strategy)
        batches, input_hooks = deal_batches(self._strategy, program, input_fn, mode)
        specs = []

        @not_converted
        def build_replica() -> tf.Tensor:
            inputs = as_inputs(batches.pop(0))  # The replicas take turns, in their order.
            spec = complete(program.call_model_fn(inputs.features, inputs.labels, mode))
            specs.append(spec)
            return spec.loss

        losses = self._strategy.extended.call_for_each_replica(build_replica)
        spec = merged_spec(specs)
        if mode == ModeKeys.TRAIN:
            spec = spec._replace(loss=self._strategy.reduce(strategies.reported_loss_reduction(), losses, axis=None))
        return Model(spec, input_hooks)


Replicas: TypeAlias = OneReplica | StrategyReplicas

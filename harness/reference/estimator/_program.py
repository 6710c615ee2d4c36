"""A user's functions and settings, and the graphs that are built from them."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import tensorflow as tf

from harness.compat.checkpoints import open_checkpoint
from harness.compat.keras import names_of_a_new_graph
from harness.compat.types import Nest, Tensors
from harness.reference._arguments import call_with, parameter_names
from harness.reference._summaries import standing_in_for_tensorboard
from harness.reference.estimator._config import RunConfig, refuse_stray_strategy
from harness.reference.estimator._keras_updates import running_keras_updates
from harness.reference.estimator._spec import EstimatorSpec, ModelFn
from harness.reference.estimator._types import Hook, InputFn, Params, Warn
from harness.reference.estimator._warm_start import WarmStartSettings

Scope: TypeAlias = Callable[[], contextlib.AbstractContextManager[object]]


@dataclass(frozen=True)
class Inputs:
    """The next batch of an `input_fn`, and the hooks that a session needs to read it."""

    features: Tensors
    labels: Tensors
    hooks: list[Hook]


@dataclass(frozen=True)
class Program:
    """What an Estimator hands to a loop or an export: its settings, as they were when the call began.

    Attributes:
        warn_once: Shows a warning, unless the Estimator has shown it before.
        create_global_step: Adds the global step to a new graph.
        starts_trained: Whether the initial values are a real model's, fit to evaluate and to export.
        step_name: The global step's name in checkpoints.
        survives_nan_weights: Whether the model can set a diverged part aside, and so may be saved with NaN in it.
    """

    model_fn: ModelFn
    config: RunConfig
    params: Params
    warm_start_settings: WarmStartSettings | None
    warn_once: Warn
    create_global_step: Callable[[tf.Graph], tf.Variable]
    starts_trained: bool = False
    step_name: str = "global_step"
    survives_nan_weights: bool = False

    @contextlib.contextmanager
    def new_graph(self, scope: Scope = contextlib.nullcontext) -> Iterator[tf.Graph]:
        """Enter a new default graph that has the seed and a global step, and enter the `scope` that places its ops."""
        refuse_stray_strategy(self.config)
        with tf.Graph().as_default() as graph, names_of_a_new_graph(), standing_in_for_tensorboard(), scope():
            tf.compat.v1.set_random_seed(self.config.tf_random_seed)
            self.create_global_step(graph)
            yield graph

    def call_input_fn(self, input_fn: InputFn, mode: str) -> Inputs:
        """Add the input to the current graph, and return its next batch."""
        return as_inputs(self.run_input_fn(input_fn, mode))

    def run_input_fn(self, input_fn: InputFn, mode: str, **offered: object) -> Nest:
        """Return what an `input_fn` gives. It may also ask for any of the `offered` arguments."""
        with tf.device("/cpu:0"):
            return call_with(input_fn, mode=mode, params=copy.deepcopy(self.params), config=self.config, **offered)

    def call_model_fn(
        self, features: Tensors, labels: Tensors | None, mode: str, config: RunConfig | None = None
    ) -> EstimatorSpec:
        """Add the model to the current graph, and return its spec."""
        if labels is not None and "labels" not in parameter_names(self.model_fn):
            raise ValueError("The input_fn gives labels, and the model_fn has no `labels` parameter. Add it.")
        params = copy.deepcopy(self.params)
        config = config or self.config
        tf.get_logger().info("Calling model_fn.")
        with running_keras_updates():
            spec = call_with(self.model_fn, features=features, labels=labels, mode=mode, params=params, config=config)
        tf.get_logger().info("Done calling model_fn.")
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"The model_fn returned a {type(spec).__name__}. Return an EstimatorSpec.")
        return spec

    def latest_checkpoint(self) -> str | None:
        """Return the path of the newest checkpoint, or None."""
        return tf.train.latest_checkpoint(self.config.model_dir)

    def saved_step(self) -> int:
        """Return the global step in the newest checkpoint, or 0."""
        return saved_step(self.latest_checkpoint(), self.step_name)

    def warm_start(self) -> None:
        """Make the initializers of the current graph load the other model's values, if there is another model."""
        if self.warm_start_settings:
            tf.get_logger().info("Warm-starting with %s", self.warm_start_settings)
            tf.compat.v1.train.warm_start(*self.warm_start_settings)


def as_inputs(given: Nest) -> Inputs:
    """Return the next batch of what an `input_fn` gave: a dataset, features, or (features, labels)."""
    hooks = []
    batch = given
    if isinstance(given, tf.compat.v2.data.Dataset):
        iterator = tf.compat.v1.data.make_initializable_iterator(given)
        hooks.append(DatasetInitializerHook(iterator))
        batch = iterator.get_next()
    if not isinstance(batch, list | tuple):
        return Inputs(features=batch, labels=None, hooks=hooks)
    if len(batch) != 2:
        raise ValueError(f"The input_fn gives {len(batch)} parts. Give features, or (features, labels).")
    features, labels = batch
    return Inputs(features, labels, hooks)


def saved_step(checkpoint: str | None, step_name: str = "global_step") -> int:
    """Return the global step in a checkpoint, or 0 if there is no checkpoint or it has no step."""
    if not checkpoint:
        return 0
    reader = open_checkpoint(checkpoint)
    if not reader.has_tensor(step_name):
        return 0
    return int(reader.get_tensor(step_name))


class DatasetInitializerHook(tf.compat.v1.train.SessionRunHook):
    """Starts an iterator when the session is ready."""

    def __init__(self, iterator: tf.compat.v1.data.Iterator) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        session.run(self._initializer)

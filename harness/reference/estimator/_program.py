"""A user's functions and settings, and the graphs that are built from them."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.compat.keras import names_of_a_new_graph
from harness.reference._arguments import call_with, parameter_names
from harness.reference.estimator._cluster import lone_task
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._warm_start import WarmStartSettings


@dataclass(frozen=True)
class Inputs:
    features: Any
    labels: Any
    hooks: list[tf.compat.v1.train.SessionRunHook]


@dataclass(frozen=True)
class Program:
    """`starts_trained` says that the initial values are a real model's, fit to evaluate and to export."""

    model_fn: Callable[..., Any]
    config: RunConfig
    params: Any
    warm_start_settings: WarmStartSettings | None
    warn_once: Callable[[str], None]
    starts_trained: bool = False
    step_name: str = "global_step"

    @contextlib.contextmanager
    def new_graph(self) -> Iterator[tf.Graph]:
        """A default graph with the seed and a global step."""
        lone_task()
        with tf.Graph().as_default() as graph, names_of_a_new_graph():
            tf.compat.v1.set_random_seed(self.config.tf_random_seed)
            keys = tf.compat.v1.GraphKeys
            collections = [keys.GLOBAL_VARIABLES, keys.GLOBAL_STEP]
            tf.compat.v1.get_variable(
                self.step_name, [], tf.int64, tf.zeros_initializer(), trainable=False, collections=collections
            )
            yield graph

    def call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Inputs:
        with tf.device("/cpu:0"):
            batch = call_with(input_fn, mode=mode, params=copy.deepcopy(self.params), config=self.config)
        hooks = []
        if isinstance(batch, tf.data.Dataset):
            iterator = tf.compat.v1.data.make_initializable_iterator(batch)
            hooks, batch = [_RunAtStart(iterator.initializer)], iterator.get_next()
        if not isinstance(batch, list | tuple):
            return Inputs(batch, None, hooks)
        if len(batch) != 2:
            raise ValueError(f"The input_fn gives {len(batch)} parts. Give features, or (features, labels).")
        return Inputs(batch[0], batch[1], hooks)

    def call_model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig | None = None) -> EstimatorSpec:
        if labels is not None and "labels" not in parameter_names(self.model_fn):
            raise ValueError("The input_fn gives labels, and the model_fn has no `labels` parameter. Add it.")
        offered = {"mode": mode, "params": copy.deepcopy(self.params), "config": config or self.config}
        spec = call_with(self.model_fn, features=features, labels=labels, **offered)
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"The model_fn returned a {type(spec).__name__}. Return an EstimatorSpec.")
        return spec

    def latest_checkpoint(self) -> str | None:
        return tf.train.latest_checkpoint(self.config.model_dir)

    def warm_start(self) -> None:
        """Make the initializers of the current graph load the other model's values."""
        if self.warm_start_settings:
            tf.compat.v1.train.warm_start(*self.warm_start_settings)

    def start_untrained(self) -> None:
        self.warm_start()
        if tf.compat.v1.trainable_variables() and not self.warm_start_settings and not self.starts_trained:
            self.warn_once(
                f"{self.config.model_dir} has no checkpoint, so the variables have their initial values. "
                "Train first, or check model_dir."
            )


class _RunAtStart(tf.compat.v1.train.SessionRunHook):
    def __init__(self, op: tf.Operation) -> None:
        self._op = op

    def after_create_session(self, session: tf.compat.v1.Session, coord: Any) -> None:
        session.run(self._op)

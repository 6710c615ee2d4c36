"""The methods through which either Keras changes state, and their replacement while a model is built."""

import contextlib
import enum
import functools
import importlib
import random
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.autograph.impl.api import autograph_artifact

Replacement: TypeAlias = Callable[..., Any]
"""A function of the original method, the object, and the method's arguments."""


class Role(enum.Enum):
    """What a method does."""

    KERAS_2_CALL = enum.auto()
    KERAS_3_CALL = enum.auto()
    SET_WEIGHTS = enum.auto()
    LEGACY_APPLY_GRADIENTS = enum.auto()
    APPLY_GRADIENTS = enum.auto()
    APPLY = enum.auto()
    MINIMIZE = enum.auto()
    DEFAULT_SEED = enum.auto()


_KERAS_2_METHODS = [
    ("engine.base_layer", "Layer", "__call__", Role.KERAS_2_CALL),
    ("engine.base_layer_v1", "Layer", "__call__", Role.KERAS_2_CALL),
    ("optimizers.legacy.optimizer_v2", "OptimizerV2", "apply_gradients", Role.LEGACY_APPLY_GRADIENTS),
    ("optimizers.optimizer", "Optimizer", "apply_gradients", Role.APPLY_GRADIENTS),
    ("optimizers.optimizer", "_BaseOptimizer", "minimize", Role.MINIMIZE),
    ("mixed_precision.loss_scale_optimizer", "LossScaleOptimizerV3", "apply_gradients", Role.APPLY_GRADIENTS),
]
_KERAS_3_METHODS = [
    ("layers.layer", "Layer", "__call__", Role.KERAS_3_CALL),
    ("metrics.metric", "Metric", "__call__", Role.KERAS_3_CALL),
    ("random.seed_generator", "SeedGenerator", "next", Role.KERAS_3_CALL),
    ("layers.layer", "Layer", "set_weights", Role.SET_WEIGHTS),
    ("layers.layer", "Layer", "load_own_variables", Role.SET_WEIGHTS),
    ("models.model", "Model", "load_weights", Role.SET_WEIGHTS),
    ("optimizers.base_optimizer", "BaseOptimizer", "apply_gradients", Role.APPLY_GRADIENTS),
    ("optimizers.base_optimizer", "BaseOptimizer", "apply", Role.APPLY),
    ("optimizers.loss_scale_optimizer", "LossScaleOptimizer", "apply", Role.APPLY),
]


class Replacements:
    """Replaces Keras's methods while any thread is within `applied`. A strategy's replicas leave it in any order."""

    def __init__(self, by_role: Mapping[Role, Replacement]) -> None:
        self._by_role = by_role
        self._lock = threading.Lock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Enter a block in which the methods of each Keras that has been imported are replaced."""
        with self._lock:
            if not self._users:
                self._apply()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()

    def _apply(self) -> None:
        with contextlib.suppress(ImportError):  # `tf.keras` is imported on first use, which may be in the model_fn.
            _ = tf.keras.layers
        for package in ("keras", "tf_keras"):
            if package not in sys.modules:
                continue
            root = f"{package}.src" if f"{package}.src" in sys.modules else package  # 2.12 has no `src`.
            is_keras_2 = f"{root}.engine.base_layer" in sys.modules
            for module, class_name, name, role in _KERAS_2_METHODS if is_keras_2 else _KERAS_3_METHODS:
                keras_class = getattr(importlib.import_module(f"{root}.{module}"), class_name)
                self._set(keras_class, name, _as_method(self._by_role[role], vars(keras_class)[name]))
            if not is_keras_2:
                self._let_iterations_be_set(sys.modules[f"{root}.optimizers.base_optimizer"].BaseOptimizer)
                self._replace_default_seeds(sys.modules[f"{root}.random.seed_generator"])

    def _replace_default_seeds(self, seed_module: types.ModuleType) -> None:
        """Replace `random.randint` in the one module where Keras 3 draws a seed for whatever is given none."""
        randint = _as_method(self._by_role[Role.DEFAULT_SEED], random.randint)
        self._set(seed_module, "python_random", types.SimpleNamespace(randint=randint))

    def _let_iterations_be_set(self, optimizer_class: type) -> None:
        """Allow `optimizer.iterations = global_step`, as Keras 2 and the early releases of Keras 3 do."""
        if iterations := vars(optimizer_class).get("iterations"):
            settable = iterations.setter(lambda optimizer, step: setattr(optimizer, "_iterations", step))
            self._set(optimizer_class, "iterations", settable)

    def _set(self, target: type | types.ModuleType, name: str, value: object) -> None:
        self._undo.callback(setattr, target, name, vars(target)[name])
        setattr(target, name, value)


def _as_method(replacement: Replacement, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    # AutoGraph is to pass over it, as it does over Keras's own code, and still to convert the user's `call`.
    return autograph_artifact(method)


def copy_keras_attributes(source: tf.Tensor, target: tf.Tensor) -> None:
    """Give `target` the mask, the logits and the history that Keras keeps on `source`."""
    for name in ("_keras_mask", "_keras_logits", "_keras_history"):
        if hasattr(source, name):
            setattr(target, name, getattr(source, name))

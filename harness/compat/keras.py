"""Keras 2 and Keras 3, side by side in one process."""

import contextlib
import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_PACKAGES = ("keras", "tf_keras")
# R2Score counts its samples in int32 under Keras 2, and in float32 under Keras 3.
METRIC_VARIABLES_OF_EITHER_DTYPE = ("num_samples",)


@functools.cache
def load_keras(major: int) -> ModuleType | None:
    """The installed Keras of that major version, whatever `tf.keras` means."""
    for name in _PACKAGES:
        if importlib.util.find_spec(name):
            module = importlib.import_module(name)
            if _major(module) == major:
                # Up to TF 2.12 the `keras` package shows its internals, and `tf.keras` is the public face.
                return importlib.import_module("tensorflow").keras if (name, major) == ("keras", 2) else module
    return None


def keras_major(value: Any) -> int | None:
    """The Keras that a class or an object's class derives from, or None if neither."""
    for base in (value if isinstance(value, type) else type(value)).__mro__:
        package = base.__module__.partition(".")[0]
        if package in _PACKAGES:
            return _major(importlib.import_module(package))
    return None


def keras_of(value: Any) -> Any:
    major = keras_major(value)
    return None if major is None else load_keras(major)


def is_metric(value: Any) -> bool:
    keras = keras_of(value)
    return keras is not None and isinstance(value, keras.metrics.Metric)


def is_metric_class(value: Any) -> bool:
    keras = keras_of(value)
    return keras is not None and isinstance(value, type) and issubclass(value, keras.metrics.Metric)


def _major(package: ModuleType) -> int:
    # tf-keras is numbered after TensorFlow.
    return 2 if package.__name__ == "tf_keras" else int(getattr(package, "__version__", "2").partition(".")[0])


def backend_variable(variable: Any) -> Any:
    """The `tf.Variable` behind a variable of either Keras."""
    return variable.value if keras_major(variable) == 3 else variable


def metric_config(metric: Any) -> dict[str, Any]:
    """Its config, with the arguments that Keras's own metrics leave out of theirs."""
    config = metric.get_config()
    if type(metric).__init__.__module__.partition(".")[0] not in _PACKAGES:
        return config
    # AUC omits `thresholds` when it was given none, and MeanTensor takes its `shape` from the data.
    known = {**getattr(metric, "_fn_kwargs", {}), "thresholds": None, "shape": None}
    parameters = inspect.signature(type(metric).__init__).parameters
    return {**{name: value for name, value in known.items() if name in parameters}, **config}


def make_result_traceable(metric: Any) -> None:
    """Before Keras 3.4, PrecisionAtRecall and its kin go through NumPy to pick a threshold."""
    if hasattr(metric, "_find_max_under_constraint") and (3, 0) <= version_of(metric) < (3, 4):
        ops = keras_of(metric).ops
        metric._find_max_under_constraint = lambda constrained, dependent, predicate: ops.max(
            ops.where(predicate(constrained, metric.value), dependent, 0.0)
        )


def version_of(value: Any) -> tuple[int, ...]:
    """The version of the Keras that `value` is from. All of Keras 2 counts as 2.0."""
    return tuple(map(int, keras_of(value).__version__.split(".")[:2])) if keras_major(value) == 3 else (2, 0)


def select_keras(major: int) -> None:
    """Make `tf.keras` and `import keras` mean that Keras. Call it before TensorFlow is imported."""
    has_keras_3 = int(importlib.metadata.version("keras").partition(".")[0]) >= 3
    if major == 3 and not has_keras_3:
        raise LookupError("has no Keras 3. Use TensorFlow 2.16 or later, or leave out --keras 3.")
    if major == 2 and has_keras_3 and not importlib.util.find_spec("tf_keras"):
        raise LookupError("has no tf-keras. Install the one numbered like its TensorFlow, or pass --keras 3.")
    if has_keras_3:
        os.environ.update(TF_USE_LEGACY_KERAS=str(int(major == 2)), KERAS_BACKEND="tensorflow")
    if has_keras_3 and major == 2:
        importlib.import_module("tf_keras")
        loaded = {name: module for name, module in sys.modules.items() if name.partition(".")[0] == "tf_keras"}
        sys.modules.update({name.removeprefix("tf_"): module for name, module in loaded.items()})


@contextlib.contextmanager
def names_of_a_new_graph() -> Iterator[None]:
    """Keras 2 numbers its layers from `dense` in each graph. Keras 3 counts on, so checkpoints would not match."""
    state: Any = sys.modules.get("keras.src.backend.common.global_state")
    with contextlib.ExitStack() as stack:
        for name in ("object_name_uids", "global_seed_generator") if state else ():
            stack.callback(state.set_global_attribute, name, state.get_global_attribute(name))
            state.set_global_attribute(name, None)
        yield

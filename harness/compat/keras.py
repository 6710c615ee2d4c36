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
from typing import TYPE_CHECKING, Any

from harness.compat.types import KerasMetric, KerasVariable

if TYPE_CHECKING:  # `select_keras` has to run before TensorFlow is imported.
    import tensorflow as tf

_PACKAGES = ("keras", "tf_keras")
# R2Score counts its samples in int32 under Keras 2, and in float32 under Keras 3.
METRIC_VARIABLES_OF_EITHER_DTYPE = ("num_samples",)


@functools.cache
def load_keras(major: int) -> ModuleType | None:
    """Return the installed Keras of that major version, whatever `tf.keras` means, or None if there is none."""
    for name in _PACKAGES:
        if not importlib.util.find_spec(name):
            continue
        package = importlib.import_module(name)
        if _major(package) != major:
            continue
        if name == "keras" and major == 2:
            # Up to TF 2.12 the `keras` package shows its internals, and `tf.keras` is the public API.
            return importlib.import_module("tensorflow").keras
        return package
    return None


def keras_major(value: object) -> int | None:
    """Return the major version of the Keras that a class or an object derives from, or None if it is from neither."""
    value_class = value if isinstance(value, type) else type(value)
    for base in value_class.__mro__:
        package = base.__module__.partition(".")[0]
        if package in _PACKAGES:
            return _major(importlib.import_module(package))
    return None


def keras_of(value: object) -> Any:
    """Return the Keras package that a class or an object derives from, or None if it is from neither."""
    major = keras_major(value)
    if major is None:
        return None
    return load_keras(major)


def is_metric(value: object) -> bool:
    """Return whether `value` is a metric of either Keras."""
    keras = keras_of(value)
    return keras is not None and isinstance(value, keras.metrics.Metric)


def is_metric_class(value: object) -> bool:
    """Return whether `value` is a metric class of either Keras."""
    keras = keras_of(value)
    return keras is not None and isinstance(value, type) and issubclass(value, keras.metrics.Metric)


def _major(package: ModuleType) -> int:
    if package.__name__ == "tf_keras":  # It is numbered after TensorFlow.
        return 2
    return int(getattr(package, "__version__", "2").partition(".")[0])


def keras_3_variable_class() -> type:
    """Return the class of Keras 3's variables. In its early releases, `keras.Variable` is only a subclass of it."""
    variable_class: type = importlib.import_module("keras.src.backend.tensorflow").Variable
    return variable_class


def backend_variable(variable: KerasVariable) -> "tf.Variable":
    """Return the `tf.Variable` behind a variable of either Keras."""
    if keras_major(variable) == 3:
        return variable.value
    return variable


def metric_config(metric: KerasMetric) -> dict[str, Any]:
    """Return the metric's config, with the arguments that Keras's own metrics leave out of theirs."""
    config = metric.get_config()
    if type(metric).__init__.__module__.partition(".")[0] not in _PACKAGES:
        return config
    # AUC omits `thresholds` when it was given none, and MeanTensor takes its `shape` from the data.
    unreported = {**getattr(metric, "_fn_kwargs", {}), "thresholds": None, "shape": None}
    parameters = inspect.signature(type(metric).__init__).parameters
    accepted = {name: value for name, value in unreported.items() if name in parameters}
    return {**accepted, **config}


def make_result_traceable(metric: KerasMetric) -> None:
    """Change `metric`, if need be, so that its `result()` can be traced.

    Before Keras 3.4, PrecisionAtRecall and its kin go through NumPy to pick a threshold.
    """
    if hasattr(metric, "_find_max_under_constraint") and (3, 0) <= version_of(metric) < (3, 4):
        ops = keras_of(metric).ops
        metric._find_max_under_constraint = lambda constrained, dependent, predicate: ops.max(
            ops.where(predicate(constrained, metric.value), dependent, 0.0)
        )


def version_of(value: object) -> tuple[int, ...]:
    """Return the version of the Keras that `value` is from. All of Keras 2 counts as 2.0."""
    if keras_major(value) != 3:
        return (2, 0)
    major, minor = keras_of(value).__version__.split(".")[:2]
    return (int(major), int(minor))


def select_keras(major: int) -> None:
    """Make `tf.keras` and `import keras` mean that Keras. Call it before TensorFlow is imported.

    Raises:
        LookupError: That Keras is not installed. The message continues a sentence that names the runtime.
    """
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
    """Have Keras 3 number its layers from the start, and go back to its old count afterwards.

    Keras 2 starts again from `dense` in each graph. Keras 3 counts on, so checkpoints would not match.
    """
    global_state = sys.modules.get("keras.src.backend.common.global_state")
    with contextlib.ExitStack() as stack:
        if global_state:
            for name in ("object_name_uids", "global_seed_generator"):
                stack.callback(global_state.set_global_attribute, name, global_state.get_global_attribute(name))
                global_state.set_global_attribute(name, None)
        yield

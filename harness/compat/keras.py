"""Keras 2 and Keras 3, side by side in one process."""

import importlib
import importlib.util
from types import ModuleType
from typing import Any

_PACKAGES = ("keras", "tf_keras")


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
    """The Keras that `value`'s class derives from, or None for an object of neither."""
    for base in type(value).__mro__:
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


def _major(package: ModuleType) -> int:
    # tf-keras is numbered after TensorFlow.
    return 2 if package.__name__ == "tf_keras" else int(getattr(package, "__version__", "2").partition(".")[0])

"""Where `tf.estimator` used to hang. TensorFlow has several module objects for each of its namespaces."""

import importlib
import sys
from types import ModuleType

import tensorflow as tf

_NAMESPACES = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")


def publish(module: ModuleType, name: str) -> None:
    """Make `import name` give `module`, and `import name.part` each of its public submodules."""
    sys.modules[name] = module
    for part in getattr(module, "__all__", ()):
        if isinstance(getattr(module, part), ModuleType):
            publish(getattr(module, part), f"{name}.{part}")


def publish_keras_estimator(module: ModuleType) -> None:
    """Make `tf.keras.estimator` mean `module`, in each of TensorFlow's namespaces."""
    for name in _NAMESPACES:
        keras = importlib.import_module(name).keras
        keras.layers  # noqa: B018  It is loaded at its first use, which would drop what was set before.
        keras.estimator = module
        publish(module, f"{name}.keras.estimator")
    tf.compat.v1.keras.estimator = tf.compat.v2.keras.estimator = module


def publish_estimator(estimator: ModuleType) -> None:
    """Make `tf.estimator` mean `estimator`, in each of TensorFlow's namespaces and in `tensorflow_estimator`."""
    package = ModuleType("tensorflow_estimator")
    for owner in (package, tf.compat.v1, tf.compat.v2, *map(importlib.import_module, _NAMESPACES)):
        owner.estimator = estimator  # type: ignore[union-attr]
    # Up to 2.15 the real package may be loaded, and Keras 2 refers to its insides.
    sys.modules.setdefault(package.__name__, package).estimator = estimator  # type: ignore[attr-defined]
    for name in (*_NAMESPACES, package.__name__):
        publish(estimator, f"{name}.estimator")

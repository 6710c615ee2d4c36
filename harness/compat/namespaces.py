"""Where `tf.estimator` used to hang. TensorFlow has several module objects for each of its namespaces."""

import functools
import importlib
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TypeVar

_Api = TypeVar("_Api")
_IMPORTED_AS = ("tensorflow.compat.v1", "tensorflow.compat.v2", "tensorflow")


def publish(module: ModuleType, name: str) -> None:
    """Make `import name` give `module`, and `import name.part` each of its public submodules."""
    sys.modules[name] = module
    for part in getattr(module, "__all__", ()):
        if isinstance(getattr(module, part), ModuleType):
            publish(getattr(module, part), f"{name}.{part}")


def publish_estimator(v1: ModuleType, v2: ModuleType) -> None:
    """Make `estimator` mean `v1` in each `compat.v1` namespace of TensorFlow's, and `v2` in the others."""
    for name, namespace, api in _namespaces(v1, v2):
        namespace.estimator = api  # type: ignore[attr-defined]
        publish(api, f"{name}.estimator")


def publish_keras_estimator(v1: ModuleType, v2: ModuleType) -> None:
    """Do the same for `keras.estimator`. Where both namespaces have one Keras module, as with Keras 3, it gets `v2`."""
    for name, namespace, api in sorted(_namespaces(v1, v2), key=lambda entry: entry[2] is v2):
        keras = namespace.keras
        keras.layers  # noqa: B018  It is loaded at its first use, which would drop what was set before.
        for keras_module in (keras, namespace.keras):
            keras_module.estimator = api
        publish(api, f"{name}.keras.estimator")


def publish_members(path: str, v1: Mapping[str, object], v2: Mapping[str, object]) -> None:
    """Add members to a module of TensorFlow's, such as `data.experimental`, in each of its v1 and v2 namespaces."""
    for name, namespace, members in _namespaces(v1, v2):
        attribute = functools.reduce(getattr, path.split("."), namespace)
        # Left alone, `import` would run the module's file again under this name, and give a copy without the members.
        imported = sys.modules.setdefault(f"{name}.{path}", attribute)
        for member_name, member in members.items():
            setattr(attribute, member_name, member)
            setattr(imported, member_name, member)


def _namespaces(v1: _Api, v2: _Api) -> Iterator[tuple[str, ModuleType, _Api]]:
    """Yield the name and the module of each namespace, down to `tf.compat.v2.compat.v1`, with its API."""
    for name in _IMPORTED_AS:
        module = importlib.import_module(name)
        reached = {name: module}
        for _ in range(2):
            for path, parent in list(reached.items()):
                for version in ("v1", "v2"):
                    if hasattr(parent.compat, version):
                        reached[f"{path}.compat.{version}"] = getattr(parent.compat, version)
        for path, namespace in reached.items():
            yield path, namespace, v1 if path.endswith("v1") else v2

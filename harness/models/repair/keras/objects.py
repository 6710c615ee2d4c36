"""Making one of Keras 3's objects from the class and the config that Keras 2 gave it."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import tensorflow as tf

from harness.findings import Finding, FindingKind

keras = tf.keras

ARGUMENT_DROPPED = FindingKind(
    "argument_dropped",
    "Keras 3 has no `{argument}` for {op}, so `{node}` has lost it. The answers do not depend on it, but training may.",
    is_warning=True,
)

# Keras 2 wrote these into every config of some class, or they only told a shape or chose a kernel.
_OF_NO_EFFECT = {
    *("batch_input_shape", "input_length", "query_shape", "key_shape", "value_shape", "vocabulary_size"),
    *("kernel_initializer", "kernel_regularizer", "kernel_constraint", "has_input_vocabulary"),
    *("implementation", "fused", "jit_compile", "is_legacy_optimizer", "dynamic", "dtype", "trainable"),
    *("ema_momentum", "groups", "encoding", "epsilon"),
}
_NAMESPACES = {"initializer": "initializers", "regularizer": "regularizers", "constraint": "constraints"}


@dataclass
class Maker:
    """Makes objects. `custom` has the user's classes and functions by name, and `used` those that were taken."""

    custom: Mapping[str, Any]
    used: set[str] = field(default_factory=set)
    changes: list[Finding] = field(default_factory=list)

    def note(self, change: Finding) -> None:
        """Keep a finding, once."""
        if change not in self.changes:
            self.changes.append(change)

    def users(self, name: str) -> Any:
        """Return the user's class or function of that name, or None."""
        name = name.rpartition(">")[2]
        registered = {key.rpartition(">")[2]: value for key, value in keras.utils.get_custom_objects().items()}
        found = {**registered, **self.custom}.get(name)
        if found is not None:
            self.used.add(name)
        return found

    def make(self, namespace: ModuleType, class_name: str, config: Mapping[str, Any], owner: str) -> Any:
        """Return an object of one of Keras's classes, or else of the user's. `owner` is the layer that it is for."""
        arguments = {key: self._argument(key, value, owner) for key, value in config.items()}
        own_class = getattr(namespace, class_name.rpartition(">")[2], None)
        if own_class is None:
            return self.make_users(class_name, config)
        accepted = _arguments_of(own_class)
        for key in sorted(arguments.keys() - accepted):
            value = arguments.pop(key)
            if value and key not in _OF_NO_EFFECT:
                self.note(ARGUMENT_DROPPED.at(node=owner, op=class_name, argument=key))
        return own_class(**arguments)

    def make_users(self, class_name: str, config: Mapping[str, Any]) -> Any:
        """Return an object of one of the user's classes, or raise LookupError."""
        users_class = self.users(class_name)
        if users_class is None:
            raise LookupError("there is no such class, in Keras 3 or in a module given with --import")
        config = {key: value for key, value in config.items() if key != "batch_input_shape"}
        if "dtype" in config:
            config["dtype"] = self._argument("dtype", config["dtype"], owner="")
        return users_class.from_config(config)

    def function(self, namespace: ModuleType, name: str) -> Any:
        """Return the name itself if Keras knows it, and else the user's function."""
        try:
            namespace.get(name)
        except ValueError:
            if (users := self.users(name)) is None:
                raise LookupError(f"`{name}` is neither in Keras 3 nor in a module given with --import") from None
            return users
        return name

    def _argument(self, key: str, value: Any, owner: str) -> Any:
        kind = key.rpartition("_")[2]
        match value:
            case {"class_name": "Policy", "config": {"name": policy}}:
                return policy
            case {"class_name": "function", "config": str(name)} | str(name) if kind == "activation":
                return self.function(keras.activations, name.removesuffix("_v2"))  # As in `softmax_v2`, of `tf.nn`.
            case {"class_name": class_name, "config": dict(config)} if kind == "activation":
                return self.make(keras.layers, class_name, renamed_arguments(class_name, config), owner)
            case {"class_name": class_name, "config": dict(config)} if kind in _NAMESPACES:
                return self.make(getattr(keras, _NAMESPACES[kind]), class_name, config, owner)
            case {"class_name": "__numpy__" | "__tensor__" | "__tuple__", "config": {"value": items}}:
                return items
        return value


def renamed_arguments(class_name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a layer's config under Keras 3's names for its arguments."""
    names = {"LeakyReLU": {"alpha": "negative_slope"}, "ThresholdedReLU": {"theta": "threshold"}}.get(class_name, {})
    return {names.get(key, key): value for key, value in config.items()}


def _arguments_of(own_class: type) -> set[str]:
    """Return the arguments that a class takes by name. It hands on the rest only to the root of its family."""
    named = set(inspect.signature(own_class).parameters)
    if issubclass(own_class, keras.layers.Layer):
        named |= {"name", "dtype"}
        if "activation" in named:
            named.add("activity_regularizer")
        if issubclass(own_class, keras.layers.RNN):
            named.add("zero_output_for_mask")
    elif issubclass(own_class, keras.optimizers.Optimizer):
        named |= set(inspect.signature(keras.optimizers.SGD).parameters) - {"momentum", "nesterov"}
    return named

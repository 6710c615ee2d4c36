"""The layers in the config of a Keras model, and which feeds which. Each release since Keras 2.0 writes it its way."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Config: TypeAlias = dict[str, Any]
"""A JSON object from a Keras file."""

_ARGUMENTS_THAT_HOLD_LAYERS = ("layer", "backward_layer", "cell", "cells")


@dataclass(eq=False)
class StoredLayer:
    """A layer or a model, as a file holds it.

    Attributes:
        class_name: Its class.
        config: Its arguments.
        module: That of its class, if the file says.
        calls: Its `inbound_nodes`, which hold the arguments of each call in a functional model.
        parent: The model or the wrapper that holds it.
        children: The layers of a model, or what a wrapper wraps.
        sources: The layers whose outputs it takes. Those of a model are its own last layers.
    """

    class_name: str
    config: Config
    module: str = ""
    calls: list[Any] = field(default_factory=list)
    parent: "StoredLayer | None" = None
    children: list["StoredLayer"] = field(default_factory=list)
    sources: list["StoredLayer"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.config.get("name", self.class_name))

    @property
    def is_model(self) -> bool:
        """Whether it is a functional or a Sequential model."""
        return isinstance(self.config.get("layers"), list)

    @property
    def is_functional(self) -> bool:
        return self.is_model and "output_layers" in self.config

    @property
    def is_wrapped(self) -> bool:
        """Whether another layer calls it, as Bidirectional or RNN does."""
        return self.parent is not None and not self.parent.is_model

    def walk(self) -> Iterator["StoredLayer"]:
        """Yield it and all that it holds, at any depth."""
        yield self
        for child in self.children:
            yield from child.walk()


def parse_model(stored: Config) -> StoredLayer:
    """Return the model in a file's config. A config of another form raises a LookupError or a TypeError."""
    model = _parse(stored, parent=None)
    _connect(model, sources=[])
    return model


def references_in(value: object) -> Iterator[tuple[str, int, int]]:
    """Yield each tensor in a call's arguments as (layer, call, output), in the order of `tf.nest.flatten`."""
    match value:
        case [str(layer), int(call), int(output), *rest]:
            yield layer, call, output
            yield from references_in(rest)  # Keras 2 keeps a call's keyword arguments there.
        case list():
            for item in value:
                yield from references_in(item)
        case dict():
            for key in sorted(value):
                yield from references_in(value[key])


def objects_in(value: object) -> Iterator[Config]:
    """Yield each serialized object in a config, at any depth."""
    if isinstance(value, dict):
        if "class_name" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def untupled(value: Any) -> Any:
    """Return the items of a tuple, which Keras wraps to tell it from a list. Any other value stays as it is."""
    match value:
        case {"class_name": "__tuple__", "items": items} | {"class_name": "__tuple__", "config": {"value": items}}:
            return items
        case {"class_name": "__tuple__", "config": items} | {"class_name": "TensorShape", "items": items}:
            return items
    return value


def _parse(stored: Config, parent: StoredLayer | None) -> StoredLayer:
    config = stored["config"]
    if isinstance(config, list):  # A Sequential up to Keras 2.2.2.
        config = {"layers": config}
    layer = StoredLayer(str(stored["class_name"]), {**config}, str(stored.get("module") or ""), parent=parent)
    if "name" in stored:  # What calls know it by. An op layer of TF 2.3 has a shorter one in its config.
        layer.config["name"] = stored["name"]
    layer.calls = list(stored.get("inbound_nodes", []))
    if layer.is_model:
        held = config["layers"]
    else:
        values = [untupled(config.get(argument)) for argument in _ARGUMENTS_THAT_HOLD_LAYERS]
        held = [each for value in values for each in (value if isinstance(value, list) else [value])]
    layer.children = [_parse(each, layer) for each in held if isinstance(each, dict) and "class_name" in each]
    return layer


def _connect(layer: StoredLayer, sources: list[StoredLayer]) -> None:
    """Fill in the sources of a layer that takes the outputs of `sources`, and those of all that it holds."""
    layer.sources = sources
    if layer.is_functional:
        by_name = {child.name: child for child in layer.children}
        for child in layer.children:
            _connect(child, sources if child.class_name == "InputLayer" else _named_in(child.calls, by_name))
        layer.sources = _named_in(layer.config["output_layers"], by_name)
    elif layer.is_model:
        for child in layer.children:
            _connect(child, layer.sources)
            layer.sources = [child]
    else:
        for child in layer.children:
            _connect(child, sources)


def _named_in(arguments: object, by_name: Mapping[str, StoredLayer]) -> list[StoredLayer]:
    return [by_name[name] for name, _, _ in references_in(arguments) if name in by_name]

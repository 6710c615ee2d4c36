"""The names of a model's variables in checkpoints. Keras 2's are upstream's, so that its folders can be resumed."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from harness.compat.keras import backend_variable
from harness.compat.keras_models import has_object_paths, optimizer_variables

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
_Named = Iterator[tuple[Any, str]]


def checkpoint_names(model: Any, checkpoint_format: str) -> dict[int, str]:
    """By the id of each variable of the model and of its optimizer."""
    if checkpoint_format == "saver":
        named = _as_keras_does(model)
    else:
        named = _by_object_path(model) if has_object_paths(model) else _by_layer(model)
    names: dict[int, str] = {}
    for variable, name in named:
        names.setdefault(id(backend_variable(variable)), re.sub(r"^_|[^\w./-]", "-", name).lstrip("-"))
    return names


def _as_keras_does(model: Any) -> _Named:
    for variable in model.variables:
        yield variable, getattr(variable, "path", variable.name).removesuffix(":0")
    scope = model.optimizer.get_config()["name"]
    for variable in optimizer_variables(model.optimizer):
        yield variable, f"training/{scope}/{variable.name.removesuffix(':0').removeprefix(f'{scope}/')}"


def _by_layer(model: Any) -> _Named:
    """Keras's own names count the layers made before in the process, so they change from run to run."""
    for index, layer in enumerate(layer for layer in model.layers if layer.weights):
        yield from ((variable, f"layer_with_weights-{index}/{_plain(variable)}") for variable in layer.weights)
    yield from ((variable, f"model/{_plain(variable)}") for variable in model.variables)
    yield from ((variable, f"optimizer/{index}") for index, variable in enumerate(optimizer_variables(model.optimizer)))


def _plain(variable: Any) -> str:
    return re.sub(r"^variable_\d+$", "variable", variable.name)


def _by_object_path(model: Any) -> _Named:
    waiting, seen = deque([("", model)]), {id(model)}
    while waiting:
        path, node = waiting.popleft()
        if isinstance(node, tf.Variable):
            yield node, path[1:] + _VALUE
            yield from _slots(model.optimizer, node, path[1:])
        for name, child in tf.train.TrackableView.children(node).items():
            if id(child) not in seen:
                seen.add(id(child))
                waiting.append((f"{path}/{name.replace('.', '..').replace('/', '.S')}", child))


def _slots(optimizer: Any, variable: tf.Variable, path: str) -> _Named:
    for name in optimizer.get_slot_names() if hasattr(optimizer, "get_slot_names") else ():
        try:
            yield optimizer.get_slot(variable, name), f"{path}/.OPTIMIZER_SLOT/optimizer/{name}{_VALUE}"
        except KeyError:  # It is not trained.
            return

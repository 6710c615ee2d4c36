"""The names of a model's variables in checkpoints. Keras 2's are upstream's, so that its folders can be resumed."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, TypeAlias, get_args

import tensorflow as tf

from harness.compat.keras import backend_variable
from harness.compat.keras_models import has_object_paths, optimizer_variables
from harness.compat.types import KerasModel, Optimizer

CheckpointFormat: TypeAlias = Literal["checkpoint", "saver"]

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_NamedVariables: TypeAlias = Iterator[tuple[tf.Variable, str]]


def checkpoint_names(model: KerasModel, checkpoint_format: CheckpointFormat) -> dict[int, str]:
    """Return the name of each variable of the model and of its optimizer, by the variable's id."""
    if checkpoint_format == "saver":
        named_variables = _named_by_keras(model)
    elif has_object_paths(model):
        named_variables = _named_by_object_path(model)
    else:
        named_variables = _named_by_layer(model)
    names: dict[int, str] = {}
    for variable, name in named_variables:
        valid_op_name = re.sub(r"^_|[^\w./-]", "-", name).lstrip("-")
        names.setdefault(id(backend_variable(variable)), valid_op_name)
    return names


def format_in(checkpoint: str | None, model: KerasModel, requested: CheckpointFormat) -> CheckpointFormat:
    """Return the format in which a checkpoint names the model's variables, or else the one that was requested."""
    if checkpoint:
        saved_names = {name for name, _ in tf.train.list_variables(checkpoint)}
        for candidate in (requested, *get_args(CheckpointFormat)):
            if saved_names.intersection(checkpoint_names(model, candidate).values()):
                return candidate
    return requested


def _named_by_keras(model: KerasModel) -> _NamedVariables:
    for variable in model.variables:
        yield variable, getattr(variable, "path", variable.name).removesuffix(":0")
    scope = model.optimizer.get_config()["name"]
    for variable in optimizer_variables(model.optimizer):
        name = variable.name.removesuffix(":0").removeprefix(f"{scope}/")
        yield variable, f"training/{scope}/{name}"


def _named_by_layer(model: KerasModel) -> _NamedVariables:
    """Name by position, as Keras's own names count the layers made before in the process, and so change."""
    layers_with_weights = [layer for layer in model.layers if layer.weights]
    for index, layer in enumerate(layers_with_weights):
        for variable in layer.weights:
            yield variable, f"layer_with_weights-{index}/{_name_without_counter(variable)}"
    for variable in model.variables:
        yield variable, f"model/{_name_without_counter(variable)}"
    for index, variable in enumerate(optimizer_variables(model.optimizer)):
        yield variable, f"optimizer/{index}"


def _name_without_counter(variable: tf.Variable) -> str:
    return re.sub(r"^variable_\d+$", "variable", variable.name)


def _named_by_object_path(model: KerasModel) -> _NamedVariables:
    """Name as `tf.train.Checkpoint` does, by the shortest path of attributes from the model."""
    pending = deque([("", model)])
    seen_ids = {id(model)}
    while pending:
        prefix, node = pending.popleft()
        if isinstance(node, tf.Variable):
            path = prefix.removesuffix("/")
            yield node, path + _VALUE_SUFFIX
            yield from _named_slots(model.optimizer, node, path)
        for name, child in tf.train.TrackableView.children(node).items():
            if id(child) not in seen_ids:
                seen_ids.add(id(child))
                escaped_name = name.replace(".", "..").replace("/", ".S")
                pending.append((f"{prefix}{escaped_name}/", child))


def _named_slots(optimizer: Optimizer, variable: tf.Variable, path: str) -> _NamedVariables:
    if not hasattr(optimizer, "get_slot_names"):  # Only the legacy optimizers have slots.
        return
    for name in optimizer.get_slot_names():
        try:
            slot = optimizer.get_slot(variable, name)
        except KeyError:  # The variable is not trained.
            return
        yield slot, f"{path}/.OPTIMIZER_SLOT/optimizer/{name}{_VALUE_SUFFIX}"

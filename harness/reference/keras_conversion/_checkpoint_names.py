"""The names of a model's variables in checkpoints: the one that is written, and the others that are read.

Keras 2's are upstream's. Each function that names variables gives them in order, as a repeated name gets a number.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, TypeAlias, get_args

import tensorflow as tf

from harness.compat import keras_models, optimizers
from harness.compat.keras import backend_variable
from harness.compat.types import KerasModel, Optimizer
from harness.reference._checkpoint_graph import VALUE_SUFFIX, slot_path
from harness.reference.keras_conversion._object_graph import ObjectGraph

CheckpointFormat: TypeAlias = Literal["checkpoint", "saver"]
UPSTREAM_STEP_NAME = f"estimator_global_step{VALUE_SUFFIX}"
STEP_NAMES = ("global_step", UPSTREAM_STEP_NAME)

Names: TypeAlias = dict[int, list[str]]
"""The names of each variable, by the id of its handle."""
_NamedVariables: TypeAlias = Iterator[tuple[tf.Variable, str]]


def checkpoint_names(model: KerasModel, checkpoint_format: CheckpointFormat) -> Names:
    """Return the names that each variable of the model and of its optimizer may have. The first is the one to write."""
    names = _names_in_format(model, checkpoint_format)
    for other_format in set(get_args(CheckpointFormat)) - {checkpoint_format}:
        for key, other_names in _names_in_format(model, other_format).items():
            if key in names:
                names[key].extend(other_names)
    for optimizer in keras_models.optimizers_of(model):  # Upstream has no count of iterations but the global step.
        names.get(id(keras_models.iteration_count(optimizer).handle), []).extend(STEP_NAMES)
    return names


def format_in(stored_names: Collection[str], model: KerasModel, requested: CheckpointFormat) -> CheckpointFormat:
    """Return the format of a checkpoint that has these names, or the requested one if they do not tell."""
    if not stored_names:
        return requested
    if any(name.endswith(VALUE_SUFFIX) or name.startswith("layer_with_weights-") for name in stored_names):
        return "checkpoint"
    for candidate in (requested, *get_args(CheckpointFormat)):
        if any(name in stored_names for names in _names_in_format(model, candidate).values() for name in names):
            return candidate
    return requested


def has_legacy_optimizer(stored_names: Collection[str], model: KerasModel) -> bool:
    """Return whether a checkpoint with these names is from a legacy optimizer, which alone saves a `decay`."""
    scopes = [optimizers.scope_name(optimizer) for optimizer in keras_models.optimizers_of(model)]
    markers = [f"optimizer/decay{VALUE_SUFFIX}"]
    for scope in scopes:
        markers.extend([f"training/{scope}/decay", f"{scope}/decay"])
    return any(marker in stored_names for marker in markers)


def _names_in_format(model: KerasModel, checkpoint_format: CheckpointFormat) -> Names:
    names: Names = defaultdict(list)
    if checkpoint_format == "saver":
        for key, name in _distinct(_named_by_keras(model)).items():
            if not keras_models.has_object_paths(model):  # Keras 3 numbers the optimizers of a process.
                names[key].append(re.sub(r"^(training/\w+?)_\d+/", r"\1/", name))
            names[key].append(name)
        for variable, name in _named_by_loss_scaling(model):
            names[id(variable.handle)].append(name)
    elif keras_models.has_object_paths(model):
        for variable, path in ObjectGraph(model).variables():
            names[id(variable.handle)].append(path + VALUE_SUFFIX)
    else:
        for key, name in _distinct(_named_by_layer(model)).items():
            names[key].extend([name + VALUE_SUFFIX, name])  # Version 0.1.0 wrote the second.
    for variable, name in list(_named_as_legacy_state(model, checkpoint_format, names)):
        names[id(variable.handle)].append(name)
    return dict(names)


def valid_op_name(name: str) -> str:
    """Return the name without what a graph does not allow."""
    return re.sub(r"^_|[^\w./-]", "-", name).lstrip("-")


def _distinct(named_variables: Iterable[tuple[tf.Variable, str]]) -> dict[int, str]:
    """Return the first name of each variable by its handle's id, numbered as a graph numbers repeated names."""
    graph = tf.Graph()
    names = {}
    for variable, name in named_variables:
        if id(variable.handle) not in names:
            names[id(variable.handle)] = graph.unique_name(valid_op_name(name))
    return names


def _named_by_keras(model: KerasModel) -> _NamedVariables:
    for variable in keras_models.variables_so_far(model):
        yield backend_variable(variable), keras_models.variable_name(variable)
    for optimizer in keras_models.optimizers_of(model):
        if v1_optimizer := optimizers.v1_optimizer_in(optimizer):
            yield from _named_by_v1_optimizer(model, v1_optimizer)
        scope = optimizers.scope_name(optimizer)
        for variable in keras_models.optimizer_variables(optimizer):
            yield variable, f"training/{scope}/{_name_in_scope(variable, scope)}"
    if keras_models.has_object_paths(model):  # What an optimizer does not list, such as Nadam's running product.
        for variable, path in ObjectGraph(model).variables():
            if path.startswith("optimizer/"):
                yield variable, f"training/{path}"


def _named_by_v1_optimizer(model: KerasModel, optimizer: Optimizer) -> _NamedVariables:
    for variable in keras_models.variables_so_far(model):
        for slot in optimizers.slots_for(optimizer, variable).values():
            yield slot, f"{keras_models.variable_name(variable)}/{_last_name(slot)}"
    for variable in optimizers.v1_variables(optimizer):
        yield variable, f"training/{_last_name(variable)}"


def _named_by_loss_scaling(model: KerasModel) -> _NamedVariables:
    """Name as upstream's "saver" format does an optimizer that scales the loss: with no `training/` in front."""
    for optimizer in keras_models.optimizers_of(model):
        if hasattr(optimizer, "inner_optimizer") and optimizers.is_legacy(optimizer):
            scope = optimizers.scope_name(optimizer)
            for variable in keras_models.optimizer_variables(optimizer.inner_optimizer):
                # Its variables are made in the branch that is taken if the gradients are finite.
                name = re.sub(rf"^cond(_\d+)?/{re.escape(scope)}/", "", _name_in_scope(variable, scope))
                yield variable, f"{scope}/{name}"
            for variable, path in ObjectGraph(optimizer).variables():
                if path.startswith("loss_scale/"):
                    yield variable, _last_name(variable)


def _named_by_layer(model: KerasModel) -> _NamedVariables:
    """Name by position, as Keras's own names count the layers made before in the process, and so change."""
    scopes: dict[int, str] = {}
    for index, layer in enumerate(layer for layer in model.layers if layer.weights):
        for variable in layer.weights:
            scopes.setdefault(id(variable), f"layer_with_weights-{index}")
    for variable in keras_models.variables_so_far(model):
        name = re.sub(r"^variable_\d+$", "variable", variable.name)
        yield backend_variable(variable), f"{scopes.get(id(variable), 'model')}/{name}"
    for index, variable in enumerate(keras_models.optimizer_variables(model.optimizer)):
        yield variable, f"optimizer/{index}"


def _named_as_legacy_state(model: KerasModel, checkpoint_format: CheckpointFormat, names: Names) -> _NamedVariables:
    """Name the state of an optimizer of Keras 3 as upstream names that of its legacy counterpart."""
    scope = f"training/{type(model.optimizer).__name__}"
    for variable, name, original in optimizers.legacy_state(model.optimizer):
        if original is None and checkpoint_format == "saver":
            yield variable, f"{scope}/{name}"
        elif original is None:
            yield variable, f"optimizer/{name}{VALUE_SUFFIX}"
        elif id(original.handle) in names:
            original_name = names[id(original.handle)][0].removesuffix(VALUE_SUFFIX)
            if checkpoint_format == "saver":
                yield variable, f"{scope}/{original_name}/{name}"
            else:
                yield variable, slot_path(original_name, "optimizer", name) + VALUE_SUFFIX


def _name_in_scope(variable: tf.Variable, scope: str) -> str:
    return variable.name.removesuffix(":0").removeprefix(f"{scope}/")


def _last_name(variable: tf.Variable) -> str:
    return variable.name.removesuffix(":0").rpartition("/")[2]

"""Making the blueprint of a model. This runs under Keras 2."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat import keras_graphs
from harness.compat.keras_graphs import LayerCall
from harness.compat.types import AnyTensor, KerasModel, KerasVariable, Nest
from harness.findings import Finding, FindingKind
from harness.models.loaders.errors import describe_error
from harness.models.repair.keras.blueprint import COMPILE_LOST, Blueprint, Call, Graph, Layer, Tensor, Training, Weight
from harness.models.worker.arrays import PackedArray

ADDED_LOSS_LOST = FindingKind(
    "added_loss_lost",
    "What `add_loss` or `add_metric` gave the model `{node}` did not carry over. The answers do not depend on it.",
    "Before you train it, add that in a layer's `call`.",
    is_warning=True,
)

_PARTS = {
    "Bidirectional": ("forward_layer", "backward_layer"),
    "RNN": ("cell",),
    "SpectralNormalization": ("layer",),
    "StackedRNNCells": ("cells",),
    "TimeDistributed": ("layer",),
}
_LOOKUPS = ("IntegerLookup", "StringLookup", "TextVectorization")


def describe(model: KerasModel) -> Blueprint:
    """Return a model's blueprint, or raise LoaderError for the first layer that cannot be described."""
    describer = _Describer()
    training = None
    if model.optimizer is not None:
        try:
            training = describer.training(model)
        except Exception as error:
            describer.warnings.append(COMPILE_LOST.at(reason=describe_error(error)))
    top = describer.layer(model)
    if top.graph is None:
        raise top.refusal("it is a subclassed model, whose code only you can port")
    return Blueprint(top, training, describer.warnings)


class _Describer:
    def __init__(self) -> None:
        self.warnings: list[Finding] = []
        self._layers: dict[int, Layer] = {}
        self._slots: dict[int, dict[str, KerasVariable]] = {}
        self._kept_alive: list[object] = []  # Objects are known by their `id`, which a new one could take over.

    def training(self, model: KerasModel) -> Training:
        """Return what the model was compiled with. Call it first, so that each weight gets its slots."""
        arguments = _serialized(keras_graphs.compile_arguments(model))
        optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
        steps = int(optimizer.iterations)
        has_slots = steps > 0 and optimizer is model.optimizer and keras_graphs.has_known_slots(optimizer)
        if has_slots:
            variables = model.trainable_variables
            self._slots = dict(zip(map(id, variables), keras_graphs.slots_by_place(optimizer, variables), strict=True))
        return Training(arguments, steps, has_slots)

    def layer(self, layer: Any) -> Layer:
        if id(layer) not in self._layers:
            described = Layer(layer.name, type(layer).__name__, is_trainable=layer.trainable)
            try:
                self._fill_in(described, layer)
            except (NotImplementedError, TypeError) as error:
                raise described.refusal(describe_error(error)) from None
            self._layers[id(layer)] = described
            self._kept_alive.append(layer)
        return self._layers[id(layer)]

    def _fill_in(self, described: Layer, layer: Any) -> None:
        if keras_graphs.is_a_graph(layer):
            described.graph = self._graph(layer)
            return
        described.is_custom = type(layer).__module__.partition(".")[0] not in ("keras", "tf_keras")
        described.takes_mask = "mask" in inspect.signature(type(layer).call).parameters
        described.passes_mask = bool(layer.supports_masking)
        if described.class_name in ("TFOpLambda", "SlicingOpLambda"):
            described.function, described.takes_mask, described.passes_mask = layer.symbol, False, False
            return
        described.config = self._plain(layer.get_config())
        for attribute in () if described.is_custom else _PARTS.get(described.class_name, ()):
            described.parts[attribute] = tf.nest.map_structure(self.layer, _listed(getattr(layer, attribute)))
        if described.class_name == "TensorFlowOpLayer":
            described.function = layer.node_def.op
        elif described.class_name in _LOOKUPS:
            described.config |= self._plain(_vocabulary_of(layer))
        elif described.class_name == "Discretization":
            described.config |= {"bin_boundaries": self._plain(layer.bin_boundaries), "num_bins": None}
        else:
            described.weights = [self._weight(variable) for variable in _own_weights(layer, described)]

    def _weight(self, variable: KerasVariable) -> Weight:
        slots = {name: PackedArray.of(slot.numpy()) for name, slot in self._slots.get(id(variable), {}).items()}
        name = variable.name.rpartition("/")[2].partition(":")[0]
        return Weight(name, PackedArray.of(tf.keras.backend.get_value(variable)), slots)

    def _graph(self, model: KerasModel) -> Graph:
        self._kept_alive.append(model)
        needed = {id(tensor) for tensor in model.outputs}
        calls = []
        for call in reversed(list(keras_graphs.calls_in(model))):
            if not needed.isdisjoint(map(id, tf.nest.flatten(call.outputs))):
                needed.update(map(id, tf.nest.flatten([call.args, call.kwargs])))
                calls.append(call)
            elif type(call.layer).__name__ in ("AddLoss", "AddMetric"):
                self.warnings.append(ADDED_LOSS_LOST.at(node=model.name))
        inputs = tf.nest.map_structure(lambda tensor: _tensor(tensor, keras_graphs.maker_of(tensor).name), model.input)
        return Graph(inputs, [self._call(call) for call in reversed(calls)], self._plain(model.output))

    def _call(self, call: LayerCall) -> Call:
        layer = self._lambda(call) if isinstance(call.layer, tf.keras.layers.Lambda) else self.layer(call.layer)
        try:
            return Call(layer, self._plain(call.args), self._plain(call.kwargs), self._plain(call.outputs))
        except TypeError as error:
            raise layer.refusal(str(error)) from None

    def _lambda(self, call: LayerCall) -> Layer:
        """On symbolic tensors, a function of TensorFlow's ops comes to op layers, which need no Python code."""
        described = Layer(call.layer.name, "Lambda")
        if call.layer.mask is not None:
            raise described.refusal("it works out a mask in Python")
        inputs = tf.nest.map_structure(lambda tensor: tf.keras.Input(type_spec=tensor.type_spec), call.args[0])
        try:
            model = tf.keras.Model(inputs, call.layer.function(inputs, **call.layer.arguments))
        except Exception as error:
            raise described.refusal(
                f"its function is more than ops on tensors ({describe_error(error)[:200]})"
            ) from None
        described.graph = self._graph(model)
        return described

    def _plain(self, value: object) -> Any:
        if type(value).__name__.endswith("KerasTensor"):
            return _tensor(value)
        if isinstance(value, Mapping):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._plain(item) for item in value]
            return tuple(items) if isinstance(value, tuple) else items
        if isinstance(value, slice):
            return slice(*self._plain([value.start, value.stop, value.step]))
        return _plain_leaf(value)


def _plain_leaf(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tf.Tensor | tf.Variable):
        return np.asarray(value.numpy()).tolist()
    if isinstance(value, tf.TensorShape):
        return value.as_list()
    if isinstance(value, tf.DType | np.dtype):
        return value.name
    if value is None or value is Ellipsis or isinstance(value, bool | int | float | str | bytes):
        return value
    raise TypeError(f"one of its arguments is a {type(value).__name__}, which a file of Keras 3 cannot hold")


def _tensor(tensor: AnyTensor, name: str = "") -> Tensor:
    return Tensor(
        id(tensor),
        tensor.dtype.name,
        None if tensor.shape.rank is None else tuple(tensor.shape),
        has_mask=keras_graphs.attached_mask(tensor) is not None,
        is_sparse=isinstance(tensor.type_spec, tf.SparseTensorSpec),
        is_ragged=isinstance(tensor.type_spec, tf.RaggedTensorSpec),
        name=name,
    )


def _serialized(value: Nest) -> Any:
    """Return the arguments of `compile`, with a function as its name and an object as its class and its config."""
    if isinstance(value, Mapping):
        return {key: _serialized(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_serialized(item) for item in value]
    if hasattr(value, "get_config"):
        return {"class_name": type(value).__name__, "config": _serialized(value.get_config())}
    return value.__name__ if callable(value) else _plain_leaf(value)


def _listed(held: Any) -> Any:
    return list(held) if isinstance(held, list | tuple) else held


def _own_weights(layer: Any, described: Layer) -> list[KerasVariable]:
    parts = tf.nest.flatten([_listed(getattr(layer, attribute)) for attribute in described.parts])
    of_parts = {id(variable) for part in parts for variable in part.weights}
    return [variable for variable in layer.weights if id(variable) not in of_parts]


def _vocabulary_of(layer: Any) -> dict[str, object]:
    """Return a lookup layer's state, adapted or given, as the arguments of its constructor."""
    config = layer.get_config()
    if config["output_mode"] != "tf_idf":
        return {"vocabulary": layer.get_vocabulary(include_special_tokens=False)}
    # With the special tokens, since each of those has a weight of its own.
    vocabulary = layer.get_vocabulary()
    (weights,) = [
        variable
        for variable in layer.weights
        if isinstance(variable, tf.Variable) and variable.shape.rank != 0 and variable.dtype.is_floating
    ]
    return {"vocabulary": vocabulary, "idf_weights": weights.numpy()[: len(vocabulary)]}

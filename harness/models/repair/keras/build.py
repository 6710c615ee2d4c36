"""Making a Keras 3 model from a blueprint, call by call. This runs under Keras 3."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from harness.compat.keras_graphs import maker_of, reserve_names
from harness.compat.types import KerasModel, KerasVariable, Nest
from harness.findings import FindingKind
from harness.models.loaders import LoaderError
from harness.models.loaders.errors import describe_error
from harness.models.repair.keras.blueprint import Call, Graph, Layer, Tensor, Weight
from harness.models.repair.keras.forms import CROP_REPLACED, FORM_CHANGED, Use, call_in_old_form, tensors_in
from harness.models.repair.keras.layers import give_weights, make_layer
from harness.models.repair.keras.masks import Masked, Symbolic, old_masks
from harness.models.repair.keras.objects import Maker
from harness.models.repair.keras.op_layers import call_op
from harness.walk import walk

keras = tf.keras

LAYER_RENAMED = FindingKind("layer_renamed", "`{node}` is now named `{new}`, since {reason}.")
SLASHES_REPLACED = FindingKind("slashes_replaced", "Each slash in a name is now `_`, since Keras 3 takes none.")
OPS_TRANSLATED = FindingKind(
    "ops_translated", "Its op layers and the functions of its Lambdas are now Keras's own ops."
)
MODEL_INLINED = FindingKind(
    "model_inlined", "The layers of `{node}` are now in the model around it, since a mask passes between the two."
)
NOW_FUNCTIONAL = FindingKind(
    "now_functional", "`{node}` is now a functional model, since it has ops between its layers."
)
OUTPUT_MASK_LOST = FindingKind(
    "output_mask_lost",
    "The output of `{node}` no longer carries its mask, so a loss or a metric would count the padding.",
    "Before you train it, give the padding a `sample_weight` of 0.",
    is_warning=True,
)


@dataclass
class _Scope:
    """The model that is being made.

    Attributes:
        layers: Its layers so far, by name.
        is_chain: Whether each was called plainly on the output of the one before.
        makers: The old layer that made each tensor, by the tensor's number.
    """

    layers: dict[str, Any] = field(default_factory=dict)
    is_chain: bool = True
    makers: dict[int, Layer] = field(default_factory=dict)


class Builder:
    """Makes one model. `maker.changes` then says what differs from the old one, in anything but its answers."""

    def __init__(self, custom: Mapping[str, Any]) -> None:
        self.maker = Maker(custom)
        self._made: dict[Layer, Any] = {}

    def build(self, old: Layer) -> tuple[KerasModel, list[tuple[KerasVariable, Weight]]]:
        """Return the model, and each of its variables with the old one. Raise LoaderError at a layer with no equal."""
        layers = list(walk([old], _held_by))
        reserve_names(layer.name for layer in layers)
        with _blaming(old):
            model = self._model(old, _without_slashes(old.name))
        weights: list[tuple[KerasVariable, Weight]] = []
        for layer in layers:  # Outermost first, since freezing a model freezes its layers.
            if layer in self._made and layer.graph:
                self._made[layer].trainable = layer.is_trainable
        for layer, made in self._made.items():
            if layer.graph is None and made.built:
                with _blaming(layer):
                    weights += give_weights(layer, made, self.maker)
        return model, weights

    def _model(self, old: Layer, name: str) -> KerasModel:
        assert old.graph is not None
        scope = _Scope()
        inputs = tf.nest.map_structure(lambda tensor: self._input(tensor, scope), old.graph.inputs)
        outputs = self._replay(old.graph, inputs, scope)
        if old.class_name == "Sequential" and scope.is_chain:
            first, *rest = scope.layers.values()
            self._made[old] = keras.Sequential([first, *rest], name=name)
            return self._made[old]
        if old.class_name == "Sequential":
            self.maker.note(NOW_FUNCTIONAL.at(node=old.name))
        makers = [scope.makers.get(tensor.number) for tensor in tf.nest.flatten(old.graph.outputs)]
        named = [
            self._named_output(each, maker, scope) for each, maker in zip(tf.nest.flatten(outputs), makers, strict=True)
        ]
        self._made[old] = keras.Model(tensors_in(inputs), tf.nest.pack_sequence_as(outputs, named), name=name)
        return self._made[old]

    def _input(self, old: Tensor, scope: _Scope) -> Masked:
        name = self._free_name(old.name, scope)
        layout = {"ragged": True} if old.is_ragged else {"sparse": old.is_sparse}
        tensor = keras.Input(batch_shape=old.shape, dtype=old.dtype, name=name, **layout)
        scope.layers[name] = maker_of(tensor)
        return Masked(tensor)

    def _named_output(self, output: Masked, old: Layer | None, scope: _Scope) -> Symbolic:
        """Keras names an output after its layer, so one that an op now makes gets a layer with the old name."""
        if old is not None and output.is_mask_apart:
            self.maker.note(OUTPUT_MASK_LOST.at(node=old.name))
        if old is None or maker_of(output.tensor) is self._made.get(old):
            return output.tensor
        name = _without_slashes(old.name)
        if name in scope.layers and scope.layers[name] is self._made.get(old):
            inner = scope.layers.pop(name)
            inner.name = _first_free(f"{name}_inner", scope)
            scope.layers[inner.name] = inner
            self.maker.note(LAYER_RENAMED.at(node=old.name, new=inner.name, reason="the output keeps that name"))
        last = keras.layers.Identity(name=_first_free(name, scope), dtype=output.tensor.dtype, autocast=False)
        scope.layers[last.name] = last
        return last(output.tensor)

    def _replay(self, graph: Graph, inputs: Nest, scope: _Scope, training: bool | None = None) -> Nest:
        """Make the calls of a graph on `inputs`. `training` is what its model was called with."""
        numbers = [tensor.number for tensor in tf.nest.flatten(graph.inputs)]
        values = dict(zip(numbers, tf.nest.flatten(inputs), strict=True))

        def resolved(nest: Nest) -> Nest:
            return tf.nest.map_structure(lambda each: values[each.number] if isinstance(each, Tensor) else each, nest)

        for call in graph.calls:
            kwargs = resolved(call.kwargs)
            if training is not None and not call.layer.function:
                kwargs.setdefault("training", training)
            with _blaming(call.layer):
                outputs = self._call(call, resolved(call.args), kwargs, scope)
                for old, output in zip(tf.nest.flatten(call.outputs), outputs, strict=True):
                    values[old.number], scope.makers[old.number] = output, call.layer
        return resolved(graph.outputs)

    def _call(self, call: Call, args: tuple[Nest, ...], kwargs: dict[str, Nest], scope: _Scope) -> list[Masked]:
        old, old_outputs = call.layer, tf.nest.flatten(call.outputs)
        if old.function:
            scope.is_chain = False
            self.maker.note(OPS_TRANSLATED.at())
            outputs = call_op(old, tensors_in(args), tensors_in(kwargs))
            outputs = list(outputs) if len(old_outputs) > 1 else [outputs]
            return [Masked(_in_old_dtype(*pair)) for pair in zip(outputs, old_outputs, strict=True)]
        if old.graph and (old.class_name == "Lambda" or _has_a_mask([args, call.outputs])):
            return self._inline(old, args[0], kwargs.get("training"), scope)

        use = Use(old, self._layer(old, scope), args, kwargs)
        outputs = tf.nest.flatten(call_in_old_form(use))
        masks = old_masks(old, use.inputs, outputs)
        results = [
            Masked.of(_in_old_dtype(output, old_output), mask)
            for output, old_output, mask in zip(outputs, old_outputs, masks, strict=True)
        ]
        if not use.keeps and any(result.tensor is not output for result, output in zip(results, outputs, strict=True)):
            use.keeps = "its dtype and its mask"
        if use.keeps:
            scope.is_chain = False
            self.maker.note(FORM_CHANGED.at(node=old.name, what=use.keeps))
        if old.class_name == "RandomCrop":
            self.maker.note(CROP_REPLACED.at(node=old.name))
        return results

    def _inline(self, old: Layer, inputs: Nest, training: bool | None, scope: _Scope) -> list[Masked]:
        assert old.graph is not None
        scope.is_chain = False
        if old.class_name != "Lambda":
            self.maker.note(MODEL_INLINED.at(node=old.name))
            return list(tf.nest.flatten(self._replay(old.graph, inputs, scope, training)))
        outputs = tf.nest.flatten(self._replay(old.graph, inputs, scope))
        return [Masked.of(output.tensor, None) for output in outputs]

    def _layer(self, old: Layer, scope: _Scope) -> Any:
        if old not in self._made:
            self._made[old] = self._new(old, self._free_name(old.name, scope))
        scope.layers[self._made[old].name] = self._made[old]
        return self._made[old]

    def _new(self, old: Layer, name: str) -> Any:
        if old.graph:
            return self._model(old, name)
        return make_layer(old, name, self.maker, lambda part: self._new(part, _without_slashes(part.name)))

    def _free_name(self, name: str, scope: _Scope) -> str:
        free = _first_free(_without_slashes(name), scope)
        if "/" in name:
            self.maker.note(SLASHES_REPLACED.at())
        if free != _without_slashes(name):
            self.maker.note(LAYER_RENAMED.at(node=name, new=free, reason="another layer has that name"))
        return free


@contextlib.contextmanager
def _blaming(old: Layer) -> Iterator[None]:
    """Turn whatever Keras 3 raises into the refusal that names the layer."""
    try:
        yield
    except LoaderError:
        raise
    except (LookupError, ValueError) as error:
        raise old.refusal(describe_error(error).partition(": ")[2][:300]) from None
    except Exception as error:
        raise old.refusal(describe_error(error)[:300]) from None


def _held_by(layer: Layer) -> list[Layer]:
    return [*tf.nest.flatten(layer.parts), *(call.layer for call in (layer.graph.calls if layer.graph else ()))]


def _has_a_mask(value: Nest) -> bool:
    leaves = tf.nest.flatten(value)
    return any((isinstance(x, Masked) and x.mask is not None) or (isinstance(x, Tensor) and x.has_mask) for x in leaves)


def _in_old_dtype(output: Nest, old: Tensor) -> Nest:
    """A shape is no tensor in Keras 3, and a layer may declare a float where it gives strings."""
    if not isinstance(output, keras.KerasTensor) or old.dtype in (output.dtype, "string"):
        return output
    return keras.ops.cast(output, old.dtype)


def _without_slashes(name: str) -> str:
    return name.replace("/", "_")


def _first_free(name: str, scope: _Scope) -> str:
    candidates = (f"{name}_{number}" if number else name for number in range(len(scope.layers) + 1))
    return next(candidate for candidate in candidates if candidate not in scope.layers)

"""`tf.keras.models.load_model`, which is Keras 2 up to TF 2.15 and Keras 3 from then on."""

import contextlib
import functools
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from harness.compat.types import AnyTensor, KerasModel, Nest
from harness.findings import FindingKind
from harness.models.inputs.request import Outputs, Request
from harness.models.loaders import LoaderError
from harness.models.savedmodel.specs import Layout, TensorSpec
from harness.models.worker.keras_messages import LoadKeras
from harness.results.status import Status

NOT_IMPORTED = FindingKind(
    "not_imported",
    "It needs `{name}`, for which Keras would import the module `{module}`.",
    "If you trust that, pass --import {module}, or --import a module of yours that defines it.",
)

_PACKAGES_OF_KERAS = ("keras", "tf_keras")
_WRAPPER_OF_AN_ERROR = re.compile(r"Exception encountered:? ")
_TAIL_OF_AN_ERROR = re.compile(
    r"(Full object config|Received: (config|identifier)|(Call a|A)rguments received).*", re.DOTALL
)


class KerasError(Exception):
    """Keras did not load or trace a model. The message is its own, without the whole config that it likes to quote."""


def custom_objects(imports: Sequence[str]) -> dict[str, Any]:
    """Return what the user's modules define or import, by name. Keras finds its own classes by itself."""
    named = {name: value for module in imports for name, value in vars(sys.modules[module]).items()}
    return {
        name: value
        for name, value in named.items()
        if not name.startswith("_")
        and str(getattr(value, "__module__", "")).partition(".")[0] not in _PACKAGES_OF_KERAS
    }


def load(order: LoadKeras, imports: Sequence[str]) -> "KerasLoader":
    """Return the model, as a program gets it that has imported those modules."""
    known = custom_objects(imports)
    registered = {name.rpartition(">")[2] for name in tf.keras.utils.get_custom_objects()}
    for name, module in order.must_be_imported.items():
        if name.rpartition(">")[2] not in {*known, *registered}:
            raise LoaderError(Status.REFUSED, NOT_IMPORTED.at(name=name, module=module))
    with _in_short():
        model = tf.keras.models.load_model(order.path, known, order.compiles, safe_mode=order.safe_mode)
    return KerasLoader(model, order.inputs, order.input_keys, order.outputs)


@dataclass(frozen=True, eq=False)
class KerasLoader:
    """A Keras model behind a signature of dense tensors. A sparse or ragged `x` comes as `x`, `x_1` and so on."""

    model: KerasModel
    inputs: Mapping[str, TensorSpec]
    input_keys: Sequence[str]
    output_names: Sequence[str]

    @property
    def part_specs(self) -> dict[str, tf.TensorSpec]:
        """The tensors of a request."""
        specs = {}
        for name, spec in self.inputs.items():
            for part, dense in _named_parts(name, _type_spec(spec)).items():
                specs[part] = tf.TensorSpec(dense.shape, dense.dtype, part)
        return specs

    def call(self, signature: str, request: Request) -> Outputs:
        """Answer as `predict` does: in a graph, which is traced for any batch size and for these other sizes."""
        parts = self.tensors_of(request)
        specs = []
        for part, declared in zip(parts, self.part_specs.values(), strict=True):
            batch = declared.shape[:1] if declared.shape.rank else part.shape[:1]
            specs.append(tf.TensorSpec(batch + part.shape[1:], part.dtype))
        with _in_short():
            function = self._function.get_concrete_function(*specs)
        return {name: tensor.numpy() for name, tensor in function(*parts).items()}

    def tensors_of(self, request: Request) -> list[tf.Tensor]:
        """Return the arguments of `answer` for a request."""
        return [tf.cast(tf.constant(request[name]), spec.dtype) for name, spec in self.part_specs.items()]

    def answer(self, *parts: tf.Tensor) -> dict[str, tf.Tensor]:
        """Call the model for inference. AutoGraph converts this, and so the user's layers, as it does in `predict`."""
        return self._by_name(self.model(self._model_inputs(parts), training=False))

    @functools.cached_property
    def _function(self) -> Any:
        return tf.function(self.answer)

    @tf.autograph.experimental.do_not_convert
    def _model_inputs(self, parts: Sequence[tf.Tensor]) -> Nest:
        by_name = dict(zip(self.part_specs, parts, strict=True))
        tensors = [_from_parts(name, spec, by_name) for name, spec in self.inputs.items()]
        if self.input_keys:
            return dict(zip(self.input_keys, tensors, strict=True))
        return tensors[0] if len(tensors) == 1 else tensors

    @tf.autograph.experimental.do_not_convert
    def _by_name(self, outputs: Nest) -> dict[str, tf.Tensor]:
        answer: dict[str, tf.Tensor] = {}
        for place, output in enumerate(tf.nest.flatten(outputs)):
            name = self.output_names[place] if place < len(self.output_names) else f"output_{place}"
            answer |= _named_parts(name, output)
        return answer


@contextlib.contextmanager
def _in_short() -> Iterator[None]:
    """Raise KerasError for any error. Keras wraps one in a message of each model and layer that it passes through."""
    try:
        yield
    except Exception as error:
        innermost = _WRAPPER_OF_AN_ERROR.split(str(error))[-1]
        raise KerasError(_TAIL_OF_AN_ERROR.sub("", innermost) or type(error).__name__) from None


def _type_spec(spec: TensorSpec) -> tf.TypeSpec:
    if spec.layout is Layout.SPARSE:
        return tf.SparseTensorSpec(spec.shape, spec.dtype)
    if spec.layout is Layout.RAGGED:  # As in Keras 2, the last axis of unknown size is the last ragged one.
        open_axes = [axis for axis, size in enumerate(spec.shape or ()) if size is None]
        return tf.RaggedTensorSpec(spec.shape, spec.dtype, ragged_rank=max([1, *open_axes]))
    return tf.TensorSpec(spec.shape, spec.dtype)


def _named_parts(name: str, value: AnyTensor | tf.TypeSpec) -> dict[str, Any]:
    parts = tf.nest.flatten(value, expand_composites=True)
    return {f"{name}_{place}" if place else name: part for place, part in enumerate(parts)}


def _from_parts(name: str, spec: TensorSpec, tensors: Mapping[str, tf.Tensor]) -> AnyTensor:
    whole = _type_spec(spec)
    parts = [tensors[part] for part in _named_parts(name, whole)]
    if spec.layout is Layout.SPARSE and spec.shape:  # The parts' own specs do not tell its fixed sizes.
        indices, values, sizes = parts
        sizes = [size or sizes[axis] for axis, size in enumerate(spec.shape)]
        return tf.SparseTensor(indices, values, tf.stack([tf.cast(size, tf.int64) for size in sizes]))
    return tf.nest.pack_sequence_as(whole, parts, expand_composites=True)

"""How an exported graph gets its input: the tensors that a client feeds, and the features made from them."""

import collections
from collections.abc import Callable, Mapping
from typing import TypeAlias

import tensorflow as tf

from harness.compat.types import AnyTensor, Tensors
from harness.reference.estimator._types import ParsedFeature
from harness.reference.estimator.export.outputs.base import as_dict

_ServingFields = collections.namedtuple("_ServingFields", "features receiver_tensors receiver_tensors_alternatives")
_SupervisedFields = collections.namedtuple("_SupervisedFields", "features labels receiver_tensors")
FEATURE_KEY_TYPES = (str, int)


class ServingInputReceiver(_ServingFields):
    """The input of a served graph, as a named tuple.

    Args:
        features: What the `model_fn` gets: a dict of tensors, or one tensor, which is put under `feature`.
        receiver_tensors: What a client feeds: a dict of tensors, or one tensor, which is put under `input`.
        receiver_tensors_alternatives: Other tensors to feed, by name. Each gives every signature again.

    Raises:
        ValueError: A value is not a tensor, or a key is not a string.
    """

    def __new__(
        cls,
        features: Tensors,
        receiver_tensors: Tensors,
        receiver_tensors_alternatives: Mapping[str, Tensors] | None = None,
    ) -> "ServingInputReceiver":
        features = checked_dict(features, "feature", FEATURE_KEY_TYPES)
        receiver_tensors = checked_dict(receiver_tensors, "input")
        return super().__new__(cls, features, receiver_tensors, _checked_alternatives(receiver_tensors_alternatives))


class TensorServingInputReceiver(_ServingFields):
    """A ServingInputReceiver for a `model_fn` whose features are one tensor, and not a dict.

    The other arguments, and the errors, are those of ServingInputReceiver.
    """

    def __new__(
        cls,
        features: AnyTensor,
        receiver_tensors: Tensors,
        receiver_tensors_alternatives: Mapping[str, Tensors] | None = None,
    ) -> "TensorServingInputReceiver":
        _require_tensor("feature", features)
        receiver_tensors = checked_dict(receiver_tensors, "input")
        return super().__new__(cls, features, receiver_tensors, _checked_alternatives(receiver_tensors_alternatives))


class SupervisedInputReceiver(_SupervisedFields):
    """The input of an exported train or eval graph, as a named tuple.

    Args:
        features, labels: What the `model_fn` gets: each a tensor, or a dict of them.
        receiver_tensors: What a client feeds: a dict of tensors, or one tensor, which is put under `input`.

    Raises:
        ValueError: A value is not a tensor, or a key is not a string.
    """

    def __new__(cls, features: Tensors, labels: Tensors, receiver_tensors: Tensors) -> "SupervisedInputReceiver":
        checked_dict(features, "feature", FEATURE_KEY_TYPES)
        checked_dict(labels, "label", FEATURE_KEY_TYPES)
        return super().__new__(cls, features, labels, checked_dict(receiver_tensors, "input"))


InputReceiver: TypeAlias = ServingInputReceiver | TensorServingInputReceiver | SupervisedInputReceiver
InputReceiverFn: TypeAlias = Callable[[], InputReceiver]


def build_parsing_serving_input_receiver_fn(
    feature_spec: Mapping[str, ParsedFeature], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Return a receiver function that takes serialized `tf.Example`s as `examples`, and parses them.

    Args:
        feature_spec: How to parse each feature, as for `tf.io.parse_example`.
        default_batch_size: The size of every batch. By default, any size.

    Example:
        receiver_fn = build_parsing_serving_input_receiver_fn({"age": tf.io.FixedLenFeature([1], tf.float32)})
        estimator.export_saved_model("exports", receiver_fn)
    """

    def receiver_fn() -> ServingInputReceiver:
        examples = tf.compat.v1.placeholder(tf.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(tf.io.parse_example(examples, feature_spec), {"examples": examples})

    return receiver_fn


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, tf.Tensor], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Return a receiver function that takes the features themselves.

    Args:
        features: For each feature, a tensor with its dtype and its shape. The first axis is the batch.
        default_batch_size: The size of every batch. By default, any size.
    """

    def receiver_fn() -> ServingInputReceiver:
        placeholders = _placeholders_like(dict(features), default_batch_size)
        return ServingInputReceiver(placeholders, dict(placeholders))

    return receiver_fn


def build_raw_supervised_input_receiver_fn(
    features: Tensors, labels: Tensors, default_batch_size: int | None = None
) -> Callable[[], SupervisedInputReceiver]:
    """Return a receiver function that takes features and labels, for the export of a train or eval graph.

    Args:
        features, labels: Tensors with the dtypes and shapes to take. Lone ones are named `input` and `label`.
        default_batch_size: The size of every batch. By default, any size.

    Raises:
        ValueError: A feature and a label have the same name.
    """
    shared_names = set(as_dict(features, "input")) & set(as_dict(labels, "label"))
    if shared_names:
        raise ValueError(f"{sorted(shared_names)} would name both a feature and a label in the signature. Rename one.")

    def receiver_fn() -> SupervisedInputReceiver:
        fed_features = _placeholders_like(features, default_batch_size)
        fed_labels = _placeholders_like(labels, default_batch_size)
        receiver_tensors = as_dict(fed_features, "input") | as_dict(fed_labels, "label")
        return SupervisedInputReceiver(fed_features, fed_labels, receiver_tensors)

    return receiver_fn


def _placeholders_like(template: Tensors, batch_size: int | None) -> Tensors:
    if isinstance(template, dict):
        return {name: _placeholders_like(tensor, batch_size) for name, tensor in template.items()}
    return _placeholder_like(template, batch_size)


def _placeholder_like(tensor: tf.Tensor, batch_size: int | None) -> tf.Tensor:
    shape = tf.TensorShape([batch_size]).concatenate(tensor.shape[1:])
    op = getattr(tensor, "op", None)  # An eager tensor has none.
    return tf.compat.v1.placeholder(tensor.dtype, shape, getattr(op, "name", None))


def checked_dict(tensors: Tensors, default_name: str, key_types: tuple[type, ...] = (str,)) -> dict[str, AnyTensor]:
    """Return tensors by name, a lone one under `default_name`, or raise ValueError for a wrong key or value."""
    named = as_dict(tensors, default_name)
    for name, tensor in named.items():
        if not isinstance(name, key_types):
            raise ValueError(f"An input receiver has the key {name!r}. Use a string.")
        _require_tensor(name, tensor)
    return named


def _require_tensor(name: str, tensor: object) -> None:
    unwrapped = getattr(tensor, "tensor", tensor)  # A labeled tensor holds the real one.
    if not isinstance(unwrapped, tf.Tensor | tf.SparseTensor | tf.RaggedTensor):
        raise ValueError(f"An input receiver's {name!r} is {tensor!r}. Give a dense, sparse or ragged tensor.")


def _checked_alternatives(alternatives: Mapping[str, Tensors] | None) -> dict[str, dict[str, AnyTensor]] | None:
    if alternatives is None:
        return None
    if not isinstance(alternatives, dict):
        raise ValueError(f"receiver_tensors_alternatives is a {type(alternatives).__name__}. Give a dict by name.")
    return {name: checked_dict(tensors, "input") for name, tensors in alternatives.items()}

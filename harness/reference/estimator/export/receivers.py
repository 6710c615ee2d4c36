"""How an exported graph gets its input: the tensors that a client feeds, and the features made from them."""

import collections
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

_ServingFields = collections.namedtuple("_ServingFields", "features receiver_tensors receiver_tensors_alternatives")
_SupervisedFields = collections.namedtuple("_SupervisedFields", "features labels receiver_tensors")


class ServingInputReceiver(_ServingFields):
    """A lone tensor is put in a dict. Each alternative gives every signature again, fed at other tensors."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Any:
        features = _by_name(features, "feature", (str, int))
        return super().__new__(cls, features, _by_name(receiver_tensors), _alternatives(receiver_tensors_alternatives))


class TensorServingInputReceiver(_ServingFields):
    """For a `model_fn` whose features are one tensor, and not a dict."""

    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Any:
        _by_name({"feature": features})
        return super().__new__(cls, features, _by_name(receiver_tensors), _alternatives(receiver_tensors_alternatives))


class SupervisedInputReceiver(_SupervisedFields):
    """For the export of a train or eval graph."""

    def __new__(cls, features: Any, labels: Any, receiver_tensors: Any) -> Any:
        _by_name(features, "feature", (str, int))
        _by_name(labels, "label", (str, int))
        return super().__new__(cls, features, labels, _by_name(receiver_tensors))


def build_parsing_serving_input_receiver_fn(
    feature_spec: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Receives serialized `tf.Example`s as `examples`, and parses them."""

    def receive() -> ServingInputReceiver:
        examples = tf.compat.v1.placeholder(tf.string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(tf.io.parse_example(examples, feature_spec), {"examples": examples})

    return receive


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Receives tensors like `features`, with a batch of any size unless one is given."""

    def receive() -> ServingInputReceiver:
        placeholders = _placeholders(dict(features), default_batch_size)
        return ServingInputReceiver(placeholders, dict(placeholders))

    return receive


def build_raw_supervised_input_receiver_fn(
    features: Any, labels: Any, default_batch_size: int | None = None
) -> Callable[[], SupervisedInputReceiver]:
    """Receives tensors like `features` and `labels`. Lone ones are named `input` and `label`."""
    if shared := set(_as_dict(features, "input")) & set(_as_dict(labels, "label")):
        raise ValueError(f"{sorted(shared)} would name both a feature and a label in the signature. Rename one.")

    def receive() -> SupervisedInputReceiver:
        x, y = _placeholders(features, default_batch_size), _placeholders(labels, default_batch_size)
        return SupervisedInputReceiver(x, y, {**_as_dict(x, "input"), **_as_dict(y, "label")})

    return receive


def _placeholders(like: Any, batch_size: int | None) -> Any:
    if isinstance(like, dict):
        return {name: _placeholders(each, batch_size) for name, each in like.items()}
    shape = tf.TensorShape([batch_size]).concatenate(like.shape[1:])
    return tf.compat.v1.placeholder(like.dtype, shape, getattr(getattr(like, "op", None), "name", None))


def _as_dict(tensors: Any, default_name: str) -> dict[Any, Any]:
    return tensors if isinstance(tensors, dict) else {default_name: tensors}


def _by_name(tensors: Any, default_name: str = "input", key_types: tuple[type, ...] = (str,)) -> dict[Any, Any]:
    named = _as_dict(tensors, default_name)
    for name, tensor in named.items():
        if not isinstance(name, key_types):
            raise ValueError(f"An input receiver has the key {name!r}. Use a string.")
        if not isinstance(tensor, tf.Tensor | tf.SparseTensor | tf.RaggedTensor):
            raise ValueError(f"An input receiver's {name!r} is {tensor!r}. Give a dense, sparse or ragged tensor.")
    return named


def _alternatives(alternatives: Any) -> dict[str, Any] | None:
    if alternatives is None:
        return None
    if not isinstance(alternatives, dict):
        raise ValueError(f"receiver_tensors_alternatives is a {type(alternatives).__name__}. Give a dict by name.")
    return {name: _by_name(tensors) for name, tensors in alternatives.items()}

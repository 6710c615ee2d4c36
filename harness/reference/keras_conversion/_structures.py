"""Between an Estimator's dicts and the structures that a Keras model takes and gives."""

from typing import Literal

import tensorflow as tf

from harness.compat.keras_models import ends
from harness.compat.types import KerasModel, Nest
from harness.reference.estimator._types import Warn

_SAMPLE_WEIGHT_KEYS = ("sample_weights", "sample_weight")
_Role = Literal["features", "labels", "sample weights"]


def split_sample_weights(features: Nest, input_names: Nest) -> tuple[Nest, Nest]:
    """Return the features without the sample weights, and the sample weights or None."""
    if not isinstance(features, dict):
        return features, None
    model_keys = set(tf.nest.flatten(input_names))
    if isinstance(input_names, dict):
        model_keys.update(input_names)
    weight_keys = [key for key in _SAMPLE_WEIGHT_KEYS if key in features and key not in model_keys]
    if not weight_keys:
        return features, None
    features = dict(features)
    weights = features.pop(weight_keys[0])
    if set(features) == {"features"} and "features" not in model_keys:
        features = features["features"]
    return features, weights


def arrange_features(model: KerasModel, features: Nest, input_names: Nest, warn: Warn) -> Nest:
    """Return the features in the structure of the model's inputs, as far as that is known."""
    if input_names is not None:
        return _arrange("features", features, input_names, warn)
    takes_one_tensor = type(model).__name__ == "Sequential" and type(model.layers[0]).__name__ != "DenseFeatures"
    if takes_one_tensor and isinstance(features, dict) and len(features) == 1:
        (features,) = features.values()
    return features


def arrange_labels(model: KerasModel, labels: Nest, outputs: Nest, warn: Warn) -> Nest:
    """Return the labels in the structure of the model's outputs, or None if there are none."""
    if labels is None:
        return None
    return _arrange("labels", labels, _output_names(model, outputs), warn)


def arrange_sample_weights(model: KerasModel, weights: Nest, outputs: Nest, warn: Warn) -> Nest:
    """Return the weights in the structure of the model's outputs. One tensor serves them all, and stays as it is."""
    if not tf.nest.is_nested(weights):
        return weights
    return _arrange("sample weights", weights, _output_names(model, outputs), warn)


def outputs_by_name(model: KerasModel, outputs: Nest) -> dict[str, tf.Tensor]:
    """Return the model's outputs as a flat dict."""
    if isinstance(outputs, dict) and not any(tf.nest.is_nested(output) for output in outputs.values()):
        return dict(outputs)
    names = tf.nest.flatten(_output_names(model, outputs))
    return dict(zip(names, tf.nest.flatten(outputs), strict=True))


def _output_names(model: KerasModel, outputs: Nest) -> Nest:
    """Return the names of the outputs, in their structure. Those of a subclassed model have numbers."""
    names = ends(model, "outputs")
    if not names:
        count = len(tf.nest.flatten(outputs))
        names = [f"output_{index + 1}" for index in range(count)]
    return tf.nest.pack_sequence_as(outputs, tf.nest.flatten(names))


def _arrange(role: _Role, data: Nest, names: Nest, warn: Warn) -> Nest:
    """Return `data` in the structure of `names`. A dict may go by the layers' names, or by the model's own keys."""
    layer_names = tf.nest.flatten(names)
    accepted_keys = [layer_names]
    if isinstance(names, dict) and len(names) == len(layer_names):
        accepted_keys.insert(0, sorted(names))
    expected = f"The model expects the {role} {accepted_keys[0]}"

    if not isinstance(data, dict):
        values = tf.nest.flatten(data)
        needs_names = isinstance(names, dict) and len(layer_names) > 1
        if len(values) != len(layer_names) or needs_names:
            raise ValueError(f"{expected}, and got {len(values)} unnamed. Give a dict.")
        return tf.nest.pack_sequence_as(names, values)

    matching_keys = [keys for keys in accepted_keys if set(keys) <= set(data)]
    if not matching_keys:
        raise KeyError(f"{expected}, and got {list(data)}. Rename the keys to match.")
    keys = matching_keys[0]
    unused = [key for key in data if key not in keys]
    if unused:
        warn(
            f"The model has no use for the {role} {unused}. Sample weights go beside the features, as `sample_weights`."
        )
    return tf.nest.pack_sequence_as(names, [data[key] for key in keys])

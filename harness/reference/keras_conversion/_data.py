"""Between an Estimator's dicts and the structures that a Keras model takes and gives."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.compat.keras_models import ends

_WEIGHTS = ("sample_weights", "sample_weight")


def model_inputs(model: Any, names: Any, features: Any, tell: Callable[[str], None]) -> tuple[Any, Any]:
    """What to call the model on, and the sample weights if the features have them."""
    weights = None
    own = {*tf.nest.flatten(names), *(names if isinstance(names, dict) else ())}
    if isinstance(features, dict) and (keys := [key for key in _WEIGHTS if key in features and key not in own]):
        weights = features[keys[0]]
        features = {key: value for key, value in features.items() if key != keys[0]}
        if set(features) == {"features"} and "features" not in own:
            features = features["features"]
    if names is not None:
        return arranged("features", features, names, tell), weights
    takes_one_tensor = type(model).__name__ == "Sequential" and type(model.layers[0]).__name__ != "DenseFeatures"
    if takes_one_tensor and isinstance(features, dict) and len(features) == 1:
        (features,) = features.values()
    return features, weights


def for_outputs(role: str, model: Any, given: Any, outputs: Any, tell: Callable[[str], None]) -> Any:
    """Labels or weights, in the structure of the model's outputs. One tensor of weights serves them all."""
    if given is None or (role == "sample weights" and not tf.nest.is_nested(given)):
        return given
    return arranged(role, given, output_names(model, outputs), tell)


def output_names(model: Any, outputs: Any) -> Any:
    """In the structure of `outputs`. A subclass's have numbers, unless it returns a dict."""
    names = ends(model, "outputs")
    count = len(tf.nest.flatten(outputs))
    return tf.nest.pack_sequence_as(
        outputs, tf.nest.flatten(names) if names else [f"output_{i + 1}" for i in range(count)]
    )


def by_output_name(model: Any, outputs: Any) -> dict[str, tf.Tensor]:
    if isinstance(outputs, dict) and not any(map(tf.nest.is_nested, outputs.values())):
        return dict(outputs)
    return dict(zip(tf.nest.flatten(output_names(model, outputs)), tf.nest.flatten(outputs), strict=True))


def arranged(role: str, given: Any, names: Any, tell: Callable[[str], None]) -> Any:
    """`given` in the structure of `names`. A dict may go by the layers' names, or by the keys of the model's own."""
    flat = tf.nest.flatten(names)
    spellings = [sorted(names), flat] if isinstance(names, dict) and len(names) == len(flat) else [flat]
    if not isinstance(given, dict):
        values = tf.nest.flatten(given)
        if len(values) != len(flat) or (isinstance(names, dict) and len(flat) > 1):
            raise ValueError(
                f"The model expects the {role} {spellings[0]}, and got {len(values)} unnamed. Give a dict."
            )
        return tf.nest.pack_sequence_as(names, values)
    keys = next((keys for keys in spellings if set(keys) <= set(given)), None)
    if keys is None:
        raise KeyError(f"The model expects the {role} {spellings[0]}, and got {list(given)}. Rename the keys to match.")
    if unused := [key for key in given if key not in keys]:
        tell(
            f"The model has no use for the {role} {unused}. Sample weights go beside the features, as `sample_weights`."
        )
    return tf.nest.pack_sequence_as(names, [given[key] for key in keys])

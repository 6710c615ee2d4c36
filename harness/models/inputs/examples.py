"""Serialized `tf.Example`s."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from google.protobuf.message import DecodeError

from harness.models.inputs.arrays import as_array
from harness.models.savedmodel.specs import TensorSpec
from harness.portability.protos import Proto, message

FeatureValues: TypeAlias = tuple[str, Sequence[bytes | float]]
"""A dtype, and the values of one feature."""

LIST_BY_DTYPE = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
_DTYPE_BY_JSON_TYPE = {str: "string", bytes: "string", float: "float32", int: "int64", bool: "int64"}
_WORDING = {"string": "a string", "float32": "a number with a decimal point, as in 1.0", "int64": "a whole number"}


def serialize_example(features: Mapping[str, FeatureValues]) -> bytes:
    """Return the `tf.Example` that has these features."""
    example = message("Example")()
    for key, (dtype, values) in features.items():
        getattr(example.features.feature[key], LIST_BY_DTYPE[dtype]).value.extend(values)
    return example.SerializeToString(deterministic=True)


def serialize_sequence_example(
    context: Mapping[str, FeatureValues], lists: Mapping[str, Sequence[FeatureValues]]
) -> bytes:
    """Return the `tf.SequenceExample` that has these features in its context, and these for its steps."""
    example = message("SequenceExample")()
    for key, (dtype, values) in context.items():
        getattr(example.context.feature[key], LIST_BY_DTYPE[dtype]).value.extend(values)
    for key, steps in lists.items():
        for dtype, values in steps:
            getattr(example.feature_lists.feature_list[key].feature.add(), LIST_BY_DTYPE[dtype]).value.extend(values)
    return example.SerializeToString(deterministic=True)


def example_from_json(row: Mapping[str, object], parsed: Mapping[str, TensorSpec]) -> bytes:
    """Return one of a request's `examples` as TF Serving builds it: JSON's types decide those of the features.

    Args:
        row: A value, or a list of values, for each key.
        parsed: The features that the model parses. It passes over any other.

    Raises:
        ValueError: TF Serving would refuse it, or the model would fail to parse it.
    """
    features = {}
    for key, written in row.items():
        values = written if isinstance(written, list) else [written]
        dtypes = {_DTYPE_BY_JSON_TYPE.get(type(value), "") for value in values}
        if key in parsed and dtypes - {parsed[key].dtype}:
            raise ValueError(f"the feature {key} must be {_WORDING[parsed[key].dtype]}, or a flat list of such")
        if "" in dtypes or len(dtypes) > 1:
            raise ValueError(f"the feature {key} must be a value, or a flat list of values of one type")
        if dtypes:
            (dtype,) = dtypes
            exact = [int(value) if isinstance(value, bool) else value for value in values]
            features[key] = dtype, as_array(key, exact, dtype).tolist()
    return serialize_example(features)


def features_in(text: bytes) -> list[Proto]:
    """Return the features of a serialized `tf.Example`. Any other text has none."""
    try:
        return list(message("Example").FromString(text).features.feature.values())
    except DecodeError:
        return []

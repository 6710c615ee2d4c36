"""Serialized `tf.Example`s."""

from collections.abc import Mapping, Sequence

from harness.portability.protos import message

LIST_BY_DTYPE = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}


def serialize_example(features: Mapping[str, tuple[str, Sequence[bytes | float]]]) -> bytes:
    """Return the `tf.Example` that has these features, each given as its dtype and its values."""
    example = message("Example")()
    for key, (dtype, values) in features.items():
        getattr(example.features.feature[key], LIST_BY_DTYPE[dtype]).value.extend(values)
    return example.SerializeToString(deterministic=True)

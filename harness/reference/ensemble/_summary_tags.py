"""The tags that adanet gives to a component's summaries. With one tag in every folder, TensorBoard draws one chart."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from harness.compat.types import Proto

_MEDIA_ENDING = re.compile(r"/(image|audio)(/\d+)?$")


class Retagging(NamedTuple):
    """What to leave out of the tags of one summary op.

    Attributes:
        name_scope: The scope of its component.
        number: The ending, such as `_2`, by which the graph told it from another component's op of the same name.
    """

    name_scope: str
    number: str = ""

    def apply(self, serialized: bytes) -> list[Proto]:
        """Return the op's values. Under TF 2 behaviour a tag has no family, and an op's images or clips are one."""
        values = list(tf.compat.v1.Summary.FromString(serialized).value)
        is_tf2 = tf.__internal__.tf2.enabled()
        for value in values:
            value.tag = self._without_scope(value.tag.removesuffix(self.number), keeps_family=not is_tf2)
        if is_tf2 and values:
            return _with_media_joined(values)
        return values

    def _without_scope(self, tag: str, keeps_family: bool) -> str:
        scope = f"{self.name_scope}/"
        if not self.name_scope or scope not in tag:
            return tag
        family, _, name = tag.partition(scope)  # A family stands both before the scope and before the name.
        name = name.replace(scope, "")  # A canned estimator's layers repeat the scope.
        if family in name and not keeps_family:
            return name.replace(family, "", 1)
        return family + name


def number_from_rivals(op: tf.Operation, own_names: Collection[str]) -> str:
    """Return the number that an op got because it is outside every name scope, and another component had its name."""
    match = re.fullmatch(r"([^/]+)(_\d+)", op.name)
    if not match or match[1] in own_names:
        return ""
    try:
        op.graph.get_operation_by_name(match[1])
    except KeyError:
        return ""
    return match[2]


def _with_media_joined(values: list[Proto]) -> list[Proto]:
    first = values[0]
    if first.HasField("image"):
        size = [str(first.image.width).encode(), str(first.image.height).encode()]
        return [_media(first.tag, "images", [*size, *(value.image.encoded_image_string for value in values)])]
    if first.HasField("audio"):
        return [_media(first.tag, "audio", [[value.audio.encoded_audio_string, b""] for value in values])]
    return values


def _media(tag: str, plugin_name: str, contents: list[bytes] | list[list[bytes]]) -> Proto:
    return tf.compat.v1.Summary.Value(
        tag=_MEDIA_ENDING.sub("", tag),
        tensor=tf.make_tensor_proto(np.array(contents, object), tf.string),
        metadata={"plugin_data": {"plugin_name": plugin_name}},
    )

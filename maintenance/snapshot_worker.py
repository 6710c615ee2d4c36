"""Takes the snapshot of the runtime that it runs in. `harness.portability.snapshot` describes the form."""

import base64
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2

from harness.compat import registries
from harness.portability.attributes import plain


def serve(_: object, send: Callable[[dict[str, Any]], None], __: object) -> None:
    ops: dict[str, Any] = {
        op.name: {"attributes": {each.name: _attribute(each) for each in op.attr}, "kernels": []}
        for op in registries.ops()
    }
    for kernel in registries.cpu_kernels():
        if kernel.op in ops:
            ops[kernel.op]["kernels"].append({each.name: plain(each.allowed_values) for each in kernel.constraint})
    for op in ops.values():
        op["kernels"] = sorted({repr(each): each for each in op["kernels"]}.values(), key=repr)
    if not registries.gathers_past_bad_indices():
        ops["GatherNd"]["attributes"].pop("bad_indices_policy", None)
    files = registries.proto_files()
    snapshot = {
        "tensorflow": tf.__version__,
        "graph_version": tf.version.GRAPH_DEF_VERSION,
        "ops": ops,
        "type_specs": registries.type_spec_names(),
        "needs_static_length": [op.name for op in registries.ops() if _takes(op, [4]) and not _takes(op, [None])],
        "protos": dict(
            pair
            for file in files
            for pair in _numbers(file.message_types_by_name.values(), file.enum_types_by_name.values())
        ),
    }
    descriptors = descriptor_pb2.FileDescriptorSet(
        file=[descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb) for file in files]
    )
    send(
        {
            "event": "snapshot",
            "snapshot": snapshot,
            "descriptors": base64.b64encode(descriptors.SerializeToString()).decode(),
        }
    )


def _takes(op: Any, shape: list[int | None]) -> bool:
    """Whether shape inference accepts floats of that shape as the op's only input, with 1 for any count it needs."""
    if len(op.input_arg) != 1 or not hasattr(tf.raw_ops, op.name):
        return False
    counts = {each.name: 1 for each in op.attr if each.type == "int" and not each.HasField("default_value")}
    with tf.Graph().as_default(), contextlib.suppress(TypeError, ValueError, NotImplementedError):
        getattr(tf.raw_ops, op.name)(**{op.input_arg[0].name: tf.compat.v1.placeholder(tf.float32, shape)}, **counts)
        return True
    return False


def _attribute(definition: Any) -> dict[str, Any]:
    described = {"type": definition.type}
    if definition.HasField("default_value"):
        described["default"] = plain(definition.default_value)
    if definition.HasField("allowed_values"):
        described["allowed"] = plain(definition.allowed_values)
    if definition.has_minimum:
        described["minimum"] = definition.minimum
    return described


def _numbers(messages: Any, enums: Any) -> Iterator[tuple[str, list[int]]]:
    """The fields of each message, and the values of each enum."""
    yield from ((enum.full_name, sorted(enum.values_by_number)) for enum in enums)
    for message in messages:
        yield message.full_name, sorted(message.fields_by_number)
        yield from _numbers(message.nested_types, message.enum_types)

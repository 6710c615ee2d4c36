"""Takes the snapshot of the runtime that it runs in. `harness.portability.snapshot` describes the form."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2

from harness.compat import registries
from harness.compat.types import Proto
from harness.portability import snapshot
from harness.portability.attributes import plain
from harness.workers.channel import Channel
from maintenance import snapshot_trials


def serve(refused_without_onednn: list[str] | None, channel: Channel) -> None:
    """Send the bytes of the snapshot's file, and then those of the descriptors of TensorFlow's protos.

    oneDNN is on or off for a whole process. So a first worker, which has it off and is given None, sends only the
    settings that it refuses, and a second is given those.
    """
    if refused_without_onednn is None:
        channel.send(list(snapshot_trials.refused_settings()))
        return
    files = registries.proto_files()
    numbers: dict[str, list[int]] = {}
    for file in files:
        numbers.update(_numbers(file.message_types_by_name.values(), file.enum_types_by_name.values()))
    fields = {
        "tensorflow": tf.__version__,
        "graph_version": tf.version.GRAPH_DEF_VERSION,
        "ops": _ops(),
        "type_specs": registries.type_spec_names(),
        "needs_static_length": [op.name for op in registries.ops() if _takes(op, [4]) and not _takes(op, [None])],
        "protos": numbers,
        "refused_without_onednn": refused_without_onednn,
        "refused_with_onednn": list(snapshot_trials.refused_settings()),
        "xla": snapshot_trials.xla_facts(),
    }
    channel.send(snapshot.dumps(fields))
    descriptors = [descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb) for file in files]
    channel.send(descriptor_pb2.FileDescriptorSet(file=descriptors).SerializeToString())


def _ops() -> dict[str, dict[str, Any]]:
    """Return each op's attributes, and the constraints of its kernels."""
    ops: dict[str, dict[str, Any]] = {
        op.name: {"attributes": {attribute.name: _attribute(attribute) for attribute in op.attr}}
        for op in registries.ops()
    }
    for field, kernels in (("kernels", registries.cpu_kernels()), ("xla_kernels", registries.xla_kernels())):
        for kernel in kernels:
            if kernel.op in ops:
                constraints = {constraint.name: plain(constraint.allowed_values) for constraint in kernel.constraint}
                ops[kernel.op].setdefault(field, []).append(constraints)
        for op in ops.values():
            op[field] = sorted({repr(kernel): kernel for kernel in op.get(field, [])}.values(), key=repr)
    if not registries.gathers_past_bad_indices():
        ops["GatherNd"]["attributes"].pop("bad_indices_policy", None)
    return ops


def _takes(op: Proto, shape: list[int | None]) -> bool:
    """Whether shape inference accepts floats of that shape as the op's only input, with 1 for any count it needs."""
    if len(op.input_arg) != 1 or not hasattr(tf.raw_ops, op.name):
        return False
    counts = {attr.name: 1 for attr in op.attr if attr.type == "int" and not attr.HasField("default_value")}
    with tf.Graph().as_default(), contextlib.suppress(TypeError, ValueError, NotImplementedError):
        getattr(tf.raw_ops, op.name)(**{op.input_arg[0].name: tf.compat.v1.placeholder(tf.float32, shape)}, **counts)
        return True
    return False


def _attribute(definition: Proto) -> dict[str, Any]:
    described = {"type": definition.type}
    if definition.HasField("default_value"):
        described["default"] = plain(definition.default_value)
    if definition.HasField("allowed_values"):
        described["allowed"] = plain(definition.allowed_values)
    if definition.has_minimum:
        described["minimum"] = definition.minimum
    return described


def _numbers(messages: Iterable[Proto], enums: Iterable[Proto]) -> Iterator[tuple[str, list[int]]]:
    """The fields of each message, and the values of each enum."""
    yield from ((enum.full_name, sorted(enum.values_by_number)) for enum in enums)
    for message in messages:
        yield message.full_name, sorted(message.fields_by_number)
        yield from _numbers(message.nested_types, message.enum_types)

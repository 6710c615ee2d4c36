"""TF Serving's `PredictionLog`s, which its warmup files and its request logs are made of.

The package that has these protos needs TensorFlow, so the few fields that hold a request are read by their numbers.
"""

from collections import defaultdict

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from harness.models.inputs.raw import DEFAULT_SIGNATURE, Form, RawRequest
from harness.portability.protos import message

# The fields of a PredictionLog. The first field of each kind of log is its request.
_METADATA, _CLASSIFY, _REGRESS, _MULTI_INFERENCE, _SESSION_RUN, _PREDICT, _PREDICT_STREAMED = range(1, 8)
_NOT_FOR_A_SIGNATURE = {_SESSION_RUN: "SessionRun", _PREDICT_STREAMED: "PredictStreamed"}
# The fields of a ModelSpec.
_NAME, _VERSION, _SIGNATURE_NAME, _VERSION_LABEL = range(1, 5)
# The fields of an Input.
_EXAMPLE_LIST, _EXAMPLE_LIST_WITH_CONTEXT = 1, 2
_LENGTH_DELIMITED = 2


class NotALogError(ValueError):
    """A record is something other than a `PredictionLog`, such as a `tf.Example`."""


class _Message:
    """A serialized proto's strings and nested protos, by the number of their field."""

    def __init__(self, serialized: bytes) -> None:
        self.numbers = set()
        self._values: dict[int, list[bytes]] = defaultdict(list)
        for field in UnknownFieldSet(Empty.FromString(serialized)):
            self.numbers.add(field.field_number)
            if field.wire_type == _LENGTH_DELIMITED:
                self._values[field.field_number].append(bytes(field.data))

    def each(self, number: int) -> list[bytes]:
        return self._values[number]

    def one(self, number: int) -> bytes:
        return b"".join(self._values[number])

    def child(self, number: int) -> "_Message":
        return _Message(self.one(number))


def requests_in_log(record: bytes) -> list[RawRequest]:
    """Return the requests of one `PredictionLog`: one, or one for each task of a MultiInference.

    Raises:
        NotALogError: The record is no `PredictionLog`.
        ValueError: It logs a call that names no signature's inputs.
    """
    try:
        log = _Message(record)
        kinds = log.numbers - {_METADATA}
        if len(kinds) != 1 or max(kinds) > _PREDICT_STREAMED:
            raise NotALogError
        (kind,) = kinds
        return _requests(kind, log.child(kind).child(1))
    except (DecodeError, UnicodeDecodeError):
        raise NotALogError from None


def _requests(kind: int, request: _Message) -> list[RawRequest]:
    if not request.each(1) and not request.each(2):
        raise NotALogError
    if kind == _MULTI_INFERENCE:
        signatures = [_signature(_Message(task).child(1)) for task in request.each(1)]
    else:
        signatures = [_signature(request.child(1))]
    if kind in _NOT_FOR_A_SIGNATURE:
        raise ValueError(f"it logs a {_NOT_FOR_A_SIGNATURE[kind]} call, which TF Serving's warmup does not take either")
    if kind == _PREDICT:
        entries = map(_Message, request.each(2))
        tensors = {entry.one(1).decode(): message("TensorProto").FromString(entry.one(2)) for entry in entries}
        return [RawRequest(Form.TENSORS, tensors, signatures[0])]
    examples = np.array(_examples(request.child(2)), object)
    if not signatures or not examples.size:
        raise NotALogError
    return [RawRequest(Form.COLUMNS, examples, signature) for signature in signatures]


def _signature(model_spec: _Message) -> str:
    if not model_spec.numbers <= {_NAME, _VERSION, _SIGNATURE_NAME, _VERSION_LABEL}:
        raise NotALogError
    return model_spec.one(_SIGNATURE_NAME).decode() or DEFAULT_SIGNATURE


def _examples(serving_input: _Message) -> list[bytes]:
    """Return the serialized examples of an `Input`. TF Serving puts a context before each, which merges the two."""
    if _EXAMPLE_LIST in serving_input.numbers:
        return serving_input.child(_EXAMPLE_LIST).each(1)
    listed = serving_input.child(_EXAMPLE_LIST_WITH_CONTEXT)
    return [listed.one(2) + example for example in listed.each(1)]

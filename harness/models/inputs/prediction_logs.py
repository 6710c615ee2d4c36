"""TF Serving's `PredictionLog`s, which its warmup files and its request logs are made of.

The package that has these protos needs TensorFlow, so the few fields that hold a request are read by their numbers.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from harness.models.inputs.raw import API_BY_METHOD, DEFAULT_SIGNATURE, Api, Form, RawRequest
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


class NoRequestError(NotALogError):
    """A record would pass for a `PredictionLog` of no call."""


@dataclass(frozen=True)
class Log:
    """One logged call.

    Attributes:
        requests: One, or one for each task of a MultiInference.
        output_filter: The outputs that a Predict asks for, if not all.
        models_of_tasks: The model that each task of a MultiInference names.
    """

    requests: list[RawRequest]
    output_filter: list[str] = field(default_factory=list)
    models_of_tasks: list[str] = field(default_factory=list)


class _Message:
    """A serialized proto's strings and nested protos, by the number of their field."""

    def __init__(self, serialized: bytes) -> None:
        self.numbers = set()
        self._values: dict[int, list[bytes]] = defaultdict(list)
        for found in UnknownFieldSet(Empty.FromString(serialized)):
            self.numbers.add(found.field_number)
            if found.wire_type == _LENGTH_DELIMITED:
                self._values[found.field_number].append(bytes(found.data))

    def each(self, number: int) -> list[bytes]:
        return self._values[number]

    def one(self, number: int) -> bytes:
        return b"".join(self._values[number])

    def child(self, number: int) -> "_Message":
        return _Message(self.one(number))


def read_log(record: bytes) -> Log:
    """Return the call that one `PredictionLog` holds.

    Raises:
        NotALogError: The record is no `PredictionLog`.
        ValueError: It logs a call that names no signature's inputs.
    """
    try:
        log = _Message(record)
        kinds = log.numbers - {_METADATA}
        if not kinds:
            raise NoRequestError
        if len(kinds) != 1 or max(kinds) > _PREDICT_STREAMED:
            raise NotALogError
        (kind,) = kinds
        return _call(kind, log.child(kind).child(1))
    except (DecodeError, UnicodeDecodeError):
        raise NotALogError from None


def _call(kind: int, request: _Message) -> Log:
    if not request.each(1) and not request.each(2):
        raise NotALogError
    if kind == _MULTI_INFERENCE:
        return _multi_inference(request)
    signature = _signature(request.child(1))
    if kind in _NOT_FOR_A_SIGNATURE:
        raise ValueError(f"it logs a {_NOT_FOR_A_SIGNATURE[kind]} call, which TF Serving's warmup does not take either")
    if kind == _PREDICT:
        entries = map(_Message, request.each(2))
        tensors = {entry.one(1).decode(): message("TensorProto").FromString(entry.one(2)) for entry in entries}
        output_filter = [name.decode() for name in request.each(3)]
        return Log([RawRequest(Form.TENSORS, tensors, signature)], output_filter)
    api = Api.CLASSIFY if kind == _CLASSIFY else Api.REGRESS
    return Log([RawRequest(Form.SERIALIZED, _examples(request.child(2)), signature, api)])


def _multi_inference(request: _Message) -> Log:
    """Each task is a ModelSpec and a method's name, and all get the same examples."""
    tasks, examples = list(map(_Message, request.each(1))), _examples(request.child(2))
    if not tasks:
        raise NotALogError
    requests = [
        RawRequest(Form.SERIALIZED, examples, _signature(task.child(1)), API_BY_METHOD.get(task.one(2).decode()))
        for task in tasks
    ]
    return Log(requests, models_of_tasks=[task.child(1).one(_NAME).decode() for task in tasks])


def _signature(model_spec: _Message) -> str:
    if not model_spec.numbers <= {_NAME, _VERSION, _SIGNATURE_NAME, _VERSION_LABEL}:
        raise NotALogError
    return model_spec.one(_SIGNATURE_NAME).decode() or DEFAULT_SIGNATURE


def _examples(serving_input: _Message) -> list[bytes]:
    """Return the serialized examples of an `Input`. TF Serving puts a context before each, which merges the two."""
    if _EXAMPLE_LIST in serving_input.numbers:
        examples = serving_input.child(_EXAMPLE_LIST).each(1)
    else:
        listed = serving_input.child(_EXAMPLE_LIST_WITH_CONTEXT)
        examples = [listed.one(2) + example for example in listed.each(1)]
    if not examples:
        raise NotALogError
    return examples

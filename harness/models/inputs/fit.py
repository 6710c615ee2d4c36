"""Fitting the requests that a user gave to a model's signatures."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Scope
from harness.models.inputs.arrays import as_array
from harness.models.inputs.examples import example_from_json
from harness.models.inputs.raw import DEFAULT_SIGNATURE, Api, Form, RawRequest
from harness.models.inputs.request import (
    MOST_ELEMENTS,
    Request,
    RequestsBySignature,
    UnsupportedInputError,
    Value,
)
from harness.models.savedmodel.features import features_in
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import Layout, TensorSpec
from harness.models.savedmodel.tensors import array_of, element_count
from harness.models.serving.classify_regress import api_for_examples
from harness.models.serving.warmup import WARMUP_FILE, read_warmup
from harness.portability.protos import TensorProto, dtype_name
from harness.results.errors import BadInputError

_MOST_MISMATCHES_SHOWN = 3


class SentRequest(dict[str, Value]):
    """A request that reaches a server through an API which asks more of the answer than Predict over gRPC does."""

    def __init__(self, request: Request, api: Api) -> None:
        super().__init__(request)
        self.api = api


class _OtherNamesError(ValueError):
    """A request does not have the inputs of a signature, so it is likely meant for another."""


def fit_requests(model: SavedModel, raw_requests: Sequence[RawRequest]) -> RequestsBySignature:
    """Return the requests as arrays, by signature. A request that names none goes to each signature that it fits.

    Raises:
        BadInputError: A request fits no signature.
    """
    signatures = list(model.graph.signatures)
    requests: RequestsBySignature = {}
    for number, raw in enumerate(raw_requests, 1):
        candidates = [signature for signature in signatures if raw.signature in (None, signature)]
        mismatches: dict[str, Exception] = {}
        for signature in candidates:
            try:
                request = _fit(model, signature, raw)
            except (ValueError, TypeError, OverflowError, UnsupportedInputError) as error:
                mismatches[signature] = error
            else:
                requests.setdefault(signature, []).append(_as_sent(request, model, signature, raw))
        if len(mismatches) == len(candidates):
            cause = (
                _describe_mismatches(mismatches) or f"it names {raw.signature!r}, and the signatures are {signatures}"
            )
            raise BadInputError(
                f"Request {number} does not fit {model.path_as_given}: {cause}. See `tfharness inspect`."
            )
    return requests


def fit_warmup(model: SavedModel) -> RequestsBySignature:
    """Return a model's warmup requests as arrays. They have the shapes that the file gives, as the server feeds them.

    Raises:
        BadInputError: TF Serving would refuse the model for that file.
    """
    requests: RequestsBySignature = {}
    for number, raw in enumerate(read_warmup(model).requests, 1):
        signature = raw.signature or DEFAULT_SIGNATURE
        try:
            request: Request = (
                {"inputs": np.array(raw.content, object)} if raw.api else {**_tensors(model, signature, raw)}
            )
        except ValueError as error:
            raise BadInputError(f"Cannot use request {number} of {WARMUP_FILE}: {error}. Write it again.") from None
        requests.setdefault(signature, []).append(_as_sent(request, model, signature, raw))
    return requests


def _as_sent(request: Request, model: SavedModel, signature: str, raw: RawRequest) -> Request:
    """Return a request with its API, if a server would send it to that signature."""
    api = raw.api
    if raw.form is Form.ROWS:
        api = Api.INSTANCES
    elif raw.form is Form.EXAMPLES:
        api = api_for_examples(model, signature)
    if api and signature == (raw.signature or DEFAULT_SIGNATURE):
        return SentRequest(request, api)
    return request


def _describe_mismatches(mismatches: Mapping[str, Exception]) -> str:
    nearest_first = sorted(mismatches, key=lambda signature: isinstance(mismatches[signature], _OtherNamesError))
    return "; ".join(f"{signature}: {mismatches[signature]}" for signature in nearest_first[:_MOST_MISMATCHES_SHOWN])


def _fit(model: SavedModel, signature: str, raw: RawRequest) -> Request:
    specs = model.input_specs(signature)
    columns = raw.content
    if raw.form is Form.TENSORS:
        columns = _tensors(model, signature, raw)
    elif raw.form is Form.SERIALIZED:
        columns = np.array(raw.content, object)
    elif raw.form is Form.EXAMPLES:
        columns = _examples(raw.content, _features_of(model, signature))
    elif raw.form is Form.ROWS and isinstance(raw.content[0], dict):
        columns = _transpose(raw.content)
    elif isinstance(columns, dict) and _ignores_extra_keys(raw, signature) and set(specs) <= set(columns):
        columns = {name: columns[name] for name in specs}
    if not isinstance(columns, dict):  # The only input need not be named.
        if len(specs) != 1:
            raise _OtherNamesError(f"it takes {list(specs)}, and got one input with no name")
        columns = dict.fromkeys(specs, columns)
    if set(columns) != set(specs):
        raise _OtherNamesError(f"it takes {list(specs)}, and got {list(columns)}")
    return {name: _value(name, columns[name], spec) for name, spec in specs.items()}


def _ignores_extra_keys(raw: RawRequest, signature: str) -> bool:
    """Return whether keys that are no input are ignored, as TF Serving ignores them in JSON's `inputs`."""
    is_json = not any(isinstance(column, np.ndarray) for column in raw.content.values())
    return is_json and signature == (raw.signature or DEFAULT_SIGNATURE)


def _tensors(model: SavedModel, signature: str, raw: RawRequest) -> dict[str, Array]:
    specs = model.input_specs(signature)
    tensors = {**model.graph.signatures[signature].defaults, **raw.content}
    return {name: _tensor_values(name, tensor, specs.get(name)) for name, tensor in tensors.items()}


def _tensor_values(name: str, tensor: TensorProto, spec: TensorSpec | None) -> Array:
    if spec is not None and dtype_name(tensor.dtype) != spec.dtype:
        raise ValueError(f"{name} is {spec}, and got {dtype_name(tensor.dtype)}")
    _check_count(name, element_count(tensor))
    return array_of(tensor)


def _transpose(rows: list[dict[str, object]]) -> dict[str, list[object]]:
    if not all(isinstance(row, dict) and set(row) == set(rows[0]) for row in rows):
        raise ValueError("the instances differ in their keys")
    return {name: [row[name] for row in rows] for name in rows[0]}


def _features_of(model: SavedModel, signature: str) -> dict[str, TensorSpec]:
    scope = Scope(model.graph)
    features: dict[str, TensorSpec] = {}
    for info in model.graph.inputs(signature).values():
        features |= features_in(Flow.of_tensor(scope, info.name))
    return features


def _examples(rows: Sequence[Mapping[str, object]], parsed: Mapping[str, TensorSpec]) -> list[bytes]:
    keys = {key for row in rows for key in row}
    if not parsed or (keys and keys.isdisjoint(parsed)):
        raise _OtherNamesError(f"its examples have the features {sorted(parsed)}, and not {sorted(keys)}")
    return [example_from_json(row, parsed) for row in rows]


def _value(name: str, written: object, spec: TensorSpec) -> Value:
    if spec.is_dense:
        return _array(name, written, spec)
    dtypes = {Layout.SPARSE: ["int64", spec.dtype, "int64"], Layout.RAGGED: [spec.dtype, "int64"]}[spec.layout]
    if not isinstance(written, list) or len(written) != len(dtypes):
        raise ValueError(f"{name} is {spec.layout.value}, so give the list of its {len(dtypes)} parts")
    return [_array(name, part, TensorSpec(dtype, None)) for part, dtype in zip(written, dtypes, strict=True)]


def _array(name: str, written: object, spec: TensorSpec) -> Array:
    array = as_array(name, written, spec.dtype)
    if not spec.takes(array.shape):
        raise ValueError(f"{name} is {spec}, and got the shape {list(array.shape)}")
    _check_count(name, array.size)
    return array


def _check_count(name: str, count: int) -> None:
    if count > MOST_ELEMENTS:
        raise ValueError(f"{name} has {count:,} elements, and the limit is {MOST_ELEMENTS:,}")

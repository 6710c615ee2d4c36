"""Fitting the requests that a user gave to a model's signatures."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.examples import serialize_example
from harness.models.inputs.files import Form, RawRequest
from harness.models.inputs.request import (
    MOST_ELEMENTS,
    Request,
    RequestsBySignature,
    UnsupportedInputError,
    Value,
    numpy_dtype,
)
from harness.models.savedmodel.dataflow import Flow, Scope
from harness.models.savedmodel.features import features_in
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import Layout, TensorSpec
from harness.results.errors import BadInputError

_MOST_MISFITS_SHOWN = 3


class _OtherNamesError(ValueError):
    """A request does not have the inputs of a signature, so it is likely meant for another."""


def fit_requests(model: SavedModel, raw_requests: Sequence[RawRequest]) -> RequestsBySignature:
    """Return the requests as arrays, by signature. A request that names none goes to each signature that it fits.

    Raises:
        BadInputError: A request fits no signature.
    """
    requests: RequestsBySignature = {}
    for number, raw in enumerate(raw_requests, 1):
        candidates = [signature for signature in model.graph.signatures if raw.signature in (None, signature)]
        misfits: dict[str, Exception] = {}
        for signature in candidates:
            try:
                request = _fit(model, signature, raw)
            except (ValueError, TypeError, OverflowError, UnsupportedInputError) as error:
                misfits[signature] = error
            else:
                requests.setdefault(signature, []).append(request)
        if len(misfits) == len(candidates):
            cause = _describe_misfits(misfits) or f"its signatures are {list(model.graph.signatures)}"
            raise BadInputError(
                f"Request {number} does not fit {model.path_as_given}: {cause}. See `tfharness inspect`."
            )
    return requests


def _describe_misfits(misfits: Mapping[str, Exception]) -> str:
    nearest_first = sorted(misfits, key=lambda signature: isinstance(misfits[signature], _OtherNamesError))
    return "; ".join(f"{signature}: {misfits[signature]}" for signature in nearest_first[:_MOST_MISFITS_SHOWN])


def _fit(model: SavedModel, signature: str, raw: RawRequest) -> Request:
    specs = model.input_specs(signature)
    columns = raw.content
    if raw.form is Form.EXAMPLES:
        features = _features_of(model, signature)
        columns = [_example(row, features) for row in raw.content]
    elif raw.form is Form.ROWS and isinstance(raw.content[0], dict):
        columns = _transpose(raw.content)
    if not isinstance(columns, dict):  # The only input need not be named.
        columns = dict.fromkeys(list(specs)[:1], columns)
    if set(columns) != set(specs):
        raise _OtherNamesError(f"it takes {list(specs)}, and got {list(columns)}")
    return {name: _value(name, columns[name], spec) for name, spec in specs.items()}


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


def _example(row: Mapping[str, object], features: Mapping[str, TensorSpec]) -> bytes:
    if unknown := sorted(set(row) - set(features)):
        raise ValueError(f"its examples have the features {sorted(features)}, and not {unknown}")
    typed_values = {}
    for key, written in row.items():
        dtype = features[key].dtype
        typed_values[key] = dtype, _array(key, written, TensorSpec(dtype, None)).ravel().tolist()
    return serialize_example(typed_values)


def _value(name: str, written: object, spec: TensorSpec) -> Value:
    if spec.is_dense:
        return _array(name, written, spec)
    dtypes = {Layout.SPARSE: ["int64", spec.dtype, "int64"], Layout.RAGGED: [spec.dtype, "int64"]}[spec.layout]
    if not isinstance(written, list) or len(written) != len(dtypes):
        raise ValueError(f"{name} is {spec.layout.value}, so give the list of its {len(dtypes)} parts")
    return [_array(name, part, TensorSpec(dtype, None)) for part, dtype in zip(written, dtypes, strict=True)]


def _array(name: str, written: object, spec: TensorSpec) -> Array:
    array = _strings(name, written) if spec.dtype == "string" else _numbers(name, written, spec.dtype)
    if not spec.takes(array.shape) or array.size > MOST_ELEMENTS:
        raise ValueError(f"{name} is {spec}, and got the shape {list(array.shape)}")
    return array


def _strings(name: str, written: object) -> Array:
    strings = np.array(written, object)
    for index, item in np.ndenumerate(strings):
        if isinstance(item, str):
            strings[index] = item.encode()
        elif not isinstance(item, bytes):
            raise ValueError(f"{name} must hold strings")
    return strings


def _numbers(name: str, written: object, dtype: str) -> Array:
    exact = np.asarray(written)
    if exact.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold numbers")
    with np.errstate(all="ignore"):
        numbers = exact.astype(numpy_dtype(dtype))
    if numbers.dtype.kind not in "fc" and not np.array_equal(numbers, exact):
        raise ValueError(f"{name} has values that {dtype} cannot hold")
    return numbers

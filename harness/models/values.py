"""One output's values: whether two of them are the same, and where they are NaN."""

from collections.abc import Sequence

import numpy as np

from harness.compare.arrays import Difference, FormDifference, compare_arrays
from harness.compare.tolerance import TENSOR_FLOAT_32, Override, Profile, tolerance_for
from harness.compat.types import Array
from harness.models.inputs.examples import features_in
from harness.models.inputs.request import Outputs, Request, Value, parts_of, strings_in
from harness.models.savedmodel.specs import TensorSpec


def compare_values(
    actual: Value | None, expected: Value | None, declared: TensorSpec | None, override: Override | None = None
) -> Difference | None:
    """Return how `actual` differs, or None.

    The tolerance is that of the expected value's dtype, so that a lower precision does not earn itself a looser one.

    Args:
        actual: The value that is judged, or None if its answer lacks the output.
        expected: The value that it should equal, or None likewise.
        declared: The spec of the expected output.
        override: The user's own tolerance for it.
    """
    actual_parts = [] if actual is None else parts_of(actual)
    expected_parts = [] if expected is None else parts_of(expected)
    if len(actual_parts) != len(expected_parts):
        return FormDifference("number of tensors", len(actual_parts), len(expected_parts))
    for actual_part, expected_part in zip(actual_parts, expected_parts, strict=True):
        tolerance = (override or Override()).applied_to(
            tolerance_for(Profile.ANSWER, dtype_of(expected_part, declared))
        )
        if difference := compare_arrays(actual_part, expected_part, tolerance):
            return difference
    return None


def dtype_of(part: Array, declared: TensorSpec | None, on_gpu: bool = False) -> str:
    """Return the name of the dtype that a part of an output was computed in. bfloat16 travels as float32."""
    if declared is not None and declared.dtype == "bfloat16":
        return declared.dtype
    if on_gpu and part.dtype.name in ("float32", "complex64"):
        return TENSOR_FLOAT_32
    return part.dtype.name


def has_nan(value: Value) -> bool:
    """Return whether any element of a value is NaN."""
    return any(np.isnan(part).any() for part in _floats(value))


def holds_nan(request: Request) -> bool:
    """Return whether a request has a NaN, in a tensor or in a feature of a serialized `tf.Example`."""
    features = [feature for value in request.values() for text in strings_in(value) for feature in features_in(text)]
    return any(map(has_nan, [*request.values(), *(np.array(feature.float_list.value) for feature in features)]))


def nan_in_every_example(answers: Sequence[Outputs]) -> list[str]:
    """Return the outputs that have a NaN in each row of each answer."""
    rows_with_nan: dict[str, list[bool]] = {}
    for outputs in answers:
        for name, value in outputs.items():
            for part in _floats(value):
                rows = np.isnan(np.atleast_1d(part)).reshape(len(np.atleast_1d(part)), -1)
                rows_with_nan.setdefault(name, []).append(bool(rows.any(axis=1).all()))
    return [name for name, everywhere in rows_with_nan.items() if all(everywhere)]


def _floats(value: Value) -> list[Array]:
    return [part for part in parts_of(value) if part.dtype.kind in "fc" and part.size]

"""Turning what a file held for one input into an array of the input's dtype, with no value changed on the way."""

import json
import reprlib

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.request import numpy_dtype

# By the kind of the input's dtype. As in TF Serving, 1.0 is no integer, 1 is no boolean, and true is no number.
_JSON_TYPES: dict[str, tuple[set[type], str]] = {
    "f": ({int, float}, "numbers"),
    "c": ({int, float, complex}, "numbers"),
    "i": ({int}, "whole numbers, written with no decimal point"),
    "u": ({int}, "whole numbers, written with no decimal point"),
    "b": ({bool}, "true or false"),
    "O": ({str, bytes}, "strings"),
}
_LARGEST_BFLOAT16 = 3.3895e38


def as_array(name: str, written: object, dtype: str) -> Array:
    """Return an array, or JSON's nested lists, as an array of a TensorFlow dtype. Raise ValueError if it is not one."""
    if not isinstance(written, np.ndarray):
        written = _from_json(name, written, dtype)
    if dtype == "string":
        return _strings(name, written)
    return _numbers(name, written, dtype)


def _from_json(name: str, written: object, dtype: str) -> Array:
    target = numpy_dtype(dtype)
    items = np.array(written, object)
    allowed, wording = _JSON_TYPES[target.kind]
    found = set(map(type, items.flat))
    if list in found:
        raise ValueError(f"{name} has lists of different lengths or depths")
    if found - allowed:
        item = next(item for item in items.flat if type(item) not in allowed)
        raise ValueError(f"{name} must hold {wording}, and has {_shown(item)}")
    if target.kind in "iu":
        _check_range(name, items, dtype)
    return items.astype({"f": np.dtype(float), "c": np.dtype(complex)}.get(target.kind, target))


def _shown(item: object) -> str:
    if item is None or isinstance(item, bool):
        return json.dumps(item)
    return reprlib.repr(item)


def _check_range(name: str, integers: Array, dtype: str) -> None:
    limits = np.iinfo(dtype)
    for extreme in (integers.min(initial=0), integers.max(initial=0)):
        if not limits.min <= extreme <= limits.max:
            raise ValueError(f"{name} has {extreme}, which {dtype} cannot hold")


def _strings(name: str, written: Array) -> Array:
    if written.dtype.kind not in "OSU":
        raise ValueError(f"{name} must hold strings")
    items = [item.encode() if isinstance(item, str) else item for item in written.ravel().tolist()]
    return np.array(items, object).reshape(written.shape)


def _numbers(name: str, written: Array, dtype: str) -> Array:
    """A float may be rounded to the nearest of its dtype. Nothing else may change."""
    if written.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold numbers")
    target = numpy_dtype(dtype)
    if written.dtype.kind == "c" and target.kind != "c":
        _refuse_any(name, written, written.imag != 0, dtype)
        written = written.real
    with np.errstate(all="ignore"):
        numbers = written.astype(target)
    if target.kind in "fc":
        _refuse_any(name, written, np.isfinite(written) & ~np.isfinite(numbers), dtype)
    else:
        _refuse_any(name, written, numbers != written, dtype)
    if dtype == "bfloat16":
        _refuse_any(name, written, np.isfinite(numbers) & (np.abs(numbers) > _LARGEST_BFLOAT16), dtype)
    return numbers


def _refuse_any(name: str, written: Array, is_lost: Array, dtype: str) -> None:
    if is_lost.any():
        raise ValueError(f"{name} has {written[is_lost][0]}, which {dtype} cannot hold")

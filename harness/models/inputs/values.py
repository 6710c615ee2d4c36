"""Random arrays that meet an input's constraints."""

import base64
import math
from dataclasses import dataclass

import numpy as np

from harness.compat.types import Array
from harness.models.inputs import payloads
from harness.models.inputs.constraints import Encoding, InputConstraints
from harness.models.inputs.examples import LIST_BY_DTYPE, serialize_example
from harness.models.inputs.request import MOST_ELEMENTS, UnsupportedInputError, numpy_dtype
from harness.models.savedmodel.specs import TensorSpec

_MOST_STRINGS = 100_000
_MOST_AXES = 32
_WORDS = [b"the", b"cat", b"sat", b"1", b"a short sentence"]
_MEDIA = {Encoding.PNG: payloads.png, Encoding.BMP: payloads.bmp, Encoding.WAV: payloads.wav}
_USUAL_ID_LIMIT, _LARGEST_ID_LIMIT = 4, 256
_USUAL_ID_LIMIT_BY_DTYPE = {"uint8": 256}
_LARGEST_ID_LIMIT_BY_DTYPE = {"int8": 100}


@dataclass(frozen=True)
class Recipe:
    """How to make one request.

    Attributes:
        batch: The size of an unknown first axis.
        length: The size of any other unknown axis.
        is_conservative: Whether to keep to the values that most models take: ids of 1, and floats between 0 and 1.
    """

    batch: int
    length: int
    is_conservative: bool


class ValueGenerator:
    """Makes the arrays of one request. It is seeded by the recipe, so every run and every runtime gets the same."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._random = np.random.default_rng([recipe.batch, recipe.length])

    def array(self, dtype: str, shape: tuple[int, ...], constraints: InputConstraints) -> Array:
        """Return an array of that dtype and shape, or raise UnsupportedInputError."""
        count = math.prod(shape)
        limit = _MOST_STRINGS if dtype == "string" else MOST_ELEMENTS
        if count > limit or len(shape) > _MOST_AXES:
            raise UnsupportedInputError(
                f"one input would have {count:,} elements on {len(shape)} axes, "
                f"and the limit is {limit:,} on {_MOST_AXES}"
            )
        if dtype == "string":
            return np.array([self._string(constraints) for _ in range(count)], object).reshape(shape)
        return np.asarray(self._numbers(dtype, shape, constraints), numpy_dtype(dtype))

    def _numbers(self, dtype: str, shape: tuple[int, ...], constraints: InputConstraints) -> Array:
        kind = numpy_dtype(dtype).kind
        if keys := [key for key in constraints.table_keys if isinstance(key, int)]:
            return self._random.choice(keys, shape)
        if kind == "b":
            return self._random.integers(2, size=shape)
        if kind in "iu" or constraints.id_limit:
            return self._ids(dtype, shape, constraints)
        if self._recipe.is_conservative:
            return self._random.uniform(0.1, 0.9, shape)
        return self._random.normal(size=shape)

    def _ids(self, dtype: str, shape: tuple[int, ...], constraints: InputConstraints) -> Array:
        limit = constraints.id_limit or _USUAL_ID_LIMIT_BY_DTYPE.get(dtype, _USUAL_ID_LIMIT)
        limit = min(limit, _LARGEST_ID_LIMIT_BY_DTYPE.get(dtype, _LARGEST_ID_LIMIT))
        if self._recipe.is_conservative:
            return np.full(shape, min(1, limit - 1))
        return self._random.integers(max(limit, 1), size=shape)

    def _string(self, constraints: InputConstraints) -> bytes:
        decoded = constraints.decoded or InputConstraints()
        match constraints.encoding:
            case Encoding.EXAMPLE:
                return serialize_example({key: self._feature(*rules) for key, rules in constraints.features.items()})
            case Encoding.PNG | Encoding.BMP | Encoding.WAV:
                return _MEDIA[constraints.encoding](self._random.bytes(payloads.NOISE_BYTES))
            case Encoding.WEBP:
                return payloads.WEBP
            case Encoding.BASE64:
                return base64.urlsafe_b64encode(self._string(decoded))
            case Encoding.RAW:
                shape = (decoded.row_size or self._recipe.length,)
                return self.array(constraints.decoded_dtypes[0], shape, InputConstraints()).tobytes()
            case Encoding.CSV:
                return constraints.delimiter.join(map(self._csv_field, constraints.decoded_dtypes))
            case Encoding.NUMBER:
                return b"%d" % self._random.integers(min(decoded.id_limit or 10, 10))
            case Encoding.TEXT:
                words = [key for key in constraints.table_keys if isinstance(key, bytes)] or _WORDS
                return words[self._random.integers(len(words))]

    def _csv_field(self, dtype: str) -> bytes:
        if dtype == "string":
            return self._string(InputConstraints(Encoding.TEXT))
        return self._string(InputConstraints(Encoding.NUMBER))

    def _feature(self, spec: TensorSpec, constraints: InputConstraints) -> tuple[str, list[bytes | float]]:
        if spec.dtype not in LIST_BY_DTYPE:
            raise UnsupportedInputError(f"a tf.Example cannot hold {spec.dtype}")
        open_size = 1 if self._recipe.is_conservative else 2
        shape = tuple(open_size if size is None else size for size in spec.shape or ())
        return spec.dtype, self.array(spec.dtype, shape, constraints).ravel().tolist()

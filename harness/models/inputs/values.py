"""Random arrays that make sense for a field."""

import base64
import math
import zlib

import numpy as np

from harness.compat.types import Array
from harness.models.inputs import payloads
from harness.models.inputs.examples import LIST_BY_DTYPE, FeatureValues, serialize_example, serialize_sequence_example
from harness.models.inputs.fields import Encoding, Field
from harness.models.inputs.recipe import Recipe
from harness.models.inputs.request import MOST_ELEMENTS, UnsupportedInputError, numpy_dtype
from harness.models.inputs.texts import COMMON_WORDS

_MOST_STRINGS = 100_000
_MOST_AXES = 32
_MOST_WORDS_IN_A_SENTENCE = 6
_MEDIA = {Encoding.PNG: payloads.png, Encoding.BMP: payloads.bmp, Encoding.WAV: payloads.wav}
_USUAL_ID_LIMIT = 4
_USUAL_ID_LIMIT_BY_DTYPE = {"uint8": 256}


class ValueGenerator:
    """Makes the arrays of one request. Each field has draws of its own, so a change to one leaves the others alone."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._randoms: dict[str, np.random.Generator] = {}
        self.last_values: dict[str, Array] = {}
        """By label, the values that each field was last given."""

    def array(self, field: Field, shape: tuple[int, ...]) -> Array:
        """Return values for a field, or raise UnsupportedInputError."""
        count = math.prod(shape)
        limit = _MOST_STRINGS if field.spec.dtype == "string" else MOST_ELEMENTS
        if count > limit or len(shape) > _MOST_AXES:
            raise UnsupportedInputError(
                f"one input would have {count:,} elements on {len(shape)} axes, "
                f"and the limit is {limit:,} on {_MOST_AXES}"
            )
        if field.encoding is not Encoding.TEXT:
            return np.array([self._encoded(field) for _ in range(count)], object).reshape(shape)
        dtype = numpy_dtype(field.spec.dtype)
        if field.label in self._recipe.fixed:
            values = np.resize(self._recipe.fixed[field.label], shape)
        else:
            draw = self._texts if field.spec.dtype == "string" else self._numbers
            values = self._mixed(field, draw(field, shape))
        self.last_values[field.label] = values = self._padded(field, _in_dtype(values, dtype, field.holds_integers))
        return values

    def _random(self, field: Field) -> np.random.Generator:
        if field.label not in self._randoms:
            recipe = self._recipe
            seed = [recipe.batch, recipe.seed, zlib.crc32(field.label.encode()), recipe.redrawn == field.label]
            self._randoms[field.label] = np.random.default_rng(seed)
        return self._randoms[field.label]

    def _numbers(self, field: Field, shape: tuple[int, ...]) -> Array:
        random = self._random(field)
        if keys := [key for key in field.table_keys if isinstance(key, int)]:
            return np.asarray(random.choice(keys, shape))
        if field.is_mask:
            return self._mask(shape)
        if field.spec.dtype == "bool":
            return np.asarray(random.integers(2, size=shape))
        if field.holds_integers:
            limit = field.id_limit or _USUAL_ID_LIMIT_BY_DTYPE.get(field.spec.dtype, _USUAL_ID_LIMIT)
            if self._recipe.is_conservative:
                return np.full(shape, min(1, limit - 1))
            return np.asarray(random.integers(limit, size=shape))
        scale = 1 if field.landmarks.is_size else self._recipe.scale
        if self._recipe.is_conservative:
            return np.asarray(random.uniform(0.1, 0.9, shape) * scale)
        return _as_the_graph_expects(field, np.asarray(random.normal(size=shape) * scale))

    def _mask(self, shape: tuple[int, ...]) -> Array:
        """Return ones, with zeros at the ends of all rows but the first. Masks of one shape are alike."""
        if len(shape) < 2 or self._recipe.is_conservative:
            return np.ones(shape)
        rows = math.prod(shape[:-1])
        lengths = shape[-1] - np.arange(rows) % max(shape[-1], 1)
        return (np.arange(shape[-1]) < lengths[:, None]).reshape(shape)

    def _texts(self, field: Field, shape: tuple[int, ...]) -> Array:
        random = self._random(field)
        words = [key for key in field.table_keys if isinstance(key, bytes)] or COMMON_WORDS
        most_words = _MOST_WORDS_IN_A_SENTENCE if field.is_sentence and not self._recipe.is_conservative else 1
        texts = [
            b" ".join(words[place] for place in random.integers(len(words), size=count))
            for count in random.integers(1, most_words + 1, size=math.prod(shape))
        ]
        return np.array(texts, object).reshape(shape)

    def _mixed(self, field: Field, values: Array) -> Array:
        """Return `values` with about half of them replaced, each by what one of the recipe's rows has in its column."""
        rows = self._recipe.mixed.get(field.label)
        if not rows or not values.size:
            return values
        random = self._random(field)
        width = max(map(len, rows))
        table = np.stack([np.resize(row, width) for row in rows])
        columns = np.arange(values.size).reshape(values.shape) % width
        others = table[random.integers(len(table), size=values.shape), columns]
        return np.asarray(np.where(random.random(values.shape) < 0.5, others, values))

    def _padded(self, field: Field, values: Array) -> Array:
        padding = self._recipe.padding
        if not padding or self._recipe.padded not in ("", field.label) or values.ndim < 2 or values.shape[1] < 2:
            return values
        steps = int(values.shape[1] * abs(padding))
        padded = values.copy()
        padded[:, slice(values.shape[1] - steps, None) if padding > 0 else slice(steps)] = (
            b"" if values.dtype == object else 0
        )
        return padded

    def _encoded(self, field: Field) -> bytes:
        parts = list(field.parts.values())
        present = {key: part for key, part in field.parts.items() if part.label not in self._recipe.omitted}
        match field.encoding:
            case Encoding.EXAMPLE:
                return serialize_example({key: self._feature(part) for key, part in present.items()})
            case Encoding.SEQUENCE_EXAMPLE:
                context = {key: self._feature(part) for key, part in present.items() if key not in field.lists}
                steps = range(self._open_size)
                lists = {key: [self._feature(present[key]) for _ in steps] for key in field.lists & present.keys()}
                return serialize_sequence_example(context, lists)
            case Encoding.PNG | Encoding.BMP | Encoding.WAV:
                return _MEDIA[field.encoding](self._random(field).bytes(payloads.NOISE_BYTES))
            case Encoding.WEBP:
                return payloads.WEBP
            case Encoding.BASE64:
                return base64.urlsafe_b64encode(self._as_text(parts[0]))
            case Encoding.RAW:
                return self.array(parts[0], (parts[0].row_size or self._recipe.length,)).tobytes()
            case Encoding.CSV:
                return field.delimiter.join(map(self._as_text, parts))
            case _:
                return self._as_text(parts[0])

    def _as_text(self, field: Field) -> bytes:
        (value,) = self.array(field, (1,))
        return value if isinstance(value, bytes) else str(value).encode()

    @property
    def _open_size(self) -> int:
        """How many values or steps a feature of any length gets."""
        return 1 if self._recipe.is_conservative else max(2, self._recipe.length // 4)

    def _feature(self, field: Field) -> FeatureValues:
        spec = field.spec
        if spec.dtype not in LIST_BY_DTYPE:
            raise UnsupportedInputError(f"a tf.Example cannot hold {spec.dtype}")
        shape = tuple(self._open_size if size is None else size for size in spec.shape or ())
        return spec.dtype, self.array(field, shape).ravel().tolist()


def _as_the_graph_expects(field: Field, standard: Array) -> Array:
    """Return bell-shaped numbers moved to the mean and the spread that the graph takes off again."""
    landmarks = field.landmarks
    if landmarks.from_standard and standard.size:
        width = landmarks.from_standard(np.zeros((1, 1))).shape[1]
        if width == 1 or standard.shape[-1:] == (width,):
            values = landmarks.from_standard(standard.reshape(-1, width)).reshape(standard.shape)
            standard = np.where(np.isfinite(values), values, standard)
    return np.asarray(np.abs(standard)) if landmarks.is_positive else standard


def _in_dtype(values: Array, dtype: np.dtype[np.generic], is_whole: bool) -> Array:
    """Return the nearest values that a dtype holds."""
    if values.dtype.kind == "f" and is_whole:
        values = np.round(values)
    if dtype.kind in "iu" and values.dtype.kind in "iuf":
        limits = np.iinfo(dtype.name)
        most = 2**62  # Any more, and a float may round to beyond the limit.
        values = np.clip(np.nan_to_num(values), max(limits.min, -most), min(limits.max, most))
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype)

"""Inputs for a signature that came with none. They are seeded, so every runtime and every run gets the same."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.models import examples, payloads
from harness.models.flow import Scope
from harness.models.needs import Needs, needs_of
from harness.models.reading import Model
from harness.models.specs import Spec, specs_of
from harness.portability.graph import tensor_names

Request = dict[str, Any]
MOST_ELEMENTS = 20_000_000
_MOST_STRINGS = 100_000
_ROOMY_ELEMENTS = 300_000  # A batch of 256 is made only within this.
_WORDS = [b"the", b"cat", b"sat", b"1", b"a short sentence"]


class CannotMakeError(Exception):
    """No input can be made for a signature. The message says why."""


def attempts(model: Model, signature: str) -> list[list[Request]]:
    """Groups of requests, each for several batch sizes. A later group is for a model that takes none of the earlier."""
    infos = model.graph.inputs(signature)
    specs, scope = specs_of(infos), Scope(model.graph)
    values = {name: tensor_names(info)[Spec.of(info).kind == "sparse"] for name, info in infos.items()}
    needs = {name: needs_of(scope, tensor, model.folder / "assets") for name, tensor in values.items()}
    width = sum(math.prod(size or 8 for size in (spec.shape or ())[1:]) for spec in specs.values()) or 1
    is_roomy = 256 * width <= _ROOMY_ELEMENTS and not any(each.format for each in needs.values())
    groups = [[_Maker(batch, 8, False).request(specs, needs) for batch in (1, 3, 256 if is_roomy else 2)]]
    for fill, is_plain in ((1, True), (2, True), (3, False), (64, False), (224, False)):
        try:
            groups.append(
                [_Maker(batch, fill, is_plain).request(specs, needs) for batch in dict.fromkeys((1, min(fill, 3), 2))]
            )
        except CannotMakeError:
            break
    return groups


class _Maker:
    """Unknown sizes are `batch` on the first axis and `fill` on the others. Plain values are the safest."""

    def __init__(self, batch: int, fill: int, is_plain: bool) -> None:
        self._batch, self._fill, self._is_plain = batch, fill, is_plain
        self._random = np.random.default_rng([batch, fill])

    def request(self, specs: dict[str, Spec], needs: dict[str, Needs]) -> Request:
        request = {name: self._input(spec, needs[name]) for name, spec in specs.items()}
        for kind, names in _parts_of_one(specs):
            values = names[kind == "sparse"]
            rank = (specs[names[0]].shape or (0, 2))[-1] if kind == "sparse" else len(names)
            made = self._composite(kind, specs[values], needs[values], rank or 2)
            request |= {name: part.astype(request[name].dtype) for name, part in zip(names, made, strict=True)}
        return request

    def _input(self, spec: Spec, needs: Needs) -> Any:
        if spec.kind:
            return self._composite(spec.kind, spec, needs, len(spec.shape or (0, 0)) if spec.kind == "sparse" else 2)
        return self._values(spec.dtype, self._shape(spec, needs), needs)

    def _shape(self, spec: Spec, needs: Needs) -> tuple[int, ...]:
        if spec.shape is not None:
            return tuple(
                self._size(spec, needs, axis) if size is None else size for axis, size in enumerate(spec.shape)
            )
        if self._is_plain and self._fill == self._batch == 1:
            return ()
        return (self._batch,) if spec.dtype == "string" else (self._batch, needs.size or self._fill)

    def _size(self, spec: Spec, needs: Needs, axis: int) -> int:
        if axis == 0:
            return self._batch
        return needs.size if needs.size and spec.shape == (None, None) and self._fill == 8 else self._fill

    def _composite(self, kind: str, spec: Spec, needs: Needs, rank: int) -> list[Any]:
        """Ragged parts have one length, so they are valid also if they turn out to be unrelated inputs."""
        count = self._batch + (kind == "ragged")
        inner = tuple(size or self._fill for size in (spec.shape or ())[1:]) if kind == "ragged" else ()
        values = self._values(spec.dtype, (count, *inner), needs)
        if kind == "ragged":
            return [values, np.array([0, *range(2, count + 1)]), *[np.arange(count + 1)] * (rank - 2)]
        indices = np.zeros((count, rank), np.int64)
        indices[:, 0] = np.arange(count)
        declared = spec.shape if spec.kind and spec.shape else (None,) * rank
        return [
            indices,
            values,
            np.array([size or (needs.size or self._fill if axis else count) for axis, size in enumerate(declared)]),
        ]

    def _values(self, dtype: str, shape: tuple[int, ...], needs: Needs) -> Any:
        count = math.prod(shape)
        if count > (most := _MOST_STRINGS if dtype == "string" else MOST_ELEMENTS) or len(shape) > 32:
            raise CannotMakeError(
                f"one input would have {count:,} elements on {len(shape)} axes, and the limit is {most:,} on 32"
            )
        if dtype == "string":
            return np.array([self._text(needs) for _ in range(count)], object).reshape(shape)
        kind = numpy_dtype(dtype)
        if words := [word for word in needs.words if isinstance(word, int)]:
            return self._random.choice(words, shape).astype(kind)
        if kind.kind == "b":
            return np.asarray(self._random.integers(2, size=shape), kind)
        if kind.kind in "iu" or needs.limit:
            limit = min(needs.limit or (256 if dtype == "uint8" else 4), 100 if dtype == "int8" else 256)
            return np.asarray(
                np.full(shape, min(1, limit - 1))
                if self._is_plain
                else self._random.integers(max(limit, 1), size=shape),
                kind,
            )
        return np.asarray(
            self._random.uniform(0.1, 0.9, shape) if self._is_plain else self._random.normal(size=shape), kind
        )

    def _text(self, needs: Needs) -> bytes:
        inner = needs.inner or Needs()
        match needs.format:
            case "example":
                return examples.serialize({key: self._feature(*each) for key, each in needs.features.items()})
            case "image" | "bmp" | "wav":
                return getattr(payloads, needs.format.replace("image", "png"))(self._random.bytes(payloads.NOISE_BYTES))
            case "webp":
                return payloads.WEBP
            case "base64":
                return base64.urlsafe_b64encode(self._text(inner))
            case "raw":
                return self._values(needs.columns[0], (inner.size or self._fill,), Needs()).tobytes()
            case "csv":
                return needs.delimiter.join(
                    self._text(Needs("" if each == "string" else "number")) for each in needs.columns
                )
            case "number":
                return b"%d" % self._random.integers(min(inner.limit or 10, 10))
        words = [word for word in needs.words if isinstance(word, bytes)] or _WORDS
        return words[self._random.integers(len(words))]

    def _feature(self, spec: Spec, needs: Needs) -> tuple[str, list[Any]]:
        shape = tuple((1 if self._is_plain else 2) if size is None else size for size in spec.shape or ())
        if spec.dtype not in ("string", "float32", "int64"):
            raise CannotMakeError(f"a tf.Example cannot hold {spec.dtype}")
        return spec.dtype, self._values(spec.dtype, shape, needs).ravel().tolist()


def numpy_dtype(dtype: str) -> Any:
    """NumPy has no bfloat16, so such values travel as float32."""
    try:
        return np.dtype({"string": "object", "bfloat16": "float32"}.get(dtype, dtype))
    except TypeError:
        raise CannotMakeError(f"there is no way to write a value of {dtype}") from None


def _parts_of_one(specs: dict[str, Spec]) -> Iterator[tuple[str, list[str]]]:
    """A sparse or ragged input is flattened to `x`, `x_1`, `x_2`; or by hand, to `x_indices` and so on."""

    def fits(name: str, rank: int, dtypes: tuple[str, ...]) -> bool:
        return (
            name in specs
            and specs[name].dtype in dtypes
            and len(specs[name].shape or ()) == rank
            and not specs[name].kind
        )

    for name, spec in specs.items():
        stem = re.sub("(indices|values)$", "", name)
        for names in (
            [name, f"{name}_1", f"{name}_2"],
            *([name, f"{stem}values", f"{stem}{end}"] for end in ("dense_shape", "shape")),
        ):
            if (
                fits(name, 2, ("int64",))
                and names[1] in specs
                and len(specs[names[1]].shape or ()) == 1
                and fits(names[2], 1, ("int64",))
            ):
                yield "sparse", names
                break
        else:
            splits = [
                each
                for each in (f"{name}_1", f"{name}_2", f"{stem}row_splits")
                if fits(each, 1, ("int64", "int32")) and specs[each].shape == (None,)
            ]
            if splits and spec.shape and spec.shape[0] is None and not spec.kind and name not in splits:
                yield "ragged", [name, *splits]

"""Requests for a signature that came with none."""

import math
from dataclasses import replace

import numpy as np

from harness.compat.types import Array
from harness.models.inputs.fields import Encoding, Field, SignatureFields
from harness.models.inputs.flattened import flattened_inputs
from harness.models.inputs.recipe import USUAL_LENGTH, Recipe
from harness.models.inputs.request import Request, UnsupportedInputError, Value, numpy_dtype
from harness.models.inputs.values import ValueGenerator
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import Layout

LARGEST_BATCH = 256
MOST_ELEMENTS_IN_A_BATCH = 300_000

FALLBACKS = (
    Recipe(length=1, is_conservative=True),
    Recipe(length=2, is_conservative=True),
    Recipe(length=3),
    Recipe(is_conservative=True),
    Recipe(length=64),
    Recipe(length=224),
)
"""What to try on a model that does not take the usual recipe."""


def generate_requests(model: SavedModel, signature: str) -> list[list[Request]]:
    """Return groups of requests, each in several batch sizes. A later group is for a model that takes no earlier one.

    Raises:
        UnsupportedInputError: An input is too large, or has a dtype that cannot be written.
    """
    fields = SignatureFields(model, signature)
    groups = [ordinary_requests(fields, Recipe(), _last_batch_size(fields))]
    for recipe in FALLBACKS:
        try:
            groups.append(ordinary_requests(fields, recipe, last_batch_size=2))
        except UnsupportedInputError:
            break
    return groups


def ordinary_requests(fields: SignatureFields, recipe: Recipe, last_batch_size: int) -> list[Request]:
    """Return the requests of a recipe in up to three batch sizes."""
    batches = dict.fromkeys([1, min(recipe.length, 3), last_batch_size])
    return [RequestGenerator(replace(recipe, batch=batch)).request(fields) for batch in batches]


def _last_batch_size(fields: SignatureFields) -> int:
    """Return a large batch size where that is cheap, and a small one for wide rows or encoded inputs."""
    specs = [*(field.spec for field in fields.inputs.values()), *fields.model.output_specs(fields.signature).values()]
    row_size = sum(math.prod(size or USUAL_LENGTH for size in (spec.shape or ())[1:]) for spec in specs)
    is_encoded = any(field.encoding is not Encoding.TEXT for field in fields.inputs.values())
    if is_encoded or LARGEST_BATCH * row_size > MOST_ELEMENTS_IN_A_BATCH:
        return 2
    return LARGEST_BATCH


class RequestGenerator:
    """Chooses the shapes of one request, and makes the parts of a sparse or ragged input agree."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.values = ValueGenerator(recipe)

    def request(self, fields: SignatureFields) -> Request:
        """Return the recipe's request, or raise UnsupportedInputError."""
        inputs = fields.inputs
        request = {name: self._input(field) for name, field in inputs.items()}
        for flattened in flattened_inputs({name: field.spec for name, field in inputs.items()}):
            make_parts = {Layout.SPARSE: self._sparse, Layout.RAGGED: self._ragged}[flattened.layout]
            parts = make_parts(inputs[flattened.values], flattened.rank)
            for name, part in zip(flattened.parts, parts, strict=True):
                request[name] = part.astype(numpy_dtype(inputs[name].spec.dtype))
        return request

    def _input(self, field: Field) -> Value:
        match field.spec.layout:
            case Layout.SPARSE:
                return self._sparse(field, rank=len(field.spec.shape or ()) or 2)
            case Layout.RAGGED:
                return self._ragged(field, rank=2)
            case Layout.DENSE:
                return self.values.array(field, self._dense_shape(field))

    def _dense_shape(self, field: Field) -> tuple[int, ...]:
        batch, length, shape = self._recipe.batch, self._recipe.length_of(field.label), field.spec.shape
        if shape is None:
            return self._shape_of_unknown_rank(field)
        if shape == (None, None) and field.row_size and length == USUAL_LENGTH:
            return batch, field.row_size
        if shape == (None,) and field.label in self._recipe.lengths:  # One long signal, and no batch.
            return (length,)
        open_sizes = [batch] + [length] * len(shape)
        return tuple(open_sizes[axis] if size is None else size for axis, size in enumerate(shape))

    def _shape_of_unknown_rank(self, field: Field) -> tuple[int, ...]:
        recipe = self._recipe
        if recipe.batch == recipe.length == 1 and recipe.is_conservative:
            return ()
        if field.spec.dtype == "string":
            return (recipe.batch,)
        return recipe.batch, field.row_size or recipe.length_of(field.label)

    def _sparse(self, field: Field, rank: int) -> list[Array]:
        """Return the parts of a tensor that has one value in each row."""
        rows, spec = self._recipe.batch, field.spec
        values = self.values.array(field, (rows,))
        indices = np.zeros((rows, rank), np.int64)
        indices[:, 0] = np.arange(rows)
        dense_shape = [rows] + [field.row_size or self._recipe.length] * (rank - 1)
        if spec.shape and not spec.is_dense:
            dense_shape = [declared or size for declared, size in zip(spec.shape, dense_shape, strict=True)]
        return [indices, values, np.array(dense_shape)]

    def _ragged(self, field: Field, rank: int) -> list[Array]:
        """Return values and row splits of one length, so that they are valid even if they are unrelated inputs."""
        count = self._recipe.batch + 1
        inner_shape = tuple(size or self._recipe.length for size in (field.spec.shape or ())[1:])
        values = self.values.array(field, (count, *inner_shape))
        outer_splits = np.array([0, *range(2, count + 1)])
        inner_splits = [np.arange(count + 1)] * (rank - 2)
        return [values, outer_splits, *inner_splits]

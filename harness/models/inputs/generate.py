"""Requests for a signature that came with none."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Scope
from harness.models.inputs.constraints import Encoding, InputConstraints, constraints_on
from harness.models.inputs.flattened import flattened_inputs
from harness.models.inputs.request import Request, UnsupportedInputError, Value, numpy_dtype
from harness.models.inputs.values import Recipe, ValueGenerator
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.specs import Layout, TensorSpec
from harness.portability.graph import tensor_names
from harness.portability.protos import TensorInfo

_USUAL_LENGTH = 8
_LARGE_BATCH = 256
_MOST_ELEMENTS_IN_A_LARGE_BATCH = 300_000
# A recipe's `length` and `is_conservative`.
_FALLBACKS = ((1, True), (2, True), (3, False), (_USUAL_LENGTH, True), (64, False), (224, False))


def generate_requests(model: SavedModel, signature: str) -> list[list[Request]]:
    """Return groups of requests, each in several batch sizes. A later group is for a model that takes no earlier one.

    Raises:
        UnsupportedInputError: An input is too large, or has a dtype that cannot be written.
    """
    specs = model.input_specs(signature)
    scope = Scope(model.graph)
    constraints = {
        name: constraints_on(Flow.of_tensor(scope, _values_tensor(info)), model.folder / "assets")
        for name, info in model.graph.inputs(signature).items()
    }

    def group(batches: list[int], length: int, is_conservative: bool) -> list[Request]:
        recipes = [Recipe(batch, length, is_conservative) for batch in dict.fromkeys(batches)]
        return [_RequestGenerator(recipe).request(specs, constraints) for recipe in recipes]

    last_batch_size = _last_batch_size([*specs.values(), *model.output_specs(signature).values()], constraints)
    groups = [group([1, 3, last_batch_size], _USUAL_LENGTH, is_conservative=False)]
    for length, is_conservative in _FALLBACKS:
        try:
            groups.append(group([1, min(length, 3), 2], length, is_conservative))
        except UnsupportedInputError:
            break
    return groups


def _values_tensor(info: TensorInfo) -> str:
    if info.HasField("coo_sparse"):
        return info.coo_sparse.values_tensor_name
    return tensor_names(info)[0]


def _last_batch_size(specs: Iterable[TensorSpec], constraints: Mapping[str, InputConstraints]) -> int:
    """Return a large batch size where that is cheap, and a small one for wide rows or encoded inputs."""
    row_size = sum(math.prod(size or _USUAL_LENGTH for size in (spec.shape or ())[1:]) for spec in specs)
    is_encoded = any(demands.encoding is not Encoding.TEXT for demands in constraints.values())
    if is_encoded or _LARGE_BATCH * row_size > _MOST_ELEMENTS_IN_A_LARGE_BATCH:
        return 2
    return _LARGE_BATCH


class _RequestGenerator:
    """Chooses the shapes of one request, and makes the parts of a sparse or ragged input agree."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._values = ValueGenerator(recipe)

    def request(self, specs: Mapping[str, TensorSpec], constraints: Mapping[str, InputConstraints]) -> Request:
        request = {name: self._input(spec, constraints[name]) for name, spec in specs.items()}
        for flattened in flattened_inputs(specs):
            make_parts = {Layout.SPARSE: self._sparse, Layout.RAGGED: self._ragged}[flattened.layout]
            parts = make_parts(specs[flattened.values], constraints[flattened.values], flattened.rank)
            for name, part in zip(flattened.parts, parts, strict=True):
                request[name] = part.astype(numpy_dtype(specs[name].dtype))
        return request

    def _input(self, spec: TensorSpec, constraints: InputConstraints) -> Value:
        match spec.layout:
            case Layout.SPARSE:
                return self._sparse(spec, constraints, rank=len(spec.shape or ()) or 2)
            case Layout.RAGGED:
                return self._ragged(spec, constraints, rank=2)
            case Layout.DENSE:
                return self._values.array(spec.dtype, self._dense_shape(spec, constraints), constraints)

    def _dense_shape(self, spec: TensorSpec, constraints: InputConstraints) -> tuple[int, ...]:
        recipe = self._recipe
        if spec.shape is None:
            return self._shape_of_unknown_rank(spec, constraints)
        if spec.shape == (None, None) and constraints.row_size and recipe.length == _USUAL_LENGTH:
            return recipe.batch, constraints.row_size
        open_sizes = [recipe.batch] + [recipe.length] * len(spec.shape)
        return tuple(open_sizes[axis] if size is None else size for axis, size in enumerate(spec.shape))

    def _shape_of_unknown_rank(self, spec: TensorSpec, constraints: InputConstraints) -> tuple[int, ...]:
        recipe = self._recipe
        if recipe == Recipe(batch=1, length=1, is_conservative=True):
            return ()
        if spec.dtype == "string":
            return (recipe.batch,)
        return recipe.batch, constraints.row_size or recipe.length

    def _sparse(self, spec: TensorSpec, constraints: InputConstraints, rank: int) -> list[Array]:
        """Return the parts of a tensor that has one value in each row."""
        rows = self._recipe.batch
        values = self._values.array(spec.dtype, (rows,), constraints)
        indices = np.zeros((rows, rank), np.int64)
        indices[:, 0] = np.arange(rows)
        dense_shape = [rows] + [constraints.row_size or self._recipe.length] * (rank - 1)
        if spec.shape and not spec.is_dense:
            dense_shape = [declared or size for declared, size in zip(spec.shape, dense_shape, strict=True)]
        return [indices, values, np.array(dense_shape)]

    def _ragged(self, spec: TensorSpec, constraints: InputConstraints, rank: int) -> list[Array]:
        """Return values and row splits of one length, so that they are valid even if they are unrelated inputs."""
        count = self._recipe.batch + 1
        inner_shape = tuple(size or self._recipe.length for size in (spec.shape or ())[1:])
        values = self._values.array(spec.dtype, (count, *inner_shape), constraints)
        outer_splits = np.array([0, *range(2, count + 1)])
        inner_splits = [np.arange(count + 1)] * (rank - 2)
        return [values, outer_splits, *inner_splits]

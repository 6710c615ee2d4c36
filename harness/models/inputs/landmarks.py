"""What the constants that a number meets say of it, carried back to the input through the arithmetic between."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from harness.compat.types import Array
from harness.models.graph.dataflow import Flow, Site, into_callees, keeps_values, out_to_caller
from harness.models.savedmodel.stored import StoredValues, table_size
from harness.portability import ops
from harness.portability.protos import attribute, dtype_name

_Undo = Callable[[Array], Array]

_MOST_STEPS = 1000
_STEP_ASIDE = 1e-3  # How far beside a float threshold to go, as a share of it. Rounding cannot undo that much.
_FACTOR_OF_A_MASK = 1000  # (1 - mask) times this much, or more, shuts a softmax's entry off.
_TIES_OF_ROUNDING = (0.5, 1.0, 1.5, 2.5, -0.5, -1.5, 0.99)

# By op, its input as a function of its result.
_UNDO_ALONE: dict[str, _Undo] = {
    "Neg": np.negative,
    "Log": np.exp,
    "Log1p": np.expm1,
    "Sqrt": lambda y: np.square(y),
    "Exp": np.log,
    "Square": np.sqrt,
    "Reciprocal": lambda y: 1 / y,
    "Sigmoid": lambda y: np.log(y / (1 - y)),
    "Tanh": np.arctanh,
    "Abs": lambda y: np.concatenate([y, -y]),
}
# By op and slot, that input as a function of the result and of the other input.
_UNDO_WITH: dict[tuple[str, int], Callable[[Array, Array], Array]] = {
    **dict.fromkeys(itertools.product(("Add", "AddV2", "BiasAdd"), (0, 1)), np.subtract),
    **dict.fromkeys(itertools.product(("Div", "RealDiv", "DivNoNan", "FloorDiv"), (0,)), np.multiply),
    **dict.fromkeys(itertools.product(("Div", "RealDiv", "DivNoNan"), (1,)), lambda y, other: other / y),
    **dict.fromkeys(itertools.product(("Mul",), (0, 1)), np.divide),
    ("Sub", 0): np.add,
    ("Sub", 1): lambda y, other: other - y,
    ("Pow", 0): lambda y, other: y ** (1 / other),
}
_SCALINGS = {"Add", "AddV2", "BiasAdd", "Sub", "Mul", "Div", "RealDiv", "DivNoNan", "Log", "Log1p", "Sqrt"}
_ROUNDINGS = {"Floor", "Ceil", "Round", "Rint"}
_MODULI = {"FloorMod", "Mod", "TruncateMod"}
# Some value comes out of each of these as it went in.
_LET_THROUGH = ops.EXTREMES | _ROUNDINGS | _MODULI | {"ClipByValue", "Relu", "Relu6", "Max", "Min", "Mean", "Sum"}


@dataclass(frozen=True)
class _Path:
    """How the values of a flow were made from the input.

    Attributes:
        undos: The inverse of each step, the first step first.
        only_scales: Whether each step is one that prepares a feature, such as subtracting a mean.
        column: The input's place among the parts of a concatenation, and their count.
    """

    undos: tuple[_Undo, ...] = ()
    only_scales: bool = True
    column: tuple[int, int] = (0, 1)

    def back(self, values: Array) -> Array:
        """Return the inputs that give `values`. Each is a row, of one number or of one for each column."""
        with np.errstate(all="ignore"):
            for undo in reversed(self.undos):
                values = undo(values)
        return values


@dataclass
class Landmarks:
    """What the graph shows about the numbers of one input.

    Attributes:
        rows: Values on each threshold and on both sides of it. A row has one number, or one for each column.
        from_standard: Gives the inputs that reach the first layer as the given numbers, if the graph rescales them.
        is_positive: Whether a logarithm or a root takes it as it is.
        is_mask: Whether it only says which steps count.
        is_size: Whether a large value would make the model allocate much or run long.
    """

    rows: list[Array] = field(default_factory=list)
    from_standard: _Undo | None = None
    is_positive: bool = False
    is_mask: bool = False
    is_size: bool = False


def landmarks_of(values: Flow, dtype: str, stored: StoredValues) -> Landmarks:
    """Return what the uses of a numeric input show."""
    found = Landmarks()
    seen: set[Flow] = set()
    waiting = deque([(values, _Path(), "float" not in dtype)])
    while waiting and len(seen) < _MOST_STEPS:
        flow, path, is_integer = waiting.popleft()
        if flow in seen:
            continue
        seen.add(flow)
        waiting += [(returned, path, is_integer) for returned in out_to_caller(flow)]
        for site, slot in flow.readers():
            constant = _other_operand(site, slot, path, stored)
            _note_use(found, site, slot, path, constant)
            found.is_size |= _takes_a_size(site, slot, is_integer)
            for thresholds in _thresholds(site, slot, constant, is_integer):
                rows = path.back(thresholds)
                found.rows += [row for row in rows if np.isfinite(row).all() or site.node.op in ops.FLOAT_TESTS]
            waiting += [(argument, path, is_integer) for argument in into_callees(site, slot)]
            if longer := _extended(path, site, slot, constant):
                waiting.append((site.result, longer, _gives_integers(site, is_integer)))
    return found


def _other_operand(site: Site, slot: int, path: _Path, stored: StoredValues) -> Array | None:
    """Return the numbers that an op sets the values against, as one row."""
    op = site.node.op
    if op == "ClipByValue":
        parts = [part.ravel() for other in (1, 2) if (part := stored.at(site, other)) is not None]
        return np.concatenate(parts).astype(float) if parts else None
    compares = op in ops.ORDER_COMPARISONS | ops.EQUALITIES | ops.EXTREMES | ops.SORTED_SEARCHES | _MODULI
    constant = stored.at(site, 1 - slot) if slot < 2 and (compares or (op, slot) in _UNDO_WITH) else None
    if constant is None or constant.dtype.kind not in "biuf" or not constant.size:
        return None
    row = constant.ravel().astype(float)
    place, count = path.column
    if len(row) == count and op not in ops.SORTED_SEARCHES:
        return row[place : place + 1]
    return row[:1] if (row == row[0]).all() else row


def _note_use(found: Landmarks, site: Site, slot: int, path: _Path, constant: Array | None) -> None:
    op = site.node.op
    if op in ("Log", "Log1p", "Sqrt", "Rsqrt") and not path.undos and path.only_scales:
        found.is_positive = True
    if op in ops.MIX_FEATURES and slot == 0 and path.undos and path.only_scales and not found.from_standard:
        found.from_standard = path.back
    if op == "Mul" and constant is not None and path.undos and np.all(np.abs(constant) >= _FACTOR_OF_A_MASK):
        zero_and_one = np.abs(path.back(np.array([[0.0], [1.0]])) - 1)
        found.is_mask |= zero_and_one.tolist() == [[0], [1]]


def _takes_a_size(site: Site, slot: int, is_integer: bool) -> bool:
    """Return whether an input says how much to allocate, or whether a loop goes on. A float rarely does."""
    op, caller = site.node.op, site.scope.caller
    if caller is not None and attribute(caller.node, "cond").func.name == site.function_name:
        return True
    return (is_integer or op == "Range") and op in ops.SIZE_INPUTS and slot in (ops.SIZE_INPUTS[op] or (slot,))


def _thresholds(site: Site, slot: int, constant: Array | None, is_integer: bool) -> Iterator[Array]:
    """Yield the values at which an op begins to do something else, and their neighbours, with one in each row."""
    op = site.node.op
    if op == "Bucketize":
        yield _around(np.array(attribute(site.node, "boundaries").list.f), is_integer)
    elif op == "Relu6":
        yield _around(np.array([0.0, 6.0]), is_integer)
    elif op in ops.FLOAT_TESTS:
        yield np.array([[np.nan]] if op == "IsNan" else [[np.nan], [np.inf], [-np.inf]])
    elif op == "Relu" or _cast_to(site) == "bool" or (op in ("DivNoNan", "Xdivy") and slot == 1):
        yield _around(np.zeros(1), is_integer)
    elif not is_integer and (op in _ROUNDINGS or "int" in _cast_to(site)):
        yield np.array(_TIES_OF_ROUNDING)[:, None]
    elif size := table_size(site, slot):
        yield np.unique(np.linspace(0, size - 1, 9).round())[:, None]
    elif constant is not None and (op in _MODULI or op == "FloorDiv"):
        yield _around(np.concatenate([constant, 2 * constant, -constant]), is_integer)
    elif constant is not None and (op, slot) not in _UNDO_WITH:
        yield _around(constant, is_integer)


def _around(thresholds: Array, is_integer: bool) -> Array:
    thresholds = np.unique(thresholds[np.isfinite(thresholds)])
    step = 1.0 if is_integer else np.where(thresholds == 0, 1, np.abs(thresholds)) * _STEP_ASIDE
    return np.stack([thresholds, thresholds + step, thresholds - step], axis=1).reshape(-1, 1)


def _extended(path: _Path, site: Site, slot: int, constant: Array | None) -> _Path | None:
    """Return the path to an op's result, or None if no input can be worked out from that."""
    op = site.node.op
    if op in ("ConcatV2", "Pack"):
        return replace(path, column=(slot, attribute(site.node, "N").i))
    if keeps_values(site, slot):
        return path
    if op in _LET_THROUGH and (slot == 0 or op in ops.EXTREMES):
        return replace(path, only_scales=path.only_scales and op not in ops.REDUCTIONS)
    only_scales = path.only_scales and op in _SCALINGS
    if op in _UNDO_ALONE:
        return replace(path, undos=(*path.undos, _UNDO_ALONE[op]), only_scales=only_scales)
    if (op, slot) not in _UNDO_WITH:
        return None
    if constant is None:  # The other input varies too, and is at times near enough to 0 or to 1.
        return replace(path, only_scales=False)
    undo = _UNDO_WITH[op, slot]

    def undo_by_column(results: Array) -> Array:
        fits = len(constant) == results.shape[1] or results.shape[1] == 1
        return undo(results, constant if fits else constant[:1])

    return replace(path, undos=(*path.undos, undo_by_column), only_scales=only_scales)


def _cast_to(site: Site) -> str:
    return dtype_name(attribute(site.node, "DstT").type) if site.node.op == "Cast" else ""


def _gives_integers(site: Site, takes_integers: bool) -> bool:
    return "float" not in _cast_to(site) if site.node.op == "Cast" else takes_integers

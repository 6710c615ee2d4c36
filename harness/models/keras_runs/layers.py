"""Finding the first layer at which two loads of Keras files part, on one request."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from harness.compare.arrays import compare_arrays
from harness.compare.tolerance import Profile, Tolerance, tolerance_for
from harness.findings import Finding, FindingKind
from harness.models.inputs.request import Request
from harness.models.worker.arrays import PackedArray, pack
from harness.models.worker.client import ModelError, ModelWorker
from harness.models.worker.keras_messages import LayerRecord, LayersRecorded, LoadKeras, RecordLayers
from harness.models.worker.messages import Reply

FIRST_LAYER = FindingKind("first_layer", "The first layer that differs is `{node}` ({op}): {how}.")
FIRST_MASK = FindingKind(
    "first_layer", "The first layer that differs is `{node}` ({op}): it passes on another mask, which moves `{moved}`."
)
NO_LAYER_DIFFERS = FindingKind(
    "no_layer_differs", "No layer of the same name in both differs, so the cause is an op or a layer that only one has."
)
LAYERS_NOT_RECORDED = FindingKind("layers_not_recorded", "The layers could not be compared: {error}", is_warning=True)

_Pair = tuple[LayerRecord, LayerRecord]


def first_differing_layer(
    sides: Sequence[tuple[LoadKeras, ModelWorker]], request: Request, blames_masks: bool
) -> Finding:
    """Return the finding that names the layer. Layers are paired by name, and a shared one call by call.

    Args:
        sides: How and where to load the old model, and the new one.
        request: One on which they differ.
        blames_masks: Whether both are meant to pass the same masks.
    """
    try:
        recorded = [_record(load, worker, request) for load, worker in sides]
    except ModelError as error:
        return LAYERS_NOT_RECORDED.at(error=str(error))
    for each in recorded:
        if each.failing:
            return FIRST_LAYER.at(node=each.failing[0], op=each.failing[1], how="it raises")
    old, new = (_by_call(each.records) for each in recorded)
    pairs = [(old[key], new[key]) for key in old if key in new]
    # Rounding grows from layer to layer, so a difference that is large for its tensor is looked for first.
    for differences in (_large_differences, _differences, _dtype_differences):
        for (before, after), how in differences(pairs):
            other_masks = [each for each, counterpart in pairs if each.output_masks != counterpart.output_masks]
            if blames_masks and other_masks and other_masks[0] is not before and _masks(before) != _masks(after):
                return FIRST_MASK.at(node=other_masks[0].name, op=other_masks[0].class_name, moved=before.name)
            return FIRST_LAYER.at(node=before.name, op=before.class_name, how=how)
    return NO_LAYER_DIFFERS.at()


def _record(load: LoadKeras, worker: ModelWorker, request: Request) -> LayersRecorded:
    worker.demand(load, Reply)
    return worker.demand(RecordLayers(pack(request)), LayersRecorded)


def _by_call(records: Sequence[LayerRecord]) -> dict[tuple[str, int], LayerRecord]:
    earlier: Counter[str] = Counter()
    by_call = {}
    for record in records:
        name = record.name.replace("/", "_")  # As `repair` names it.
        by_call[name, earlier[name]] = record
        earlier[name] += 1
    return by_call


def _masks(record: LayerRecord) -> set[PackedArray]:
    return set(filter(None, record.input_masks))


def _large_differences(pairs: Sequence[_Pair]) -> Iterator[tuple[_Pair, str]]:
    return _differences(pairs, is_scaled=True)


def _differences(pairs: Sequence[_Pair], is_scaled: bool = False) -> Iterator[tuple[_Pair, str]]:
    for before, after in pairs:
        old_shapes, new_shapes = ([list(shape) for _, shape in record.forms] for record in (before, after))
        if old_shapes != new_shapes:
            yield (before, after), f"it gives the shapes {new_shapes}, and gave {old_shapes}"
            continue
        for (dtype, _), old, new in zip(before.forms, before.samples, after.samples, strict=True):
            expected, tolerance = old.unpack(), tolerance_for(Profile.ANSWER, dtype)
            if is_scaled and expected.dtype.kind == "f":
                largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
                tolerance = Tolerance(tolerance.rtol, tolerance.rtol * largest)
            if difference := compare_arrays(new.unpack(), expected, tolerance):
                gap = getattr(difference, "largest_gap", None)  # No value is quoted, since it may echo a real request.
                yield (before, after), f"its output moves by up to {gap:.2g}" if gap else "it gives other values"


def _dtype_differences(pairs: Sequence[_Pair]) -> Iterator[tuple[_Pair, str]]:
    for before, after in pairs:
        for (old, _), (new, _) in zip(before.forms, after.forms, strict=False):
            if old != new:
                yield (before, after), f"it gives {new}, and gave {old}"

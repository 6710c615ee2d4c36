"""Comparing two runs' answers to edge requests, where rounding errors are large and many results are undefined."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from harness.compare.arrays import Difference, compare_arrays
from harness.compare.tolerance import Override, Profile, Tolerance, tolerance_for
from harness.compat.types import Array
from harness.findings import Finding, FindingKind
from harness.models.inputs.request import Outputs, parts_of
from harness.models.runs.run import SignatureRun
from harness.models.values import dtype_of

EDGE_DIFFERS = FindingKind(
    "edge_values_differ",
    "Against {against}: `{output}` differs on the request of {request} values: {example}.",
    "Rewrite the op that causes it, or keep such values from the model. If none can occur, check with --inputs.",
)
EDGE_FAILS = FindingKind(
    "edge_request_fails",
    "It fails on the request of {request} values, which {against} answers: {error}",
    EDGE_DIFFERS.remedy,
)


@dataclass
class EdgeComparison:
    """The first difference in each output, the first failure, and how many requests both runs answered."""

    differences: list[Finding] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)
    requests: int = 0


def compare_edges(
    actual: SignatureRun, expected: SignatureRun, against: str, tolerances: Mapping[str, Override]
) -> EdgeComparison:
    """Return how two runs compare on the edge requests that `expected` answered.

    Elements that are not finite in `expected` are outside the model's domain, and are left out. Two runs of TensorFlow
    itself are compared only in their floats, since at an edge a rounding error can tip a tie.
    """
    comparison = EdgeComparison()
    signature = expected.plan.signature
    specs = expected.plan.model.output_specs(signature)
    differences: dict[str, Finding] = {}
    for key, expected_outputs in expected.edge_answers.items():
        facts = {"against": against, "request": key.edge.value}
        if key in actual.edge_errors and not comparison.failures and _are_finite(expected_outputs):
            comparison.failures.append(EDGE_FAILS.at(signature=signature, error=actual.edge_errors[key], **facts))
        if key not in actual.edge_answers:
            continue
        comparison.requests += 1
        for name, actual_part, expected_part in _side_by_side(actual.edge_answers[key], expected_outputs):
            if expected_part.dtype.kind != "f" and not actual.backend.loader.converts:
                continue
            dtype = dtype_of(expected_part, specs.get(name), on_gpu=actual.on_gpu or expected.on_gpu)
            if difference := _difference(actual_part, expected_part, dtype, tolerances.get(name, Override())):
                finding = EDGE_DIFFERS.at(signature=signature, output=name, example=str(difference), **facts)
                differences.setdefault(name, finding)
    comparison.differences += differences.values()
    return comparison


def _side_by_side(actual: Outputs, expected: Outputs) -> Iterator[tuple[str, Array, Array]]:
    """An output that one side lacks is left to the ordinary requests, which show that too."""
    for name in sorted(expected.keys() & actual.keys()):
        for actual_part, expected_part in zip(parts_of(actual[name]), parts_of(expected[name]), strict=False):
            yield name, actual_part, expected_part


def _difference(actual: Array, expected: Array, dtype: str, override: Override) -> Difference | None:
    tolerance = Tolerance()
    if expected.dtype.kind in "fc" and actual.dtype.kind in "fc" and actual.shape == expected.shape:
        is_finite = np.isfinite(expected)
        scale = float(np.max(np.abs(expected[is_finite]), initial=1.0))
        atol = tolerance_for(Profile.EDGE_ANSWER, dtype).atol * scale
        tolerance = Tolerance(override.rtol or 0.0, max(atol, override.atol or 0.0))  # The user's is for usual sizes.
        actual = np.where(is_finite, actual, expected)
    return compare_arrays(actual, expected, tolerance)


def _are_finite(outputs: Outputs) -> bool:
    arrays = [part for value in outputs.values() for part in parts_of(value)]
    return all(np.isfinite(array).all() for array in arrays if array.dtype.kind in "fc")

"""Comparing two runs' answers to edge requests, where rounding errors are large and many results are undefined."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from harness.compare.arrays import Rules, array_difference
from harness.compat.types import Array
from harness.findings import Finding, FindingKind
from harness.models.calls.run import SignatureRun
from harness.models.inputs.request import Outputs, parts_of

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

# Of the largest value in the output, or of 1. Large inputs cancel, and leave errors in step with their own size.
_ALLOWED_SHARE, _ALLOWED_SHARE_IN_16_BITS = 1e-3, 5e-2


@dataclass
class EdgeComparison:
    """The first difference in each output, the first failure, and how many requests both runs answered."""

    differences: list[Finding] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)
    requests: int = 0


def compare_edges(
    actual: SignatureRun, expected: SignatureRun, against: str, tolerances: Mapping[str, Rules]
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
            if expected_part.dtype.kind != "f" and not actual.side.loader.converts:
                continue
            is_narrow = name in specs and specs[name].dtype.endswith("float16")
            if example := _difference(actual_part, expected_part, is_narrow, tolerances.get(name, Rules())):
                differences.setdefault(
                    name, EDGE_DIFFERS.at(signature=signature, output=name, example=example, **facts)
                )
    comparison.differences += differences.values()
    return comparison


def _side_by_side(actual: Outputs, expected: Outputs) -> Iterator[tuple[str, Array, Array]]:
    """An output that one side lacks is left to the ordinary requests, which show that too."""
    for name in sorted(expected.keys() & actual.keys()):
        for actual_part, expected_part in zip(parts_of(actual[name]), parts_of(expected[name]), strict=False):
            yield name, actual_part, expected_part


def _difference(actual: Array, expected: Array, is_narrow: bool, allowed: Rules) -> str:
    rules = Rules()
    if expected.dtype.kind in "fc" and actual.dtype.kind in "fc" and actual.shape == expected.shape:
        is_finite = np.isfinite(expected)
        share = _ALLOWED_SHARE_IN_16_BITS if is_narrow else _ALLOWED_SHARE
        scale = float(np.max(np.abs(expected[is_finite]), initial=1.0))
        rules = Rules(rtol=allowed.rtol or 0.0, atol=max(share * scale, allowed.atol or 0.0))
        actual = np.where(is_finite, actual, expected)
    return (array_difference(actual, expected, rules) or "").partition("\n")[0]


def _are_finite(outputs: Outputs) -> bool:
    arrays = [part for value in outputs.values() for part in parts_of(value)]
    return all(np.isfinite(array).all() for array in arrays if array.dtype.kind in "fc")

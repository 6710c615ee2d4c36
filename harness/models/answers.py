"""Comparing the answers of two runs, output by output, and counting what was really compared."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harness.compare.arrays import Rules
from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models.calls.messages import PackedArray
from harness.models.calls.plan import RequestId
from harness.models.calls.run import SignatureRun
from harness.models.closeness import value_difference
from harness.models.inputs.request import Value, parts_of

_DIFFERS = "Against {against}: `{output}` differs"
_REMEDY = "Check that its clients can bear that, or stay with {against}."
VALUES_DIFFER = FindingKind("values_differ", _DIFFERS + ": {example}.", _REMEDY)
FLOATS_DIFFER = FindingKind("values_differ", _DIFFERS + " by up to {largest_gap}: {example}.", _REMEDY)
SCORES_DIFFER = FindingKind(
    "values_differ", FLOATS_DIFFER.message + " The top class flips in {flipped_rows} of {rows} rows.", _REMEDY
)
RANDOM_OUTPUT = FindingKind(
    "random_output",
    "`{output}` is random, so its values were not compared.",
    "Export it with dropout and augmentation off.",
    is_warning=True,
)
NAN_OUTPUT = FindingKind(
    "nan_output",
    "`{output}` is NaN in {nan_elements:,} of {elements:,} elements, which were not compared.",
    "Look for NaN in its weights, or give real requests with --inputs.",
    is_warning=True,
)
INFINITE_OUTPUT = FindingKind(
    "infinite_output",
    "`{output}` is never finite, so its values were not compared.",
    "Give real requests with --inputs.",
    is_warning=True,
)
EMPTY_OUTPUT = FindingKind(
    "empty_output",
    "`{output}` is empty in every answer, so it has no values to compare.",
    "Give real requests with --inputs.",
    is_warning=True,
)
CONSTANT_ANSWER = FindingKind(
    "constant_answer",
    "No input changed the output, so the comparison shows little.",
    "Give real requests with --inputs.",
    is_warning=True,
)
NO_VALUES = FindingKind("no_values", "It ran, and gave no value that could be compared.")
NO_SHARED_REQUEST = FindingKind(
    "no_shared_request",
    "It and {against} answered no request in common, so nothing was compared.",
    "Give real requests with --inputs.",
)

LEFT_OUT_KINDS = (RANDOM_OUTPUT.name, NAN_OUTPUT.name, INFINITE_OUTPUT.name, EMPTY_OUTPUT.name)
NOTHING_COMPARED: Mapping[str, Json] = {"requests_compared": 0, "elements_compared": 0}
"""The measures of a result about values, where no comparison was made."""


@dataclass
class Comparison:
    """What holding one run's answers to another's showed.

    Attributes:
        against: What the findings call the other run.
        shared_requests: How many requests both answered.
        differences: A finding for each output that differs.
        left_out: A warning for each output that was not compared in full.
        requests: The requests of which something was compared.
        elements: How many elements were compared.
    """

    against: str
    shared_requests: int
    differences: list[Finding] = field(default_factory=list)
    left_out: list[Finding] = field(default_factory=list)
    requests: set[RequestId] = field(default_factory=set)
    elements: int = 0

    @property
    def measures(self) -> dict[str, Json]:
        """Its counts, as a result stores them."""
        return {"requests_compared": len(self.requests), "elements_compared": self.elements}

    def why_nothing(self, signature: str) -> Finding:
        """Return the finding for a comparison of no elements."""
        if self.shared_requests:
            return NO_VALUES.at(signature=signature)
        return NO_SHARED_REQUEST.at(signature=signature, against=self.against)


class _Pair(NamedTuple):
    """One output of one request, on both sides. None stands for an output that a side did not give."""

    actual: Value | None
    expected: Value | None

    def arrays_of_one_shape(self) -> list[tuple[Array, Array]]:
        """Return the parts that can be held side by side, element for element."""
        if self.actual is None or self.expected is None:
            return []
        parts = zip(parts_of(self.actual), parts_of(self.expected), strict=False)
        return [(actual, expected) for actual, expected in parts if actual.shape == expected.shape]


def compare_answers(
    actual: SignatureRun,
    expected: SignatureRun,
    names: Mapping[str, str],
    random: Collection[str],
    against: str,
    tolerances: Mapping[str, Rules] | None = None,
) -> Comparison:
    """Return how two runs compare, on the requests that both answered.

    Args:
        actual: The run that is judged.
        expected: The run that it is held to.
        names: The name in `actual` of each output of `expected`.
        random: The outputs of `expected` to leave out.
        against: What the findings call `expected`.
        tolerances: The user's own, by output.
    """
    signature = expected.plan.signature
    specs = expected.plan.model.output_specs(signature)
    shared = [request_id for request_id in expected.answers if request_id in actual.answers]
    comparison = Comparison(against, len(shared))
    if not shared:
        return comparison
    for name, actual_name in names.items():
        if name in random:
            comparison.left_out.append(RANDOM_OUTPUT.at(signature=signature, output=name))
            continue
        pairs = {key: _Pair(actual.answers[key].get(actual_name), expected.answers[key].get(name)) for key in shared}
        elements, nan_elements, infinite_elements = _count_into(comparison, pairs)
        spec, allowed = specs.get(name), (tolerances or {}).get(name)
        examples = [example for pair in pairs.values() if (example := value_difference(*pair, spec, allowed))]
        if examples and expected.plan.is_from_user and spec and spec.dtype == "string":  # It may echo the request.
            examples = [example.partition(": ")[0] if " elements differ" in example else "" for example in examples]
            examples = [example or "its text or its shape is another" for example in examples]
        if examples:
            facts: dict[str, Json] = {"against": against, "example": examples[-1], "requests": len(examples)}
            comparison.differences.append(_difference(signature, name, list(pairs.values()), facts))
        elif not elements:
            comparison.left_out.append(EMPTY_OUTPUT.at(signature=signature, output=name))
        elif infinite_elements and infinite_elements + nan_elements == elements:  # Some may be a mask, but not all.
            comparison.left_out.append(INFINITE_OUTPUT.at(signature=signature, output=name))
        if nan_elements:
            finding = NAN_OUTPUT.at(signature=signature, output=name, nan_elements=nan_elements, elements=elements)
            comparison.left_out.append(finding)
    return comparison


def ignores_its_inputs(run: SignatureRun) -> bool:
    """Return whether the first and the last example of every answer are the same, whatever the request."""
    takes_inputs = bool(run.plan.groups[0][0])
    if not takes_inputs or len(run.answers) < 2:
        return False
    examples = {
        tuple(PackedArray.of(part) for value in outputs.values() for part in _example(value, end))
        for outputs in run.answers.values()
        for end in (0, -1)
    }
    return len(examples) == 1


def _example(value: Value, index: int) -> list[Array]:
    if isinstance(value, np.ndarray) and value.ndim and len(value):
        return [value[[index]]]
    return parts_of(value)


class _Counts(NamedTuple):
    """How many elements an output has, and how many of them are NaN or infinite on both sides."""

    elements: int = 0
    nan: int = 0
    infinite: int = 0


def _count_into(comparison: Comparison, pairs: Mapping[RequestId, _Pair]) -> _Counts:
    """Add one output's compared elements to `comparison`. Two overflows agree whatever overflowed, as two NaNs do."""
    total = _Counts()
    for request_id, pair in pairs.items():
        for actual, expected in pair.arrays_of_one_shape():
            nan, infinite = _on_both_sides(np.isnan, actual, expected), _on_both_sides(np.isinf, actual, expected)
            total = _Counts(total.elements + expected.size, total.nan + nan, total.infinite + infinite)
            if expected.size > nan + infinite:
                comparison.requests.add(request_id)
                comparison.elements += expected.size - nan - infinite
    return total


def _on_both_sides(test: np.ufunc, actual: Array, expected: Array) -> int:
    if actual.dtype.kind not in "fc" or expected.dtype.kind not in "fc":
        return 0
    return int(np.sum(test(actual) & test(expected)))


def _difference(signature: str, output: str, pairs: Sequence[_Pair], facts: dict[str, Json]) -> Finding:
    """Return the finding for an output that differs, with as many figures as its dtype and shape allow."""
    kind = VALUES_DIFFER
    floats = _floats(pairs)
    if floats:
        kind = FLOATS_DIFFER
        facts["largest_gap"] = _rounded(max(_largest_gap(*arrays) for arrays in floats))
    scores = [(actual, expected) for actual, expected in floats if actual.ndim > 1 and actual.shape[-1] > 1]
    if flips := [actual.argmax(-1) != expected.argmax(-1) for actual, expected in scores]:
        kind = SCORES_DIFFER
        facts["flipped_rows"] = sum(int(flipped.sum()) for flipped in flips)
        facts["rows"] = sum(flipped.size for flipped in flips)
    return kind.at(signature=signature, input="", output=output, node="", op="", file="", **facts)


def _floats(pairs: Sequence[_Pair]) -> list[tuple[Array, Array]]:
    return [
        (actual, expected)
        for pair in pairs
        for actual, expected in pair.arrays_of_one_shape()
        if actual.size and actual.dtype.kind == expected.dtype.kind == "f"
    ]


def _largest_gap(actual: Array, expected: Array) -> float:
    """Return the largest absolute difference. A NaN on one side only is infinitely far from the other."""
    if np.any(np.isnan(actual) != np.isnan(expected)):
        return np.inf
    with np.errstate(all="ignore"):
        return float(np.fmax.reduce(np.abs(actual.astype(float) - expected), axis=None, initial=0.0))


def _rounded(gap: float) -> float | str:
    """Return a gap to two digits. JSON has no number that is not finite, so such a gap is text."""
    if np.isfinite(gap):
        return float(f"{gap:.2g}")
    return str(gap)

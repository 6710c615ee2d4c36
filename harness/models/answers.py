"""Comparing one output over the requests that two runs answered, and counting what was really compared."""

from dataclasses import dataclass, field

import numpy as np

from harness.compare.arrays import Difference, ElementDifference
from harness.compare.tolerance import Override
from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models.inputs.request import Value, parts_of
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.values import compare_values

_DIFFERS = "Against {against}: `{output}` differs"
_REMEDY = "If clients cannot tolerate this change, stay with {against}."
VALUES_DIFFER = FindingKind("values_differ", _DIFFERS + ": {example}.", _REMEDY)
FLOATS_DIFFER = FindingKind("values_differ", _DIFFERS + " by up to {largest_gap}: {example}.", _REMEDY)
SCORES_DIFFER = FindingKind(
    "values_differ", FLOATS_DIFFER.message + " The top class flips in {flipped_rows} of {rows} rows.", _REMEDY
)
_GIVE_REAL_REQUESTS = "Give real requests with --inputs."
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
    _GIVE_REAL_REQUESTS,
    is_warning=True,
)
EMPTY_OUTPUT = FindingKind(
    "empty_output",
    "`{output}` is empty in every answer, so it has no values to compare.",
    _GIVE_REAL_REQUESTS,
    is_warning=True,
)

LEFT_OUT_KINDS = (RANDOM_OUTPUT.name, NAN_OUTPUT.name, INFINITE_OUTPUT.name, EMPTY_OUTPUT.name)


@dataclass
class OutputComparison:
    """One output of two runs, compared request by request.

    Attributes:
        plan: The baseline's.
        name: The output's name there.
        override: The user's own tolerance for it.
        differences: How it differs, for each request that shows that.
        compared: How many elements were compared, for each request that had any.
    """

    plan: SignaturePlan
    name: str
    override: Override | None = None
    differences: dict[RequestId, Difference] = field(default_factory=dict)
    compared: dict[RequestId, int] = field(default_factory=dict)
    _size: int = 0
    _nan: int = 0
    _infinite: int = 0
    _scores: list[tuple[Array, Array]] = field(default_factory=list)

    def add(self, request_id: RequestId, actual: Value | None, expected: Value | None) -> None:
        """Compare the two values for one request. None stands for an output that a run did not give."""
        spec = self.plan.model.output_specs(self.plan.signature).get(self.name)
        if difference := compare_values(actual, expected, spec, self.override):
            self.differences[request_id] = difference
        if actual is None or expected is None:
            return
        for actual_part, expected_part in zip(parts_of(actual), parts_of(expected), strict=False):
            if actual_part.shape == expected_part.shape:
                self._count(request_id, actual_part, expected_part)

    def _count(self, request_id: RequestId, actual: Array, expected: Array) -> None:
        """Two overflows agree whatever overflowed, as two NaNs do, so neither counts as compared."""
        nan = infinite = 0
        if actual.dtype.kind in "fc" and expected.dtype.kind in "fc":
            nan = int(np.sum(np.isnan(actual) & np.isnan(expected)))
            infinite = int(np.sum(np.isinf(actual) & np.isinf(expected)))
        self._size += expected.size
        self._nan += nan
        self._infinite += infinite
        if compared := expected.size - nan - infinite:
            self.compared[request_id] = self.compared.get(request_id, 0) + compared
        if actual.dtype.kind == expected.dtype.kind == "f" and actual.size and actual.ndim > 1 and actual.shape[-1] > 1:
            self._scores.append((actual, expected))

    def left_out(self) -> list[Finding]:
        """Return a warning for whatever of the output was not compared."""
        signature, warnings = self.plan.signature, []
        if not self.differences and not self._size:
            warnings.append(EMPTY_OUTPUT.at(signature=signature, output=self.name))
        elif not self.differences and self._infinite and not self.compared:  # Some may be a mask, but not all.
            warnings.append(INFINITE_OUTPUT.at(signature=signature, output=self.name))
        if self._nan:
            warnings.append(
                NAN_OUTPUT.at(signature=signature, output=self.name, nan_elements=self._nan, elements=self._size)
            )
        return warnings

    def finding(self, against: str) -> Finding:
        """Return the finding for an output that differs, with as many figures as its dtype and shape allow."""
        differences = list(self.differences.values())
        kind = VALUES_DIFFER
        facts: dict[str, Json] = {
            "against": against,
            "example": self._shown(differences[-1]),
            "requests": len(differences),
        }
        gaps = [each.largest_gap for each in differences if isinstance(each, ElementDifference) and each.largest_gap]
        if gaps:
            kind = FLOATS_DIFFER
            facts["largest_gap"] = rounded(max(gaps))
        if gaps and self._scores:
            kind = SCORES_DIFFER
            flips = [actual.argmax(-1) != expected.argmax(-1) for actual, expected in self._scores]
            facts["flipped_rows"] = sum(int(flipped.sum()) for flipped in flips)
            facts["rows"] = sum(flipped.size for flipped in flips)
        return kind.at(signature=self.plan.signature, input="", output=self.name, node="", op="", file="", **facts)

    def _shown(self, difference: Difference) -> str:
        """Text may echo a real request, so it is not quoted."""
        if (
            self.plan.is_from_user
            and isinstance(difference, ElementDifference)
            and isinstance(difference.actual, bytes)
        ):
            return difference.where
        return str(difference)


def rounded(gap: float) -> float | str:
    """Return a figure to two digits. JSON has no number that is not finite, so such a one is text."""
    if np.isfinite(gap):
        return float(f"{gap:.2g}")
    return str(gap)

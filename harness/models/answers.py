"""Comparing one output over the requests that two runs answered, and counting what was really compared."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from harness.compare.arrays import Difference, ElementDifference, FormDifference
from harness.compare.tolerance import Override
from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models import interface
from harness.models.allowance import Allowance
from harness.models.inputs.json_requests import format_request
from harness.models.inputs.request import Value, parts_of, size_of
from harness.models.runs.plan import RequestId, SignaturePlan
from harness.models.runs.run import SignatureRun
from harness.models.values import dtype_of

_DIFFERS = "Against {against}: `{output}` differs"
_REMEDY = "If clients cannot tolerate this change, stay with {against}."
VALUES_DIFFER = FindingKind("values_differ", _DIFFERS + ": {example}.", _REMEDY)
FLOATS_DIFFER = FindingKind("values_differ", _DIFFERS + " by up to {largest_gap}: {example}.", _REMEDY)
SCORES_DIFFER = FindingKind(
    "values_differ", FLOATS_DIFFER.message + " The top class flips in {flipped_rows} of {rows} rows.", _REMEDY
)
SHOWN_BY = FindingKind("shown_by", "It shows on the {origin} request {number}: {text}")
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

_LONGEST_REQUEST_SHOWN = 200
_MOST_ELEMENTS_KEPT = 1000


@dataclass
class OutputComparison:
    """One output of two runs, compared request by request.

    Attributes:
        baseline, candidate: The runs.
        name, new_name: The output's name in each.
        override: The user's own tolerance for it.
        differences: How it differs, for each request that shows that.
        compared: How many elements were compared, for each request that had any.
    """

    baseline: SignatureRun
    candidate: SignatureRun
    name: str
    new_name: str
    override: Override | None = None
    differences: dict[RequestId, Difference] = field(default_factory=dict)
    compared: dict[RequestId, int] = field(default_factory=dict)
    _size: int = 0
    _nan: int = 0
    _infinite: int = 0
    _scores: list[tuple[Array, Array]] = field(default_factory=list)

    @property
    def plan(self) -> SignaturePlan:
        """The baseline's."""
        return self.baseline.plan

    def add(self, request_id: RequestId, unknown_moves: Array | None = None) -> None:
        """Compare the two values for one request. `unknown_moves` stands in for rounding that was not measured."""
        actual_parts = _parts(self.candidate.answers[request_id].get(self.new_name))
        expected_parts = _parts(self.baseline.answers[request_id].get(self.name))
        if len(actual_parts) != len(expected_parts):
            self.differences[request_id] = FormDifference("number of tensors", len(actual_parts), len(expected_parts))
            return
        spec = self.plan.model.output_specs(self.plan.signature).get(self.name)
        for place, (actual, expected) in enumerate(zip(actual_parts, expected_parts, strict=True)):
            if self.plan.is_probe(request_id):
                actual = _only_where_defined(actual, expected)
            if not _is_the_same_memory(actual, expected):
                moves = self._moves(request_id, place, expected.shape)
                moves = unknown_moves if moves is None else moves
                dtype = dtype_of(expected, spec, on_gpu=self.baseline.on_gpu or self.candidate.on_gpu)
                allowance = Allowance(dtype, self.override or Override(), self._scale, moves, self.plan.is_from_user)
                if difference := allowance.difference(actual, expected):
                    self.differences.setdefault(request_id, difference)
            if actual.shape == expected.shape:
                self._count(request_id, actual, expected)

    @functools.cached_property
    def _scale(self) -> float:
        parts = [part for outputs in self.baseline.ordinary_answers.values() for part in _parts(outputs.get(self.name))]
        sizes = [np.abs(part[np.isfinite(part)]).max(initial=0) for part in parts if part.dtype.kind in "fc"]
        return min(1.0, float(max(sizes, default=0))) or 1.0

    def _moves(self, request_id: RequestId, place: int, shape: tuple[int, ...]) -> Array | None:
        """Return how far jitter moved each element in either model, if that was measured."""
        known = []
        for run, name in ((self.baseline, self.name), (self.candidate, self.new_name)):
            parts = _parts(run.plan.rounding.get(request_id, {}).get(name))
            known += [part for part in parts[place : place + 1] if part.shape == shape]
        return functools.reduce(np.maximum, known) if known else None

    def _count(self, request_id: RequestId, actual: Array, expected: Array) -> None:
        """Two overflows agree whatever overflowed, as two NaNs do, so neither counts as compared."""
        nan = infinite = 0
        if actual.dtype.kind in "fc" and expected.dtype.kind in "fc":
            nan = int(np.sum(np.isnan(actual) & np.isnan(expected)))
            infinite = int(np.sum(np.isinf(actual) & np.isinf(expected)))
        if not self.plan.is_probe(request_id):  # A probe may well lie outside the model's domain.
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
        if not self.differences and not self._size and not self.compared:
            warnings.append(EMPTY_OUTPUT.at(signature=signature, output=self.name))
        elif not self.differences and self._infinite and not self.compared:  # Some may be a mask, but not all.
            warnings.append(INFINITE_OUTPUT.at(signature=signature, output=self.name))
        if self._nan:
            warnings.append(
                NAN_OUTPUT.at(signature=signature, output=self.name, nan_elements=self._nan, elements=self._size)
            )
        return warnings

    @property
    def smallest_request(self) -> RequestId:
        """The smallest of the requests that show a difference, and of those an ordinary one if any does."""
        return min(self.differences, key=lambda request_id: (size_of(self.plan.request(request_id)), request_id))

    def finding(self, against: str) -> Finding:
        """Return the finding for an output that differs, with as many figures as its dtype and shape allow."""
        differences = list(self.differences.values())
        kind = VALUES_DIFFER
        facts: dict[str, Json] = {
            "against": against,
            "example": self._shown(self.differences[self.smallest_request]),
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


def differ_on(baseline: SignatureRun, candidate: SignatureRun, request_ids: Iterable[RequestId]) -> set[RequestId]:
    """Return those of the requests on which two runs differ by more than the rounding that is known so far."""
    plan = baseline.plan
    answered = [key for key in request_ids if key in baseline.answers and key in candidate.answers]
    differing: set[RequestId] = set()
    for name, new_name in interface.new_output_names(plan.model, candidate.plan.model, plan.signature).items():
        if name in baseline.random_outputs or new_name in candidate.random_outputs:
            continue
        output = OutputComparison(baseline, candidate, name, new_name)
        for request_id in answered:
            output.add(request_id, unknown_moves=np.zeros(()))
        differing.update(output.differences)
    return differing


def shown_by(plan: SignaturePlan, request_id: RequestId) -> Finding:
    """Return the finding that names a request. A small generated one is there whole, and a real one never."""
    request = plan.request(request_id)
    shapes = {name: [list(part.shape) for part in parts_of(value)] for name, value in request.items()}
    text = ", ".join(f"`{name}` of shape {' and '.join(map(str, parts))}" for name, parts in shapes.items()) + "."
    line = None
    if not plan.is_from_user and size_of(request) <= _MOST_ELEMENTS_KEPT:
        line = format_request(plan.signature, request)
        if len(line) <= _LONGEST_REQUEST_SHOWN:
            text = line
    origin = "probe" if plan.is_probe(request_id) else plan.origin.value
    return SHOWN_BY.at(signature=plan.signature, origin=origin, number=request_id.place + 1, text=text, request=line)


def _parts(value: Value | None) -> list[Array]:
    return [] if value is None else parts_of(value)


def _is_the_same_memory(one: Array, other: Array) -> bool:
    """A plan keeps equal answers once, and most are equal."""
    return one.__array_interface__ == other.__array_interface__


def _only_where_defined(actual: Array, expected: Array) -> Array:
    """Return `actual`, but for the elements that are NaN or infinite in the baseline, and so are no answer."""
    if expected.dtype.kind != "f" or actual.dtype.kind != "f" or actual.shape != expected.shape:
        return actual
    is_defined = np.isfinite(expected)
    return actual if is_defined.all() else np.where(is_defined, actual, expected)


def rounded(gap: float) -> float | str:
    """Return a figure to two digits. JSON has no number that is not finite, so such a one is text."""
    if np.isfinite(gap):
        return float(f"{gap:.2g}")
    return str(gap)

"""Comparing the answers of two runs, output by output."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models.calls.run import SignatureRun
from harness.models.closeness import value_difference
from harness.models.inputs.request import Value

_DIFFERS = "Against {against}: `{output}` differs"
_REMEDY = "Check that its clients can bear that, or stay with {against}."
VALUES_DIFFER = FindingKind("values_differ", _DIFFERS + ": {example}.", _REMEDY)
FLOATS_DIFFER = FindingKind("values_differ", _DIFFERS + " by up to {largest_gap}: {example}.", _REMEDY)
SCORES_DIFFER = FindingKind(
    "values_differ", FLOATS_DIFFER.message + " The top class flips in {flipped_rows} of {rows} rows.", _REMEDY
)
RANDOM_OUTPUT = FindingKind("random_output", "`{output}` is random, so its values were not compared.", is_warning=True)


class _Pair(NamedTuple):
    """One output of one request, on both sides. None stands for an output that a side did not give."""

    actual: Value | None
    expected: Value | None


def differences(
    actual: SignatureRun, expected: SignatureRun, names: Mapping[str, str], random: Collection[str], against: str
) -> list[Finding]:
    """Return a finding for each output that differs, on the requests that both runs answered.

    Args:
        actual: The run that is judged.
        expected: The run that it is held to.
        names: The name in `actual` of each output of `expected`.
        random: The outputs of `expected` to leave out.
        against: What the findings call `expected`.
    """
    signature = expected.plan.signature
    specs = expected.plan.model.output_specs(signature)
    shared = [request_id for request_id in expected.answers if request_id in actual.answers]
    findings = []
    for name, actual_name in names.items():
        if name in random:
            continue
        pairs = [_Pair(actual.answers[key].get(actual_name), expected.answers[key].get(name)) for key in shared]
        if examples := [example for pair in pairs if (example := value_difference(*pair, specs.get(name)))]:
            findings.append(_difference(signature, name, pairs, {"against": against, "example": examples[-1]}))
    return findings


def _difference(signature: str, output: str, pairs: Sequence[_Pair], facts: dict[str, Json]) -> Finding:
    """Return the finding for an output that differs, with as many figures as its dtype and shape allow."""
    kind = VALUES_DIFFER
    floats = _floats_of_one_shape(pairs)
    if floats:
        kind = FLOATS_DIFFER
        with np.errstate(all="ignore"):
            gap = max(np.abs(actual.astype(float) - expected).max() for actual, expected in floats)
        facts["largest_gap"] = _rounded(gap)
    scores = [(actual, expected) for actual, expected in floats if actual.ndim > 1 and actual.shape[-1] > 1]
    if flips := [actual.argmax(-1) != expected.argmax(-1) for actual, expected in scores]:
        kind = SCORES_DIFFER
        facts["flipped_rows"] = sum(int(flipped.sum()) for flipped in flips)
        facts["rows"] = sum(flipped.size for flipped in flips)
    return kind.at(signature=signature, input="", output=output, node="", op="", file="", **facts)


def _floats_of_one_shape(pairs: Sequence[_Pair]) -> list[tuple[Array, Array]]:
    floats = []
    for actual, expected in pairs:
        if not isinstance(actual, np.ndarray) or not isinstance(expected, np.ndarray):
            continue
        if actual.size and actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind == "f":
            floats.append((actual, expected))
    return floats


def _rounded(gap: float) -> float | str:
    """Return a gap to two digits. JSON has no number that is not finite, so such a gap is text."""
    if np.isfinite(gap):
        return float(f"{gap:.2g}")
    return str(gap)

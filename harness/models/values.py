"""Comparing a model's answers: by dtype, with flipped top classes counted, and leaving out what is random."""

from typing import Any

import numpy as np

from harness.compare.arrays import Rules
from harness.compare.nested import mismatches
from harness.models.running import Outcome, Trial
from harness.models.specs import specs_of

# Wider than a case's for float32: a release may sum in another order, and a deep network adds those errors up.
_RULES = {"float32": Rules(rtol=1e-4, atol=1e-5), "bfloat16": Rules(rtol=2e-2, atol=1e-2)}


def difference(actual: Any, expected: Any, dtype: str) -> str | None:
    found = mismatches(actual, expected, _RULES.get(dtype, Rules()))
    return " ".join(found[0].problem.split("\n")[:1]) if found else None


def flipped_classes(actual: Any, expected: Any) -> tuple[int, int]:
    """How many rows have another highest score, and of how many."""
    shape: Any = getattr(actual, "shape", ())
    if (
        len(shape) < 2
        or shape[-1] < 2
        or shape != getattr(expected, "shape", None)
        or {actual.dtype.kind, expected.dtype.kind} != {"f"}
    ):
        return 0, 0
    changed = actual.argmax(-1) != expected.argmax(-1)
    return int(np.sum(changed)), changed.size


def dtypes_of(trial: Trial) -> dict[str, str]:
    return {name: spec.dtype for name, spec in specs_of(trial.model.graph.signatures[trial.signature].outputs).items()}


def changing(trial: Trial, outcome: Outcome, later: Any) -> set[str]:
    """The outputs that differ between the probe's answer and a `later` one to the same request."""
    first, dtypes = outcome.outputs.get(outcome.probe, {}), dtypes_of(trial)
    return {
        name
        for name in first
        if not isinstance(later, dict) or difference(later.get(name), first[name], dtypes.get(name, ""))
    }


def random_outputs(trial: Trial, outcome: Outcome) -> set[str]:
    """A counter repeats itself after a reload, and can be compared. So does a seeded draw, but only on one release."""
    draws = any(
        "Random" in use.node.op or use.node.op in ("Multinomial", "TruncatedNormal")
        for use in trial.model.graph.by_signature[trial.signature]
    )
    return changing(trial, outcome, outcome.reloaded) | (changing(trial, outcome, outcome.repeated) if draws else set())


def differences(
    trial: Trial, actual: Outcome, expected: Outcome, names: dict[str, str], skipped: set[str]
) -> list[str]:
    """One sentence for each output that differs. `names` maps the expected outputs' names to the actual ones'."""
    dtypes, sentences = dtypes_of(trial), []
    shared = [key for key in expected.outputs if key in actual.outputs]
    for old, new in names.items():
        pairs = [(actual.outputs[key].get(new), expected.outputs[key].get(old)) for key in shared if old not in skipped]
        problems = [problem for pair in pairs if (problem := difference(*pair, dtypes.get(old, "")))]
        if problems:
            flipped, rows = map(sum, zip(*(flipped_classes(*pair) for pair in pairs), strict=True))
            classes = f" The top class flips in {flipped} of {rows} rows." if rows else ""
            sentences.append(f"`{old}` differs{_largest_gap(pairs)}: {problems[-1]}.{classes}")
    return sentences


def _largest_gap(pairs: list[tuple[Any, Any]]) -> str:
    alike = [
        (a, b)
        for a, b in pairs
        if all(isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.size for x in (a, b)) and a.shape == b.shape
    ]
    with np.errstate(all="ignore"):
        return f" by up to {max(np.abs(a.astype(float) - b).max() for a, b in alike):.2g}" if alike else ""

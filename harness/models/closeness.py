"""Whether two values of one output are close enough to be called the same."""

from harness.compare.arrays import Rules
from harness.compare.nested import mismatches
from harness.models.inputs.request import Value
from harness.models.savedmodel.specs import TensorSpec

# Wider than a case's for float32: a release may sum in another order, and a deep network adds those errors up.
_RULES = {"float32": Rules(rtol=1e-4, atol=1e-5), "bfloat16": Rules(rtol=2e-2, atol=1e-2)}


def value_difference(actual: Value | None, expected: Value | None, declared: TensorSpec | None) -> str | None:
    """Return a phrase for how `actual` differs, or None. `declared` is the spec of the expected output."""
    rules = Rules()
    if declared is not None:
        rules = _RULES.get(declared.dtype, rules)
    for mismatch in mismatches(actual, expected, rules):
        return mismatch.problem.partition("\n")[0]
    return None

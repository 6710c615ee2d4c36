"""Why the two sides differ at a suspect: something stored, a change of meaning, or rounding that grows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeAlias

import numpy as np

from harness.compare.tolerance import ROUNDINGS_IN_A_SUM, SHARE_OF_A_FEW_OPS
from harness.compat.types import Array
from harness.models.explain.distance import rounding_of
from harness.models.explain.matching import Matching, Pair, Trace
from harness.models.explain.search import Suspect, find_origin
from harness.models.worker.messages import Role, Step
from harness.portability import ops

Rerun: TypeAlias = Callable[[Mapping[int, Array], list[int]], list[Array]]
"""Runs NEW with the values of some steps replaced, and returns those of others."""


class Cause(Enum):
    """The kinds of cause."""

    STORED = auto()
    FILE = auto()
    ATTRIBUTES = auto()
    OTHER_OPS = auto()
    REWIRED = auto()
    SAME_OP = auto()
    ROUNDING = auto()

    @property
    def may_lie_in_the_runtime(self) -> bool:
        """Whether an optimizer or a kernel could be behind it."""
        return self in (Cause.SAME_OP, Cause.ROUNDING)


@dataclass(frozen=True)
class Diagnosis:
    """A cause, its place, and the later place where a difference that began small grew past rounding."""

    cause: Cause
    suspect: Suspect
    grew_at: Suspect | None = None


def diagnose(matching: Matching, suspect: Suspect, rerun: Rerun) -> Diagnosis:
    """Return the cause of a suspect's difference, which may lie further back."""
    cause = _apparent_cause(matching, suspect)
    if cause in (Cause.STORED, Cause.REWIRED, Cause.FILE):
        return Diagnosis(cause, suspect)
    if _only_amplifies(matching, suspect, cause, rerun):
        worst = max(suspect.inputs, key=lambda pair: matching.distance(pair).error)
        return replace(diagnose_small(matching, worst, suspect.ends), grew_at=suspect)
    if cause is not Cause.ATTRIBUTES and _is_cancellation(matching, suspect):
        return Diagnosis(Cause.ROUNDING, suspect)
    return Diagnosis(cause, suspect)


def diagnose_small(matching: Matching, pair: Pair, reader: Pair) -> Diagnosis:
    """Return the cause of the difference between two tensors that agree, though not to the last bit.

    `reader` is the op that is named if the two are themselves weights.
    """
    origin = find_origin(matching, pair, reader)
    cause = _apparent_cause(matching, origin)
    allowed = rounding_of(matching.old[origin.ends.old].dtype) * SHARE_OF_A_FEW_OPS
    if cause is Cause.SAME_OP or (cause is Cause.OTHER_OPS and matching.distance(origin.ends).error <= allowed):
        cause = Cause.ROUNDING
    return Diagnosis(cause, origin)


def changed_attributes(old: Step, new: Step) -> list[str]:
    """Return the attributes that differ. One that only one runtime knows counts unless it has its default."""
    shared = [name for name in old.attributes if new.attributes.get(name, old.attributes[name]) != old.attributes[name]]
    only_old = old.attributes.keys() - new.attributes.keys() - old.defaulted
    only_new = new.attributes.keys() - old.attributes.keys() - new.defaulted
    return sorted({*shared, *only_old, *only_new})


def _apparent_cause(matching: Matching, suspect: Suspect) -> Cause:
    if suspect.stored:
        return Cause.STORED
    if suspect.is_rewired:
        return Cause.REWIRED
    old, new = matching.old[suspect.ends.old], matching.new[suspect.ends.new]
    if (suspect.old_ops, suspect.new_ops) != ([suspect.ends.old], [suspect.ends.new]) or old.op != new.op:
        return Cause.OTHER_OPS
    if new.op == "ReadFile":
        return Cause.FILE
    if changed_attributes(old, new):
        return Cause.ATTRIBUTES
    return Cause.SAME_OP


def _only_amplifies(matching: Matching, suspect: Suspect, cause: Cause, rerun: Rerun) -> bool:
    """Return whether NEW's ops give OLD's result once they are given OLD's inputs, to the last bit."""
    old, new = matching.old, matching.new
    inexact = [pair for pair in suspect.inputs if matching.distance(pair).error]
    if not inexact or not suspect.new_ops:
        return False
    if any(new[pair.new].role in (Role.VARIABLE, Role.STATE) for pair in inexact):  # A variable cannot be fed.
        return cause is Cause.SAME_OP
    replaced = {pair.new: old.value(pair.old).reshape(new.value(pair.new).shape) for pair in inexact}
    steps = [suspect.new_ops[0], suspect.ends.new]
    return any(map(matching.has_match_in_old, rerun(replaced, steps), steps))


def _is_cancellation(matching: Matching, suspect: Suspect) -> bool:
    """Return whether both sides only add and multiply, and differ by no more than their largest terms were rounded."""
    sides = ((matching.old, suspect.old_ops), (matching.new, suspect.new_ops))
    if any(trace[step].op not in ops.SUMS_AND_PRODUCTS for trace, steps in sides for step in steps):
        return False
    largest = max(
        _last_bit(trace, term) for trace, steps in sides for step in steps for term in (step, *trace[step].inputs)
    )
    return 0 < matching.distance(suspect.ends).gap <= ROUNDINGS_IN_A_SUM * largest


def _last_bit(trace: Trace, step: int) -> float:
    """Return the worth of the last bit of a step's largest element."""
    if trace[step].role is Role.TABLE or trace[step].dtype not in ("float16", "float32", "float64"):
        return 0.0
    value = trace.value(step)
    largest = max(abs(float(value.max(initial=0))), abs(float(value.min(initial=0))))
    return largest * float(np.finfo(value.dtype).eps) if np.isfinite(largest) else 0.0

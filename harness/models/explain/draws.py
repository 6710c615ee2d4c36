"""Giving both sides the same random numbers, so that chance is not taken for a difference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.compat.types import Array
from harness.models.explain.sessions import OutputQuery
from harness.models.worker.messages import InlinedSignature, Role, Step
from harness.walk import walk

# These take a shape and a seed, and nothing that could hide a difference between the models.
_PLAIN_DRAW = re.compile(
    r"(?:Stateless|Stateful)?(?:Random)?(?:Standard)?(?P<distribution>Uniform|Normal|TruncatedNormal)(?:V2)?"
)


@dataclass(frozen=True)
class SharedDraws:
    """The values that replace random steps on each side."""

    old: dict[int, Array] = field(default_factory=dict)
    new: dict[int, Array] = field(default_factory=dict)


def share_draws(
    old: OutputQuery, new: OutputQuery, old_graph: InlinedSignature, new_graph: InlinedSignature
) -> SharedDraws:
    """Return OLD's draws for both sides. The first of NEW's that has the same distribution and shape gets each."""
    shared = SharedDraws()
    old_steps, new_steps = _plain_draws(old_graph.steps), _plain_draws(new_graph.steps)
    if not old_steps or not new_steps:
        return shared
    old_values = dict(zip(old_steps, old.session.fetch(old.request, {}, list(old_steps)), strict=True))
    new_values = dict(zip(new_steps, new.session.fetch(new.request, {}, list(new_steps)), strict=True))
    for one, value in old_values.items():
        for other in new_values:
            is_alike = old_steps[one] == new_steps[other] and value.shape == new_values[other].shape
            if is_alike and other not in shared.new:
                shared.old[one] = shared.new[other] = value
                break
    return shared


def draws_behind(graph: InlinedSignature, output: str, shared: Sequence[int] = ()) -> list[Step]:
    """Return the steps that draw random numbers for an output, without the shared ones and what only they read."""

    def sources(step: int) -> Sequence[int]:
        if step in shared or graph.steps[step].draws:
            return ()
        return graph.steps[step].inputs

    reached = sorted(walk(graph.output_steps[output], sources))
    return [graph.steps[step] for step in reached if graph.steps[step].draws and step not in shared]


def _plain_draws(steps: Sequence[Step]) -> dict[int, str]:
    matches = {number: _PLAIN_DRAW.fullmatch(step.op) for number, step in enumerate(steps) if step.role is Role.RANDOM}
    return {number: match["distribution"] for number, match in matches.items() if match}

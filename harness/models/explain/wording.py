"""A diagnosis as findings."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.compat.types import Array
from harness.findings import Finding, FindingKind, Json
from harness.models.answers import rounded
from harness.models.explain.causes import Cause, Diagnosis, changed_attributes
from harness.models.explain.idioms import recognise
from harness.models.explain.matching import Matching, Pair, Trace
from harness.models.explain.search import Suspect
from harness.models.worker.messages import Role, Step

FIRST_DIFFERENCE = FindingKind("first_difference", "The first op that differs is `{node}`, {what}{where}. {size}")
ALSO_DIFFERS = FindingKind("also_differs", "Apart from that, `{node}` ({op}) differs too.")
ATTRIBUTES = FindingKind("attributes", "In {side} it is {op}, with {listed}.")
WEIGHT_DIFFERS = FindingKind(
    "weight_differs",
    "The cause is the variable `{variable}`. {size}",
    "Export it from the same checkpoint, if the weights were not meant to change.",
)
STATE_DIFFERS = FindingKind(
    "state_differs",
    "The cause is the variable `{variable}`, which calls write to. {size}",
    "Compare its first value and the ops that update it.",
)
CONSTANT_DIFFERS = FindingKind(
    "constant_differs",
    "The cause is the constant `{node}`: {old_value} in {old}, and {new_value} in {new}.",
    "Set the argument that it comes from, whose default may have changed.",
)
TABLE_TYPES_DIFFER = FindingKind(
    "table_differs", "The cause is the table `{node}`, whose keys or values have another type."
)
FILE_DIFFERS = FindingKind(
    "asset_differs", "The cause is the file {file} that it reads.", "Export it with the same file."
)
ATTRIBUTES_DIFFER = FindingKind(
    "attributes_differ",
    "This is a change in meaning: {listed}.",
    "Set that argument in the model's code, and export it again.",
)
OPS_DIFFER = FindingKind(
    "ops_differ",
    "This is a change in meaning: from the same inputs, {old} computes {old_ops}, and {new} computes {new_ops}.",
    "Write that step out in the model's code as {old} has it, and export it again.",
)
REWIRED = FindingKind(
    "rewired",
    "This is a change in meaning: both sides compute the same tensors, and pass on others of them here.",
    "Check the order of the arguments and of the outputs.",
)
SAME_OP_DIFFERS = FindingKind(
    "same_op_differs",
    "The op and its inputs are the same on both sides, and its results differ by more than rounding.",
    "Look for {op} in TensorFlow's release notes, or keep such inputs from it.",
)
BLOCK_DIFFERS = FindingKind(
    "block_differs",
    "It counts as one op, and its inputs agree, so the cause is inside it.",
    "Export its body as a signature of its own, and explain that.",
)
ROUNDING = FindingKind(
    "rounding",
    "This is rounding, and no change in meaning.",
    "Allow for it with a wider tolerance, or compute that part in float64.",
)
GROWS = FindingKind("grows", "The difference grows past rounding at `{node}` ({op}). {size}")

_MOST_VALUES_SHOWN = 6


def describe_diagnosis(matching: Matching, diagnosis: Diagnosis) -> list[Finding]:
    """Return the findings that name a place and its cause. The first is of the kind `first_difference`."""
    suspect = diagnosis.suspect
    old_ops, new_ops, ends = _as_computed(matching, suspect)
    if diagnosis.cause is not Cause.OTHER_OPS:
        ends = suspect.ends
    step = _first_op(matching, suspect)
    first = FIRST_DIFFERENCE.at(
        node=step.path,
        op=step.op,
        what=_describe_op(matching, suspect),
        where=_describe_place(step),
        layer=step.layer,
        functions=list(step.functions),
        size=_describe_size(matching, ends),
        largest_gap=rounded(matching.distance(ends).gap),
    )
    findings = [first, *_cause_findings(matching, diagnosis, old_ops, new_ops)]
    if diagnosis.grew_at:
        grown = _first_op(matching, diagnosis.grew_at)
        findings.append(GROWS.at(node=grown.path, op=grown.op, size=_describe_size(matching, diagnosis.grew_at.ends)))
    return [*findings, *_attribute_findings(matching, suspect)]


def describe_other(matching: Matching, suspect: Suspect) -> Finding:
    """Return the finding for a later place, whose inputs agree as well."""
    step = _first_op(matching, suspect)
    return ALSO_DIFFERS.at(node=step.path, op=step.op)


def _first_op(matching: Matching, suspect: Suspect) -> Step:
    if suspect.new_ops:
        return matching.new[suspect.new_ops[0]]
    return matching.old[suspect.old_ops[0]]


def _describe_op(matching: Matching, suspect: Suspect) -> str:
    op = _first_op(matching, suspect).op
    if suspect.new_ops:
        return f"of type {op}"
    return f"of type {op}, which only {matching.old.name} has"


def _describe_place(step: Step) -> str:
    places = []
    if step.layer:
        places.append(f"the layer `{step.layer}`")
    if step.functions:
        places.append(f"the function `{step.functions[-1]}`")
    return f", in {' and '.join(places)}" if places else ""


def _describe_size(matching: Matching, pair: Pair) -> str:
    old, new = matching.old.value(pair.old), matching.new.value(pair.new)
    distance = matching.distance(pair)
    if old.shape != new.shape and distance.error == np.inf:
        return f"Its shape is {list(old.shape)} in {matching.old.name}, and {list(new.shape)} in {matching.new.name}."
    if distance.gap:
        return f"Its values differ by up to {rounded(distance.gap)}."
    return f"It differs in {round(distance.error * old.size):,} of {old.size:,} elements."


def _as_computed(matching: Matching, suspect: Suspect) -> tuple[str, str, Pair]:
    """Return what each side computes at a suspect, and the tensors that hold those results."""
    old_text, old_end = _computation(matching.old, suspect.old_ops, [pair.old for pair in suspect.inputs])
    new_text, new_end = _computation(matching.new, suspect.new_ops, [pair.new for pair in suspect.inputs])
    if old_end is None or new_end is None:
        return old_text, new_text, suspect.ends
    return old_text, new_text, Pair(old_end, new_end)


def _computation(trace: Trace, ops: list[int], inputs: list[int]) -> tuple[str, int | None]:
    """Return the known function that some ops begin, with the step of its result, or else their types and None."""
    if not ops:
        return "nothing", None
    for argument in inputs:
        if idiom := recognise(trace, argument, ops[0]):
            return idiom.name, idiom.step
    return ", ".join(trace[step].op for step in ops), None


def _cause_findings(matching: Matching, diagnosis: Diagnosis, old_ops: str, new_ops: str) -> Iterator[Finding]:
    suspect = diagnosis.suspect
    old, new = matching.old[suspect.ends.old], matching.new[suspect.ends.new]
    match diagnosis.cause:
        case Cause.STORED:
            assert suspect.stored is not None
            yield _stored_finding(matching, suspect.stored)
        case Cause.FILE:
            yield FILE_DIFFERS.at(file=matching.new.value(new.inputs[0]).item().decode(errors="backslashreplace"))
        case Cause.ATTRIBUTES:
            names = changed_attributes(old, new)
            changes = [
                f"`{name}` is {old.attributes.get(name, 'not read')} in {matching.old.name}, "
                f"and {new.attributes.get(name, 'not read')} in {matching.new.name}"
                for name in names
            ]
            yield ATTRIBUTES_DIFFER.at(op=new.op, listed="; ".join(changes), attributes=list(names))
        case Cause.OTHER_OPS:
            yield OPS_DIFFER.at(old=matching.old.name, new=matching.new.name, old_ops=old_ops, new_ops=new_ops)
        case Cause.REWIRED:
            yield REWIRED.at()
        case Cause.SAME_OP:
            yield (BLOCK_DIFFERS if new.role is Role.BLOCK else SAME_OP_DIFFERS).at(op=new.op)
        case Cause.ROUNDING:
            yield ROUNDING.at()


def _stored_finding(matching: Matching, pair: Pair) -> Finding:
    old, new = matching.old[pair.old], matching.new[pair.new]
    if Role.TABLE in (old.role, new.role):
        change = matching.table_change(pair)
        return change.finding() if change else TABLE_TYPES_DIFFER.at(node=new.label or old.label)
    if new.role is Role.STATE:
        return STATE_DIFFERS.at(variable=new.label, size=_describe_size(matching, pair))
    if variable := new.label or old.label:
        gap = rounded(matching.distance(pair).gap)
        return WEIGHT_DIFFERS.at(
            variable=variable, old_variable=old.label, size=_describe_size(matching, pair), largest_gap=gap
        )
    old_value, new_value = _describe_constants(matching.old.value(pair.old), matching.new.value(pair.new))
    names = matching.old.name, matching.new.name
    return CONSTANT_DIFFERS.at(node=new.path, old=names[0], new=names[1], old_value=old_value, new_value=new_value)


def _describe_constants(old: Array, new: Array) -> Sequence[str]:
    """Return two constants as text: whole if they are short, or else the first element that differs."""
    if old.shape == new.shape and old.size > _MOST_VALUES_SHOWN:
        place = tuple(int(index) for index in np.unravel_index(np.argmax(old != new), old.shape))
        return [f"{_text(value[place])} at {list(place)}" for value in (old, new)]
    return [_text(value) for value in (old, new)]


def _text(value: Array) -> str:
    text = np.array2string(np.asarray(value), separator=", ", threshold=_MOST_VALUES_SHOWN)
    return " ".join(text.split())


def _attribute_findings(matching: Matching, suspect: Suspect) -> Iterator[Finding]:
    sides = ((matching.old, suspect.old_ops), (matching.new, suspect.new_ops))
    steps = {trace.name: trace[ops[0]] for trace, ops in sides if ops}
    first, *others = steps.values()
    if [(step.op, step.attributes) for step in others] == [(first.op, first.attributes)]:
        steps = {"both": others[0]}
    for side, step in steps.items():
        attributes: dict[str, Json] = dict(step.attributes)
        listed = ", ".join(f"{name}={value}" for name, value in attributes.items()) or "no attributes"
        yield ATTRIBUTES.at(node=step.path, op=step.op, side=side, listed=listed, attributes=attributes)

"""Would NEW break OLD's clients?"""

from collections.abc import Iterator, Mapping

from harness.models import values
from harness.models.reading import Model
from harness.models.running import LOADERS, Runner, Trial
from harness.models.specs import Spec, specs_of

Finding = tuple[str, str, str]  # What, its status, and a detail.


def interface(old: Model, new: Model) -> Iterator[Finding]:
    tags = [{",".join(sorted(each.meta_info_def.tags)) for each in model.proto.meta_graphs} for model in (old, new)]
    for name in sorted(tags[0] | tags[1]):
        yield _presence(f"tags {name}", name in tags[0], name in tags[1])
    for name in {**old.graph.signatures, **new.graph.signatures}:
        before, after = old.graph.signatures.get(name), new.graph.signatures.get(name)
        if before is None or after is None:
            yield _presence(f"signature {name}", before is not None, after is not None)
            continue
        changes = [f"Its method is now {after.method_name}."] * (before.method_name != after.method_name)
        changes += _changes("input", specs_of(before.inputs), specs_of(after.inputs))
        changes += _changes("output", specs_of(before.outputs), specs_of(after.outputs))
        more = sorted(set(after.outputs) - set(pairing(specs_of(before.outputs), specs_of(after.outputs)).values()))
        status = "changed" if changes else "added" if more else "same"
        yield f"signature {name}", status, " ".join([*changes, *(f"The output `{each}` is new." for each in more)])
    yield "size", "same", f"{old.size():,} bytes before, and {new.size():,} now."


def pairing(before: Mapping[str, Spec], after: Mapping[str, Spec]) -> dict[str, str]:
    """The new name of each old tensor. One that is gone is renamed if just one new tensor is like it."""
    gone, fresh = ([name for name in one if name not in other] for one, other in ((before, after), (after, before)))
    pairs = {name: name for name in before if name in after}
    for name in gone:
        like_it = [other for other in fresh if after[other] == before[name]]
        if len(like_it) == 1 and sum(before[other] == before[name] for other in gone) == 1:
            pairs[name] = like_it[0]
    return pairs


def _presence(what: str, before: bool, after: bool) -> Finding:
    return (
        (what, "same", "") if before and after else (what, "added", "") if after else (what, "changed", "It is gone.")
    )


def _changes(side: str, before: Mapping[str, Spec], after: Mapping[str, Spec]) -> Iterator[str]:
    pairs = pairing(before, after)
    for name, spec in before.items():
        if name not in pairs:
            yield f"The {side} `{name}` is gone."
            continue
        now = after[pairs[name]]
        if pairs[name] != name:
            yield f"The {side} `{name}` is renamed `{pairs[name]}`."
        # An input may come to take more shapes, and an output to give fewer.
        elif (now.dtype, now.kind) != (spec.dtype, spec.kind) or not (
            now.takes(spec.shape) if side == "input" else spec.takes(now.shape)
        ):
            yield f"The {side} `{name}` was {spec}, and is {now}."
    if side == "input":
        yield from (f"The input `{name}` is new, and must be sent." for name in after if name not in pairs.values())


def answers(before: Trial, after: Trial, runner: Runner) -> Iterator[Finding]:
    """The values of one signature, through each loader."""
    outputs = pairing(*(specs_of(each.model.graph.signatures[each.signature].outputs) for each in (before, after)))
    for loader in LOADERS:
        old, new = (runner.outcomes.get((trial, loader)) for trial in (before, after))
        what = f"values of {before.signature}[{loader}]"
        if old is None or new is None:
            continue
        if not old.outputs:
            cause = old.fault[1] if old.fault else next(iter(old.answers.values()))
            yield what, "no_inputs", f"OLD answered no request, so no values were compared: {cause}"
        elif new.fault or old.outputs.keys() - new.outputs.keys():
            error = new.fault[1] if new.fault else new.answers.get(min(old.outputs.keys() - new.outputs.keys()))
            yield what, "changed", f"NEW fails on a request that OLD answers: {error}"
        else:
            random, now_random = values.random_outputs(before, old), values.random_outputs(after, new)
            found = [
                f"`{name}` is now random." for name in outputs if outputs[name] in now_random and name not in random
            ]
            found += values.differences(before, new, old, outputs, random)
            notes = [f"{sorted(random)} is random, so its values were not compared."] if random else []
            yield what, "changed" if found else "same", " ".join([*found, *notes])

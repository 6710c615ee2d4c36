"""Whether a difference vanishes when one of TensorFlow's optimizations is off on both sides."""

import contextlib
from collections.abc import Iterator

from harness.findings import Finding, FindingKind
from harness.matrix.jobs import Job
from harness.models.closeness import value_difference
from harness.models.explain.sides import Asked, ModelError
from harness.models.inputs.request import Value, from_parts

VANISHES = FindingKind("vanishes", "The difference vanishes when {optimization} is off on both sides.", "{setting}")

_SETTINGS = {
    "XLA": "To turn XLA off, export the model with jit_compile=False.",
    "Grappler": "To turn Grappler off, set disable_meta_optimizer in the session's rewrite_options, or call "
    'tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True}).',
    "oneDNN": "To turn oneDNN off, set TF_ENABLE_ONEDNN_OPTS=0.",
}


def try_switches(old: Asked, new: Asked, job: Job) -> Iterator[Finding]:
    """Yield a finding for each optimization without which the two answers agree."""
    spec = old.side.model.output_specs(old.signature).get(old.output)
    for optimization, setting in _SETTINGS.items():
        if optimization == "XLA" and not (old.has_compiled_function or new.has_compiled_function):
            continue
        with contextlib.suppress(ModelError):  # Some models do not run at all without it.
            old_answer, new_answer = (_answer_without(optimization, asked, job) for asked in (old, new))
            if value_difference(new_answer, old_answer, spec) is None:
                yield VANISHES.at(optimization=optimization, setting=setting)


def _answer_without(optimization: str, asked: Asked, job: Job) -> Value:
    with contextlib.ExitStack() as stack:
        side = asked.side
        if optimization == "oneDNN":
            side = stack.enter_context(side.restarted_with({"TF_ENABLE_ONEDNN_OPTS": "0"}, job))
        side.open(has_grappler=optimization != "Grappler")
        graph = side.unfold(asked.signature, opens_compiled=optimization == "XLA")
        return from_parts(side.fetch(asked.request, {}, graph.output_steps[asked.output]))

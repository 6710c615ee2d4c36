"""Whether a difference vanishes when one of TensorFlow's optimizations is off on both sides."""

from collections.abc import Iterator
from dataclasses import replace

from harness.findings import Finding, FindingKind
from harness.models.explain.sessions import ModelSession, OutputQuery
from harness.models.inputs.request import Value, from_parts
from harness.models.worker.client import ModelError, run_task
from harness.portability.settings import WITHOUT_ONEDNN
from harness.workers.jobs import Job

VANISHES = FindingKind("vanishes", "The difference vanishes when {optimization} is off on both sides.", "{setting}")

_SETTINGS = {
    "XLA": "To turn XLA off, export the model with jit_compile=False.",
    "Grappler": "To turn Grappler off, set disable_meta_optimizer in the session's rewrite_options, or call "
    'tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True}).',
    "oneDNN": "To turn oneDNN off, set TF_ENABLE_ONEDNN_OPTS=0.",
}


def try_switches(old: OutputQuery, new: OutputQuery, job: Job) -> Iterator[Finding]:
    """Yield a finding for each optimization without which the two answers agree."""
    for optimization, setting in _SETTINGS.items():
        if optimization == "XLA" and not (old.has_compiled_function or new.has_compiled_function):
            continue
        old_answer, new_answer = (_answer_without(optimization, query, job) for query in (old, new))
        if old_answer is not None and new_answer is not None and not old.compare(new_answer, old_answer):
            yield VANISHES.at(optimization=optimization, setting=setting)


def _answer_without(optimization: str, query: OutputQuery, job: Job) -> Value | None:
    """Return the output, or None, since some models do not run at all without an optimization."""
    session = query.session

    def answer(session: ModelSession) -> Value | None:
        try:
            session.open(has_grappler=optimization != "Grappler")
            inlined = session.inline(query.signature, opens_compiled=optimization == "XLA")
            return from_parts(session.fetch(query.request, {}, inlined.output_steps[query.output]))
        except ModelError:
            return None

    if optimization != "oneDNN":
        return answer(session)
    # TensorFlow reads that setting once, as it starts.
    environment = session.launch.environment
    launch = replace(session.launch, environment=replace(environment, overrides=environment.overrides | WITHOUT_ONEDNN))
    return run_task(launch, lambda worker: answer(replace(session, worker=worker)), session.worker.timeout, job)
